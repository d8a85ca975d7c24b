/** What is to be shown of an agent in a model. */
import { z } from "zod";
import type { Interval } from "../../numerics/bounds/tape.ts";

export const EVERYTHING: Interval = [-Infinity, Infinity];

/** JSON has no infinity, so an open end is null there. */
const intervalSchema = z
  .tuple([z.number().nullable(), z.number().nullable()])
  .transform(([low, high]): Interval => [low ?? -Infinity, high ?? Infinity])
  .refine(([low, high]) => low <= high, "has its ends the wrong way round");

/** Intervals by the name of a variable, in SI units. */
export const boxSchema = z.record(z.string(), intervalSchema);

export type Box = z.infer<typeof boxSchema>;

export const claimSchema = z.object({
  /** From every state of this box, which names every variable... */
  start: boxSchema,
  /** ...the state stays in this one, which leaves out the variables that are free... */
  safe: boxSchema,
  /** ...and meets none of these endings... */
  avoids: z.array(z.string()),
  /** ...for so many steps, or for ever if it is null. */
  steps: z.int().min(1).nullable(),
  /** The generators of a zonotope, each with a number for every variable. The agent acts on the state plus any point of it. */
  misreading: z.array(z.array(z.number())).optional(),
});

export type Claim = z.infer<typeof claimSchema>;

export const intervalIn = (box: Box, name: string): Interval => (Object.hasOwn(box, name) ? box[name] : EVERYTHING);

export const intervalText = (interval: Interval): string =>
  interval.map((end) => (Number.isFinite(end) ? Number(end.toPrecision(4)) : end > 0 ? "inf" : "-inf")).join(" to ");

export const middleOf = ([low, high]: Interval): number => (low + high) / 2;

export const intersection = (...intervals: readonly Interval[]): Interval => [
  Math.max(...intervals.map(([low]) => low)),
  Math.min(...intervals.map(([, high]) => high)),
];

export const contains = ([low, high]: Interval, [least, most]: Interval): boolean => least >= low && most <= high;

/** The interval with `factor` times the width, about the same middle. */
export function widened([low, high]: Interval, factor: number): Interval {
  const more = ((factor - 1) * (high - low)) / 2;
  return [low - more, high + more];
}

/** A box with more variables has only some of its corners listed. */
export const MOST_CORNER_VARIABLES = 12;

export function cornersOf(box: readonly Interval[]): number[][] {
  const count = 2 ** Math.min(box.length, MOST_CORNER_VARIABLES);
  return Array.from({ length: count }, (_, corner) =>
    box.map((ends, i) => ends[(corner >> (i % MOST_CORNER_VARIABLES)) & 1]),
  );
}
