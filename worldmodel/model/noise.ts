/**
 * Process noise: what the equations and the residual network leave unexplained, as Gaussian noise on the derivatives.
 * Each regime of the action has its own covariance. A declared body's is in the body's frame, since its engines turn
 * with it. The noise on a variable that a residual network carries is then multiplied by that network's factor.
 */
import { z } from "zod";
import type { Structure } from "../../envs/core/description.ts";
import type { Batch } from "../../envs/core/world.ts";
import type { Transitions } from "../data/transitions.ts";
import { type Pose, poseOf } from "./contact/pose.ts";
import type { Control } from "./equations/controls.ts";
import { Regimes } from "./equations/regimes.ts";
import type { Head } from "./networks/head.ts";

const regimeSchema = z.object({
  /**
   * A square root of the covariance: independent standard normal sources, each as its effect on every variable's
   * derivative.
   */
  sources: z.array(z.array(z.number())),
  /** For each variable: a factor on its noise, as a constant and a weight on the size of each action component. */
  gains: z.array(z.array(z.number())).optional(),
});

export const noiseSchema = z.array(regimeSchema).min(1);

export type Noise = z.infer<typeof noiseSchema>;

export function isSilent(noise: Noise): boolean {
  return noise.every(({ sources }) => sources.length === 0);
}

/** Turns the pair of a body's linear accelerations in `row` anticlockwise. */
export function turn(columns: readonly Float64Array[], { vx, vy }: Pose, row: number, angle: number): void {
  const sin = Math.sin(angle);
  const cos = Math.cos(angle);
  const x = columns[vx][row];
  columns[vx][row] = cos * x - sin * columns[vy][row];
  columns[vy][row] = sin * x + cos * columns[vy][row];
}

type Noisy = {
  readonly structure: Structure;
  readonly controls: readonly Control[];
  readonly noise: Noise;
  readonly residuals?: readonly (Head | undefined)[];
};

/** Turns values of the sources into their effect on one row's derivatives. */
export class Mixer {
  /** The caller sets the sources' values here. */
  readonly draws: Float64Array;
  /** For each variable, the effect in each row. */
  readonly effects: readonly Float64Array[];
  private readonly noise: Noise;
  private readonly sources: readonly Float64Array[];
  private readonly pose: Pose | undefined;
  private readonly regimes: Regimes;
  private readonly step: Transitions;

  constructor({ structure, controls, noise }: Noisy, step: Transitions) {
    this.draws = new Float64Array(step.state.length / step.rows);
    this.effects = Array.from(this.draws, () => new Float64Array(step.rows));
    this.noise = noise;
    this.sources = noise.map(({ sources }) => Float64Array.from(sources.flat()));
    this.pose = poseOf(structure);
    this.regimes = new Regimes(structure.actionSpace, controls);
    this.step = step;
  }

  sourcesIn(row: number): number {
    return this.noise[this.regimes.of(this.step.action, row)].sources.length;
  }

  mix(row: number): void {
    const { draws, effects, pose } = this;
    const { action, state } = this.step;
    const { levels } = this.regimes;
    const regime = this.regimes.of(action, row);
    const sources = this.sources[regime];
    const { gains } = this.noise[regime];
    const width = draws.length;
    for (let i = 0; i < width; i++) {
      let sum = 0;
      for (let source = 0, at = i; at < sources.length; source++, at += width) sum += draws[source] * sources[at];
      let gain = gains ? gains[i][0] : 1;
      for (let k = 0; gains && k < levels; k++) gain += gains[i][k + 1] * Math.abs(action[row * levels + k]);
      effects[i][row] = gain * sum;
    }
    if (pose) turn(effects, pose, row, state[row * width + pose.angle]);
  }
}

/** A function that gives, for each variable, the deviation of the noise on its derivative in each row, in arrays that it reuses. */
export function noiseGauge(model: Noisy, step: Transitions): () => readonly Float64Array[] {
  const mixer = new Mixer(model, step);
  const factors = new Float32Array(step.state.length).fill(1);
  const predictFactors = model.residuals?.[0]?.predictor(step, factors);
  const spread = mixer.effects.map(() => new Float64Array(step.rows));
  return () => {
    predictFactors?.();
    for (let row = 0; row < step.rows; row++) {
      for (const column of spread) column[row] = 0;
      for (let source = 0; source < mixer.sourcesIn(row); source++) {
        mixer.draws.fill(0)[source] = 1;
        mixer.mix(row);
        for (let i = 0; i < spread.length; i++) spread[i][row] += mixer.effects[i][row] ** 2;
      }
      for (let i = 0; i < spread.length; i++)
        spread[i][row] = factors[row * spread.length + i] * Math.sqrt(spread[i][row]);
    }
    return spread;
  };
}

export const noiseSpread = (model: Noisy, step: Transitions): readonly Float64Array[] => noiseGauge(model, step)();

/**
 * A function that draws each moving row's noise, and returns it as a column per variable, in arrays that it reuses. The
 * residual network's factors are left to the predictor, since they differ by member.
 */
export function noiseDrawer(model: Noisy, step: Transitions, { moving, random }: Batch): () => readonly Float64Array[] {
  const mixer = new Mixer(model, step);
  return () => {
    for (let row = 0; row < step.rows; row++) {
      if (!moving[row]) continue;
      for (let source = mixer.sourcesIn(row) - 1; source >= 0; source--) mixer.draws[source] = random[row].gaussian();
      mixer.mix(row);
    }
    return mixer.effects;
  };
}
