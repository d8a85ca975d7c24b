/**
 * An extended Kalman filter over the learned dynamics. Frames give poses; this gives the rates, and says how sure each
 * variable is. Its process noise is the model's own.
 */
import { type Layout, wrapAngle } from "../../envs/core/layout.ts";
import { quantile } from "../../numerics/moments.ts";
import { mapTransitions, type Transitions } from "../data/transitions.ts";
import { Geometry, type Nearness } from "../model/contact/geometry.ts";
import { Symbols } from "../model/dynamics/symbols.ts";
import type { WorldModel } from "../model/model.ts";
import { noiseGauge } from "../model/noise.ts";
import { Predictor } from "../runtime/predictor.ts";

/** The step of the finite differences, in SI units. */
const NUDGE = 1e-5;
/** Model error: each derivative gets process noise of this share of its own size, since the real system may differ. */
const MODEL_ERROR = 0.01;
/** A measurement beyond this many deviations counts for less. */
const OUTLIER = 4;
/**
 * The memory of the running mean of the normalised innovation squared (NIS), and the mean beyond which the covariance
 * is inflated.
 */
const [NIS_MEMORY, FADING_NIS] = [0.8, 4];
/** The variance of a variable of which nothing is known, in SI units. */
const UNKNOWN = 1e4;
/** A belief is lost once an angle is this unsure, in radians, or at this mean NIS. */
const [LOST_ANGLE, LOST_NIS] = [0.5, 15];

/** What one row believes. */
export class Belief {
  /** The state and then the scene. */
  readonly mean: Float64Array;
  /** [state, state] */
  readonly covariance: Float64Array;
  meanNis = 1;

  constructor({ stateWidth, sceneWidth }: Layout) {
    this.mean = new Float64Array(stateWidth + sceneWidth);
    this.covariance = new Float64Array(stateWidth * stateWidth);
  }
}

export class Filter {
  private readonly model: WorldModel;
  private readonly layout: Layout;
  private readonly dynamic: readonly number[];
  /**
   * Copies of one row's step: with contact; without; with each variable perturbed, for the Jacobian; and with 1 added
   * to each dynamic state's derivative, for the direction of its process noise.
   */
  private readonly step: Transitions;
  private readonly predictor: Predictor;
  private readonly unitNoise: readonly Float64Array[];
  private readonly spread: () => readonly Float64Array[];
  private readonly geometry: Geometry | undefined;
  private readonly near: readonly Nearness[] | undefined;
  /** The middle start, and its scene. */
  private readonly usual: Float64Array;
  private readonly jacobian: Float64Array;
  private readonly product: Float64Array;

  constructor(model: WorldModel) {
    const { layout, dynamic } = new Symbols({ ...model, hidden: [] });
    const { stateWidth, actionWidth, sceneWidth } = layout;
    const rows = 2 + stateWidth + dynamic.length;
    const widths: Record<string, number> = { state: stateWidth, action: actionWidth, scene: sceneWidth };
    this.model = model;
    this.layout = layout;
    this.dynamic = dynamic;
    this.step = mapTransitions(rows, (field) => new Float64Array(rows * (widths[field] ?? 1)));
    this.predictor = new Predictor(model, 0, this.step);
    this.unitNoise = layout.variables.map(() => new Float64Array(rows));
    for (const [k, i] of dynamic.entries()) this.unitNoise[i][2 + stateWidth + k] = 1;
    // The predictor already multiplies the unit noise by the residual network's factors.
    this.spread = noiseGauge(
      { ...model, residuals: [] },
      { ...this.step, rows: 1, state: this.step.state.subarray(0, stateWidth) },
    );
    const geometry = Geometry.of(model.structure);
    this.geometry = geometry;
    this.near = geometry && Array.from({ length: rows }, () => geometry.nearness());
    this.usual = new Float64Array(model.starts.length);
    for (const [i, { relation, quantiles }] of model.starts.entries()) {
      this.usual[i] = relation.reduce((sum, [j, weight]) => sum + weight * this.usual[j], quantile(quantiles, 0.5));
    }
    [this.jacobian, this.product] = [0, 1].map(() => new Float64Array(stateWidth * stateWidth));
  }

  /** A usual start and scene, with room for any state that the model has known: the first frame need not be an episode's first. */
  begin(belief: Belief): void {
    belief.mean.set(this.usual);
    this.forget(belief);
  }

  /**
   * Whether the belief is beyond repair by a measurement of the `posed` variables: after a long coast the linearised
   * dynamics no longer hold, and a run of outliers means that it is the belief which is wrong.
   */
  isLost({ covariance, meanNis }: Belief, posed: readonly number[]): boolean {
    const { variables, stateWidth } = this.layout;
    const isVague = (i: number): boolean =>
      covariance[i * stateWidth + i] >= (variables[i].kind === "angle" ? LOST_ANGLE ** 2 : UNKNOWN);
    return meanNis > LOST_NIS || posed.some(isVague);
  }

