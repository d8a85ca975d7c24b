/** The numbers that steer verification. docs/verify.md explains them. */
export const VERIFY = Object.freeze({
  /** Of every statistical statement. */
  confidence: 0.95,
  assumptions: {
    /** A parameter, or a hidden variable's start, lies within so many standard deviations of its estimate. */
    deviations: 4,
    /** The bound on a step's error is the largest held-out one times this. */
    errorMargin: 2,
    /** Where errors are rounding, the credible range is this many times the recorded one. The bound then grows by its cube. */
    extrapolation: 2,
    /** A continuous action is credible this share of its recorded range past each end, since draws never quite reach the ends. */
    actionReach: 0.05,
  },
  counterexample: {
    /** Each round tries so many starts. Later rounds draw them near the `elite` share that came nearest to failing. */
    starts: 256,
    rounds: 4,
    elite: 0.1,
    /** A claim for ever is simulated for twice the time limit, within these. */
    steps: [1000, 5000],
    /** A start is replayed so many times, each moved by up to `jitter` of the start box. At most `candidates` are. */
    replays: 64,
    jitter: 1e-5,
    candidates: 8,
  },
  /** The episodes behind a statistical bound, which are played `batch` at a time. */
  statistical: { imaginedEpisodes: 1000, realEpisodes: 300, batch: 100 },
  ellipsoid: {
    /** In each generation, the share `renewed` of the particles is drawn anew. */
    particles: 192,
    renewed: 0.05,
    /** Each iteration has so many generations and one update. More generations then judge the result. */
    iterations: 300,
    generations: 8,
    lastGenerations: 100,
    /** A search from an ellipsoid that is nearly right begins this far along its iterations. */
    resumed: 0.4,
    /** Of numerics/minimax.ts. Each pair goes from the first to the second over the iterations. */
    temperature: [0.003, 0.0003],
    stiffness: [0.1, 0.5],
    penalty: 30,
    longestStep: 0.2,
    /** Once the worst next squared radius is under this, the ellipsoid grows, with this weight on its log volume. */
    aim: 0.97,
    growth: 0.02,
    /** The squared radius that the start box keeps within, and the share of the way to each limit that the ellipsoid does. */
    start: 0.8,
    limit: 0.99,
    /** So many open cells of a failed proof become particles. */
    reopened: 96,
    /** The steps within which a state must return to the ellipsoid. Each is tried in turn. */
    returns: [1, 2, 4, 8],
  },
  cells: {
    /** The first cell is cut into 2 to this power tasks, whatever the number of threads. */
    taskDepth: 8,
    /** The most steps that are bounded in one task: for an invariant set, and for reachable sets. */
    invariantBudget: 60_000,
    reachableBudget: 2000,
    /** The same for all tasks together, and for a first try at the whole box that starts no thread. */
    totalBudget: 3_000_000,
    unsharedBudget: 2000,
    /** The same for the reachable sets, before an invariant set is tried. */
    briefBudget: 10_000,
    /** A longer horizon is answered by an invariant set alone. */
    mostSteps: 1000,
    /** A cell is split when its actions branch into more paths than this. */
    paths: 12,
    /** The most conditions on a path that get a multiplier, the latest first. */
    conditions: 3,
    /** The open cells that are reported. */
    reported: 200,
  },
} as const);
