/** Local search on a fitted model's terms and integrator. The linearised problem suggests each edit, and a new fit decides. */
import { Subset, searchSubsets } from "../../../numerics/subset-search.ts";
import type { Integrator } from "../../model/dynamics/integrator.ts";
import { SEARCH } from "../../settings/search.ts";
import { isExact } from "../estimator/diagnostics.ts";
import type { Estimate } from "../estimator/estimate.ts";
import { integratorPenalty, type Model } from "../estimator/model.ts";
import { Neighbourhood } from "./neighbourhood.ts";

const INTEGRATORS: readonly Integrator[] = [
  ...[1, 2, 5, 10].map((substeps) => ({ method: "rk4" as const, substeps })),
  ...[1, 2, 3, 4, 5, 10].flatMap((substeps) =>
    (["euler", "semi-implicit"] as const).map((method) => ({ method, substeps })),
  ),
];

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
 * Variations of the fitted model with the same terms, best first. Each one's coefficients are fitted anew, and its needless terms
 * dropped, in the linearised problem.
 */
export function prospectsOf(estimate: Estimate, variations: readonly Model[]): Prospect[] {
  const columns = estimate.jacobian();
  const judged = (target: Float64Array, model: Model): Prospect => {
    const near = new Neighbourhood(estimate, { adds: false, columns, target });
    const [best] = searchSubsets(near.problem, near.present);
    const { equations } = near.modelOf(best);
    const { integrator } = model.equations;
    return {
      model: { ...model, equations: { ...equations, integrator } },
      excess: best.score + integratorPenalty(integrator),
    };
  };
  const own = judged(estimate.kalman.innovations, estimate.model).excess;
  return variations
    .map((model) => judged(estimate.innovationsUnder(estimate.space.forcingUnder(model)), model))
    .map(({ model, excess }) => ({ model, excess: excess - own }))
    .filter(({ excess }) => Number.isFinite(excess))
    .sort((a, b) => a.excess - b.excess);
}

/** The other integrators. More substeps are looked for only while the fit is not exact. */
export function integratorProspects(estimate: Estimate): Prospect[] {
  const { model } = estimate;
  const own = model.equations.integrator;
  const most = isExact(estimate) ? own.substeps : Infinity;
  const others = INTEGRATORS.filter(
    ({ method, substeps }) => substeps <= most && (method !== own.method || substeps !== own.substeps),
  );
  return prospectsOf(
    estimate,
    others.map((integrator) => withIntegrator(model, integrator)),
  );
}

function editIntegrator(estimate: Estimate): Estimate {
  for (const { model, excess } of integratorProspects(estimate).slice(0, SEARCH.trials)) {
    const trial = excess < -1 ? estimate.refit(model, { toBeat: estimate.score }) : estimate;
    if (trial.score < estimate.score) return trial;
  }
  return estimate;
}

function editTerms(estimate: Estimate, isStrict: boolean): Estimate {
  const near = new Neighbourhood(estimate, { isStrict });
  const present = new Subset(near.problem, near.present);
  // Where the linearisation misleads about many changes at once, it may still be right about one.
  const singles = present.moves(SEARCH.trials).map((move) => present.after(move));
  const subsets = [searchSubsets(near.problem, near.present)[0], ...singles].filter(
    ({ score }) => score < present.score - 1,
  );
  // A term that the others span is needless, whatever the score.
  if (present.chosen.length < near.present.length) subsets.push(present);
  for (const subset of new Map(subsets.map((each) => [each.key, each])).values()) {
    const toBeat = estimate.score + near.surcharge(near.present) - near.surcharge(subset.chosen);
    const trial = estimate.refit(near.modelOf(subset), { toBeat });
    if (trial.score < toBeat) return trial;
  }
  return estimate;
}

/** Edits until none helps, or for `rounds`. It gives up once it cannot be expected to score below `toBeat`. */
export function edited(
  start: Estimate,
  { rounds = SEARCH.rounds as number, isStrict = false, toBeat = Infinity } = {},
): Estimate {
  let estimate = start;
  for (let round = 0; round < rounds && estimate.kalman.deviance < Infinity; round++) {
    const before = estimate;
    if (round === 0) estimate = editIntegrator(estimate);
    const withTerms = editTerms(estimate, isStrict);
    estimate = withTerms === estimate && round > 0 ? editIntegrator(estimate) : withTerms;
    if (estimate === before || (round > 0 && estimate.score - 4 * (before.score - estimate.score) > toBeat)) break;
  }
  return estimate;
}
