/** The hyperparameters of a fit, apart from contact's. ./search.ts has those of the search for equations, and perception keeps its own. */

/** Sampling and the smooth dynamics. */
export const FIT = Object.freeze({
  /**
   * A longer recording is subsampled to `steps`, in pieces of at most `pieceSteps`. An ending, action or flag value that the
   * sample shows in fewer than `rareBelow` pieces gets more, up to `extraShare` more steps in all.
   */
  sample: Object.freeze({ steps: 100_000, pieceSteps: 2000, rareBelow: 30, extraShare: 0.5 }),
  /** Uneven or incomplete data are resampled, unless their regular pieces of `pieceSteps` or more hold this `share` of the steps. */
  regular: Object.freeze({ pieceSteps: 10, share: 1 / 3 }),
  /** Steps with an unusual flag are another mode of motion if equations err so many times as much in them. */
  otherMode: 3,
  /** The size of the ensemble. Each member but the first is drawn from the posterior. */
  members: 5,
  /** A dream's derivatives are capped at this multiple of the largest in the data (or of 1), which keeps them finite. */
  derivativeHeadroom: 1e4,
  /** Sensor noise of this share of a dynamic state's spread swamps it. */
  swamped: 0.25,
});

/** The model of process noise. */
export const NOISE = Object.freeze({
  /** The noise's scale may depend on the action only if it stays above this share of its mean in every step. */
  leastGain: 0.02,
});

/** Flags, endings, and the test for states outside the data. */
export const EVENTS = Object.freeze({
  /**
   * A leaf is out of reach if imagined steps come to it less than `reachableShare` as often as recorded ones. A tree is refitted
   * if such leaves hold over `lostShare` of its events. Without a body, imagined steps are the last of `replayedSteps`.
   */
  reachableShare: 0.5,
  lostShare: 0.1,
  replayedSteps: 3,
  /** A recorded range counts as familiar for this share of its width beyond each end. */
  rangeSlack: 0.1,
  /** Contact within an octave of speed counts as familiar after this many steps, mirror images included. */
  familiarAfter: 30,
});

/** The distribution of initial states. */
export const STARTS = Object.freeze({
  /** The most quantiles that are stored for a variable. */
  quantiles: 17,
  /** With fewer recorded starts, the variables are taken to be independent. */
  fewestForRelations: 6,
  /** The most variables that one is regressed on. */
  regressors: 3,
  /** The EBIC penalty counts each regressor as this many, since a false relation does more harm than a missed one. */
  candidateMultiple: 10,
  /** A draw outside the recorded range is repeated this often, and then clipped. */
  redraws: 4,
  /** Under sensor noise, the starts are smoothed from this many episodes, and this many steps of each. */
  smoothed: Object.freeze({ episodes: 3000, steps: 40 }),
});

/** The residual and reward networks. */
export const NETWORKS = Object.freeze({
  /** The widths of the hidden layers. Stored weights have these shapes, so a change needs a new format version. */
  hidden: Object.freeze([64, 64]),
  /** A predicted deviation stays within e to this power of the usual one, either way. Stored weights depend on it too. */
  logBound: 4,
  /** Each member holds out another one of this many folds. A fold is made of runs of at most `runSteps` consecutive steps. */
  folds: 5,
  runSteps: 25,
  /** The limit on training, in minibatches of `batch` rows: `base`, and `epochs` passes over the recorded steps, up to `most`. */
  steps: Object.freeze({ base: 400, epochs: 30, most: 12_000 }),
  batch: 128,
  /**
   * The initial weights of the first layer and of the later ones, as shares of He's, and the deviation of the first layer's
   * biases. Small weights generalise better, but a start that is too nearly linear is slow to find a wavy residual.
   */
  initial: Object.freeze({ first: 0.4, later: 0.25, bias: 0.7 }),
  /** The learning rate falls linearly from this to 0 at the last step. */
  rate: 2e-2,
  /**
   * Early stopping: `checkRows` held-out rows are scored every `checkEvery` steps. Once `patience` checks, and `patienceShare` of
   * all steps, have not raised the log-likelihood by `leastGain` for each row, the rate falls to 0 within as many steps again
   * as have been taken.
   */
  checkEvery: 50,
  checkRows: 1000,
  patience: 7,
  patienceShare: 0.125,
  leastGain: 0.01,
  /** Training is given up if the first `patience` checks leave every output more than this share of its held-out squared error. */
  hopelessRatio: 0.95,
  residual: Object.freeze({
    /** With fewer steps no residual network is trained, since its held-out error would say too little. */
    fewestRows: 200,
    /** In place of `patience` for giving up, where a fit starts from an earlier model that had no use for networks. */
    retrialChecks: 2,
    /** They carry a variable only if they cut its held-out squared error to less than this share of the equations'. */
    errorRatio: 0.7,
    /** For the noise's size, an error counts as at most this many times the mean one, or one unforeseen impact would set it. */
    winsorised: 5,
  }),
});
