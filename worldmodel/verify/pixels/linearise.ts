/**
 * Bounds how a step carries the difference between two states, by the mean value theorem. If the true state is x and the estimate
 * is x + e, then the observer's prediction less the true next state is A e + d, with |d| ≤ `spread` |e| + `disturbance`.
 */
import { blankForm, rangeOf, setInterval, slack } from "../../../numerics/bounds/affine.ts";
import { Enclosure } from "../../../numerics/bounds/enclosure.ts";
import { type Interval, placesIn, type Tape, TapeBuilder } from "../../../numerics/bounds/tape.ts";
import { differentiation } from "../../../numerics/expression/differentiate.ts";
import { apply, difference, type Expression, product, sum } from "../../../numerics/expression/expression.ts";
import { OBSERVER } from "./settings.ts";

export type Matrix = readonly (readonly number[])[];

export interface Linearised {
  /** A, and half the width of each entry of the Jacobian about it. */
  readonly transition: Matrix;
  readonly spread: Matrix;
  /** What the parameters' intervals, the model's error and the observer's rounding add. */
  readonly disturbance: readonly number[];
}

/** One operation of the observer's prediction is off by less than this share of its result. */
const OPERATION_ERROR = 2 ** -48;

/**
 * Forward differentiation. The inputs are those of `step`, the direction in the state, and a factor for the direction in which
 * the constants lie from their middles. The outputs are the next state's slopes, and then a value for each jump that the state
 * can reach, which changes by at least 1 across it.
 */
function tangentOf(step: Tape, width: number): Tape {
  const [value, slope] = [(place: number): string => `value ${place}`, (place: number): string => `slope ${place}`];
  const constants = new Map<string, Interval>([["rounding", [-OPERATION_ERROR, OPERATION_ERROR]]]);
  const varies = Array.from({ length: step.inputs }, (_, place) => place < width);
  for (const [i, operation] of step.operations.entries()) {
    const [operator, low, high] = operation;
    varies.push(operator === "interval" ? low < high : placesIn(operation).some((place) => varies[place]));
    if (operator !== "interval") continue;
    const radius = (high - low) / 2 + slack(Math.abs(low) + Math.abs(high));
    constants.set(value(step.inputs + i), [low, high]).set(`offset ${step.inputs + i}`, [-radius, radius]);
  }
  const places = [...Array(step.inputs).keys()];
  const tape = new TapeBuilder([...places.map(value), ...places.slice(0, width).map(slope), "factor"], constants);
  tape.assign(places.slice(width).map((place) => [slope(place), 0]));

  const sides: Expression[] = [];
  for (const [i, operation] of step.operations.entries()) {
    const place = step.inputs + i;
    if (operation[0] === "interval") {
      tape.assign([[slope(place), product("factor", `offset ${place}`)]]);
      continue;
    }
    const operands = [...new Set(placesIn(operation))];
    const first = value(operation[1]);
    const result: Expression =
      operation[0] === "^"
        ? ["^", first, operation[2]]
        : operation[0] === "+" || operation[0] === "*"
          ? [operation[0], first, value(operation[2])]
          : [operation[0], first];
    const carried = operands.map((each) => product(differentiation(value(each))(result), slope(each)));
    tape.assign([
      [value(place), result],
      [slope(place), sum(...carried, product("factor", "rounding", result))],
    ]);
    if (!varies[place]) continue;
    const isRoot = operation[0] === "sqrt" || (operation[0] === "^" && !Number.isInteger(operation[2]));
    if (operation[0] === "step" || operation[0] === "sign") sides.push(result);
    else if (operation[0] === "wrap") sides.push(difference(result, first));
    else if (operation[0] === "log" || isRoot) sides.push(apply("step", first));
  }
  return tape.finish([...step.outputs.map(slope), ...sides]);
}

/** Halves the box along each of its sides in turn. */
function cellsOf(box: readonly Interval[]): Interval[][] {
  let cells = [[...box]];
  for (let cut = 0; cut < OBSERVER.cuts; cut++) {
    const side = cut % box.length;
    cells = cells.flatMap((cell) => {
      const [low, high] = cell[side];
      return [cell.with(side, [low, (low + high) / 2]), cell.with(side, [(low + high) / 2, high])];
    });
  }
  return cells;
}

/**
 * `step` takes the state and then the action, which is the same for both states. `states` must hold both. The result is undefined
 * where the step jumps among those states, or its slopes have no bound.
 */
export function linearise(
  step: Tape,
  states: readonly Interval[],
  actions: readonly Interval[],
): Linearised | undefined {
  const width = states.length;
  const enclosure = new Enclosure(tangentOf(step, width), step.inputs);
  const cells = cellsOf([...states, ...actions]);
  const hulls = Array.from({ length: width + 1 }, (_, direction) => {
    const seeds = Array.from({ length: width + 1 }, (_, i) => +(i === direction));
    const exact = seeds.map((seed) => setInterval(blankForm(step.inputs), [seed, seed]));
    return cells
      .map((cell) => cell.map((interval, k) => setInterval(blankForm(step.inputs), interval, k)))
      .map((forms) => enclosure.of([...forms, ...exact]).map(rangeOf))
      .reduce((hull, ranges) =>
        hull.map(([low, high], i) => [Math.min(low, ranges[i][0]), Math.max(high, ranges[i][1])]),
      );
  });
  const isSmooth = hulls.every((hull) => hull.every(([low, high], i) => high - low < (i < width ? Infinity : 1 / 2)));
  if (!isSmooth) return undefined;
  const matrixOf = (entry: (low: number, high: number) => number): number[][] =>
    states.map((_, i) => states.map((_, j) => entry(...hulls[j][i])));
  return {
    transition: matrixOf((low, high) => (low + high) / 2),
    spread: matrixOf((low, high) => (high - low) / 2 + slack(Math.abs(low) + Math.abs(high))),
    disturbance: states.map((_, i) => Math.max(-hulls[width][i][0], hulls[width][i][1])),
  };
}
