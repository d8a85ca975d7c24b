/**
 * What is left after the equations and the residual network, as normal noise on the derivatives. Each regime of the
 * action has its own. A declared body's is in the body's frame, since its engines turn with it.
 */
import { z } from "zod";
import type { Structure } from "../envs/description.ts";
import type { Batch } from "../envs/world.ts";
import { factorise, leastSquares } from "../numerics/least-squares.ts";
import { deviation, mean } from "../numerics/moments.ts";
import { type Pose, poseOf } from "./contact/pose.ts";
import type { Transitions } from "./data/transitions.ts";
import type { Control } from "./equations/controls.ts";
import { Regimes } from "./equations/regimes.ts";

/** A regime with fewer rows takes the noise of all regimes together. */
const MIN_REGIME_ROWS = 20;

const regimeSchema = z.object({
  /** Independent standard normal sources, each as its effect on every variable's derivative. */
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
function turn(columns: readonly Float64Array[], { vx, vy }: Pose, row: number, angle: number): void {
  const sin = Math.sin(angle);
  const cos = Math.cos(angle);
  const x = columns[vx][row];
  columns[vx][row] = cos * x - sin * columns[vy][row];
  columns[vy][row] = sin * x + cos * columns[vy][row];
}

/** The rows of R, where RᵀR is the covariance of the columns. */
function sourcesOf(columns: readonly Float64Array[]): number[][] {
  const { r } = factorise(columns);
  const scale = 1 / Math.sqrt(columns[0].length);
  return r.flatMap((own, source) => (own[source] === 0 ? [] : [r.map((column) => scale * column[source])]));
}

/** How the size of `values` grows with `levels`, whose first column is constant. Its mean over the rows is 1. */
function gainOf(values: Float64Array, levels: readonly Float64Array[]): { gain: number[]; fitted: Float64Array } {
  const sizes = values.map(Math.abs);
  const size = mean(sizes);
  const { coefficients, residual } = leastSquares(levels, sizes);
  const fitted = sizes.map((each, row) => (each - residual[row]) / size);
  const pays =
    values.length * Math.log(deviation(sizes) / deviation(residual)) > levels.length + Math.log(values.length);
  if (pays && fitted.every((factor) => factor > 0.02))
    return { gain: Array.from(coefficients, (each) => each / size), fitted };
  return { gain: levels.map((_, i) => +(i === 0)), fitted: levels[0] };
}

/** `missed` has a column per variable, of zeros for a variable without noise. */
export function fitNoise(
  structure: Structure,
  controls: readonly Control[],
  { rows: count, state, action }: Transitions,
  missed: readonly Float64Array[],
): Noise {
  const leftover = missed.map((column) => column.slice());
  const [pose, regimes] = [poseOf(structure), new Regimes(structure.actionSpace, controls)];
  if (pose) for (let row = 0; row < count; row++) turn(leftover, pose, row, -state[row * leftover.length + pose.angle]);
  const pooled = sourcesOf(leftover);
  return regimes.split(action).map((rows) => {
    if (rows.length < MIN_REGIME_ROWS) return { sources: pooled };
    const own = leftover.map((column) => Float64Array.from(rows, (row) => column[row]));
    if (regimes.levels === 0 || pooled.length === 0) return { sources: sourcesOf(own) };
    const levels = Array.from({ length: 1 + regimes.levels }, (_, i) =>
      Float64Array.from(rows, (row) => (i === 0 ? 1 : Math.abs(action[row * regimes.levels + i - 1]))),
    );
    const gains = own.map((values) => gainOf(values, levels));
    const even = own.map((values, i) => values.map((value, row) => value / gains[i].fitted[row]));
    return { sources: sourcesOf(even), gains: gains.map(({ gain }) => gain) };
  });
}

type Noisy = { readonly structure: Structure; readonly controls: readonly Control[]; readonly noise: Noise };

/** Turns values of the sources into their effect on one row's derivatives. */
class Mixer {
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
  const spread = mixer.effects.map(() => new Float64Array(step.rows));
  return () => {
    for (let row = 0; row < step.rows; row++) {
      for (const column of spread) column[row] = 0;
      for (let source = 0; source < mixer.sourcesIn(row); source++) {
        mixer.draws.fill(0)[source] = 1;
        mixer.mix(row);
        for (let i = 0; i < spread.length; i++) spread[i][row] += mixer.effects[i][row] ** 2;
      }
      for (const column of spread) column[row] = Math.sqrt(column[row]);
    }
    return spread;
  };
}

export const noiseSpread = (model: Noisy, step: Transitions): readonly Float64Array[] => noiseGauge(model, step)();

/** A function that draws each moving row's noise, and returns it as a column per variable, in arrays that it reuses. */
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
