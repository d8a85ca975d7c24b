/**
 * The estimator: the prediction-error method, with an iterated extended Kalman filter. Each iteration linearises the model about
 * the filtered states, takes a Gauss-Newton step on the parameters, and a scoring step on the noise's variances. With exact
 * readings it comes down to least squares on one-step errors, and without process noise to least squares on whole simulations.
 */

import { differentiation } from "../../../numerics/expression/differentiate.ts";
import { innerProducts } from "../../../numerics/inner-products.ts";
import { Kalman, type Smoothed } from "../../../numerics/kalman-series.ts";
import { dot } from "../../../numerics/least-squares.ts";
import { Subset } from "../../../numerics/subset-search.ts";
import { assign, balancesOf, parametersOf } from "../../model/dynamics/equations.ts";
import { ESTIMATOR } from "../../settings/search.ts";
import { countWork } from "../shared-work.ts";
import { coarsePenalty, type Model, penaltyOf } from "./model.ts";
import { type NoiseLevels, NoiseModel, type Source } from "./noise-levels.ts";
import { hasFalseLag, runsAway } from "./plausibility.ts";
import { roughStates } from "./rough-states.ts";
import type { Series } from "./series.ts";
import { type Forces, type Sensitivities, StateSpace, type Trajectory } from "./state-space.ts";

export interface EstimateOptions {
  /** First guesses. Those that are left out are made from the readings. */
  readonly states?: Trajectory;
  readonly noise?: NoiseLevels;
  readonly iterations?: number;
  /** It gives up once it cannot be expected to score below this. */
  readonly toBeat?: number;
  /** For the final fit: the lower floor, noise that grows with the reading, and only the variances that this allows. */
  readonly final?: (name: string, source: Source) => boolean;
  /** What it leaves as it is given: the parameters, or the noise too. */
  readonly keeps?: "parameters" | "all";
}

/** What a fit began with. `variances` are the noise's fitted ones, each as its source and its variable's name. */
interface Start {
  readonly model: Model;
  readonly states: Trajectory;
  readonly floor: number;
  readonly variances: readonly string[];
}

/** All that determines a finished fit, but for its series. */
export interface EstimateRecord extends Readonly<Pick<Estimate, "model" | "noise" | "score" | "isOptimum">> {
  readonly start: Start;
  readonly reference: Trajectory;
  readonly slack: Float64Array;
}

function startOf({ series, names }: StateSpace, model: Model, { states, final }: EstimateOptions): Start {
  const isFitted = final ?? ((_, source) => source !== "relative");
  const sources = ["process", "sensor", "relative"] as const;
  return {
    model,
    states: roughStates(series, model, states),
    floor: ESTIMATOR.floor[final ? "final" : "search"],
    variances: names.flatMap((name) =>
      sources.flatMap((source) => (isFitted(name, source) ? `${source} ${name}` : [])),
    ),
  };
}

/** An iteration takes about so many products of the filter's matrices in each frame, beside one whitening for each parameter. */
const ITERATION_WORK = 20;

/** An unmeasured variable is all but unknown to the filter in this many frames of a segment, so the smoother's estimate is used. */
const UNKNOWN_FRAMES = 2;

/** Whether a search that has just lowered its score by `gain` cannot be expected to end below `toBeat`. */
export const cannotBeat = (score: number, gain: number, toBeat: number): boolean => score - 4 * gain > toBeat;

/** A model fitted to a series. */
export class Estimate {
  readonly series: Series;
  readonly space: StateSpace;
  readonly noiseModel: NoiseModel;
  model: Model;
  noise: NoiseLevels;
  kalman: Kalman;
  /** The information criterion: the deviance plus the structure's penalty. Lower is better. */
  readonly score: number;
  /** Set once no edit has improved it, without strict penalties. */
  isOptimum: boolean;
  private readonly start: Start;
  private readonly sensitivities: Sensitivities;
  private smoothing: Smoothed | undefined;
  private smoothedStates: { from: Float64Array; trajectory: Trajectory } | undefined;

