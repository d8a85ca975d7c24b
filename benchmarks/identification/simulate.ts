/** Integrates a mechanism finely, by the classical Runge-Kutta method. A state is [positions, rates, lagged inputs]. */
import { type Point, type Product, solverOf } from "./mechanism.ts";

export function rungeKutta(f: (state: readonly number[]) => number[], x: readonly number[], h: number): number[] {
  const moved = (by: readonly number[], time: number): number[] => x.map((value, i) => value + time * by[i]);
  const k1 = f(x);
  const k2 = f(moved(k1, h / 2));
  const k3 = f(moved(k2, h / 2));
  const k4 = f(moved(k3, h));
  return x.map((value, i) => value + (h / 6) * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]));
}

/** Dry friction is a multiple of this. It acts on the first coordinate, and its value comes after the inputs in a `Point`. */
export const slidingDirection = (rate: string) => ({ text: `sign(${rate})`, at: ({ u }: Point) => u[u.length - 1] });

const BISECTIONS = 40;

export class Plant {
  private readonly count: number;
  private readonly solve: (point: Point) => number[];
  private readonly lags: readonly number[];
  private readonly isDry: boolean;

  /** `lags` has a time constant for each input, or is empty. */
  constructor(equations: readonly (readonly Product[])[], lags: readonly number[], isDry: boolean) {
    this.count = equations.length;
    this.solve = solverOf(equations);
    this.lags = lags;
    this.isDry = isDry;
  }

  /** `input` is the one that has arrived, after any delay. At rest, dry friction holds with whatever force it can. */
  derivative(state: readonly number[], input: readonly number[], direction = Math.sign(state[this.count])): number[] {
    const { count, lags } = this;
    const [v, lagged] = [state.slice(count, 2 * count), state.slice(2 * count)];
    const sliding = (sign: number): number[] =>
      this.solve({ q: state, v, u: [...(lags.length ? lagged : input), sign] });
    let accelerations = sliding(direction);
    if (this.isDry && direction === 0) {
      const needed = accelerations[0] / (accelerations[0] - sliding(1)[0]);
      accelerations = Math.abs(needed) < 1 ? sliding(needed).with(0, 0) : sliding(Math.sign(needed));
    }
    return v.concat(
      accelerations,
      lags.map((lag, k) => (input[k] - lagged[k]) / lag),
    );
  }

  step(start: readonly number[], input: readonly number[], dt: number, substeps: number): readonly number[] {
    let state = start;
    for (let k = 0; k < substeps; k++) state = this.substep(state, input, dt / substeps);
    return state;
  }

  /** Where dry friction turns round, the instant is found by bisection, and the rest of the substep starts from rest. */
  private substep(state: readonly number[], input: readonly number[], h: number): number[] {
    const { count } = this;
    const direction = Math.sign(state[count]);
    const after = (time: number): number[] => rungeKutta((x) => this.derivative(x, input, direction), state, time);
    const end = after(h);
    if (!(this.isDry && direction * end[count] < 0)) return end;
    let [early, late] = [0, h];
    for (let k = 0; k < BISECTIONS; k++) {
      const middle = (early + late) / 2;
      if (direction * after(middle)[count] < 0) late = middle;
      else early = middle;
    }
    return this.substep(after(early).with(count, 0), input, h - early);
  }
}
