/** Local search on a fitted model's delays, lags and thresholds. */

import { patternSearch, type Trial } from "../../../numerics/grid-search.ts";
import { mean } from "../../../numerics/moments.ts";
import { defineTask } from "../../../numerics/threads/pool.ts";
import { columnOf } from "../../data/transitions.ts";
import { isTank, MOST_DELAY } from "../../model/dynamics/hidden.ts";
import { ESTIMATOR } from "../../settings/search.ts";
import { isAdequate } from "../estimator/diagnostics.ts";
import { bestOf, type Estimate } from "../estimator/estimate.ts";
import { complexityOf, type Model, withTerms } from "../estimator/model.ts";
import { estimateOf, type PortableEstimate, portableEstimate } from "../estimator/portable.ts";
import { roughStates } from "../estimator/rough-states.ts";
import { FeatureLibrary } from "../library/feature-library.ts";
import { holds } from "../library/mechanical.ts";
import { sharedMap } from "../shared-work.ts";
import { edited } from "./edits.ts";
import {
  asLag,
  asTank,
  canLag,
  controlsOf,
  delayOf,
  lagsOf,
  thresholdOf,
  withDelay,
  withLag,
  withoutIdleInputs,
  withoutLag,
  withThreshold,
} from "./inputs.ts";
import { withIntegrator } from "./integrators.ts";
import { judgeFor } from "./prospects.ts";

/** A fit of a variation whose lags start from their own simulation. */
export function refitWithLags(estimate: Estimate, model: Model, toBeat = estimate.score): Estimate {
  const lags = model.hidden.filter(({ role }) => role === "lag").map(({ name }) => name);
  const others = new Map([...estimate.space.reference].filter(([name]) => !lags.includes(name)));
  const states = roughStates(estimate.series, model, others);
  const fit = estimate.refit(model, { states, toBeat });
  if (fit.score < Infinity || lags.length === 0) return fit;
  // The noise of a model without the lag can lead the first step astray, so it is fitted before the parameters.
  return estimate.refit(model, { states, keeps: "parameters" }).refit(model, { toBeat });
}

/** The same, if it is clearly better. */
export function tryVariation(from: PortableEstimate, model: Model): PortableEstimate | undefined {
  const trial = refitWithLags(estimateOf(from), model);
  return trial.score < from.score - 1 ? portableEstimate(trial) : undefined;
}

const TRY_VARIATION = defineTask(import.meta.url, tryVariation);

function variationsOf(estimate: Estimate, component: number): Model[] {
  const { model } = estimate;
  const [delay, lags] = [delayOf(model, component), lagsOf(model, component)];
  const names = controlsOf(model, component).map(({ name }) => name);
  const isOpen = !isAdequate(estimate);
  if (!model.equations.terms.some((term) => holds(term, names))) return [];
  const delayed = (from: Model, changes: readonly number[]): Model[] =>
    changes
      .filter((change) => delay + change >= 0 && delay + change <= MOST_DELAY)
      .map((change) => withDelay(from, component, delay + change));
  if (lags.length === 0) {
    // A lag passes for a delay of its time constant, so it is tried in place of none of the delay, one step, or all of it.
    const lagged = [...new Set([0, 1, delay])].flatMap((steps) =>
      canLag(model, component) ? delayed(withLag(model, component, 1 / (1 + Math.max(steps, 1))), [-steps]) : [],
    );
    return isOpen || delay > 0 ? [...delayed(model, [-1, 1]), ...lagged] : [];
  }
  const simpler = isTank(model.equations, lags[0])
    ? [asLag(model, lags[0], mean(estimate.states.get(lags[0].name) as Float64Array))]
    : delayed(withoutLag(model, component), [0, 1]);
  return [...delayed(model, [-1, 1]), ...simpler];
}

