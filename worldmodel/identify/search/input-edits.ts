/** Local search on a fitted model's delays, lags and thresholds. */
import { symbolsIn } from "../../../numerics/expression/expression.ts";
import { mean } from "../../../numerics/moments.ts";
import { columnOf } from "../../data/transitions.ts";
import { MOST_DELAY } from "../../model/dynamics/hidden.ts";
import { isAdequate } from "../estimator/diagnostics.ts";
import { bestOf, type Estimate } from "../estimator/estimate.ts";
import type { Model } from "../estimator/model.ts";
import { roughStates } from "../estimator/rough-states.ts";
import { holds } from "../library/mechanical.ts";
import { judgeFor, withIntegrator } from "./edits.ts";
import {
  asTank,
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

/** The share of the gap that a new lag closes in a step, before it is fitted. */
const FIRST_GAIN = 0.5;

/** A fit of a variation whose lags start from their own simulation. */
export function refitWithLags(estimate: Estimate, model: Model, toBeat = estimate.score): Estimate {
  const lags = model.hidden.filter(({ role }) => role === "lag").map(({ name }) => name);
  const others = new Map([...estimate.space.reference].filter(([name]) => !lags.includes(name)));
  return estimate.refit(model, { states: roughStates(estimate.series, model, others), toBeat });
}

function variationsOf(estimate: Estimate, component: number): Model[] {
  const { model, space } = estimate;
  const [delay, lags] = [delayOf(model, component), lagsOf(model, component)];
  const names = controlsOf(model, component).map(({ name }) => name);
  const isOpen = !isAdequate(estimate);
  if (!model.equations.terms.some((term) => holds(term, names))) return [];
  const delayed = (from: Model, changes: readonly number[]): Model[] =>
    changes
      .filter((change) => delay + change >= 0 && delay + change <= MOST_DELAY)
      .map((change) => withDelay(from, component, delay + change));
  if (lags.length === 0) {
    const lagged = thresholdOf(model, component) ? [] : delayed(withLag(model, component, FIRST_GAIN), [0, -1]);
    return isOpen || delay > 0 ? [...delayed(model, [-1, 1]), ...lagged] : [];
  }
  const [lag] = lags;
  const level = space.reference.get(lag.name) as Float64Array;
  const isTank = model.equations.terms.some(
    ({ basis }) => `${basis}`.includes(`sqrt,${lag.name}`) && symbolsIn(basis).includes(lag.of),
  );
  const couldBeTank = isOpen && !isTank && (space.columns.get(lag.of) as Float64Array).every((value) => value >= 0);
  return [
    ...delayed(model, [-1, 1]),
    ...(isTank ? [] : delayed(withoutLag(model, component), [0, 1])),
    ...(couldBeTank ? [asTank(model, lag, mean(level))] : []),
  ];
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
  let best = { at: threshold.at, excess: 0 };
  for (let stride = range / 50; stride > range * 1e-5; stride /= 2) {
    for (const at of [best.at - stride, best.at + stride]) {
      const excess = excessAt(at);
      if (excess < best.excess) best = { at, excess };
    }
  }
  const asWell = best.excess + Math.log(series.frames);
  const round = [1, 10, 100, 1000]
    .map((scale) => Math.round(best.at * scale) / scale + 0)
    .find((at) => excessAt(at) < asWell);
  const at = round ?? best.at;
  return at === threshold.at ? estimate : estimate.refit(withThreshold(model, component, { ...threshold, at }));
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
    estimate = placeThreshold(estimate, component);
    for (let before: Estimate | undefined; before !== estimate; ) {
      before = estimate;
      for (const model of variationsOf(before, component)) {
        const trial = refitWithLags(before, model, estimate.score);
        if (trial.score < before.score - 1) estimate = bestOf(estimate, trial);
      }
    }
  }
  optima.add(estimate);
  return withShorterDelays(estimate);
}
