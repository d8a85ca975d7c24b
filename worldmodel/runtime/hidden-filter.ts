/**
 * Estimates a model's hidden variables, and the actions under way, from recorded states and actions. It is the extended Kalman
 * filter, with the model's own process and sensor noise, so each estimate rests on the steps before it alone.
 */
import { wrapAngle } from "../../envs/core/layout.ts";
import { Belief } from "../../numerics/kalman.ts";
import { mapTransitions, type Transitions } from "../data/transitions.ts";
import { Geometry } from "../model/contact/geometry.ts";
import { delayed, longestDelay } from "../model/dynamics/hidden.ts";
import { Linearisation } from "../model/dynamics/linearise.ts";
import { Symbols } from "../model/dynamics/symbols.ts";
import type { Dynamics } from "../model/model.ts";
import { Mixer } from "../model/noise.ts";
import { FIT } from "../settings/fit.ts";
import { FILTER } from "../settings/forecast.ts";
import { ESTIMATOR } from "../settings/search.ts";
import { priorOf } from "./hidden-estimate.ts";
import { Predictor } from "./predictor.ts";

/** A state was observed as float32, so it is known to this share of its size. */
export const ROUNDING = 2 ** -24;
/** The most runs that are filtered side by side. */
const LANES = 64;

/** Successive steps of one episode, in SI units. */
export interface Run {
  /** [steps + 1, variables] and [steps, action] */
  readonly states: Float64Array;
  readonly actions: Float64Array;
  readonly scene: Float64Array;
  /** Whether it begins in the course of its episode. */
  readonly continues?: boolean;
}

export class FilteredRun {
  /** [steps + 1, variables]: the declared variables, with as much of their sensor noise removed as the past allows. */
  readonly states: Float64Array;
  /** [steps, action]: the actions that took effect. */
  readonly effective: Float64Array;
  /** [steps + 1]: 1 where the hidden variables or the delayed action cannot be known yet. */
  readonly isWarmUp: Uint8Array;
  /** [steps + 1, ...]: the hidden variables' mean, and then their covariance. */
  readonly moments: Float64Array;
  private readonly model: Dynamics;
  private readonly run: Run;
  private readonly actionWidth: number;
  private readonly width: number;

  constructor(model: Dynamics, run: Run, actionWidth: number) {
    const length = run.actions.length / actionWidth + 1;
    this.model = model;
    this.run = run;
    this.actionWidth = actionWidth;
    this.width = model.hidden.length * (1 + model.hidden.length);
    this.states = run.states.slice();
    this.effective = delayed(model.delays, run.actions, actionWidth);
    this.isWarmUp = new Uint8Array(length).fill(1, 0, longestDelay(model.delays));
    this.moments = new Float64Array(length * this.width);
    this.moments.set(priorOf(model, run.continues ? "overall" : "start").subarray(0, this.width));
  }

  /** The mean of hidden variable `i` before a step. */
  meanAt(step: number, i: number): number {
    return this.moments[step * this.width + i];
  }

  /** The whole estimate (./hidden-estimate.ts) before a step. */
  estimateAt(step: number): Float64Array {
    const { width, run, actionWidth } = this;
    const underWay = this.model.delays.flatMap(({ component, steps, initial }) =>
      Array.from({ length: steps }, (_, k) => run.actions[(step - steps + k) * actionWidth + component] ?? initial),
    );
    return Float64Array.of(...this.moments.subarray(step * width, (step + 1) * width), ...underWay);
  }
}

/** The filter of one run. Its belief counts the moving variables: the declared ones that are no flags, and then the hidden. */
interface Lane {
  readonly run: Run;
  readonly result: FilteredRun;
  readonly belief: Belief;
  step: number;
  /** The steps that have been measured in a row, and the log determinant of the last innovation's covariance. */
  measured: number;
  spread: number;
}

class Filter {
  private readonly model: Dynamics;
  private readonly symbols: Symbols;
  /** The places of the declared variables that are measured. */
  private readonly declared: readonly number[];
  private readonly step: Transitions & { readonly hidden: Float64Array };
  private readonly predictor: Predictor;
  private readonly linear: Linearisation;
  private readonly mixer: Mixer;
  private readonly isNearGround: (run: Run, step: number) => boolean;
  private readonly ceilings: readonly number[];
  /** For each of `declared`: the variance of what its equation misses, if the dream may leave that out of its noise. */
  private readonly misfits: readonly number[];
  private readonly direction: Float64Array;

