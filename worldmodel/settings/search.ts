/** The hyperparameters of the identification engine. docs/method.md gives the reasons. */

/** The estimator: a Kalman filter's likelihood, maximised over the parameters and the noise's variances. */
export const ESTIMATOR = Object.freeze({
  /** The most Gauss-Newton iterations. They end sooner once one lowers the deviance by less than `converged`. */
  iterations: 12,
  converged: 0.5,
  /** The iterations of a fit that only has to find the states or the noise. */
  brief: 3,
  /** No noise is taken to be less than this share of a variable's usual change: while terms are chosen, and in the final fit. */
  floor: Object.freeze({ search: 1e-4, final: 1e-6 }),
  /** An action's regime has process noise of its own size if it has this many steps. */
  regimeSteps: 20,
  /** Where a noise's size varies, with the regime, the reading or contact, it is at least this share of its loudest or usual size. */
  quietest: 0.05,
  /** Residuals may be correlated within a block of this many steps. A sample of a recording is made of such blocks. */
  blockSteps: 100,
  /** How often the smoother reweights the noise of impulses and outliers. */
  reweightings: 5,
});

/** The search for the equations' structure. */
export const SEARCH = Object.freeze({
  /**
   * Structures are first compared on `first` steps, times the width of the weak form's windows. The terms are settled, and then
   * the parameters fitted, on as many steps as these numbers divided by the square of the number of variables.
   */
  steps: Object.freeze({ first: 600, terms: 110_000, parameters: 800_000, most: 20_000 }),
  /** The most candidate terms for one equation, and of those the most that a round of edits weighs against each other. */
  library: 400,
  shortlist: 48,
  /** While a fit's errors persist from step to step, they count as no more than this many independent ones. */
  independentSteps: 200,
  /** The most rounds of edits, and the edits or proposals that are tried out in one. */
  rounds: 8,
  trials: 2,
  /** A window of the weak form is made wide enough to cut sensor noise to this share of the signal, up to so many steps. */
  window: Object.freeze({ noise: 0.01, widest: 24 }),
  /** A position's equation need not be finer than this share of what the noise on its rate does to it in a step. */
  ofRateNoise: 0.1,
  /** A substep is coarse if it spans more than this share of the fastest time constant. There are at most `finestSubsteps`. */
  coarse: 0.3,
  finestSubsteps: 20,
  /** The longest input delay that is looked for, in steps. */
  longestDelay: 16,
  /** No lag is looked for in a discrete action that needs more symbols than this. */
  laggedSymbols: 8,
  /** The most components of the action with a threshold. Each triples the regimes of the noise. */
  thresholds: 3,
  /** A hidden state is looked for where a variable's successive innovations correlate by more than this. */
  persistence: 0.15,
  /** A hidden state that the inputs or other variables drive must lower the deviance by this much a step, beside a random one. */
  drivenGain: 3,
  /** What an equation misses is a term, and no disturbance, if the state and the inputs predict this share of it. */
  predictable: 0.6,
  /** A guard must cut the error in its steps to this share. */
  guardError: 0.3,
  /**
   * A real machine's model is fitted to at least `fewest` free runs, whose error is under the share `error` of each variable's
   * spread. All their readings count as `independent` ones, and an error under the share `tolerance` is
   * not worth a term.
   */
  freeRuns: Object.freeze({ fewest: 4, error: 0.3, independent: 20, tolerance: 0.01 }),
  /** One round of `learn` in so many searches afresh, as the last does. The others start from the model of the round before. */
  afreshEvery: 4,
  /** The most candidate models that are kept beside the chosen one. */
  rivals: 32,
});
