/**
 * The distribution of initial states. Each variable of the state and scene is a sparse linear function of those before
 * it, plus a draw from the empirical distribution of the residuals. So a start is new, and still keeps the recorded
 * relations.
 */
import { z } from "zod";
import type { Layout } from "../../envs/core/layout.ts";
import type { Batch } from "../../envs/core/world.ts";
import { quantile } from "../../numerics/moments.ts";
import { STARTS } from "../settings/fit.ts";

export const startsSchema = z.array(
  z.object({
    /** Pairs of an earlier variable's index and its weight. */
    relation: z.array(z.tuple([z.int().min(0), z.number()])),
    /** Evenly spaced quantiles of the residual, from its least value to its greatest. */
    quantiles: z.array(z.number()).min(1),
    /** The least and greatest value of the variable itself. */
    range: z.tuple([z.number(), z.number()]),
  }),
);

/** One entry for each state variable, then one for each scene variable. */
export type Starts = z.infer<typeof startsSchema>;

/** An entry of `Starts`, in typed arrays. */
interface Draw
  extends Readonly<Record<"weights" | "quantiles", Float64Array>>,
    Readonly<Record<"low" | "high", number>> {
  readonly sources: Int32Array;
}

const known = new WeakMap<Starts, readonly Draw[]>();

function drawsOf(starts: Starts): readonly Draw[] {
  const draws =
    known.get(starts) ??
    starts.map(({ relation, quantiles, range: [low, high] }) => ({
      sources: Int32Array.from(relation, ([source]) => source),
      weights: Float64Array.from(relation, ([, weight]) => weight),
      quantiles: Float64Array.from(quantiles),
      low,
      high,
    }));
  known.set(starts, draws);
  return draws;
}

/** A function that draws the state and scene of a row of `batch`. */
export function startDrawer(
  starts: Starts,
  { variables, stateWidth, sceneWidth }: Layout,
  batch: Batch,
): (row: number) => void {
  const { state, scene } = batch;
  const draws = drawsOf(starts);
  const isFlag = Uint8Array.from(variables, ({ kind }) => +(kind === "flag"));
  const values = new Float64Array(starts.length);
  return (row) => {
    const random = batch.random[row];
    for (let i = 0; i < draws.length; i++) {
      const { sources, weights, quantiles, low, high } = draws[i];
      let related = 0;
      for (let k = 0; k < sources.length; k++) related += weights[k] * values[sources[k]];
      let value: number;
      let tries = 0;
      // A relation and a residual that were never recorded together can add up to an impossible value.
      do value = related + quantile(quantiles, random.random());
      while ((value < low || value > high) && tries++ < STARTS.redraws);
      value = Math.min(Math.max(value, low), high);
      values[i] = i < stateWidth && isFlag[i] ? +(value >= 0.5) : value;
      if (i < stateWidth) state[row * stateWidth + i] = values[i];
      else scene[row * sceneWidth + i - stateWidth] = value;
    }
  };
}
