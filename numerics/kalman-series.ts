/**
 * The Kalman filter and smoother over a series, for a state x that moves as x ← A x + forcing + noise. Each step is that of
 * `Belief`, and the kernels of `assembly/kalman.ts` do the work.
 */
import { OUTLIER } from "./kalman.ts";
import { Workspace } from "./workspace.ts";

/** The degrees of freedom of the Student's t whose tail the outliers follow. With fewer, a noisy quarter of the steps could pass for outliers. */
export const TAIL = 3;

/** A linear state-space model over a series of frames. Matrices are stored row by row. */
export interface LinearSystem {
  /** For each frame: 1 if it begins a segment, where the state has the variances `prior`, and the forcing for its mean. */
  readonly begins: Uint8Array;
  readonly prior: ArrayLike<number>;
  /** [frames, width, width]: A, for the step into each frame. */
  readonly transition: Float64Array;
  /** [frames, width, width]: row j is the direction in which the process noise of component j moves the state. */
  readonly directions: Float64Array;
  /** The components that are measured, in the order in which they are taken in. */
  readonly measured: readonly number[];
  /** In place of `OUTLIER`. With Infinity all noise is normal, for a caller that weighs its outliers itself. */
  readonly outlier?: number;
  /**
   * The power to which the likelihood is raised, where readings are not independent. Their variances must be given divided by it.
   * Default 1.
   */
  readonly weight?: number;
}

/** `process` is [width, frames] and `sensor` is [measured, frames]. */
export type ByNoise = Readonly<Record<"process" | "sensor", Float64Array>>;

/** What drives the filter: `forcing` is [width, frames], and `readings` is [measured, frames]. Either may be left out, for zeros. */
export interface Drive {
  readonly forcing?: Float64Array;
  readonly readings?: Float64Array;
}

/**
 * For each noise in each frame: its score, which times its variance is its likeliest value, and the square that the score is
 * expected to have (Durbin and Koopman, 2012). `states` is [frames, width], given the whole segment.
 */
export interface Smoothed {
  readonly score: ByNoise;
  readonly expected: ByNoise;
  readonly states: Float64Array;
}

/** So many drives are whitened side by side, which shares the work of reading the matrices. */
export const LANES = 8;

const workspace = new Workspace();
/** Filters are numbered. The workspace holds the matrices of the `resident` one. */
let [lastId, resident] = [0, 0];

const addressesOf = (...arrays: Float64Array[]): number[] => arrays.map(({ byteOffset }) => byteOffset);

/** `system` must not change while the filter is in use. */
export class Kalman {
  readonly system: LinearSystem;
  /** [frames, measured]: the innovations, each in its own standard deviations, and 0 where there is no reading. */
  readonly innovations: Float64Array;
  /** [frames, width]: the mean state, given the readings up to each frame. */
  readonly states: Float64Array;
  /** For each frame: 1 if it holds an outlier. */
  readonly outliers: Uint8Array;
  /** Minus twice the log likelihood, but for a constant. Beyond `OUTLIER`, the density falls as that of Student's t does. */
  readonly deviance: number;
  /** [frames, measured]: the inverse of each innovation's standard deviation. */
  readonly weights: Float64Array;
  /** [frames, width, width] and [frames, measured, width] */
  private readonly covariances: Float64Array;
  private readonly gains: Float64Array;
  private readonly id = ++lastId;

  /** A reading that is NaN is missing. */
  constructor(system: LinearSystem, { process, sensor }: ByNoise, { forcing, readings }: Required<Drive>) {
    const { begins, prior, measured, weight = 1, outlier = OUTLIER } = system;
    const [frames, n, m] = [begins.length, prior.length, measured.length];
    this.system = system;
    const { gains, weights, covariances } = this.select();
    const inputs = [prior, process, sensor, forcing, readings].map((values) => workspace.copyOf(values));
    const outputs = [m, n, m, m].map((width) => workspace.take(frames * width));
    workspace.kernels.filterSeries(...addressesOf(...inputs), outlier, ...addressesOf(...outputs));
    const [innovations, states, variances, inflations] = outputs;
    this.innovations = innovations.slice();
    this.states = states.slice();
    this.weights = weights.slice();
    this.gains = gains.slice();
    this.covariances = covariances.slice();
    this.outliers = new Uint8Array(frames);
    this.deviance = devianceOf(this, readings, variances, inflations, weight);
  }

