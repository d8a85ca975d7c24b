/** Local search on a fitted model's terms and integrator. The linearised problem suggests each edit, and a new fit decides. */

import { apply, symbolsIn } from "../../../numerics/expression/expression.ts";
import { dot } from "../../../numerics/least-squares.ts";
import { Subset, searchSubsets } from "../../../numerics/subset-search.ts";
import type { Term } from "../../model/dynamics/equations.ts";
import { type Integrator, METHODS } from "../../model/dynamics/integrator.ts";
import { ESTIMATOR, SEARCH } from "../../settings/search.ts";
import { isAdequate, isExact, persistentVariables } from "../estimator/diagnostics.ts";
import { bestOf, type Estimate } from "../estimator/estimate.ts";
import {
  added,
  coarsePenalty,
  inflationFor,
  integratorPenalty,
  isCoarse,
  type Model,
  withTerms,
} from "../estimator/model.ts";
import { Neighbourhood } from "./neighbourhood.ts";

/** The numbers of substeps that an edit tries. */
const SUBSTEPS = [1, 2, 3, 4, 5, 10];

const EULER: Integrator = { method: "euler", substeps: 1 };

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
    const near = new Neighbourhood(estimate, { adds: [], columns, target });
    const [best] = searchSubsets(near.withoutOutliers(near.problem), near.present);
    // An outlier's cost grows only with the logarithm of its size.
    const [{ outliers }, m] = [estimate.kalman, estimate.space.measured.length];
    const sizeAt = (f: number): number => 1 + Math.hypot(...target.subarray(f * m, (f + 1) * m)) ** 2;
    const tails = outliers.reduce((sum, isOutlier, f) => (isOutlier ? sum + 2 * Math.log(sizeAt(f)) : sum), 0);
    const { equations } = near.modelOf(best);
    const { integrator } = model.equations;
    return {
      model: { ...model, equations: { ...equations, integrator } },
      excess: best.score + tails + integratorPenalty(integrator) + coarsePenalty(integrator, estimate.space.stiffness),
    };
  };
  return (variation) => {
    own ??= judged(estimate.kalman.innovations, estimate.model).excess;
    const { model, excess } = judged(estimate.innovationsUnder(estimate.space.forcingUnder(variation)), variation);
    return { model, excess: Number.isNaN(excess) ? Infinity : excess - own };
  };
}

/** A compliant stop chose the integrator, on steps that these fits leave out. */
const isIntegratorFixed = ({ guards }: Model): boolean => guards.some(({ kind }) => kind === "limit");

const knownProspects = new WeakMap<Estimate, Prospect[]>();

/** The other integrators. A method gets more substeps for as long as that does better. */
function linearisedProspects(estimate: Estimate): Prospect[] {
  const { model } = estimate;
  const own = model.equations.integrator;
  if (isIntegratorFixed(model)) return [];
  const judge = judgeFor(estimate);
  const prospectsFor = (method: Integrator["method"]): Prospect[] => {
    const all: Prospect[] = [];
    for (const substeps of SUBSTEPS) {
      const prospect = judge(withIntegrator(model, { method, substeps }));
      const last = all.at(-1)?.excess ?? Infinity;
      // A term that makes up for too few substeps may become needless only with several more.
      const isEarly = method === "rk4" && isCoarse({ method, substeps }, 3 * estimate.space.stiffness);
      if (!(prospect.excess < last) && !isEarly && (method !== own.method || substeps > own.substeps)) break;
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

/** The other integrators, as models to keep without a new fit. With fast motion their coefficients may be far off, so each is run. */
export function integratorProspects(estimate: Estimate): Prospect[] {
  const { space, kalman } = estimate;
  if (!isCoarse(EULER, space.stiffness)) return linearisedProspects(estimate);
  return linearisedProspects(estimate).map(({ model, excess }) => {
    const innovations = estimate.innovationsUnder(space.forcingUnder(model));
    const rise = dot(innovations, innovations) - dot(kalman.innovations, kalman.innovations);
    return { model, excess: Number.isNaN(rise) ? Infinity : Math.max(excess, rise) };
  });
}

function editIntegrator(estimate: Estimate): Estimate {
  for (const { model, excess } of linearisedProspects(estimate).slice(0, SEARCH.trials)) {
    const trial = excess < -1 ? estimate.refit(model, { toBeat: estimate.score }) : estimate;
    if (trial.score < estimate.score) return trial;
  }
  // At a jump in the forces, other substeps move which steps are outliers, and only a new fit shows what that is worth.
  const { method, substeps } = estimate.model.equations.integrator;
  const finer = SUBSTEPS.find((each) => each > 2 * substeps);
  const hasJumps = estimate.model.equations.terms.some(({ basis }) => typeof basis === "object" && basis[0] === "sign");
  if (method !== "rk4" || !finer || !hasJumps || isAdequate(estimate)) return estimate;
  const trial = estimate.refit(withIntegrator(estimate.model, { method, substeps: finer }), { toBeat: estimate.score });
  return trial.score < estimate.score ? editIntegrator(trial) : estimate;
}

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
  const factor = persistentVariables(estimate).length > 0 ? inflationFor(estimate.series.rows.length) : 1;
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
    if (round === 0) estimate = editIntegrator(editSteepTerms(estimate));
    const next = editTerms(estimate, isStrict);
    estimate = next === estimate && round > 0 ? editIntegrator(estimate) : next;
    if (estimate === before && !isStrict) optima.add(estimate);
    const gain = before.score - estimate.score;
    if (estimate === before || (round > 0 && estimate.score - 4 * gain > toBeat)) break;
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
