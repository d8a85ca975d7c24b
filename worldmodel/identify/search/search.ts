/**
 * The search for the smooth dynamics. Structures are proposed by regression in weak form, and judged by the estimator's
 * information criterion. Inputs' delays and lags, hidden states and guards are looked for only while a fit leaves more than
 * sensor noise. It begins on a sample of the steps, and ends on as many as it can afford.
 */
import type { Random } from "../../../numerics/random.ts";
import { parameterName } from "../../model/dynamics/equations.ts";
import { longestDelay } from "../../model/dynamics/hidden.ts";
import { METHODS } from "../../model/dynamics/integrator.ts";
import { Symbols } from "../../model/dynamics/symbols.ts";
import { ESTIMATOR, SEARCH } from "../../settings/search.ts";
import { isAdequate, isExact, persistentVariables, skippedFrames, windowFor } from "../estimator/diagnostics.ts";
import { bestOf, Estimate, unlessDiverged } from "../estimator/estimate.ts";
import { bareModel, type Model } from "../estimator/model.ts";
import { roughStates } from "../estimator/rough-states.ts";
import { type Recording, Series } from "../estimator/series.ts";
import { FeatureLibrary } from "../library/feature-library.ts";
import { proposeChains } from "../proposals/chain.ts";
import { proposeInputs } from "../proposals/inputs.ts";
import { proposeSparse } from "../proposals/sparse.ts";
import { WeakForm, windowsOf } from "../proposals/weak-form.ts";
import type { WarmStart } from "../warm-start.ts";
import { edited, withFastMotion } from "./edits.ts";
import { type Edge, guardedFrames, piledEdges, suspectedEdge, withGuard } from "./guards.ts";
import {
  variablesLackingRates,
  withDisturbancesOf,
  withHiddenStates,
  withHiddenStatistics,
  withoutDisturbances,
  withRates,
} from "./hidden-states.ts";
import { refitWithLags, withEditedInputs } from "./input-edits.ts";
import { withoutIdleInputs } from "./inputs.ts";
import { withIntegrator } from "./integrators.ts";

/** A function that gives the weak form of any model, on `from`'s series without its outliers. Unmeasured rates are `from`'s. */
function weakFormsFrom(from: Estimate): (model: Model) => WeakForm {
  const { series, space } = from;
  const windows = windowsOf(series, windowFor(from), skippedFrames(from));
  const isRate = (name: string): boolean => !!space.symbols.variables[space.symbols.indexOf(name)].of;
  const rates = new Map([...from.states].filter(([name], k) => !space.readingsOf(k) && isRate(name)));
  return (model) => new WeakForm(series, model, roughStates(series, model, rates), windows);
}

/** The same for two models that differ only in their parameters' values. */
const outlineOf = ({ equations, delays, controls }: Model): string =>
  JSON.stringify([equations.terms.map(parameterName).sort(), equations.integrator.method, delays, controls]);

/** The best fit that grows from new proposals for `model`'s terms, or `rival` if that is better. */
function proposed(from: Estimate, model: Model, rival?: Estimate): Estimate {
  const weak = weakFormsFrom(from)(model);
  if (weak.rows === 0) return rival ?? from;
  const library = new FeatureLibrary(weak.symbols, weak.columns);
  const sparse = proposeSparse(weak, library);
  const proposals = [sparse, ...proposeChains(weak, library, sparse).slice(0, SEARCH.trials)];
  const scores = new Map(proposals.map((each) => [each, weak.score(each)]));
  let best = rival;
  for (const each of proposals.sort((a, b) => (scores.get(a) as number) - (scores.get(b) as number) || 0)) {
    // A first fit that leaves much has likely missed how the inputs act, which is looked into before the other proposals.
    if (best && best !== rival && (isExact(best) || (!rival && !isAdequate(best)))) break;
    // The weak form is too rough to settle a close call, but not a clear one.
    if ((scores.get(each) as number) > Math.min(...scores.values()) + 2 * weak.rows) break;
    if (best && outlineOf(each) === outlineOf(best.model)) continue;
    const toBeat = best?.score ?? Infinity;
    const first = refitWithLags(from, each, toBeat);
    // A first fit that is far behind a finished one does not catch up.
    if (best && isAdequate(best) && first.score > toBeat + first.series.frames) continue;
    const found = edited(first, { rounds: rival || isAdequate(first) ? SEARCH.trials : 1, toBeat });
    best = best ? bestOf(best, found) : found;
  }
  return best ?? from;
}