  constructor(model: Dynamics, symbols: Symbols, rows: number) {
    const { stateWidth, actionWidth, sceneWidth, dt } = symbols.layout;
    const widths: Record<string, number> = { state: stateWidth, action: actionWidth, scene: sceneWidth };
    this.model = model;
    this.symbols = symbols;
    this.declared = symbols.moving.filter((i) => i < stateWidth);
    this.step = {
      ...mapTransitions(rows, (field) => new Float64Array(rows * (widths[field] ?? 0))),
      hidden: new Float64Array(rows * model.hidden.length),
    };
    this.predictor = new Predictor(model, 0, this.step);
    this.linear = new Linearisation(symbols, model.members[0], rows);
    this.mixer = new Mixer(model, this.step);
    this.ceilings = [
      ...this.declared.map((i) => (dt * model.limits[i]) ** 2 + this.sensorVariance(i, 0)),
      ...model.hidden.map(({ start, overall }) => Math.max(start[1], overall[1]) ** 2),
    ];
    this.misfits = this.declared.map((i) => {
      if (symbols.rates[i] >= stateWidth) return 0;
      // A position with a recorded rate is never quite the integral of that, and the gap says nothing of a hidden force.
      const gap = symbols.rates[i] >= 0 && !model.sensors?.errors[i] ? model.errors[i] : 0;
      // The fit reports no noise below its floor. A filter that took that for none would stop heeding the readings.
      return Math.max(gap, ESTIMATOR.floor.search * this.largestDerivative(i)) ** 2;
    });
    this.direction = new Float64Array(symbols.moving.length);
    const geometry = model.contact && Geometry.of(model.structure);
    const near = geometry?.nearness();
    this.isNearGround = ({ states, scene }, step) =>
      geometry && near ? geometry.measure(states, step * stateWidth, scene, 0, near).count > 0 : false;
  }

  open(run: Run, result: FilteredRun): Lane {
    const lane = { run, result, belief: new Belief(this.ceilings), step: 0, measured: 0, spread: Infinity };
    this.restart(lane, run.continues ? "overall" : "start");
    this.store(lane, true);
    return lane;
  }

  /** Takes one step in each lane. */
  advance(lanes: readonly Lane[]): void {
    const { model, declared, step } = this;
    const { moving, layout } = this.symbols;
    const { stateWidth, actionWidth, sceneWidth, dt } = layout;
    for (const [row, { run, result, belief, step: t }] of lanes.entries()) {
      step.state.set(result.states.subarray(t * stateWidth, (t + 1) * stateWidth), row * stateWidth);
      step.action.set(result.effective.subarray(t * actionWidth, (t + 1) * actionWidth), row * actionWidth);
      step.scene.set(run.scene, row * sceneWidth);
      step.hidden.set(belief.mean.subarray(declared.length), row * model.hidden.length);
    }
    const derivatives = this.predictor.derivatives().map((column) => column.slice());
    const { transition } = this.linear.run(step);
    for (const [row, { belief }] of lanes.entries()) {
      for (const [k, i] of moving.entries()) belief.mean[k] += dt * derivatives[i][row];
      belief.propagate(transition, row * moving.length ** 2);
      this.addHiddenNoise(belief, row);
    }
    this.addDeclaredNoise(lanes, derivatives);
    for (const lane of lanes) {
      const { run, belief } = lane;
      const t = lane.step++;
      let isWarmUp = true;
      if (run.continues && t < longestDelay(model.delays)) this.restart(lane, "overall");
      else if (this.isNearGround(run, t) || this.isNearGround(run, t + 1)) this.takeReading(lane);
      else isWarmUp = this.measure(lane);
      if (!(belief.mean.every(Number.isFinite) && belief.covariance.every(Number.isFinite)))
        this.restart(lane, "overall");
      this.store(lane, isWarmUp);
    }
  }

  private largestDerivative(i: number): number {
    return this.model.limits[i] / FIT.derivativeHeadroom;
  }

  private sensorVariance(i: number, reading: number): number {
    const size = Math.abs(reading) + this.symbols.layout.dt * this.largestDerivative(i) || 1;
    return (this.model.sensors?.errors[i] ?? 0) ** 2 + (ROUNDING * size) ** 2;
  }

  /** Each source of the declared variables' process noise moves the state as it does in the dream. */
  private addDeclaredNoise(lanes: readonly Lane[], without: readonly Float64Array[]): void {
    const { mixer, direction } = this;
    const { moving, layout } = this.symbols;
    const sources = Math.max(...lanes.map((_, row) => mixer.sourcesIn(row)));
    for (let source = 0; source < sources; source++) {
      mixer.draws.fill(0)[source] = 1;
      for (const row of lanes.keys()) mixer.mix(row);
      const moved = this.predictor.derivatives(mixer.effects);
      for (const [row, { belief }] of lanes.entries()) {
        for (const [k, i] of moving.entries()) direction[k] = layout.dt * (moved[i][row] - without[i][row]);
        belief.addNoise(1, direction);
      }
    }
  }

