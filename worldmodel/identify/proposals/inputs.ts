/**
 * Proposes delays, lags and thresholds of the action. Each is judged by a regression in weak form on a small set of terms, one
 * component at a time.
 */
import { expand } from "../../../numerics/expression/expand.ts";
import { type Expression, symbolsIn } from "../../../numerics/expression/expression.ts";
import { gridSearch, type Trial } from "../../../numerics/grid-search.ts";
import { innerProducts } from "../../../numerics/inner-products.ts";
import { ebic, eliminateBackward, Subset } from "../../../numerics/subset-search.ts";
import { columnOf } from "../../data/transitions.ts";
import { forcesOf } from "../../model/dynamics/equations.ts";
import { isTank } from "../../model/dynamics/hidden.ts";
import { primed } from "../../model/dynamics/symbols.ts";
import { ESTIMATOR, SEARCH } from "../../settings/search.ts";
import type { Model } from "../estimator/model.ts";
import type { Series } from "../estimator/series.ts";
import { FeatureLibrary, products, waves } from "../library/feature-library.ts";
import {
  canLag,
  controlsOf,
  delayOf,
  lagsOf,
  thresholdOf,
  withDelay,
  withLag,
  withoutLag,
  withThreshold,
} from "../search/inputs.ts";
import type { WeakForm } from "./weak-form.ts";

/** The places that are tried first for a threshold. They are evenly spaced quantiles of the input. */
const PROBES = 10;

interface Scored {
  readonly model: Model;
  readonly score: number;
}

const least = (...all: readonly Scored[]): Scored => all.reduce((a, b) => (b.score < a.score ? b : a));

/** The EBIC of each dynamic state on the best of the linear terms, the inputs times those, and what the model's own terms hold. */
function scoreOf(weak: WeakForm): number {
  const { symbols, model, rows } = weak;
  const library = new FeatureLibrary(symbols, weak.columns);
  const scaled = products(library.inputs, [...waves(library.angles), ...library.values]);
  const own = model.equations.terms.flatMap((term) => forcesOf(term, symbols).map(([i, force]) => ({ i, force })));
  const equations = symbols.dynamic.filter((i) => symbols.groups[i] !== "lag");
  const shared = [
    ...library.linear,
    ...(scaled.length <= SEARCH.shortlist / 2 ? scaled : products(library.inputs, waves(library.angles))),
  ];
  const lists = equations.map((variable) =>
    own
      .filter(({ i }) => i === variable)
      .flatMap(({ force }) => expand(force, symbols.order).map(({ factors }) => factors))
      .filter((factors) => !symbolsIn(factors).includes(primed(symbols.variables[variable].name))),
  );
  const keyOf = (basis: Expression): string => JSON.stringify(basis);
  const bases = [...new Map([...shared, ...lists.flat()].map((basis) => [keyOf(basis), basis])).values()];
  const keys = bases.map(keyOf);
  const targets = equations.map((i) => weak.target(i));
  const all = innerProducts([
    ...weak.integrals(bases, new Map(Object.entries(model.equations.inner))),
    ...targets.map(({ column }) => column),
  ]);
  return equations.reduce((sum, _, k) => {
    const places = [...new Set([...shared, ...lists[k]].map((basis) => keys.indexOf(keyOf(basis)))), bases.length + k];
    const gram = places.map((a) => Float64Array.from(places, (b) => all[a][b]));
    const penalties = places.slice(1).map(() => Math.log(rows));
    const problem = { gram, penalties, criterion: ebic(rows, targets[k].floor) };
    return sum + new Subset(problem, eliminateBackward(problem)).score;
  }, 0);
}

/** The best of the models that `modelAt` gives for the places of a grid search. */
function searched(modelAt: (place: number) => Model, count: number, scored: (model: Model) => Scored): Scored {
  const tried = (at: number): Scored & Trial => {
    const own = scored(modelAt(at));
    return { ...own, at, loss: own.score };
  };
  return gridSearch((places) => places.map(tried), count);
}

/** The best place for a threshold, among the gaps between the recorded values. */
function bestThreshold(
  model: Model,
  component: number,
  bothSides: boolean,
  series: Series,
  scored: (model: Model) => Scored,
): Scored {
  const recorded = columnOf(series.actions(model.delays), series.layout.actionWidth, component);
  const values = (bothSides ? recorded.map(Math.abs) : recorded).sort();
  const modelAt = (place: number): Model => {
    const rank = Math.floor(((Math.min(Math.max(place, 0), PROBES - 1) + 0.5) / PROBES) * (values.length - 1));
    return withThreshold(model, component, { at: (values[rank] + values[rank + 1]) / 2, bothSides });
  };
  return searched(modelAt, PROBES, scored);
}

/** Variations of `start` in how the action reaches it, where the data speak for any. `weakFormOf` gives a variation's weak form. */
export function proposeInputs(start: Model, series: Series, weakFormOf: (model: Model) => WeakForm): Model[] {
  const components = Array.from({ length: series.layout.actionWidth }, (_, i) => i).filter(
    (i) => controlsOf(start, i).length > 0 && !lagsOf(start, i).some((lag) => isTank(start.equations, lag)),
  );
  const price = 4 * Math.log(series.rows.length);
  const scored = (model: Model): Scored => {
    const parts = components.map((i) => +(delayOf(model, i) > 0) + lagsOf(model, i).length + +!!thresholdOf(model, i));
    return { model, score: scoreOf(weakFormOf(model)) + price * parts.reduce((a, b) => a + b, 0) };
  };
  const longest = Math.min(SEARCH.longestDelay, series.recording.steps.elapsed.reduce((a, b) => Math.max(a, b)) / 2);
  const first = scored(start);

  let direct = first;
  for (const i of components) {
    const model = withoutLag(direct.model, i);
    direct = least(direct, ...Array.from({ length: 1 + longest }, (_, steps) => scored(withDelay(model, i, steps))));
  }

  let lagged = direct;
  for (const i of components.filter((each) => canLag(direct.model, each))) {
    const model = lagged.model;
    // A lag passes for a longer delay, so shorter ones are tried for as long as they do better.
    for (let steps = delayOf(model, i), last = Infinity; steps >= 0; steps--) {
      // The share of the gap that it closes in a step is halved, until its time constant is about a block.
      const modelAt = (place: number): Model => withLag(withDelay(model, i, steps), i, 0.5 ** (place + 1));
      const best = searched(modelAt, Math.floor(Math.log2(ESTIMATOR.blockSteps)), scored);
      if (best.score > last) break;
      [lagged, last] = [least(lagged, best), best.score];
    }
  }

  let bent = direct;
  for (const i of series.recording.structure.actionSpace.type === "box" ? components : []) {
    if (
      components.filter((each) => thresholdOf(bent.model, each)).length >= SEARCH.thresholds &&
      !thresholdOf(bent.model, i)
    )
      continue;
    const { mirror } = start.structure.symmetries ?? {};
    const sides = mirror ? [mirror.action[i] === -1] : [false, true];
    const { model } = bent;
    if (lagsOf(model, i).length === 0)
      bent = least(bent, ...sides.map((bothSides) => bestThreshold(model, i, bothSides, series, scored)));
  }
  return [...new Set([least(lagged, bent), direct])]
    .filter(({ score }) => score < first.score - price)
    .map(({ model }) => model);
}
