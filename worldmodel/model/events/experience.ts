/**
 * The region that the data cover, as a range for each feature, so that a dream can flag a step outside it as
 * `unfamiliar`.
 */
import { z } from "zod";
import type { Structure } from "../../../envs/core/description.ts";
import { Layout, wrapAngle } from "../../../envs/core/layout.ts";
import type { Transitions } from "../../data/transitions.ts";
import { EVENTS } from "../../settings/fit.ts";
import { speedOf } from "../contact/stillness.ts";
import type { Surroundings } from "../contact/surroundings.ts";
import type { Regimes } from "../equations/regimes.ts";
import { earlierGapFeatures, type StepFeature, stateEventFeatures, stillnessFeature } from "./features.ts";

const rangesSchema = z.record(z.string(), z.tuple([z.number(), z.number()])).optional();

export const experienceSchema = z.object({
  /** The least and greatest value of each feature, away from the ground and near it. Left out where there was no such step. */
  free: rangesSchema,
  near: rangesSchema,
  /** How many steps near the ground began in each octave of speed, from still upwards. */
  speeds: z.array(z.int().min(0)),
  /** Which actions were taken, as `Regimes.taken` gives it. */
  actions: z.array(z.boolean()),
  /** For each variable: its least and greatest value, with an angle's turns, and its largest change in a step. Version 1 has none. */
  extents: z.array(z.object({ low: z.number(), high: z.number(), change: z.number().min(0) })).optional(),
});

export type Experience = z.infer<typeof experienceSchema>;

export type Extent = NonNullable<Experience["extents"]>[number];

export function extentsOf(structure: Structure, { state, next }: Transitions): Extent[] {
  const { variables, stateWidth } = new Layout(structure);
  return variables.map(({ kind }, i) => {
    let [low, high, change] = [Infinity, -Infinity, 0];
    for (let at = i; at < state.length; at += stateWidth) {
      const moved = next[at] - state[at];
      [low, high] = [Math.min(low, state[at], next[at]), Math.max(high, state[at], next[at])];
      change = Math.max(change, Math.abs(kind === "angle" ? wrapAngle(moved) : moved));
    }
    return { low, high, change };
  });
}

export type RowTest = (row: number) => boolean;

/** The features whose ranges are kept, away from the ground and near it. */
export function experienceFeatures(
  structure: Structure,
  step: Transitions,
  around?: Surroundings,
): Record<"free" | "near", StepFeature[]> {
  const shift = structure.symmetries?.shift ?? [];
  const free = stateEventFeatures(structure, step, "before").filter(
    ({ kind, variable }) => kind !== "flag" && !shift.includes(variable),
  );
  if (!around) return { free, near: [] };
  return { free, near: [...free, ...earlierGapFeatures(around), stillnessFeature(around)] };
}

export const isNear = (around: Surroundings | undefined, row: number): boolean => (around?.before[row].count ?? 0) > 0;

/** A range of velocities holds zero even if every recorded contact was a crash, so speed is counted by its octave too. */
export function octaveOf({ geometry, stillness }: Surroundings, step: Transitions, row: number): number {
  const speed = speedOf(geometry, step.state, (row * step.state.length) / step.rows);
  return Math.max(Math.ceil(Math.log2(speed / stillness)), 0);
}

export interface Range extends Pick<StepFeature, "read" | "value"> {
  readonly low: number;
  readonly high: number;
}

function withSlack({ read, value }: StepFeature, [low, high]: readonly [number, number]): Range {
  return { read, value, low: low - EVENTS.rangeSlack * (high - low), high: high + EVENTS.rangeSlack * (high - low) };
}

/** A shifted variable has no recorded range, since the equations do not depend on it. The observation space stands in. */
function shiftRanges(structure: Structure, step: Transitions): Range[] {
  const layout = new Layout(structure);
  const [low, high] = (["low", "high"] as const).map((end) => layout.statesOf(structure.observationSpace[end]));
  return stateEventFeatures(structure, step, "before").flatMap((feature, i) =>
    feature.kind !== "angle" && structure.symmetries?.shift?.includes(feature.variable)
      ? [withSlack(feature, [Math.min(low[i], high[i]), Math.max(low[i], high[i])])]
      : [],
  );
}

/** The familiar ranges away from the ground and near it. They are undefined where no step was recorded. */
export function familiarRanges(
  experience: Experience,
  structure: Structure,
  step: Transitions,
  around?: Surroundings,
): (Range[] | undefined)[] {
  const features = experienceFeatures(structure, step, around);
  return (["free", "near"] as const).map((where) => {
    const ranges = experience[where];
    return (
      ranges &&
      features[where]
        .map((feature) => withSlack(feature, ranges[feature.name] ?? [-Infinity, Infinity]))
        .concat(shiftRanges(structure, step))
    );
  });
}

/** Whether the state before a row of `step` is unlike those that were recorded. */
function stateTest(experience: Experience, structure: Structure, step: Transitions, around?: Surroundings): RowTest {
  const [free, near] = familiarRanges(experience, structure, step, around);
  return (row) => {
    const ranges = isNear(around, row) ? near : free;
    if (!ranges) return true;
    if (around && ranges === near && !(experience.speeds[octaveOf(around, step, row)] >= EVENTS.familiarAfter))
      return true;
    for (const { read, low, high } of ranges) {
      const value = read(row);
      if (value < low || value > high) return true;
    }
    return false;
  };
}

/** A function that says whether a row of `step` lies outside the model's experience. */
export function noveltyTest(
  experience: Experience,
  structure: Structure,
  regimes: Regimes,
  step: Transitions,
  around?: Surroundings,
): RowTest {
  const isNovel = stateTest(experience, structure, step, around);
  return (row) => !regimes.isTaken(experience.actions, step.action, row) || isNovel(row);
}

/** The same for a row that has just been placed at `step.next`, and has taken no action yet. */
export function startNoveltyTest(
  experience: Experience,
  structure: Structure,
  step: Transitions,
  around?: Surroundings,
): RowTest {
  return stateTest(experience, structure, { ...step, state: step.next }, around && { ...around, before: around.after });
}
