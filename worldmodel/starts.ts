/**
 * Where episodes begin. Each variable of the state and scene is a sparse linear function of those before it, plus a
 * draw from the distribution of what that leaves over. So a start is new, and still keeps the recorded relations.
 */
import { z } from "zod";
import type { Structure } from "../envs/description.ts";
import { Layout } from "../envs/layout.ts";
import { leastSquares } from "../numerics/least-squares.ts";
import { deviation, mean, quantile } from "../numerics/moments.ts";
import type { Random } from "../numerics/random.ts";
import { priceOf, searchSubsets } from "../numerics/subset-search.ts";
import type { Episode } from "./data/dataset.ts";
import { reflect } from "./data/reflection.ts";
import { columnOf, concatenate } from "./data/transitions.ts";

const MAX_QUANTILES = 17;
const REDRAWS = 4;
/** Fewer starts than this cannot tell a relation from chance. */
const MIN_STARTS_FOR_RELATIONS = 6;

export const startsSchema = z.array(
  z.object({
    /** Pairs of an earlier variable's index and its weight. */
    relation: z.array(z.tuple([z.int().min(0), z.number()])),
    /** Evenly spaced quantiles of the rest, from its least value to its greatest. */
    quantiles: z.array(z.number()).min(1),
    /** The least and greatest value of the variable itself. */
    range: z.tuple([z.number(), z.number()]),
  }),
);

/** One entry for each state variable, then one for each scene variable. */
export type Starts = z.infer<typeof startsSchema>;

/** n values split their range into n + 1 equally likely parts, so it reaches one mean gap past each end. */
function quantilesOf(values: Float64Array): number[] {
  const sorted = values.toSorted();
  const [least, greatest] = [sorted[0], sorted[sorted.length - 1]];
  if (least === greatest) return [least];
  const gap = (greatest - least) / (sorted.length - 1);
  // A value that recurs is an edge, not a sample of a spread.
  const below = sorted[1] === least ? least : least - gap;
  const above = sorted[sorted.length - 2] === greatest ? greatest : greatest + gap;
  const extended = [below, ...sorted, above];
  const count = Math.min(extended.length, MAX_QUANTILES);
  return Array.from({ length: count }, (_, i) => quantile(extended, i / (count - 1)));
}

export function fitStarts(structure: Structure, episodes: readonly Episode[]): Starts {
  const layout = new Layout(structure);
  const quantities = [...layout.variables, ...layout.scene];
  const recorded = concatenate(
    episodes.flatMap(({ observations, scene }) => [
      layout.statesOf(observations.subarray(0, layout.observationWidth)),
      scene,
    ]),
  );
  const mirrored = structure.symmetries?.mirror ? [reflect(structure, quantities, recorded)] : [];
  const all = concatenate([recorded, ...mirrored]);
  const columns = quantities.map((_, i) => columnOf(all, quantities.length, i));
  const floors = columns.map((column) => 1e-6 * deviation(column, 0));
  const centred = columns.map((column, i) => {
    const centre = mean(column);
    const varies = deviation(column, centre) > floors[i];
    return column.map((value) => (varies ? value - centre : 0));
  });

  return columns.map((column, i) => {
    const [{ chosen }] = searchSubsets({
      columns: centred.slice(0, i),
      target: centred[i],
      // A false relation narrows the starts, which does more harm than a missed one: the price is that of many rivals.
      prices: new Array(i).fill(priceOf(10 * quantities.length, episodes.length)),
      rows: episodes.length,
      floor: floors[i],
      maxTerms: episodes.length >= MIN_STARTS_FOR_RELATIONS && layout.variables[i]?.kind !== "flag" ? 3 : 0,
    });
    const { coefficients } = leastSquares(
      chosen.map((j) => centred[j]),
      centred[i],
    );
    const relation = chosen.map((j, k): [number, number] => [j, coefficients[k]]);
    const rest = column.map((value, row) => relation.reduce((left, [j, w]) => left - w * columns[j][row], value));
    const own = quantilesOf(column);
    return { relation, quantiles: quantilesOf(rest), range: [own[0], own[own.length - 1]] };
  });
}

export function drawStart(
  starts: Starts,
  layout: Layout,
  random: Random,
  state: Float64Array,
  scene: Float64Array,
): void {
  const width = state.length;
  for (let i = 0; i < starts.length; i++) {
    const { relation, quantiles, range } = starts[i];
    let related = 0;
    for (const [j, weight] of relation) related += weight * (j < width ? state[j] : scene[j - width]);
    let value = related + quantile(quantiles, random.random());
    // A relation and a rest that were never recorded together can add up to an impossible value.
    for (let tries = 0; tries < REDRAWS && (value < range[0] || value > range[1]); tries++) {
      value = related + quantile(quantiles, random.random());
    }
    value = Math.min(Math.max(value, range[0]), range[1]);
    if (i >= width) scene[i - width] = value;
    else state[i] = layout.variables[i].kind === "flag" ? +(value >= 0.5) : value;
  }
}

/** The same starts with the state's spread multiplied by `factor`. The scene's stays. */
export function widenStarts(starts: Starts, { stateWidth }: Layout, factor: number): Starts {
  const widened = (values: readonly number[]): number[] => {
    const middle = quantile(values, 0.5);
    return values.map((value) => middle + factor * (value - middle));
  };
  return starts.map((start, i) => {
    const [low, high] = widened(start.range);
    return i < stateWidth
      ? { relation: start.relation, quantiles: widened(start.quantiles), range: [low, high] }
      : start;
  });
}
