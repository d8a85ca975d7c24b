/**
 * Smooths one coordinate p and its rate v under a smoothness prior: v ← v + dt a and then p ← p + dt v, where a is white noise. That
 * minimises the errors against the measurements plus the squares of p's second differences. The weights are fitted too.
 */
import { OUTLIER } from "../../../numerics/kalman.ts";
import { Kalman, type LinearSystem } from "../../../numerics/kalman-series.ts";
import { mean } from "../../../numerics/moments.ts";
import { ESTIMATOR } from "../../settings/search.ts";
import type { Measurements } from "./measurements.ts";

/** The variance of p and v before the first frame, in SI units: nothing is known of them. */
const UNKNOWN = 1e3;
/** Readings that err alike in neighbouring frames look better than they are, so they are never trusted beyond this. */
const LEAST_SCALE = 0.5;

export interface Track {
  /** [frames, 2]: the estimates of p and v, and their variances. */
  readonly states: Float64Array;
  readonly variances: Float64Array;
  /** For each frame: the measurement of p, or NaN; its variance; and the factor by which that is raised for an outlier. */
  readonly readings: Float64Array;
  readonly noise: Float64Array;
  readonly inflation: Float64Array;
}

/** The system of p and v. `begins` marks each clip's first frame. */
export function smoothnessPrior(begins: Uint8Array, dt: number): LinearSystem {
  const repeated = (matrix: readonly number[]): Float64Array =>
    new Float64Array(4 * begins.length).map((_, at) => matrix[at % 4]);
  return {
    begins,
    prior: [UNKNOWN, UNKNOWN],
    transition: repeated([1, dt, 0, 1]),
    directions: repeated([0, 0, dt * dt, dt]),
    measured: [0, 1],
    outlier: Infinity,
  };
}

/** `roughness` is a first guess at the variance of a. */
export function smoothTrack(begins: Uint8Array, dt: number, measured: Measurements, roughness: number): Track {
  const { values, isRead, finest } = measured;
  const [frames, system] = [begins.length, smoothnessPrior(begins, dt)];
  const [forcing, process, variances] = [0, 1, 2].map(() => new Float64Array(2 * frames));
  const [noise, inflation] = [new Float64Array(frames), new Float64Array(frames).fill(1)];
  const sensor = measured.variances.slice();
  for (let pass = 0, spread = roughness, scale = 1; ; pass++) {
    for (let f = 0; f < frames; f++) {
      noise[f] = Math.max((isRead[f] ? scale : 1) * measured.variances[f], finest);
      sensor[f] = inflation[f] * noise[f];
    }
    process.fill(spread, frames);
    const kalman = new Kalman(system, { process, sensor }, { forcing, readings: values });
    const { states, score, expected } = kalman.smooth(pass === ESTIMATOR.reweightings ? variances : undefined);
    if (pass === ESTIMATOR.reweightings)
      return { states, variances, readings: values.subarray(0, frames), noise, inflation };

    // A score's square over its expectation is that of the deletion residual: how far one noise lies from all the rest.
    const [disturbances, errors]: number[][] = [[], []];
    for (let f = 0; f < frames; f++) {
      const disturbance = score.process[frames + f] ** 2 / expected.process[frames + f];
      if (disturbance > 0 && disturbance < Infinity) disturbances.push(Math.min(disturbance, OUTLIER ** 2));
      const error = expected.sensor[f] > 0 ? score.sensor[f] ** 2 / expected.sensor[f] : 0;
      // A part that stands still is read alike every time, which says nothing of the readings' error.
      if (isRead[f] && !begins[f] && values[f] !== values[f - 1]) errors.push(Math.min(error, OUTLIER ** 2));
      inflation[f] = Math.min(Math.max((inflation[f] * error) / OUTLIER ** 2, 1), 1e6);
    }
    if (disturbances.length > 0) spread *= mean(disturbances);
    if (errors.length > 0) scale = Math.max(scale * mean(errors), LEAST_SCALE);
  }
}
