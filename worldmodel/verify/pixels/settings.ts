/** The settings of a proof from pixels. docs/verify-pixels.md has the method. */

export const READER = Object.freeze({
  /** The highest order of the image moments. The third corrects the aliasing of a thin part's centroid. */
  order: 3,
  /** The degree of the polynomial that straightens the linear estimate. */
  degree: 3,
  /**
   * A pixel counts only past a share of a part's colour, so that a slightly different backdrop adds nothing. The share also
   * changes how a part's edges alias, so each of these is tried.
   */
  thresholds: [0.02, 0.05, 0.08, 0.11, 0.15],
  /** The decoded frames that give the colour filters, and those that give the rest. */
  filterFrames: 50,
  frames: 600,
  /** The deviation of the pixel noise that the colour filters and the head are trained to ignore, as a share of white. */
  filterNoise: 0.01,
  pixelNoise: 0.003,
});

export const READER_BOUND = Object.freeze({
  /** The poses at which the error is sampled first. */
  samples: 2000,
  /** A cell is closed once its bound exceeds the worst sampled error by no more than what moves a part so many pixels. */
  gap: 0.025,
  /** A cell is not split once each variable moves a part by at most so many pixels in it. */
  finest: 0.01,
  /** The most cells that are bounded. */
  mostCells: 4_000_000,
  /** How many bounds of one part are kept for other cells with the same intervals of that part's variables. */
  keptBounds: 512,
});

export const REAL_FRAMES = Object.freeze({
  /** How many train the decoders and the reader, and how many others calibrate the margin. */
  training: 300,
  calibration: 2000,
  /** The steps of the decoders' training. */
  decoderSteps: 3000,
  /** With fewer for calibration, no margin is given. */
  fewest: 100,
  confidence: 0.95,
  /** The margin is the greatest difference that was seen, times this. The stated coverage takes no credit for it. */
  widening: 1.1,
});

export const OBSERVER = Object.freeze({
  /** The Jacobian is bounded over 2 to this power cells of the states and actions. */
  cuts: 10,
  /** An error has settled once it has shrunk to this share of its bound, which it must within `mostSteps`. */
  settled: 0.002,
  mostSteps: 1000,
  /** On the way it may grow to this many times the largest bound. */
  overshoot: 1000,
  /** The search for a gain: its size, and the range of each process noise, as powers of ten of the variable's first error. */
  population: 20,
  generations: 25,
  noiseDecades: [-3, 1],
  riccatiSteps: 300,
  /** The Jacobian's bounds depend on the error's. So that bound is widened by `room` until it holds, at most `rounds` times. */
  room: 1.01,
  rounds: 30,
});

export const ROBUST_SET = Object.freeze({
  /** An ellipsoid is fitted for a return within each of these steps in turn, until its worst squared radius is under `enough`. */
  returns: [2, 4, 8],
  enough: 0.995,
  /** Its proof allows this many times those steps. A cell that only just fails to return then need not be split. */
  patience: 3,
  /** The most steps that are bounded in one task of that proof. Misreading makes paths branch, so it takes more than exact states do. */
  budget: 400_000,
});