/** Where a lag leaves more than sensor noise, a tank is tried in its place. The other terms made up for the lag's shape, so those that it feeds start from the simplest terms. */
function withTank(estimate: Estimate, component: number): Estimate {
  const { model, space } = estimate;
  const [lag, second] = lagsOf(model, component);
  if (!lag || second || isTank(model.equations, lag) || isAdequate(estimate)) return estimate;
  const inputs = (space.columns.get(lag.of) as Float64Array).toSorted();
  // The least inflow is first taken to be a quarter of the input's range.
  const inflow = (inputs[inputs.length - 1] - inputs[0]) / 4 - inputs[0];
  const library = new FeatureLibrary(space.symbols, space.columns);
  const fed = model.equations.terms.flatMap((term) =>
    term.kind === "force" && term.variable !== lag.name && holds(term, [lag.name]) ? [term.variable] : [],
  );
  const others = model.equations.terms.filter(
    (term) => term.fixed || term.kind !== "force" || !fed.includes(term.variable),
  );
  const simple = library.bases.filter(
    (basis) => complexityOf(basis, space.symbols) <= 1.5 && !holds({ basis }, [lag.of]),
  );
  const plain = withTerms(model, [
    ...others,
    ...[...new Set(fed)].flatMap((name) => library.termsFor(space.symbols.indexOf(name), simple)),
  ]);
  const tank = withIntegrator(asTank(plain, lag, inflow, mean(inputs) + inflow), { method: "rk4", substeps: 1 });
  return bestOf(estimate, edited(refitWithLags(estimate, tank, Infinity), { toBeat: estimate.score }));
}

/** The threshold's best place. Users send round actions such as 0 far more often than chance does, so a round one that fits as well is taken. */
function placeThreshold(estimate: Estimate, component: number): Estimate {
  const { model, space, series } = estimate;
  const threshold = thresholdOf(model, component);
  if (!threshold) return estimate;
  const judge = judgeFor(estimate);
  const excessAt = (at: number): number => judge(withThreshold(model, component, { ...threshold, at })).excess;
  const values = columnOf(space.action, series.layout.actionWidth, component).sort();
  const range = values[values.length - 1] - values[0];
  const reach = range / 50;
  const tried = (places: number[]): Trial[] => places.map((at) => ({ at, loss: excessAt(at) }));
  const best = patternSearch(tried, { at: threshold.at, loss: 0 }, reach, range * ESTIMATOR.floor.final);
  const placed = (at: number): Estimate =>
    at === threshold.at ? estimate : estimate.refit(withThreshold(model, component, { ...threshold, at }));
  const found = placed(best.at);
  const rounds = new Set(
    [0, 1, 2].map((digits) => +best.at.toFixed(digits) + 0).filter((at) => Math.abs(at - best.at) < reach),
  );
  for (const at of rounds) {
    // A term may have made up for a threshold that was a little off.
    const round = edited(placed(at), { rounds: 1 });
    if (round.score < found.score + Math.log(series.frames)) return round;
  }
  return found;
}

/** The fits that no such edit improves. */
const optima = new WeakSet<Estimate>();

/**
 * Where no rate is measured, explicit Euler gives the same positions as semi-implicit Euler does with inputs that are a step
 * later, or two through a lag. The shorter delays are taken if they fit about as well.
 */
function withShorterDelays(estimate: Estimate): Estimate {
  const { model, space, series } = estimate;
  const { method, substeps } = model.equations.integrator;
  const { kinematic, rates } = space.symbols;
  if (method !== "semi-implicit" || model.delays.length === 0 || kinematic.some((i) => series.isMeasured[rates[i]]))
    return estimate;
  const shorter = model.delays.reduce(
    (from, { component, steps }) => withDelay(from, component, steps - (lagsOf(model, component).length > 0 ? 2 : 1)),
    withIntegrator(model, { method: "euler", substeps }),
  );
  const trial = refitWithLags(estimate, shorter, Infinity);
  return trial.score < estimate.score + Math.log(series.rows.length) ? trial : estimate;
}

/** Changes one delay by a step, or adds or drops one lag, for as long as that helps. */
export function withEditedInputs(start: Estimate): Estimate {
  if (optima.has(start)) return start;
  const used = withoutIdleInputs(start.model);
  let estimate = used === start.model ? start : start.refit(used);
  for (let component = 0; component < start.series.layout.actionWidth; component++) {
    estimate = withTank(placeThreshold(estimate, component), component);
    for (let before: Estimate | undefined; before !== estimate; ) {
      before = estimate;
      const variations = variationsOf(before, component);
      const trials = sharedMap(TRY_VARIATION, portableEstimate(before), variations).flatMap((each) => each ?? []);
      const [best] = trials.sort((a, b) => a.score - b.score);
      if (best) estimate = estimateOf(best, before.series);
    }
  }
  optima.add(estimate);
  return withShorterDelays(estimate);
}