  /** With the `record` of a fit that started from `model`, nothing is fitted: it becomes that fit. */
  constructor(series: Series, model: Model, options: EstimateOptions = {}, record?: EstimateRecord) {
    const space = new StateSpace(series, model);
    const { symbols } = space;
    this.series = series;
    this.space = space;
    this.model = record?.model ?? model;
    this.start = record?.start ?? startOf(space, model, options);
    // The noise's floors and profiles are set by the first guess at the states.
    space.reference = this.start.states;
    const isFitted = (name: string, source: Source): boolean => this.start.variances.includes(`${source} ${name}`);
    this.noiseModel = new NoiseModel(space, this.start.floor, isFitted);
    space.linearise(record?.reference ?? this.start.states, this.parameters);
    const balances = balancesOf(model.equations, symbols);
    this.sensitivities = space.sensitivities(
      [...this.parameters.keys()].map((name): Forces => {
        const slope = differentiation(name);
        return symbols.moving.map((i) => [i, slope(balances[i])] as const).filter(([, force]) => force !== 0);
      }),
    );

    const forcing = space.forcing(this.parameters);
    if (record) this.noiseModel.slack.set(record.slack);
    this.noise = record?.noise ?? this.noiseModel.initial(options.noise, forcing);
    this.kalman = this.filter(forcing, this.noise);
    this.score = record?.score ?? this.fit(forcing, options);
    this.isOptimum = record?.isOptimum ?? false;
  }

  get record(): EstimateRecord {
    const { start, model, noise, score, isOptimum } = this;
    return { start, model, noise, score, isOptimum, reference: this.space.reference, slack: this.noiseModel.slack };
  }

  get parameters(): Map<string, number> {
    return parametersOf(this.model.equations);
  }

  /** How many readings count as independent. */
  get readings(): number {
    return this.series.independent * this.space.measured.length;
  }

  get smoothed(): Smoothed {
    this.smoothing ??= this.kalman.smooth();
    return this.smoothing;
  }

  /** The states, given all the readings of their segments. */
  get states(): Trajectory {
    const { states } = this.smoothed;
    if (this.smoothedStates?.from !== states)
      this.smoothedStates = { from: states, trajectory: this.space.moved(states) };
    return this.smoothedStates.trajectory;
  }

  /** For each parameter: how the innovations change with it. */
  jacobian(): Float64Array[] {
    return this.sensitivities(this.kalman, this.parameters);
  }

  /** Another model on the same series, starting from this one's states and noise. */
  refit(model: Model, options: EstimateOptions = {}): Estimate {
    const states = new Map([...this.space.reference, ...(options.states ?? [])]);
    const noise = new Map([...this.noise, ...(options.noise ?? [])]);
    return new Estimate(this.series, model, { ...options, states, noise });
  }

  /** The innovations under another `forcing`, with the filter's gains as they are. */
  innovationsUnder(forcing: Float64Array): Float64Array {
    return this.kalman.whiten([{ forcing, readings: this.space.readings }])[0];
  }

  filter(forcing: Float64Array, noise: NoiseLevels): Kalman {
    const { system, readings } = this.space;
    return new Kalman(system, this.noiseModel.variances(noise), { forcing, readings });
  }

