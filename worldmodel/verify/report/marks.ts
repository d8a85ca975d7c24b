/** How each thing is drawn in the report's plots, and the range that a plot shows of a variable. */
import type { Interval } from "../../../numerics/bounds/tape.ts";
import { type Block, legend } from "../../report/blocks.ts";
import { type Axis, type Mark, type Point, rangeOf } from "../../report/chart.ts";

/** ./page.ts colours them. */
const LOOKS = {
  "proved set": ["area", "real"],
  "set that was tried": ["area", "plain"],
  "open cells": ["area", "dream"],
  "sample runs": ["line", "dream"],
  counterexample: ["line", "real"],
  "start box": ["line", "plain"],
  "safe range": ["dashes", "real"],
  "credible range": ["dashes", "plain"],
} as const;

export type Role = keyof typeof LOOKS;

/** A part of a plot. */
export interface Drawn {
  readonly role: Role;
  readonly points: readonly Point[];
}

export const markOf = ({ role, points }: Drawn): Mark => ({ shape: LOOKS[role][0], tone: LOOKS[role][1], points });

/** It lists only what is drawn. */
export function legendOf(drawn: readonly Drawn[]): Block {
  const roles = (Object.keys(LOOKS) as Role[]).filter((role) => drawn.some((each) => each.role === role));
  return legend(...roles.map((role) => [...LOOKS[role], role] as const));
}

/** A limit is shown if it lies within so many widths of what is plotted. A farther one would shrink that to a speck. */
const REACH = 2;

export interface View {
  readonly axis: Axis;
  /** Whether a limit is on the plot. */
  shows(limit: number): boolean;
  /** The interval, with each end that is not shown moved to well outside the plot. */
  cut(interval: Interval): Interval;
}

export function viewOf(values: readonly number[], limits: readonly number[], label?: string): View {
  const [least, most] = rangeOf(values);
  const width = most - least || Math.abs(most) || 1;
  const shows = (limit: number): boolean => limit >= least - REACH * width && limit <= most + REACH * width;
  const within = rangeOf([least, most, ...limits.filter(shows)]);
  const beyond = (REACH + 1) * width;
  const moved = (end: number): number => (shows(end) ? end : end < least ? least - beyond : most + beyond);
  return { axis: { label, within, includes: within }, shows, cut: ([low, high]) => [moved(low), moved(high)] };
}
