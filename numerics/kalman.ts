/** One step of the Kalman filter, for a state whose components are measured one at a time. `kalman-series.ts` runs it over a series. */

/** An innovation beyond this many standard deviations is an outlier: something has happened that the model does not cover. */
export const OUTLIER = 4;

/** M ← L M Lᵀ, for a symmetric M of size n. L is the matrix at `from[at]`, read with these strides. */
export function sandwich(
  M: Float64Array,
  from: Float64Array,
  at: number,
  down: number,
  across: number,
  spare: Float64Array,
): void {
  const n = Math.max(down, across);
  spare.fill(0);
  for (let i = 0; i < n; i++) {
    for (let k = 0; k < n; k++) {
      const entry = from[at + i * down + k * across];
      if (entry !== 0) for (let j = 0; j < n; j++) spare[i * n + j] += entry * M[k * n + j];
    }
  }
  for (let i = 0; i < n; i++) {
    for (let j = 0; j <= i; j++) {
      let sum = 0;
      for (let k = 0; k < n; k++) sum += spare[i * n + k] * from[at + j * down + k * across];
      M[i * n + j] = M[j * n + i] = sum;
    }
  }
}

/** A normal distribution of the state. */
export class Belief {
  readonly mean: Float64Array;
  /** [width, width] */
  readonly covariance: Float64Array;
  /** Of the last measurement: the gain, the innovation's variance, and the factor by which that was raised for an outlier. */
  readonly gain: Float64Array;
  variance = 1;
  inflation = 1;
  private readonly width: number;
  private readonly ceilings: ArrayLike<number>;
  private readonly spare: Float64Array;

  /** `ceilings` holds the variance of each component when nothing is known of it. An outlier raises none beyond that. */
  constructor(ceilings: ArrayLike<number>) {
    const n = ceilings.length;
    this.width = n;
    this.ceilings = ceilings;
    [this.mean, this.gain] = [new Float64Array(n), new Float64Array(n)];
    [this.covariance, this.spare] = [new Float64Array(n * n), new Float64Array(n * n)];
  }

  /** Carries the covariance through the [width, width] matrix A at `transition[at]`. The caller moves the mean. */
  propagate(transition: Float64Array, at = 0): void {
    sandwich(this.covariance, transition, at, this.width, 1, this.spare);
  }

  /** Adds noise along the vector at `direction[at]`. */
  addNoise(variance: number, direction: Float64Array, at = 0): void {
    const { width: n, covariance } = this;
    for (let i = 0; i < n; i++) {
      const scaled = variance * direction[at + i];
      if (scaled !== 0) for (let j = 0; j < n; j++) covariance[i * n + j] += scaled * direction[at + j];
    }
  }

  /**
   * Takes in a measurement of component k, which exceeds its mean by `innovation` and has the variance `noise`. At an outlier
   * the covariance is first inflated, until the innovation lies `outlier` deviations out.
   */
  measure(k: number, innovation: number, noise: number, outlier = OUTLIER): void {
    const { width: n, mean, covariance: P, gain } = this;
    P[k * n + k] = Math.max(P[k * n + k], 1e-12 * noise);
    const expected = P[k * n + k] + noise;
    const needed = (innovation / outlier) ** 2;
    if (needed > expected) {
      const factor = (needed - noise) / P[k * n + k];
      for (let i = 0; i < n; i++) {
        const room = i === k ? factor : P[i * n + i] > 0 ? this.ceilings[i] / P[i * n + i] : 1;
        gain[i] = Math.sqrt(Math.max(Math.min(factor, room), 1));
      }
      for (let i = 0; i < n; i++) for (let j = 0; j < n; j++) P[i * n + j] *= gain[i] * gain[j];
    }
    const variance = P[k * n + k] + noise;
    for (let i = 0; i < n; i++) {
      gain[i] = P[k * n + i] / variance;
      mean[i] += gain[i] * innovation;
    }
    for (let i = 0; i < n; i++) {
      const scaled = gain[i] * variance;
      if (scaled !== 0) for (let j = 0; j < n; j++) P[i * n + j] -= scaled * gain[j];
    }
    // Subtraction would lose what little is left of the measured component's own row.
    for (let i = 0; i < n; i++) P[k * n + i] = P[i * n + k] = gain[i] * noise;
    this.variance = variance;
    this.inflation = variance / expected;
  }
}
