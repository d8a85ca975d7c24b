/**
 * Chooses the observer's gain. The candidates are steady Kalman gains, for different process noises, and the best is the one whose
 * proved box of errors has the least volume.
 */
import { evolve } from "../../../numerics/evolution.ts";
import { Belief } from "../../../numerics/kalman.ts";
import type { Random } from "../../../numerics/random.ts";
import type { Matrix } from "./linearise.ts";
import { errorReach, firstErrors, linearisedFor, type ObserverProblem } from "./observer-bounds.ts";
import { OBSERVER } from "./settings.ts";

export interface FittedObserver {
  /** [state, pose] */
  readonly gain: number[][];
  /** For each variable, the most that the estimate is ever off by. */
  readonly errors: number[];
}

/** The gain P Cᵀ R⁻¹, with P the covariance after a reading. `noises` are the deviations of the process noise. */
function kalmanGain(
  { places, readingErrors }: ObserverProblem,
  transition: Matrix,
  noises: readonly number[],
): number[][] {
  const n = noises.length;
  const [belief, A] = [new Belief(noises.map(() => Infinity)), Float64Array.from(transition.flat())];
  for (let step = 0; step < OBSERVER.riccatiSteps; step++) {
    belief.propagate(A);
    for (let i = 0; i < n; i++) belief.covariance[i * n + i] += noises[i] ** 2;
    for (let k = 0; k < places.length; k++) belief.measure(places[k], 0, readingErrors[k] ** 2);
  }
  return noises.map((_, i) => places.map((place, k) => belief.covariance[i * n + place] / readingErrors[k] ** 2));
}

/** The result is a sentence where there is no observer. */
export function fitObserver(problem: ObserverProblem, random: Random): FittedObserver | string {
  const { population, generations, noiseDecades, room, rounds } = OBSERVER;
  const NOT_SMOOTH = "The equations jump, or have no bounded slope, among the states that the observer may estimate.";
  const first = firstErrors(problem);
  // A variable that starts at one exact value still needs a scale.
  const scales = first.map((size) => Math.max(size, Math.min(...problem.readingErrors)));
  const rough = linearisedFor(problem, scales);
  if (!rough) return NOT_SMOOTH;

  const gainAt = (point: Float64Array): number[][] => {
    const [low, high] = noiseDecades;
    const noises = scales.map((scale, i) => scale * 10 ** (low + (high - low) * point[i]));
    return kalmanGain(problem, rough.transition, noises);
  };
  const logVolume = (point: Float64Array): number =>
    errorReach(problem, rough, gainAt(point), scales).reduce((total, size) => total + Math.log(size), 0);
  const start = Array.from({ length: population }, () => Float64Array.from(scales, () => random.random()));
  const gain = gainAt(evolve(logVolume, start, generations, random)[0].point);

  let errors = errorReach(problem, rough, gain, scales);
  for (let round = 0; round < rounds && errors.every(Number.isFinite); round++) {
    const tried = errors.map((size) => room * size);
    const linearised = linearisedFor(problem, tried);
    if (!linearised) return NOT_SMOOTH;
    errors = errorReach(problem, linearised, gain, tried);
    if (errors.every((size, i) => size <= tried[i])) return { gain, errors: tried };
  }
  return "No observer was found whose error stays bounded. The poses may not reveal every variable, or the limits may be too wide.";
}
