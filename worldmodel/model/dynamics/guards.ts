/** Guards: the limits at which the smooth equations stop holding. `side` is 1 for a ceiling and -1 for a floor, at `at` in SI units. */
import { z } from "zod";

const common = z.object({ variable: z.string(), side: z.literal([1, -1]), at: z.number() });

export const guardSchema = z.discriminatedUnion("kind", [
  /** A variable without a rate is clipped, as at a top speed or the rim of a tank. */
  common.extend({ kind: z.literal("saturation") }),
  /**
   * A rigid wall that acts at the end of a step, as in a simulator that clips. The position's rate turns round, and keeps the
   * share `restitution`. The share `rebound` of the distance that it would have gone past the wall is turned round too.
   */
  common.extend({ kind: z.literal("wall"), restitution: z.number().min(0), rebound: z.number().min(0) }),
  /** A rigid wall that acts at the time of impact, as in continuous time. The rate turns round then, and keeps the share `restitution`. */
  common.extend({ kind: z.literal("impact"), restitution: z.number().min(0) }),
  /**
   * A compliant stop, such as a joint limit. Past it, the position is pushed back, and never pulled, with the acceleration
   * `stiffness` × depth + `damping` × speed + `load` × the acceleration that it would have without the stop.
   */
  common.extend({
    kind: z.literal("limit"),
    stiffness: z.number().min(0),
    damping: z.number().min(0),
    load: z.number().min(0),
  }),
]);

export type Guard = z.infer<typeof guardSchema>;

/** A position that has this many impacts within one step comes to rest at the wall. */
export const MOST_IMPACTS = 12;

/**
 * The gap to a wall and the speed towards it after `dt`, from those at the start, under a constant acceleration `push` towards
 * it.
 */
export function afterImpacts(
  start: { gap: number; speed: number },
  push: number,
  restitution: number,
  dt: number,
): { gap: number; speed: number } {
  let [gap, speed, left] = [Math.max(start.gap, 0), start.speed, dt];
  for (let impacts = 0; impacts < MOST_IMPACTS; impacts++) {
    // It is NaN if the position turns back short of the wall.
    const arrival = Math.sqrt(speed ** 2 + 2 * push * gap);
    const time = speed > 0 ? (2 * gap) / (speed + arrival) : push > 0 ? (arrival - speed) / push : Infinity;
    if (!(time < left))
      return { gap: Math.max(gap - (speed + (push * left) / 2) * left, 0), speed: speed + push * left };
    [gap, speed, left] = [0, -restitution * arrival, left - time];
  }
  return { gap: 0, speed: 0 };
}
