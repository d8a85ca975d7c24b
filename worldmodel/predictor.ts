/** One member of a model's ensemble, at work on a fixed set of rows. */
import { addScaled } from "../numerics/least-squares.ts";
import type { Transitions } from "./data/transitions.ts";
import { Alphabet } from "./equations/alphabet.ts";
import { Motion } from "./equations/motion.ts";
import type { WorldModel } from "./model.ts";

export class Predictor {
  private readonly alphabet: Alphabet;
  private readonly step: Transitions;
  private readonly limits: readonly number[];
  private readonly motion: Motion;
  private readonly residual: (() => Float32Array) | undefined;

  /** It reads the states, actions and scenes that `step` holds at the time of each call. */
  constructor(model: WorldModel, member: number, step: Transitions) {
    this.alphabet = new Alphabet(model.structure, model.controls);
    this.step = step;
    this.limits = model.limits;
    this.motion = new Motion(this.alphabet, model.members[member], step.rows);
    this.residual = model.residuals[member]?.predictor(step);
  }

  /** For each variable, its derivative in each row, always finite. `push` adds noise to them. */
  derivatives(push?: readonly Float64Array[]): readonly Float64Array[] {
    const { motion, step, alphabet } = this;
    const correction = this.residual?.();
    motion.solveDriven(step.state, step.action);
    for (const i of alphabet.driven) this.finish(i, correction, push);
    motion.addFollowers();
    for (const i of alphabet.followers) this.finish(i, correction, push);
    return motion.derivative;
  }

  private finish(variable: number, correction: Float32Array | undefined, push?: readonly Float64Array[]): void {
    const column = this.motion.derivative[variable];
    const [limit, width] = [this.limits[variable], this.limits.length];
    if (push) addScaled(column, 1, push[variable]);
    if (correction) for (let row = 0; row < column.length; row++) column[row] += correction[row * width + variable];
    for (let row = 0; row < column.length; row++) {
      if (!(Math.abs(column[row]) <= limit)) column[row] = Math.sign(column[row]) * limit || 0;
    }
  }
}
