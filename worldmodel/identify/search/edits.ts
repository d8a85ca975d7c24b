/** Local search on a fitted model's terms and integrator. The linearised problem suggests each edit, and a new fit decides. */
import { Subset, searchSubsets } from "../../../numerics/subset-search.ts";
import { type Integrator, METHODS } from "../../model/dynamics/integrator.ts";
import { SEARCH } from "../../settings/search.ts";
import { isExact } from "../estimator/diagnostics.ts";
import type { Estimate } from "../estimator/estimate.ts";
import { integratorPenalty, type Model } from "../estimator/model.ts";
import { Neighbourhood } from "./neighbourhood.ts";

/** The numbers of substeps that are tried. */
const SUBSTEPS = [1, 2, 3, 4, 5, 10];

export const withIntegrator = (model: Model, integrator: Integrator): Model => ({
  ...model,
  equations: { ...model.equations, integrator },
});

/** A model, and by how much its score is expected to exceed the fitted one's. */
export interface Prospect {
  readonly model: Model;
  readonly excess: number;
}

/**
 * A function that judges a variation of the fitted model with the same terms. Its coefficients are fitted anew, and its needless
 * terms dropped, in the linearised problem.
 */
export function judgeFor(estimate: Estimate): (variation: Model) => Prospect {
  let [columns, own]: [Float64Array[]?, number?] = [];
  const judged = (target: Float64Array, model: Model): Prospect => {
    columns ??= estimate.jacobian();
    const near = new Neighbourhood(estimate, { adds: false, columns, target });
    const [best] = searchSubsets(near.problem, near.present);
    const { equations } = near.modelOf(best);
    const { integrator } = model.equations;
    return {
      model: { ...model, equations: { ...equations, integrator } },
      excess: best.score + integratorPenalty(integrator),
    };
  };
  return (variation) => {
    own ??= judged(estimate.kalman.innovations, estimate.model).excess;
    const { model, excess } = judged(estimate.innovationsUnder(estimate.space.forcingUnder(variation)), variation);
    return { model, excess: Number.isNaN(excess) ? Infinity : excess - own };
  };
}

const knownProspects = new WeakMap<Estimate, Prospect[]>();

/** The other integrators. A method gets more substeps for as long as that does better, and none once the fit is exact. */
export function integratorProspects(estimate: Estimate): Prospect[] {
  const { model } = estimate;
  const own = model.equations.integrator;
  const most = isExact(estimate) ? own.substeps : Infinity;
  const judge = judgeFor(estimate);
  const prospectsFor = (method: Integrator["method"]): Prospect[] => {
    const all: Prospect[] = [];
    for (const substeps of SUBSTEPS.filter((each) => each <= most)) {
      const prospect = judge(withIntegrator(model, { method, substeps }));
      const last = all.at(-1)?.excess ?? Infinity;

      if (!(prospect.excess < last)) break;
      all.push(prospect);
    }
    return all.filter(({ model }) => method !== own.method || model.equations.integrator.substeps !== own.substeps);
  };
  if (!knownProspects.has(estimate))
    knownProspects.set(
      estimate,
      METHODS.flatMap(prospectsFor).sort((a, b) => a.excess - b.excess),
    );
  return knownProspects.get(estimate) as Prospect[];
}

function editIntegrator(estimate: Estimate): Estimate {
  for (const { model, excess } of integratorProspects(estimate).slice(0, SEARCH.trials)) {
    const trial = excess < -1 ? estimate.refit(model, { toBeat: estimate.score }) : estimate;
    if (trial.score < estimate.score) return trial;
  }
  return estimate;
}

function editTerms(estimate: Estimate, isStrict: boolean): Estimate {
  const near = Neighbourhood.of(estimate);
  const problem = isStrict ? near.strict : near.problem;
  const present = new Subset(problem, near.present);
  // Where the linearisation misleads about many changes at once, it may still be right about one.
  const singles = present.moves(SEARCH.trials).map((move) => present.after(move));
  const subsets = [searchSubsets(problem, near.present)[0], ...singles].filter(
    ({ score }) => score < present.score - 1,
  );
  // An outlier's weight is set by its present error, which can stand in the way of a change that would remove it.
  if (estimate.kalman.outliers.includes(1)) {
    const [calm] = searchSubsets(near.withoutOutliers(problem), near.present);
    if (calm.key !== present.key) subsets.push(calm);
  }
  // A term that the others span is needless, whatever the score.
  if (present.chosen.length < near.present.length) subsets.push(present);
  for (const subset of new Map(subsets.map((each) => [each.key, each])).values()) {
    const toBeat = estimate.score + near.surcharge(problem, near.present) - near.surcharge(problem, subset.chosen);
    const trial = estimate.refit(near.modelOf(subset), { toBeat });
    if (trial.score < toBeat) return trial;
  }
  return estimate;
}

/** The fits that no edit improves, without strict penalties. */
const optima = new WeakSet<Estimate>();

/** Edits until none helps, or for `rounds`. It gives up once it cannot be expected to score below `toBeat`. */
export function edited(
  start: Estimate,
  { rounds = SEARCH.rounds as number, isStrict = false, toBeat = Infinity } = {},
): Estimate {
  let estimate = start;
  for (let round = 0; round < rounds && estimate.kalman.deviance < Infinity; round++) {
    if (optima.has(estimate) && !isStrict) break;
    const before = estimate;
    if (round === 0) estimate = editIntegrator(estimate);
    const withTerms = editTerms(estimate, isStrict);
    estimate = withTerms === estimate && round > 0 ? editIntegrator(estimate) : withTerms;
    if (estimate === before && !isStrict) optima.add(estimate);
    if (estimate === before || (round > 0 && estimate.score - 4 * (before.score - estimate.score) > toBeat)) break;
  }
  return estimate;
}