  /** Gives up the state, and keeps the scene. */
  forget(belief: Belief): void {
    const { experience } = this.model;
    const { variables, stateWidth } = this.layout;
    const { mean, covariance } = belief;
    mean.set(this.usual.subarray(0, stateWidth));
    covariance.fill(0);
    for (const [i, { name, kind }] of variables.entries()) {
      const [low, high] = experience.free?.[`${name} before`] ?? [0, 0];
      if (kind !== "flag") covariance[i * stateWidth + i] = kind === "rate" ? ((high - low) / 4) ** 2 : UNKNOWN;
    }
    belief.meanNis = 1;
  }

  /** `slack` is how far, in metres, a gap to the ground may be misjudged. */
  predict({ mean, covariance, meanNis }: Belief, action: Float64Array, slack: number): void {
    const { step, jacobian, product, dynamic } = this;
    const { stateWidth: n, dt } = this.layout;
    for (let row = 0; row < step.rows; row++) {
      step.state.set(mean.subarray(0, n), row * n);
      step.scene.set(mean.subarray(n), row * (mean.length - n));
      step.action.set(action, row * action.length);
    }
    for (let i = 0; i < n; i++) step.state[(2 + i) * n + i] += NUDGE;
    const isNear = this.measureGround(mean, slack);
    const derivative = this.predictor.derivatives(this.unitNoise, this.near);

    const fading = meanNis > FADING_NIS ? meanNis / 2 : 1;
    for (let i = 0; i < n; i++) {
      mean[i] += dt * derivative[i][0];
      for (let j = 0; j < n; j++)
        jacobian[i * n + j] = +(i === j) + (dt * (derivative[i][2 + j] - derivative[i][1])) / NUDGE;
    }
    multiplyTransposed(jacobian, covariance, product, n, 1);
    multiplyTransposed(jacobian, product, covariance, n, fading);

    const spread = this.spread();
    for (const [k, source] of dynamic.entries()) {
      const contactAcceleration = derivative[source][0] - derivative[source][1];
      const variance =
        spread[source][0] ** 2 +
        (MODEL_ERROR * derivative[source][1]) ** 2 +
        (isNear ? this.contactVariance(source, contactAcceleration) : 0);
      const effect = derivative.map((column) => dt * (column[2 + n + k] - column[1]));
      for (let i = 0; i < n; i++) for (let j = 0; j < n; j++) covariance[i * n + j] += variance * effect[i] * effect[j];
    }
    // Rounding makes the covariance lopsided, which unstable dynamics amplify and no measurement corrects.
    for (let i = 0; i < n; i++) for (let j = 0; j < i; j++) covariance[i * n + j] = covariance[j * n + i];
    // A long coast must not end in an overflow.
    for (let i = 0; i < n; i++) {
      const shrink = Math.sqrt((2 * UNKNOWN) / covariance[i * n + i]);
      for (let j = 0; j < n && shrink < 1; j++) {
        covariance[i * n + j] *= shrink;
        covariance[j * n + i] *= shrink;
      }
    }
  }

  /** Takes in a measurement of variable `i`. */
  update(belief: Belief, i: number, value: number, variance: number): void {
    const { mean, covariance } = belief;
    const { variables, stateWidth: n } = this.layout;
    const innovation = variables[i].kind === "angle" ? wrapAngle(value - mean[i]) : value - mean[i];
    const column = covariance.slice(i * n, (i + 1) * n);
    const square = (innovation * innovation) / (column[i] + variance);
    const total = (column[i] + variance) * Math.max(Math.sqrt(square) / OUTLIER, 1);
    belief.meanNis = NIS_MEMORY * belief.meanNis + (1 - NIS_MEMORY) * Math.min(square, OUTLIER ** 2);
    for (let j = 0; j < n; j++) {
      mean[j] += (column[j] * innovation) / total;
      for (let k = 0; k < n; k++) covariance[j * n + k] -= (column[j] * column[k]) / total;
    }
  }

  /** A part that seems to be within `slack` of standing on the ground is taken to stand on it, or it would seem to hop. */
  private measureGround(quantities: Float64Array, slack: number): boolean {
    const { geometry, near, model } = this;
    if (!geometry || !near || !model.contact) return false;
    const { touches, count } = geometry.measure(quantities, 0, quantities, this.layout.stateWidth, near[0]);
    for (const touch of touches.slice(0, count)) {
      const above = touch.gap - model.contact.responses[0].materials[touch.part].standoff;
      touch.gap -= Math.min(Math.max(above, -slack), slack);
    }
    return count > 0;
  }

  /** The contact law's own error, and half of the acceleration that it predicts, which may come a step early or late. */
  private contactVariance(variable: number, contactAcceleration: number): number {
    const { pose } = this.geometry ?? {};
    const error = this.model.contact?.errors[[pose?.vx, pose?.vy, pose?.spin].indexOf(variable)] ?? 0;
    return (error / this.layout.dt) ** 2 + (contactAcceleration / 2) ** 2;
  }
}

/** into = factor × a bᵀ, for square matrices of size `n`. */
function multiplyTransposed(a: Float64Array, b: Float64Array, into: Float64Array, n: number, factor: number): void {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < n; j++) {
      let sum = 0;
      for (let k = 0; k < n; k++) sum += a[i * n + k] * b[j * n + k];
      into[i * n + j] = factor * sum;
    }
  }
}