/** `estimate`, or a better fit that grows from new proposals. Those cannot be made beside a disturbance or an unmeasured state. */
function withNewProposals(estimate: Estimate): Estimate {
  const hasOnlyRates = estimate.model.hidden.every(({ role }) => role === "rate" || role === "lag");
  return hasOnlyRates && !isAdequate(estimate) ? proposed(estimate, estimate.model, estimate) : estimate;
}

/** `start` under each method of integration, best first. */
const bareFits = (start: Model, series: Series): Estimate[] =>
  METHODS.map(
    (method) => new Estimate(series, withIntegrator(start, { method, substeps: 1 }), { iterations: ESTIMATOR.brief }),
  ).sort((a, b) => a.score - b.score || 0);

/** The best structure with `start`'s hidden rates. `sample` gives a series for windows of some width. */
function structureFor(start: Model, sample: (width: number) => Series): Estimate {
  let bare = bareFits(start, sample(1));
  const wider = sample(windowFor(bare[0]));
  if (wider.rows.length > bare[0].series.rows.length) bare = bareFits(start, wider);

  let best = withFastMotion(proposed(bare[0], bare[0].model));
  const withInputs = (): void => {
    if (isAdequate(best)) return;
    for (const model of proposeInputs(best.model, best.series, weakFormsFrom(best))) {
      if (!isAdequate(best)) best = proposed(best, model, best);
    }
    best = withEditedInputs(best);
  };
  withInputs();
  // The positions alone often rule an integrator out.
  const tried = bare[0].model.equations.integrator;
  for (const { score, model, series } of bare.slice(1)) {
    // Enough small terms can make up for the wrong integrator down to the floor, but what they leave persists.
    const isFinished = isAdequate(best) && persistentVariables(best).length === 0;
    if (isFinished || score > bare[0].score + series.frames) break;
    best = proposed(best, withIntegrator(best.model, model.equations.integrator), best);
  }
  if (best.model.equations.integrator.method !== tried.method) withInputs();
  return isAdequate(best) ? best : proposed(best, best.model, best);
}

type Fitted = Pick<Estimate, "model" | "noise">;

const fittedOf = (estimate: Estimate): Fitted => ({ model: withHiddenStatistics(estimate), noise: estimate.noise });

/** The same model on other steps. Those where a guard acts are left out, and so are those whose delayed action is not recorded. */
function transferred({ model, noise }: Fitted, to: Series, keeps?: "parameters"): Estimate {
  const { elapsed } = to.recording.steps;
  const known = to.without((f) => elapsed[to.rowOf[f]] < longestDelay(model.delays));
  const filtered = (series: Series): Estimate => new Estimate(series, model, { noise, iterations: 2, keeps: "all" });
  const first = filtered(known);
  const smooth = known.without(guardedFrames(first));
  return (smooth === known ? first : filtered(smooth)).refit(model, { keeps });
}

/** Adds guards for as long as one explains the errors at the end of a range. The fit that it returns leaves their steps out. */
function withGuards(start: Estimate, random: Random): Estimate {
  let estimate = start;
  const passed: Edge[] = [];
  for (
    let edge = suspectedEdge(estimate, passed);
    edge && passed.length < SEARCH.trials;
    edge = suspectedEdge(estimate, passed)
  ) {
    const { series } = estimate;
    const near = new Set(edge.frames);
    let smooth = estimate;
    // Steps that were taken for outliers have hardly moved the fit.
    if (!isAdequate(estimate) && edge.frames.length > series.frames / 100) {
      smooth = edited(
        transferred(
          fittedOf(estimate),
          series.without((f) => near.has(f)),
        ),
      );
      smooth = withNewProposals(smooth);
    }
    const onAll = (model: Model): Estimate =>
      new Estimate(series, model, { noise: smooth.noise, iterations: ESTIMATOR.brief, keeps: "parameters" });
    const model = withGuard(onAll(withHiddenStatistics(smooth)), edge, random);
    const guarded = model && onAll(model);
    if (guarded && guarded.score < estimate.score) estimate = transferred(fittedOf(guarded), series);
    else passed.push(edge);
  }
  return estimate;
}