  /**
   * The innovations that each of `drives` causes, under the same gains. Least squares on such columns is generalised least
   * squares. The arrays of `into` are used for as many as it has.
   */
  whiten(drives: readonly Drive[], into: readonly Float64Array[] = []): Float64Array[] {
    const { begins, prior, measured } = this.system;
    const [forced, read] = [prior.length * begins.length, measured.length * begins.length];
    this.load();
    const [forcings, readings, whitened] = [forced, read, read].map((length) => workspace.take(LANES * length));
    const place = (into: Float64Array, values: Float64Array | undefined, lane: number, length: number): void => {
      if (values) into.set(values, lane * length);
      else into.fill(0, lane * length, (lane + 1) * length);
    };
    const results: Float64Array[] = [];
    while (results.length < drives.length) {
      const lanes = drives.length - results.length > LANES / 2 ? LANES : 2;
      const group = drives.slice(results.length, results.length + lanes);
      for (let lane = 0; lane < lanes; lane++) {
        place(forcings, group[lane]?.forcing, lane, forced);
        place(readings, group[lane]?.readings, lane, read);
      }
      workspace.kernels[lanes === 2 ? "whitenTwo" : "whitenEight"](...addressesOf(forcings, readings, whitened));
      for (let lane = 0; lane < group.length; lane++) {
        const [column, own] = [whitened.subarray(lane * read, (lane + 1) * read), into[results.length]];
        own?.set(column);
        results.push(own ?? column.slice());
      }
    }
    return results;
  }

  /** `variances`, which is [frames, width], gets those of the smoothed states. */
  smooth(variances?: Float64Array): Smoothed {
    const { begins, prior, measured, weight = 1 } = this.system;
    const [frames, n, m] = [begins.length, prior.length, measured.length];
    this.load();
    const [innovations, states] = [workspace.copyOf(this.innovations), workspace.copyOf(this.states)];
    const own = workspace.take(frames * n);
    const scores = [n, n, m, m].map((width) => workspace.take(frames * width).fill(0));
    // biome-ignore format: inputs, then outputs
    workspace.kernels.smoothSeries(
      innovations.byteOffset, weight,
      states.byteOffset, variances ? own.byteOffset : 0, ...addressesOf(...scores),
    );
    variances?.set(own);
    return {
      score: { process: scores[0].slice(), sensor: scores[2].slice() },
      expected: { process: scores[1].slice(), sensor: scores[3].slice() },
      states: states.slice(),
    };
  }

  /** Gives the kernels the system, and room for the filter's matrices. `isHeld` says whether those are there already. */
  private select(): Record<"gains" | "weights" | "covariances", Float64Array> & { isHeld: boolean } {
    const { begins, prior, transition, directions, measured } = this.system;
    const [frames, n, m] = [begins.length, prior.length, measured.length];
    const sizes = [
      frames,
      m,
      frames * n * n,
      frames * m * n,
      frames * m,
      frames * n * n,
      frames * n * n,
      3 * (n + 6) ** 2,
    ];
    // Whitening needs the most further room.
    const isKept = workspace.reset(sizes.reduce((sum, size) => sum + size, n + LANES * frames * (n + 2 * m)));
    const isHeld = isKept && resident === this.id;
    const arrays = sizes.map((size) => workspace.take(size));
    if (!isHeld) {
      arrays[0].set(begins);
      arrays[1].set(measured);
      arrays[2].set(transition);
      arrays[5].set(directions);
    }
    resident = this.id;
    workspace.kernels.selectSeries(frames, n, m, ...addressesOf(...arrays));
    return { gains: arrays[3], weights: arrays[4], covariances: arrays[6], isHeld };
  }

  private load(): void {
    const { gains, weights, covariances, isHeld } = this.select();
    if (isHeld) return;
    gains.set(this.gains);
    weights.set(this.weights);
    covariances.set(this.covariances);
  }
}

/** It also marks the `outliers`. */
function devianceOf(
  { innovations, outliers }: Kalman,
  readings: Float64Array,
  variances: Float64Array,
  inflations: Float64Array,
  weight: number,
): number {
  const frames = outliers.length;
  let deviance = 0;
  for (let f = 0, at = 0; f < frames; f++) {
    for (let from = f; from < readings.length; from += frames, at++) {
      if (Number.isNaN(readings[from])) continue;
      const isOutlier = inflations[at] > 1;
      deviance +=
        weight * Math.log(isOutlier ? variances[at] * inflations[at] ** TAIL : variances[at]) + innovations[at] ** 2;
      if (isOutlier) outliers[f] = 1;
    }
  }
  return Number.isNaN(deviance) ? Infinity : deviance;
}