  /** Iterates, and returns the score. */
  private fit(first: Float64Array, options: EstimateOptions): number {
    const { iterations = ESTIMATOR.iterations, toBeat = Infinity, final } = options;
    const { series, space, model } = this;
    const penalty = penaltyOf(model, space.symbols, series.independent);
    const n = space.names.length;
    let forcing = first;
    for (let iteration = 1; iteration <= iterations && this.kalman.deviance < Infinity; iteration++) {
      countWork(series.frames * n * n * (ITERATION_WORK * n + this.parameters.size));
      const before = this.kalman.deviance;
      if (!options.keeps) forcing = this.stepParameters(forcing);
      if (options.keeps !== "all") this.stepNoise(forcing);
      // A filter that has diverged gives no trajectory to linearise about, so then the last one stays.
      for (const reference of [this.nextReference(), space.reference]) {
        space.linearise(reference, this.parameters);
        forcing = space.forcing(this.parameters);
        this.kalman = this.filter(forcing, this.noise);
        if (this.kalman.deviance < Infinity) break;
      }
      this.smoothing = undefined;
      const gain = Math.abs(before - this.kalman.deviance);
      const isHopeless = iteration > 1 && cannotBeat(this.kalman.deviance + penalty, gain, toBeat);
      if (gain < ESTIMATOR.converged * (final ? series.weight : 1) || isHopeless) break;
    }
    const runaway = series.recording.runSteps && runsAway(space, this.parameters) ? this.readings : 0;
    return hasFalseLag(space, model.equations.integrator)
      ? Infinity
      : this.kalman.deviance + penalty + runaway + coarsePenalty(model.equations.integrator, space.stiffness);
  }

  /** Levenberg-Marquardt: the step is damped until it lowers the innovations' squares. It returns the new forcing. */
  private stepParameters(forcing: Float64Array): Float64Array {
    const { innovations } = this.kalman;
    const known = [...this.parameters];
    if (known.length === 0) return forcing;
    const gram = innerProducts([...this.jacobian(), innovations]);
    const before = dot(innovations, innovations);
    for (let damping = 1e-11; damping < 1 / ESTIMATOR.floor.search; damping *= 1e3) {
      const damped = gram.map((row, j) => (j < known.length ? row.with(j, row[j] * (1 + damping)) : row));
      const fit = new Subset({ gram: damped, penalties: known.map(() => 0), criterion: () => 0 }, [...known.keys()]);
      const [values, { coefficients }] = [new Map(known), fit];
      for (const [k, j] of fit.chosen.entries()) values.set(known[j][0], known[j][1] - coefficients[k]);
      const trial = this.space.forcing(values);
      const after = this.innovationsUnder(trial);
      if (dot(after, after) <= before) {
        this.model = { ...this.model, equations: assign(this.model.equations, values) };
        this.kalman = this.filter(trial, this.noise);
        return trial;
      }
      if (before - fit.squares < ESTIMATOR.converged) break;
    }
    return forcing;
  }

  private stepNoise(forcing: Float64Array): void {
    this.smoothing = this.kalman.smooth();
    const step = this.noiseModel.step(this.noise, this.kalman, this.smoothing);
    for (let share = 1; share > 0.1; share /= 2) {
      const noise = step(share);
      const kalman = this.filter(forcing, noise);
      if (kalman.deviance > this.kalman.deviance + ESTIMATOR.converged) continue;
      [this.noise, this.kalman] = [noise, kalman];
      return;
    }
  }

  /** The filtered states. Smoothed ones would hold the noise of the next step, and would bias the parameters. */
  private nextReference(): Trajectory {
    const { space, kalman } = this;
    const { begins } = this.series;
    const [n, deviations] = [space.names.length, kalman.states.slice()];
    for (const k of space.names.keys()) {
      for (let f = 0, age = 0; f < begins.length && !space.readingsOf(k); f++, age++) {
        if (begins[f]) age = 0;
        if (age < UNKNOWN_FRAMES) deviations[f * n + k] = this.smoothed.states[f * n + k];
      }
    }
    return space.moved(deviations);
  }
}

/** `fit`, unless its filter has diverged, as an unstable hidden state's can on other steps. */
export const unlessDiverged = (fit: Estimate, otherwise: Estimate): Estimate =>
  fit.kalman.deviance < Infinity && [...fit.states.values()].every((column) => column.every(Number.isFinite))
    ? fit
    : otherwise;

/** The one with the least score. Of two that tie, the first. */
export const bestOf = (first: Estimate, ...others: readonly (Estimate | undefined)[]): Estimate =>
  others.reduce<Estimate>((best, each) => (each && each.score < best.score ? each : best), first);
