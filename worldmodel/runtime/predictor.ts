/**
 * The derivatives that one member of the ensemble predicts, for a fixed set of rows. The stages are: the dynamic
 * states' equations, the residual network and noise, contact, saturation, the kinematic states' equations, then walls.
 */
import { addScaled } from "../../numerics/least-squares.ts";
import type { Transitions } from "../data/transitions.ts";
import type { Nearness } from "../model/contact/geometry.ts";
import { type Pose, poseOf } from "../model/contact/pose.ts";
import { ContactSolver } from "../model/contact/response.ts";
import { Motion } from "../model/dynamics/motion.ts";
import { type Conditions, type Form, Symbols } from "../model/dynamics/symbols.ts";
import type { WorldModel } from "../model/model.ts";

export type Parts = Form & Pick<WorldModel, "members" | "limits" | "residuals" | "contact">;

/** In one step, a hidden variable moves by at most this many times its usual size. */
const HIDDEN_HEADROOM = 1000;

/** For each variable, and then each hidden one: the most that its derivative may be. */
export function derivativeLimits({ limits, hidden }: Parts, dt: number): number[] {
  const sizes = hidden.map(({ overall: [mean, deviation] }) => Math.max(Math.abs(mean) + deviation, 1));
  return [...limits, ...sizes.map((size) => (HIDDEN_HEADROOM * size) / dt)];
}

export class Predictor {
  private readonly symbols: Symbols;
  private readonly step: Transitions & Conditions;
  private readonly limits: readonly number[];
  private readonly motion: Motion;
  private readonly residual: (() => Float32Array) | undefined;
  /** [rows, declared variables]: what the residual network multiplies the noise by. */
  private readonly noiseFactors: Float32Array;
  private readonly contact: { readonly pose: Pose; readonly solver: ContactSolver } | undefined;
  private readonly rates = new Float64Array(3);

  /** It reads the states, hidden states, actions and scenes that `step` holds at the time of each call. The actions are those that take effect. */
  constructor(model: Parts, member: number, step: Transitions & Conditions) {
    this.symbols = new Symbols(model);
    this.step = step;
    this.limits = derivativeLimits(model, this.symbols.layout.dt);
    this.motion = new Motion(this.symbols, model.members[member], step.rows);
    this.noiseFactors = new Float32Array(model.residuals[member] ? step.state.length : 0);
    this.residual = model.residuals[member]?.predictor(step, this.noiseFactors);
    const pose = poseOf(model.structure);
    this.contact = pose &&
      model.contact && { pose, solver: new ContactSolver(model.contact.responses[member], this.symbols.layout.dt) };
  }

  /**
   * For each variable, and then each hidden one, its derivative in each row, always finite. `noise` is the process noise to
   * add, in that order, and may be changed. It may leave out the hidden variables.
   * `near` holds where the rows are near the ground, from `near[first]` on; without it there is no contact.
   */
  derivatives(noise?: readonly Float64Array[], near?: readonly Nearness[], first = 0): readonly Float64Array[] {
    const { motion, step, symbols } = this;
    const correction = this.residual?.();
    motion.solveDynamic(step);
    for (const i of symbols.dynamic) this.finish(i, correction, noise);
    for (let row = 0; near && row < step.rows; row++) {
      if (near[first + row].count === 0 || !this.touch(near[first + row], row)) continue;
      // In contact, the positions get no noise of their own, so a body at rest stays at rest.
      for (const i of symbols.kinematic) if (noise?.[i]) noise[i][row] = 0;
    }
    motion.addKinematic();
    for (const i of symbols.kinematic) this.finish(i, correction, noise);
    motion.applyWalls();
    return motion.derivative;
  }

  /** Changes a row's accelerations by what the ground does, and says whether it did anything. */
  private touch(near: Nearness, row: number): boolean {
    if (!this.contact) return false;
    const { rates } = this;
    const { pose, solver } = this.contact;
    const { derivative } = this.motion;
    const { dt, stateWidth } = this.symbols.layout;
    const vx = this.step.state[row * stateWidth + pose.vx];
    const vy = this.step.state[row * stateWidth + pose.vy];
    const spin = this.step.state[row * stateWidth + pose.spin];
    rates[0] = vx + dt * derivative[pose.vx][row];
    rates[1] = vy + dt * derivative[pose.vy][row];
    rates[2] = spin + dt * derivative[pose.spin][row];
    if (!solver.solve(near, rates)) return false;
    derivative[pose.vx][row] = (rates[0] - vx) / dt;
    derivative[pose.vy][row] = (rates[1] - vy) / dt;
    derivative[pose.spin][row] = (rates[2] - spin) / dt;
    return true;
  }

  private finish(variable: number, correction: Float32Array | undefined, noise?: readonly Float64Array[]): void {
    const column = this.motion.derivative[variable];
    const [limit, width] = [this.limits[variable], this.symbols.layout.stateWidth];
    const drawn = noise?.[variable];
    if (correction && variable < width) {
      for (let row = 0, at = variable; row < column.length; row++, at += width) {
        if (drawn) column[row] += this.noiseFactors[at] * drawn[row];
        column[row] += correction[at];
      }
    } else if (drawn) addScaled(column, 1, drawn);
    for (let row = 0; row < column.length; row++) {
      if (!(Math.abs(column[row]) <= limit)) column[row] = Math.sign(column[row]) * limit || 0;
    }
  }
}