  /** That of the hidden variables, and the misfits. */
  private addHiddenNoise(belief: Belief, row: number): void {
    const { declared } = this;
    const { directions } = this.linear;
    const n = belief.mean.length;
    for (const [k, variance] of this.misfits.entries())
      if (variance > 0) belief.addNoise(variance, directions, (row * n + k) * n);
    for (const [i, { noise }] of this.model.hidden.entries()) {
      // Without any noise, the filter could become certain of a wrong value for good.
      const least = (ROUNDING / this.symbols.layout.dt) ** 2 * this.ceilings[declared.length + i];
      belief.addNoise(noise ** 2 + least, directions, (row * n + declared.length + i) * n);
    }
  }

  /**
   * Takes in the lane's reading, and says whether it is still warming up. That lasts for more steps than there are hidden
   * variables, and then while the innovations' variance still halves in a step, or they are outliers.
   */
  private measure(lane: Lane): boolean {
    const { run, belief, step } = lane;
    const { variables, stateWidth } = this.symbols.layout;
    let [spread, isOutlier] = [0, false];
    for (const [k, i] of this.declared.entries()) {
      const reading = run.states[step * stateWidth + i];
      if (variables[i].kind === "angle") belief.mean[k] = reading - wrapAngle(reading - belief.mean[k]);
      belief.measure(k, reading - belief.mean[k], this.sensorVariance(i, reading));
      spread += Math.log(belief.variance);
      isOutlier ||= belief.inflation > 1;
    }
    const fewest = this.model.hidden.length + 1;
    const hasSettled = ++lane.measured >= fewest && !isOutlier && spread > lane.spread - Math.LN2;
    lane.spread = spread;
    if (hasSettled) lane.measured = Infinity;
    return lane.measured < fewest + FILTER.mostSettling;
  }

  /** Sets the declared variables to the lane's reading, which is to say nothing of the hidden ones. */
  private takeReading(lane: Lane): void {
    const { mean, covariance } = lane.belief;
    const n = mean.length;
    for (const [k, i] of this.declared.entries()) {
      mean[k] = lane.run.states[lane.step * this.symbols.layout.stateWidth + i];
      for (let j = 0; j < n; j++) covariance[k * n + j] = covariance[j * n + k] = 0;
      covariance[k * n + k] = this.sensorVariance(i, mean[k]);
    }
    [lane.measured, lane.spread] = [0, Infinity];
  }

  private restart(lane: Lane, when: "start" | "overall"): void {
    const { mean, covariance } = lane.belief;
    covariance.fill(0);
    for (const [i, each] of this.model.hidden.entries()) {
      const k = this.declared.length + i;
      [mean[k], covariance[k * mean.length + k]] = [each[when][0], each[when][1] ** 2];
    }
    this.takeReading(lane);
  }

  private store({ result, belief: { mean, covariance }, step }: Lane, isWarmUp: boolean): void {
    const [first, n] = [this.declared.length, mean.length];
    for (const [k, i] of this.declared.entries()) result.states[step * this.symbols.layout.stateWidth + i] = mean[k];
    let at = step * (n - first) * (1 + n - first);
    for (let i = first; i < n; i++) result.moments[at++] = mean[i];
    for (let i = first; i < n; i++) for (let j = first; j < n; j++) result.moments[at++] = covariance[i * n + j];
    if (isWarmUp) result.isWarmUp[step] = 1;
  }
}

/** Each run's estimates. They do not depend on the other runs. A run without steps gives the prior. */
export function filterRuns(model: Dynamics, runs: readonly Run[]): FilteredRun[] {
  const symbols = new Symbols(model);
  const results = runs.map((run) => new FilteredRun(model, run, symbols.layout.actionWidth));
  const stepsOf = (i: number): number => results[i].isWarmUp.length - 1;
  // The longest are taken first, from the end, so that the lanes stay full.
  const waiting = [...runs.keys()].filter(stepsOf).sort((a, b) => stepsOf(a) - stepsOf(b));
  if (model.hidden.length === 0 || waiting.length === 0) return results;
  const total = waiting.reduce((sum, i) => sum + stepsOf(i), 0);
  const rows = Math.min(Math.ceil(total / stepsOf(waiting[waiting.length - 1])), LANES);
  const filter = new Filter(model, symbols, rows);
  for (let lanes: Lane[] = []; lanes.length + waiting.length > 0; ) {
    const opened = waiting.splice(Math.max(waiting.length - (rows - lanes.length), 0));
    lanes.push(...opened.map((i) => filter.open(runs[i], results[i])));
    filter.advance(lanes);
    lanes = lanes.filter(({ step, result }) => step < result.isWarmUp.length - 1);
  }
  return results;
}
