/** From an observation to the box of states that can give it. It inverts `Layout.observe`. */
import { Layout } from "../../../envs/core/layout.ts";
import { slack } from "../../../numerics/bounds/affine.ts";
import type { Interval } from "../../../numerics/bounds/tape.ts";
import { FLOAT32_SPACING } from "../../data/resolution.ts";
import type { WorldModel } from "../../model/model.ts";
import { EVERYTHING } from "../claim.ts";

/** Twice the relative error that a proof allows for a rounding to float32. */
const FLOAT32_ERROR = 2 * FLOAT32_SPACING;
const SMALLEST_FLOAT32 = 2 ** -149;
const TURN = 2 * Math.PI;

/** Holds each number that float32 may round to `value`, and each that it may round `value` to. */
export function unrounded(value: number): Interval {
  const error = Math.abs(value) * FLOAT32_ERROR + SMALLEST_FLOAT32;
  return [value - error, value + error];
}

function inTurnNearest([low, high]: Interval, near: number): Interval {
  if (!Number.isFinite(high - low)) return EVERYTHING;
  const shift = TURN * Math.floor((near - low) / TURN + 0.5);
  const rounding = slack(Math.abs(shift) + Math.abs(low) + Math.abs(high));
  return [low + shift - rounding, high + shift + rounding];
}

/**
 * A function from one row's observation to an interval for each variable, in SI units. Of an angle whose turns are not counted,
 * it takes the turn that is nearest to `near`.
 */
export function stateReader(
  { structure, wraps }: Pick<WorldModel, "structure" | "wraps">,
  near: readonly number[],
): (observation: ArrayLike<number>) => Interval[] {
  const layout = new Layout(structure);
  return (observation) =>
    layout.variables.map(({ name, scale = 1, observedAs, clip }, i): Interval => {
      if (observedAs) {
        const [cos, sin] = layout.cosSinOf(i, observation, 0);
        const angle = Math.atan2(sin, cos);
        return inTurnNearest([angle - FLOAT32_ERROR, angle + FLOAT32_ERROR], near[i]);
      }
      const [low, high] = unrounded(observation[layout.slots[i]]);
      // A reading that stands at its clip says nothing of how far the variable has gone on.
      const from = scale * (low <= (clip?.[0] ?? -Infinity) ? -Infinity : low);
      const to = scale * (high >= (clip?.[1] ?? Infinity) ? Infinity : high);
      const interval: Interval = [Math.min(from, to), Math.max(from, to)];
      return wraps.some((wrap) => wrap.name === name) ? inTurnNearest(interval, near[i]) : interval;
    });
}
