/** Local search on a fitted model's terms and integrator. The linearised problem suggests each edit, and a new fit decides. */
import { apply, symbolsIn } from "../../../numerics/expression/expression.ts";
import { Subset, searchSubsets } from "../../../numerics/subset-search.ts";
import type { Term } from "../../model/dynamics/equations.ts";
import type { Integrator } from "../../model/dynamics/integrator.ts";
import { ESTIMATOR, SEARCH } from "../../settings/search.ts";
import { isExact, persistentVariables } from "../estimator/diagnostics.ts";
import { bestOf, cannotBeat, type Estimate } from "../estimator/estimate.ts";
import { added, inflationFor, isCoarse, withTerms } from "../estimator/model.ts";
import { EULER, editIntegrator, isIntegratorFixed, withIntegrator } from "./integrators.ts";
import { Neighbourhood } from "./neighbourhood.ts";

/** A steep tanh is nearly a sign, but only that lets friction stick, which no linearisation shows. */
function editSteepTerms(estimate: Estimate): Estimate {
  const { model } = estimate;
  const sharpened = model.equations.terms.map((term): Term => {
    const [variable, ...others] = symbolsIn(term.basis).filter((name) => !Object.hasOwn(model.equations.inner, name));
    const isSteep = typeof term.basis === "object" && term.basis[0] === "tanh" && others.length === 0;
    return isSteep ? { ...term, basis: apply("sign", variable) } : term;
  });
  if (sharpened.every((term, j) => term === model.equations.terms[j])) return estimate;
  return bestOf(estimate, estimate.refit(withTerms(model, added(sharpened))));
}

function editTerms(estimate: Estimate, isStrict: boolean): Estimate {
  const near = Neighbourhood.of(estimate);
  // Terms that only approximate what the library lacks would come without end.
  const factor = persistentVariables(estimate).length > 0 ? inflationFor(estimate.series.independent) : 1;
  const problem = isStrict
    ? near.strict
    : { ...near.problem, penalties: near.problem.penalties.map((each) => factor * each) };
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

/** Edits until none helps, or for `rounds`. It gives up once it cannot be expected to score below `toBeat`. */
export function edited(
  start: Estimate,
  { rounds = SEARCH.rounds as number, isStrict = false, toBeat = Infinity } = {},
): Estimate {
  let estimate = start;
  for (let round = 0; round < rounds && estimate.kalman.deviance < Infinity; round++) {
    if (estimate.isOptimum && !isStrict) break;
    const before = estimate;
    if (round === 0) estimate = editIntegrator(editSteepTerms(estimate));
    const next = editTerms(estimate, isStrict);
    estimate = next === estimate && round > 0 ? editIntegrator(estimate) : next;
    if (estimate === before && !isStrict) estimate.isOptimum = true;
    const gain = before.score - estimate.score;
    if (estimate === before || (round > 0 && cannotBeat(estimate.score, gain, toBeat))) break;
  }
  return estimate;
}

/** The better fit. Two exact ones differ in deviance only by how each spreads the noise's floor, so their penalties decide. */
function preferred(first: Estimate, second: Estimate): Estimate {
  if (!isExact(first) || !isExact(second)) return bestOf(first, second);
  return second.score - second.kalman.deviance < first.score - first.kalman.deviance ? second : first;
}

/**
 * Where a step is long beside the fastest motion, a fit under the wrong integrator may stall, or other terms may make up for it,
 * and exactly so in a linear system. No linearisation reaches from there to the true equations. So they are fitted anew, with
 * fine substeps and with one of Euler's, and edited.
 */
export function withFastMotion(estimate: Estimate): Estimate {
  const { model, space, series } = estimate;
  const own = model.equations.integrator;
  if (!isCoarse(EULER, space.stiffness) || isIntegratorFixed(model)) return estimate;
  const others: Integrator[] = [];
  if (isCoarse(own, space.stiffness) && own.substeps < SEARCH.finestSubsteps)
    others.push({ method: "rk4", substeps: SEARCH.finestSubsteps });
  if (own.method === "rk4") others.push(EULER);
  return others.reduce((best, integrator) => {
    // An iteration adds about one time constant to the step, and the noise's variances must then follow the errors down.
    const trial = estimate.refit(withIntegrator(model, integrator), { iterations: 3 * ESTIMATOR.iterations });
    return isExact(trial) || trial.score < best.score + series.frames ? preferred(best, edited(trial)) : best;
  }, estimate);
}
