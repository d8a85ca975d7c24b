/** One stage of the search: its sample of steps, its generations, and the loss's scale in body radii per step. */
export type SearchStage = Readonly<Record<"rows" | "generations" | "tolerance", number>>;

const stage = (values: SearchStage): SearchStage => Object.freeze(values);

/** The hyperparameters of contact. Stored models depend on `reach` and `solver`, so a change to those changes their dreams. */
export const CONTACT = Object.freeze({
  /** Contact is modelled within this share of the body's radius from the ground. */
  reach: 0.1,
  /** Projected Gauss-Seidel. */
  solver: Object.freeze({
    iterations: 24,
    /** In m/s: an iteration whose impulses add up to less is the last. */
    tolerance: 1e-4,
    /** The least cosine between a contact's normal and the axis along which its part yields. It bounds a division. */
    leastAlignment: 0.2,
  }),
  /** Differential evolution, on separate islands whose best points then form one population. */
  search: Object.freeze({
    islands: 7,
    islandSize: 20,
    /** How many points of each island join that population. */
    migrants: 5,
    /** Each island runs `rough`, then `strict`. `together` is for the joined population, `member` for each ensemble member. */
    stages: Object.freeze({
      rough: stage({ rows: 300, generations: 25, tolerance: 2e-3 }),
      strict: stage({ rows: 400, generations: 25, tolerance: 4e-4 }),
      together: stage({ rows: 3000, generations: 45, tolerance: 4e-4 }),
      member: stage({ rows: 500, generations: 10, tolerance: 4e-4 }),
    }),
    /** The standard deviation by which a member's first population is scattered, in the unit cube. */
    memberScatter: 0.03,
    /** A member may take any parameters whose loss is within this of its best, so the ensemble spreads where data are lacking. */
    memberSlack: 3,
  }),
  /** The L1 penalty on restitution, which the data hardly determine for a part that yields. */
  restitutionPenalty: 10,
  /** The extended law is taken if it lowers the loss by `penalty` × (steps + `extraSteps`). Few steps can favour it by chance. */
  extendedLaw: Object.freeze({ penalty: 0.25, extraSteps: 200 }),
  /** A part that was close to the ground in fewer steps gets no fitted material. */
  fewestSteps: 8,
  stillness: Object.freeze({
    /** The candidate speeds, in body radii per step: `count` values from `least` up, `perDecade` in each decade. */
    least: 2e-5,
    count: 61,
    perDecade: 20,
    /** A body that is slow for fewer steps may only be at the turning point of an impact. */
    fewestSteps: 3,
    /** How many times the process noise of each still step is drawn, to choose the dream's own threshold. */
    draws: 8,
  }),
});