/** `smooth`, which was fitted without the steps of `series` that pile up at a limit, with the guards that explain those. */
function withPiledGuards(smooth: Estimate, series: Series, random: Random): Estimate {
  const { noise } = smooth;
  let model = withHiddenStatistics(smooth);
  for (const edge of piledEdges(series)) {
    const isGuarded = model.guards.some((each) => each.variable === edge.variable && each.side === edge.side);
    if (!isGuarded)
      model = withGuard(new Estimate(series, model, { noise, iterations: 2, keeps: "all" }), edge, random) ?? model;
  }
  return transferred({ model, noise }, series);
}

/** The same, with the terms edited. Terms that become needless had stood in for a part of a guard, so the guards are then sought again. */
function editedWithGuards(start: Estimate, random: Random): Estimate {
  const guarded = withGuards(start, random);
  const estimate = edited(guarded);
  const { guards } = start.model;
  if (guarded === start || estimate.parameters.size >= start.parameters.size) return estimate;
  const model = { ...withHiddenStatistics(estimate), guards };
  const again = editedWithGuards(
    new Estimate(start.series, model, { noise: estimate.noise, iterations: ESTIMATOR.brief, keeps: "parameters" }),
    random,
  );
  return again.model.guards.length > guards.length ? again : estimate;
}

/** Edits of every kind, on a fit whose structure is about right. */
function refined(start: Estimate, random: Random): Estimate {
  const estimate = withFastMotion(editedWithGuards(start, random));
  const changed = withEditedInputs(estimate);
  return changed === estimate ? estimate : edited(changed);
}

/** The last edits, in which no term stays that autocorrelated residuals could account for. */
function settled(estimate: Estimate): Estimate {
  const strict = edited(estimate, { isStrict: !isExact(estimate) });
  const used = withoutIdleInputs(strict.model);
  return used === strict.model ? strict : strict.refit(used);
}

export class Search {
  private readonly whole: Series;
  private readonly start: Model;
  private readonly random: Random;
  private readonly samples = new Map<number, Series>();

  constructor(recording: Recording, random: Random) {
    this.whole = new Series(recording);
    this.start = bareModel(recording, { method: "rk4", substeps: 1 });
    this.random = random;
  }

  /** The whole search. `onProgress` gets the share that is done. */
  run(onProgress: (done: number) => void): Estimate {
    const { start, random } = this;
    const sample = (width: number): Series => this.sample(SEARCH.steps.terms, SEARCH.steps.first * width);
    // Steps that pile up at a limit may be most of them, which would be too many to take for outliers.
    const unpiled = new Map<Series, Series>();
    const smooth = (width: number): Series => {
      const series = sample(width);
      const piled = new Set(piledEdges(series).flatMap(({ frames }) => frames));
      if (!unpiled.has(series))
        unpiled.set(
          series,
          series.without((f) => piled.has(f)),
        );
      return unpiled.get(series) as Series;
    };
    let best = structureFor(start, smooth);
    const lacking = variablesLackingRates(best);
    if (lacking.length > 0) {
      const other = structureFor(withRates(start, lacking), smooth);
      if (other.score < (other.series === best.series ? best : transferred(fittedOf(best), other.series)).score)
        best = other;
    }
    const [whole] = [...unpiled].find(([, own]) => own === best.series) as [Series, Series];
    if (whole !== best.series) best = withPiledGuards(edited(best), whole, random);
    else if (best.model.delays.length > 0) best = transferred(fittedOf(best), whole);
    onProgress(0.5);
    best = refined(best, random);
    const larger = this.sample(SEARCH.steps.terms);
    if (larger.rows.length > best.series.rows.length) best = refined(transferred(fittedOf(best), larger), random);
    onProgress(0.8);
    return this.finished(best, withHiddenStates);
  }

  /** The first proposal alone, for a caller that wants smoothed states and no final equations. */
  rough(): Fitted {
    const [bare] = bareFits(this.start, this.sample(SEARCH.steps.terms / 2));
    return fittedOf(proposed(bare, bare.model));
  }

