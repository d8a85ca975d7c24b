/** The few steps that a model misses by far more than the rest. The residual test clips them, and a fit sets them aside. */
import { quantile } from "../../numerics/moments.ts";
import { concatenate } from "../data/transitions.ts";
import { Regimes } from "../model/equations/regimes.ts";
import type { Dynamics } from "../model/model.ts";
import type { Steps } from "./one-step.ts";
import { VALIDATION } from "./settings.ts";
import { effectiveActionAt, isFree, type TrajectoryStep } from "./trajectories.ts";

/** So large a share of normal noise lies within so many standard deviations. */
const BULK = { share: 0.9, deviations: 1.645 };

export interface Outliers {
  readonly count: number;
  /** Those that are missed by more than the usual change. */
  readonly gross: number;
  /** Their part of the root mean square error of all steps, as a share of the usual change. */
  readonly share: number;
}

/**
 * Two kinds of step are no outliers. A body's parts spring back for a few steps after it leaves the ground, which is part of
 * the contact. And nothing follows from the state in which an episode terminates, as in a crash.
 */
function canBeOutlier({ trajectory, first }: TrajectoryStep): boolean {
  if (trajectory.episode.ending !== undefined && first === trajectory.steps - 1) return false;
  const from = Math.max(first - VALIDATION.residuals.settling, 0);
  return isFree({ trajectory, first: from }, first - from);
}

/** The rows of each regime of the action. An engine may be noisy while it fires, however seldom that is. */
export function regimesOf({ structure, controls }: Dynamics, moments: readonly TrajectoryStep[]): number[][] {
  const regimes = new Regimes(structure.actionSpace, controls).split(concatenate(moments.map(effectiveActionAt)));
  return regimes.filter(({ length }) => length > 0);
}

/** `change` is the channel's usual change, and `readingError` what its sensor and its rounding add to a step's error. */
export function outliersOf(
  { channels, moments }: Steps,
  index: number,
  regimes: readonly (readonly number[])[],
  { change, readingError }: Record<"change" | "readingError", number>,
): Outliers {
  const sizes = channels[index].error.map(Math.abs);
  const noiseIn = (rows: readonly number[]): number =>
    quantile(Float64Array.from(rows, (row) => sizes[row]).sort(), BULK.share) / BULK.deviations;
  const overall = noiseIn([...sizes.keys()]);
  const found = regimes.flatMap((rows) => {
    const noise = rows.length < VALIDATION.fewestSteps ? overall : noiseIn(rows);
    const least = VALIDATION.residuals.outlier * Math.max(noise, readingError);
    return rows.filter((row) => sizes[row] > least && canBeOutlier(moments[row])).map((row) => sizes[row]);
  });
  return {
    count: found.length,
    gross: found.filter((size) => size > change).length,
    share: Math.hypot(...found) / Math.sqrt(sizes.length) / change || 0,
  };
}
