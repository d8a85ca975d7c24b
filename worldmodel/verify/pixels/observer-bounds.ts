/**
 * Bounds the observer's error e = estimate - state at every step. With v the reading's error and d as in ./linearise.ts,
 *
 *     e ← M e + L v + (I - L C) d,   where M = (I - L C) A.
 *
 * After k steps e lies in a zonotope: Mᵏ of the first error, and Mʲ of each step's v and d. A box E holds e for ever if it holds
 * the first N of those, and N steps take any error in E back into E.
 */
import { slack } from "../../../numerics/bounds/affine.ts";
import type { Interval, Tape } from "../../../numerics/bounds/tape.ts";
import { type Linearised, linearise, type Matrix } from "./linearise.ts";
import { OBSERVER } from "./settings.ts";

export interface ObserverProblem {
  /** From the state and the action to the next state, for every parameter and error that is assumed. */
  readonly step: Tape;
  readonly start: readonly Interval[];
  /** The true state and the action stay within these. */
  readonly limits: readonly Interval[];
  readonly actions: readonly Interval[];
  /** The places of the pose in the state, and the most that a reading of each is off by. */
  readonly places: readonly number[];
  readonly readingErrors: readonly number[];
}

const dot = (a: readonly number[], b: readonly number[]): number =>
  a.reduce((total, each, i) => total + each * b[i], 0);
const largest = (rows: Matrix): number => Math.max(...rows.flat().map(Math.abs));

/** Over the true states, and all estimates within `errors` of them. */
export function linearisedFor(
  { step, limits, actions }: ObserverProblem,
  errors: readonly number[],
): Linearised | undefined {
  const states = limits.map(([low, high], i): Interval => {
    const reach = errors[i] + slack(Math.abs(low) + Math.abs(high) + errors[i]);
    return [low - reach, high + reach];
  });
  return linearise(step, states, actions);
}

export const firstErrors = ({ start, places, readingErrors }: ObserverProblem): number[] =>
  start.map(
    ([low, high], i) => readingErrors[places.indexOf(i)] ?? (high - low) / 2 + slack(Math.abs(low) + Math.abs(high)),
  );

/**
 * The half-widths that the error can reach at any step, provided that it has kept within `errors` so far. They are infinite if it
 * does not settle. So `errors` is a bound for ever if it holds the result.
 */
export function errorReach(
  problem: ObserverProblem,
  { transition, spread, disturbance }: Linearised,
  gain: Matrix,
  errors: readonly number[],
): number[] {
  const { places, readingErrors, limits } = problem;
  const n = errors.length;
  const kept = gain.map((row, i) => errors.map((_, j) => +(i === j) - (row[places.indexOf(j)] ?? 0)));
  const M = Float64Array.from(
    kept.flatMap((row) =>
      errors.map((_, j) =>
        dot(
          row,
          transition.map((each) => each[j]),
        ),
      ),
    ),
  );
  const d = spread.map((row, i) => dot(row, errors) + disturbance[i]);

  // Rounding is one more disturbance: that of the correction, of M, and of M times generators whose sum is under `ceiling`.
  const ceiling = largest([...limits, readingErrors]) + OBSERVER.overshoot * largest([errors]);
  const rounding = slack(n * n * (1 + largest(gain)) * (1 + largest(transition)) * ceiling);
  const boxOf = (halfWidths: readonly number[]): number[] =>
    halfWidths.flatMap((size, j) => errors.map((_, i) => (i === j ? size : 0)));
  const [first, any, forced] = [
    boxOf(firstErrors(problem)),
    boxOf(errors),
    [
      ...readingErrors.flatMap((size, k) => gain.map((row) => row[k] * size)),
      ...d.flatMap((size, j) => kept.map((row) => row[j] * size)),
      ...boxOf(errors.map(() => rounding)),
    ],
  ].map((generators) => Float64Array.from(generators));

  const [reach, accumulated] = [errors.map(() => 0), errors.map(() => 0)];
  for (let k = 0; k < OBSERVER.mostSteps; k++) {
    const [ofFirst, ofAny, ofForced] = [first, any, forced].map((generators) => advance(generators, M, n));
    let isSettled = k > 0;
    for (let i = 0; i < n; i++) {
      if (!(Math.max(ofFirst[i], ofAny[i]) + accumulated[i] <= ceiling)) return errors.map(() => Infinity);
      reach[i] = Math.max(reach[i], ofFirst[i] + accumulated[i]);
      isSettled &&= ofAny[i] <= OBSERVER.settled * errors[i];
    }
    // The sums above have too few terms to be off by a billionth.
    if (isSettled) return reach.map((size, i) => (1 + 1e-9) * Math.max(size, ofAny[i] + accumulated[i]));
    for (let i = 0; i < n; i++) accumulated[i] += ofForced[i];
  }
  return errors.map(() => Infinity);
}

/** Multiplies each generator by M, and returns the half-widths that they had before. */
function advance(generators: Float64Array, M: Float64Array, n: number): number[] {
  const [halfWidths, before] = [Array<number>(n).fill(0), Array<number>(n).fill(0)];
  for (let at = 0; at < generators.length; at += n) {
    for (let i = 0; i < n; i++) {
      before[i] = generators[at + i];
      halfWidths[i] += Math.abs(before[i]);
    }
    for (let i = 0; i < n; i++) {
      let total = 0;
      for (let j = 0; j < n; j++) total += M[i * n + j] * before[j];
      generators[at + i] = total;
    }
  }
  return halfWidths;
}

/** Whether the observer's error stays within `errors` at every step, for as long as the state keeps to its limits. */
export function boundsObserver(problem: ObserverProblem, gain: Matrix, errors: readonly number[]): boolean {
  const linearised = linearisedFor(problem, errors);
  return (
    linearised !== undefined && errorReach(problem, linearised, gain, errors).every((size, i) => size <= errors[i])
  );
}
