/**
 * The uncertainty of a fitted model: its parameters' covariance; the candidate models nearby that the data do not rule
 * out; and an ensemble drawn from both.
 */

import { innerProducts } from "../../../numerics/inner-products.ts";
import { OUTLIER } from "../../../numerics/kalman.ts";
import { dot, factorise, leastSquares } from "../../../numerics/least-squares.ts";
import type { Random } from "../../../numerics/random.ts";
import { Subset, searchSubsets } from "../../../numerics/subset-search.ts";
import { concatenate } from "../../data/transitions.ts";
import {
  assign,
  type CandidateModels,
  type Equations,
  parameterName,
  parametersOf,
  type Term,
} from "../../model/dynamics/equations.ts";
import { FIT } from "../../settings/fit.ts";
import { SEARCH } from "../../settings/search.ts";
import { clusterInflation, isAdequate, isExact } from "../estimator/diagnostics.ts";
import { bestOf, type Estimate } from "../estimator/estimate.ts";
import { runsAway } from "../estimator/plausibility.ts";
import { withCancellations } from "./cancellations.ts";
import { integratorProspects, withIntegrator } from "./integrators.ts";
import { Neighbourhood } from "./neighbourhood.ts";
import type { Prospect } from "./prospects.ts";

/** A candidate with less weight is dropped. */
const NEGLIGIBLE = 1e-3;

/** A declared rate that was given another scale has two terms, a fixed one and a fitted one. They become one. */
function merged(equations: Equations): Equations {
  const fixedLike = (term: Term): Term | undefined =>
    equations.terms.find((each) => each.fixed && parameterName(each) === parameterName(term));
  const replaced = equations.terms.filter(({ fixed }) => !fixed).map(fixedLike);
  const terms = equations.terms
    .filter((term) => !replaced.includes(term))
    .map((term) => (term.fixed ? term : { ...term, value: term.value + (fixedLike(term)?.value ?? 0) }));
  return { ...equations, terms };
}

/**
 * Each candidate's weight is proportional to exp(−Δ / 2), where Δ is its information criterion less the chosen model's.
 */
export function rivalsOf(estimate: Estimate, near = Neighbourhood.of(estimate)): CandidateModels {
  const present = new Subset(near.strict, near.present);
  const isPlausible = ({ excess }: Pick<Prospect, "excess">): boolean => excess < -2 * Math.log(NEGLIGIBLE);
  const outlines = new Set([near.outlineOf(present)]);
  // The candidates are those one edit away, and the other local optima.
  const subsets = [
    ...present.moves(SEARCH.rivals).map((move) => present.after(move)),
    ...searchSubsets(near.strict, near.present),
  ]
    .map((subset) => ({ subset, excess: subset.score - present.score }))
    .filter(isPlausible)
    // A term that is added to an exact fit has nothing to explain.
    .filter(({ subset }) => !(isExact(estimate) && present.chosen.every((j) => subset.chosen.includes(j))))
    .sort((a, b) => a.excess - b.excess)
    .filter(({ subset }) => outlines.size < outlines.add(near.outlineOf(subset)).size)
    .slice(0, SEARCH.rivals);
  let refits = 0;
  const edits = subsets.map(({ subset, excess }): Prospect => {
    const model = near.modelOf(subset);
    // A chain's parameters can move too far for the linearisation, so each candidate's fit is checked.
    const innovations = estimate.innovationsUnder(estimate.space.forcingUnder(model));
    const shortfall = Math.max(dot(innovations, innovations) - subset.squares, 0);
    if (shortfall < 1 || refits++ >= SEARCH.trials)
      return { model, excess: shortfall < 1 ? excess + shortfall : Infinity };
    const fit = estimate.refit(model);
    return { model: fit.model, excess: Math.max(excess, fit.score - estimate.score) };
  });
  const { method } = estimate.model.equations.integrator;
  const methods = integratorProspects(estimate).filter(({ model }) => model.equations.integrator.method !== method);
  const kept = [...edits, ...methods].filter(isPlausible).sort((a, b) => a.excess - b.excess);
  const odds = (excess: number): number => Math.exp(-Math.max(excess, 0) / 2);
  const total = kept.reduce((sum, { excess }) => sum + odds(excess), 1);
  return kept.map(({ model, excess }) => ({ weight: odds(excess) / total, equations: merged(model.equations) }));
}

