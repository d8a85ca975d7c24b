/** The plain reference for the kernels behind `Kalman`. */
import { Belief, sandwich } from "../../numerics/kalman.ts";
import { type ByNoise, type Drive, type LinearSystem, type Smoothed, TAIL } from "../../numerics/kalman-series.ts";

export class ReferenceKalman {
  readonly system: LinearSystem;
  readonly innovations: Float64Array;
  readonly states: Float64Array;
  readonly outliers: Uint8Array;
  readonly deviance: number;
  readonly weights: Float64Array;
  readonly covariances: Float64Array;
  private readonly gains: Float64Array;

  /** A reading that is NaN is missing. */
  constructor(system: LinearSystem, variances: ByNoise, { forcing, readings }: Required<Drive>) {
    const { begins, prior, transition, directions, measured, weight = 1 } = system;
    const [frames, n, m] = [begins.length, prior.length, measured.length];
    this.system = system;
    [this.innovations, this.weights] = [new Float64Array(frames * m), new Float64Array(frames * m)];
    [this.states, this.outliers] = [new Float64Array(frames * n), new Uint8Array(frames)];
    [this.gains, this.covariances] = [new Float64Array(frames * m * n), new Float64Array(frames * n * n)];
    const { states, gains } = this;
    const belief = new Belief(prior);
    const { mean, covariance, gain } = belief;
    let deviance = 0;
    for (let f = 0; f < frames; f++) {
      for (let i = 0; i < n; i++) {
        let sum = forcing[i * frames + f];
        if (!begins[f]) for (let j = 0; j < n; j++) sum += transition[(f * n + i) * n + j] * states[(f - 1) * n + j];
        mean[i] = sum;
      }
      if (begins[f]) {
        covariance.fill(0);
        for (let i = 0; i < n; i++) covariance[i * n + i] = prior[i];
      } else {
        belief.propagate(transition, f * n * n);
        for (let j = 0; j < n; j++) belief.addNoise(variances.process[j * frames + f], directions, (f * n + j) * n);
      }
      for (let k = 0, at = f * m; k < m; k++, at++) {
        const reading = readings[k * frames + f];
        if (Number.isNaN(reading)) continue;
        const innovation = reading - mean[measured[k]];
        belief.measure(measured[k], innovation, variances.sensor[k * frames + f], system.outlier);
        for (let i = 0; i < n; i++) gains[at * n + i] = gain[i];
        this.weights[at] = 1 / Math.sqrt(belief.variance);
        this.innovations[at] = innovation * this.weights[at];
        deviance +=
          weight * Math.log(belief.inflation > 1 ? belief.variance * belief.inflation ** TAIL : belief.variance) +
          this.innovations[at] ** 2;
        if (belief.inflation > 1) this.outliers[f] = 1;
      }
      states.set(mean, f * n);
      this.covariances.set(covariance, f * n * n);
    }
    this.deviance = Number.isNaN(deviance) ? Infinity : deviance;
  }

  whiten({ forcing, readings }: Drive): Float64Array {
    const { begins, prior, transition, measured } = this.system;
    const [frames, n, m] = [begins.length, prior.length, measured.length];
    const result = new Float64Array(frames * m);
    let x = new Float64Array(n);
    for (let f = 0; f < frames; f++) {
      x = x.map((_, i, last) => {
        const own = forcing?.[i * frames + f] ?? 0;
        return begins[f] ? own : last.reduce((sum, each, j) => sum + transition[(f * n + i) * n + j] * each, own);
      });
      for (let k = 0, at = f * m; k < m; k++, at++) {
        if (this.weights[at] === 0) continue;
        const error = (readings?.[k * frames + f] ?? 0) - x[measured[k]];
        result[at] = this.weights[at] * error;
        x = x.map((each, i) => each + this.gains[at * n + i] * error);
      }
    }
    return result;
  }

  /**
   * Runs backwards. r is the score of the later readings with respect to the state, and N its variance. `variances`, which is
   * [frames, width], gets those of the smoothed states.
   */
  smooth(variances?: Float64Array): Smoothed {
    const { begins, prior, transition, directions, measured, weight = 1 } = this.system;
    const { gains, weights, innovations, covariances } = this;
    const [frames, n, m] = [begins.length, prior.length, measured.length];
    const [score, expected] = [0, 1].map(() => ({
      process: new Float64Array(n * frames),
      sensor: new Float64Array(m * frames),
    }));
    const states = this.states.slice();
    const [r, N, spare] = [new Float64Array(n), new Float64Array(n * n), new Float64Array(n * n)];
    /** Sets `spare` to N v, and returns vᵀ N v. */
    const weigh = (from: Float64Array, at: number): number => {
      let square = 0;
      for (let i = 0; i < n; i++) spare[i] = 0;
      for (let j = 0; j < n; j++) {
        const entry = from[at + j];
        if (entry !== 0) for (let i = 0; i < n; i++) spare[i] += N[j * n + i] * entry;
      }
      for (let i = 0; i < n; i++) square += spare[i] * from[at + i];
      return square;
    };
    for (let f = frames - 1; f >= 0; f--) {
      for (let i = 0; i < n; i++)
        for (let j = 0; j < n; j++) states[f * n + i] += covariances[(f * n + i) * n + j] * r[j];
      for (let i = 0, at = f * n; variances && i < n; i++, at++)
        variances[at] = Math.max(covariances[at * n + i] - weigh(covariances, at * n), 0);
      for (let k = m - 1, at = f * m + k; k >= 0; k--, at--) {
        if (weights[at] === 0) continue;
        const own = measured[k];
        let u = innovations[at] * weights[at];
        for (let i = 0; i < n; i++) u -= gains[at * n + i] * r[i];
        const D = weights[at] ** 2 + weigh(gains, at * n);
        for (let i = 0; i < n; i++) {
          N[own * n + i] -= spare[i];
          N[i * n + own] -= spare[i];
        }
        N[own * n + own] += D;
        r[own] += u;
        score.sensor[k * frames + f] = u;
        expected.sensor[k * frames + f] = weight * D;
      }
      if (begins[f]) {
        r.fill(0);
        N.fill(0);
        continue;
      }
      for (let j = 0, at = f * n * n; j < n; j++, at += n) {
        for (let i = 0; i < n; i++) score.process[j * frames + f] += directions[at + i] * r[i];
        expected.process[j * frames + f] = weigh(directions, at);
      }
      for (let j = 0; j < n; j++) {
        spare[j] = 0;
        for (let i = 0; i < n; i++) spare[j] += transition[(f * n + i) * n + j] * r[i];
      }
      for (let j = 0; j < n; j++) r[j] = spare[j];
      sandwich(N, transition, f * n * n, 1, n, spare);
    }
    return { score, expected, states };
  }
}