  /** The terms of a fit to other steps, edited to suit these. */
  resume(from: Fitted): Estimate {
    return settled(transferred(from, this.sample(SEARCH.steps.terms)));
  }

  /**
   * The same for a fit to fewer of these steps, whose structure they may overturn. So new proposals compete with it, and guards are
   * sought, without its disturbances, which can hide a missing term. Undefined if it diverges on them.
   */
  extend({ model, noise }: Pick<WarmStart, "model" | "noise">): Estimate | undefined {
    const whole = { ...this.start, ...model };
    const earlier = transferred({ model: withoutDisturbances(whole), noise }, this.sample(SEARCH.steps.terms));
    if (!(earlier.score < Infinity)) return undefined;
    const best = withNewProposals(editedWithGuards(earlier, this.random));
    return this.finished(best, (plain) => withDisturbancesOf(whole, plain));
  }

  /** No equations but that positions follow their rates, under the integrator that suits them. */
  bare(): Estimate {
    return bareFits(this.start, this.sample(SEARCH.steps.terms, SEARCH.steps.first))[0];
  }

  /** The same model on as many steps as can be afforded. Those may show a guard that the others did not. */
  onMostSteps(estimate: Estimate): Estimate {
    const most = this.sample(SEARCH.steps.parameters);
    const isLarger = most.rows.length > this.sample(SEARCH.steps.terms).rows.length;
    const larger = isLarger ? unlessDiverged(transferred(fittedOf(estimate), most), estimate) : estimate;
    return larger === estimate ? estimate : withGuards(larger, this.random);
  }

  /** The recording as short free runs, and as the longest of which it holds several. No run is shorter than a block. */
  freeRuns(): Series[] {
    const count = this.affordable(SEARCH.steps.parameters);
    const { fewest } = SEARCH.freeRuns;
    const longest = Math.min(count / fewest, this.whole.rows.length / fewest, this.whole.usualSegment);
    return [longest / fewest, longest]
      .map(Math.floor)
      .filter((length) => length >= ESTIMATOR.blockSteps)
      .map((length) => this.whole.runs(length, count, this.random));
  }

  /** The terms of a fit to other free runs of so many steps, edited to suit these. */
  resumeRuns(model: Model, runSteps: number): Estimate {
    return edited(
      new Estimate(this.whole.runs(runSteps, this.affordable(SEARCH.steps.parameters), this.random), model),
    );
  }

  /** The noise that goes with a model that was fitted to free runs. */
  noiseOf(runs: Estimate): Estimate {
    return transferred(
      { model: withHiddenStatistics(runs), noise: new Map() },
      this.sample(SEARCH.steps.terms),
      "parameters",
    );
  }

  /** The last stage, in which `addHidden` may give hidden states to a fit whose innovations persist. */
  private finished(start: Estimate, addHidden: (plain: Estimate) => Estimate): Estimate {
    if (isAdequate(start) || persistentVariables(start).length === 0) return settled(start);
    // Hidden states make the filter far dearer, so they are looked for on fewer steps.
    const [fewer, larger] = [this.sample(SEARCH.steps.terms / 3), this.sample(SEARCH.steps.terms)];
    const plain = fewer === larger ? start : transferred(fittedOf(start), fewer);
    const withHidden = addHidden(plain);
    const best =
      withHidden === plain
        ? start
        : unlessDiverged(fewer === larger ? withHidden : transferred(fittedOf(withHidden), larger), start);
    return unlessDiverged(settled(best), best);
  }

  /** The filter's work for a step grows with the square of the number of variables, so `budget` is divided by that. */
  private affordable(budget: number): number {
    const { most } = SEARCH.steps;
    return Math.min(Math.max(budget / new Symbols(this.start).moving.length ** 2, ESTIMATOR.blockSteps), most);
  }

  private sample(budget: number, wanted = Infinity): Series {
    const count = Math.min(this.affordable(budget), wanted);
    if (!this.samples.has(count)) this.samples.set(count, this.whole.sample(count, this.random));
    return this.samples.get(count) as Series;
  }
}