/** Close calls that were made on a sample, made again on the more steps that `estimate` is fitted to. */
export function chosenAmong(
  estimate: Estimate,
  rivals: CandidateModels,
): { estimate: Estimate; rivals: CandidateModels } {
  const { terms, inner } = estimate.model.equations;
  const isLinear = ({ equations }: CandidateModels[number]): boolean =>
    Object.keys(equations.inner).every((name) => Object.hasOwn(inner, name));
  const around = (fit: Estimate, others: CandidateModels): Neighbourhood => {
    const all = [...terms, ...others.filter(isLinear).flatMap(({ equations }) => equations.terms)];
    const taken = new Set(fit.model.equations.terms.map(parameterName));
    return new Neighbourhood(fit, { adds: all.filter((term) => taken.size < taken.add(parameterName(term)).size) });
  };
  // More steps show ever smaller effects, for which a term that the sample did not call for would only stand in.
  const near = around(
    estimate,
    rivals.filter(({ equations }) => equations.terms.length <= terms.length),
  );
  const [best] = searchSubsets(near.strict, near.present);
  const isSame = best.key === new Subset(near.strict, near.present).key;
  const chosen = isSame ? estimate : bestOf(estimate, estimate.refit(near.modelOf(best)));
  return { estimate: chosen, rivals: rivalsOf(chosen, around(chosen, rivals)) };
}

/**
 * For each parameter: how far leaving out each innovation would move it. The inner products of these columns are the jackknife
 * covariance. A column is scaled up where its moves are autocorrelated.
 */
function influenceOf(estimate: Estimate): Float64Array[] {
  return leastSquares(estimate.jacobian(), estimate.kalman.innovations)
    .influence()
    .map((moves) => {
      const factor = Math.sqrt(clusterInflation(estimate, moves));
      return moves.map((move) => factor * move);
    });
}

/**
 * For each parameter: how far it would move under finer substeps of Runge-Kutta, unless those fit worse. That error does not
 * average out over the steps.
 */
function integrationErrorOf(estimate: Estimate): Float64Array {
  const { model, space, kalman, parameters } = estimate;
  const { method, substeps } = model.equations.integrator;
  const none = new Float64Array(parameters.size);
  if (method !== "rk4") return none;
  const finer = estimate.innovationsUnder(
    space.forcingUnder(withIntegrator(model, { method, substeps: 4 * substeps })),
  );
  const calm = (column: Float64Array): Float64Array =>
    column.map((value, at) => (kalman.outliers[Math.floor(at / space.measured.length)] ? 0 : value));
  const { coefficients, residual } = leastSquares(estimate.jacobian().map(calm), calm(finer));
  const own = calm(kalman.innovations);
  return dot(residual, residual) <= dot(own, own) + Math.log(own.length) ? coefficients : none;
}

/**
 * Where the equations miss something, a draw or a rival can be far worse than the linearised problem said, or blow up. One such
 * member would set every forecast's band, so the first takes its place.
 */
function withoutWildMembers(estimate: Estimate, members: Equations[]): Equations[] {
  if (isAdequate(estimate)) return members;
  const fits = members.map((equations) => estimate.refit({ ...estimate.model, equations }, { iterations: 0 }));
  const blowsUp = fits.map(({ space, parameters }) => runsAway(space, parameters));
  const worst = fits[0].kalman.deviance + OUTLIER * estimate.readings;
  return members.map((member, k) =>
    fits[k].kalman.deviance <= worst && (blowsUp[0] || !blowsUp[k]) ? member : members[0],
  );
}

export interface Posterior {
  /** The fitted equations, and then draws. */
  readonly members: Equations[];
  readonly covariance: number[][];
}

/**
 * The draws come in pairs on opposite sides of the fit, and each has the terms of a rival as often as that rival's weight.
 * `last` takes the last one's place.
 */
export function posteriorOf(estimate: Estimate, rivals: CandidateModels, random: Random, last?: Equations): Posterior {
  const shifts = integrationErrorOf(estimate);
  const free = influenceOf(estimate).map((moves, j) => concatenate([moves, [shifts[j]]]));
  const { equations: fitted, influence } = withCancellations(estimate.model.equations, estimate.space.symbols, free);
  const best = merged(fitted);
  const { r: root } = factorise(influence);
  const names = [...parametersOf(best).keys()];
  const members = [best];
  for (let normals = new Float64Array(0); members.length < FIT.members; ) {
    normals =
      members.length % 2 === 1 ? Float64Array.from(names, () => random.gaussian()) : normals.map((each) => -each);
    const share = (members.length - random.random()) / (FIT.members - 1);
    const weightUpTo = (last: number): number => rivals.slice(0, last + 1).reduce((sum, { weight }) => sum + weight, 0);
    const equations = rivals.find((_, k) => weightUpTo(k) > share)?.equations ?? best;
    const own = parametersOf(equations);
    // A rival's terms stand in other relations to each other, so its parameters are left as they are.
    members.push(
      equations === best
        ? assign(best, new Map(names.map((name, j) => [name, (own.get(name) as number) + dot(root[j], normals)])))
        : equations,
    );
  }
  if (last) members[members.length - 1] = merged(last);
  return {
    members: withoutWildMembers(estimate, members),
    covariance: innerProducts(influence).map((row) => [...row]),
  };
}
