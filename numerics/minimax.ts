/** One proximal step on the soft maximum of linear functions, by Newton's method with backtracking. */
import { addScaled, dot, leastSquares } from "./least-squares.ts";

/** `value` + `gradient` × the step. */
export interface Linear {
  readonly value: number;
  readonly gradient: Float64Array;
}

export interface Minimax {
  /** Their soft maximum is temperature × log Σ exp(function / temperature). */
  readonly functions: readonly Linear[];
  readonly temperature: number;
  /** Each costs `penalty` / 2 times its square, where it is above 0. */
  readonly constraints: readonly Linear[];
  readonly penalty: number;
  /** The step also costs `tilt` × itself, and `stiffness` / 2 times its squared length. */
  readonly tilt: Float64Array;
  readonly stiffness: number;
}

const [ITERATIONS, HALVINGS, NEGLIGIBLE] = [8, 12, 1e-6];

export function minimaxStep({ functions, temperature, constraints, penalty, tilt, stiffness }: Minimax): Float64Array {
  const valuesAt = (some: readonly Linear[], step: Float64Array): number[] =>
    some.map(({ value, gradient }) => value + dot(gradient, step));
  const assess = (step: Float64Array): { step: Float64Array; cost: number; shares: number[]; excesses: number[] } => {
    const values = valuesAt(functions, step);
    const top = Math.max(...values);
    const weights = values.map((value) => Math.exp((value - top) / temperature));
    const total = weights.reduce((a, b) => a + b);
    const excesses = valuesAt(constraints, step).map((value) => Math.max(value, 0));
    const squares = penalty * excesses.reduce((sum, excess) => sum + excess ** 2, 0) + stiffness * dot(step, step);
    const cost = top + temperature * Math.log(total) + dot(tilt, step) + squares / 2;
    return { step, cost, shares: weights.map((weight) => weight / total), excesses };
  };

  let present = assess(new Float64Array(tilt.length));
  for (let iteration = 0; iteration < ITERATIONS; iteration++) {
    const { step, shares, excesses } = present;
    const hessian = Array.from(tilt, (_, i) => tilt.map((_, j) => (i === j ? stiffness : 0)));
    const curve = (weight: number, along: Float64Array): void => {
      for (let i = 0; i < along.length; i++) addScaled(hessian[i], weight * along[i], along);
    };
    const slope = new Float64Array(tilt.length);
    for (const [k, { gradient }] of functions.entries()) {
      if (shares[k] < NEGLIGIBLE) continue;
      addScaled(slope, shares[k], gradient);
      curve(shares[k] / temperature, gradient);
    }
    curve(-1 / temperature, slope);
    for (const [k, { gradient }] of constraints.entries()) {
      if (excesses[k] === 0) continue;
      addScaled(slope, penalty * excesses[k], gradient);
      curve(penalty, gradient);
    }
    addScaled(slope, 1, tilt);
    addScaled(slope, stiffness, step);
    const { coefficients: newton } = leastSquares(hessian, slope);
    let better: typeof present | undefined;
    for (let k = 0; k < HALVINGS && !better; k++) {
      const tried = assess(step.map((value, i) => value - newton[i] / 2 ** k));
      if (tried.cost < present.cost) better = tried;
    }
    if (!better) break;
    present = better;
  }
  return present.step;
}
