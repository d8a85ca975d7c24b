/** What is left after the equations and the residual network, as normal noise on the derivatives. */
import { z } from "zod";
import { factorise } from "../numerics/least-squares.ts";
import type { Random } from "../numerics/random.ts";
import type { Space } from "../protocol/spec.ts";

/** An action with fewer rows than this takes the noise of all actions together. */
const MIN_ROWS = 20;

/**
 * For each discrete action, or once for continuous ones: the independent sources of noise, each as its effect on
 * every variable's derivative. A world without noise has no sources.
 */
export const noiseSchema = z.array(z.array(z.array(z.number()))).min(1);

export type Noise = z.infer<typeof noiseSchema>;

/** The rows of R, where RᵀR is the covariance of the columns. */
function sourcesOf(columns: readonly Float64Array[]): number[][] {
  const { r } = factorise(columns);
  const scale = 1 / Math.sqrt(columns[0].length);
  return r.flatMap((own, source) => (own[source] === 0 ? [] : [r.map((column) => scale * column[source])]));
}

/** `leftover` has a column per variable, of zeros for a variable without noise. */
export function fitNoise(space: Space, action: Float64Array, leftover: readonly Float64Array[]): Noise {
  const pooled = sourcesOf(leftover);
  if (space.type === "box") return [pooled];
  return Array.from({ length: space.n }, (_, taken) => {
    const own = leftover.map((column) => column.filter((_value, row) => action[row] === taken));
    return own[0].length < MIN_ROWS ? pooled : sourcesOf(own);
  });
}

export function isSilent(noise: Noise): boolean {
  return noise.every((sources) => sources.length === 0);
}

/** Adds one draw to `row` of the columns in `push`. */
export function addNoise(
  noise: Noise,
  action: Float64Array,
  random: Random,
  push: readonly Float64Array[],
  row: number,
): void {
  for (const effects of noise[noise.length > 1 ? action[0] : 0]) {
    const draw = random.gaussian();
    for (let i = 0; i < effects.length; i++) push[i][row] += draw * effects[i];
  }
}
