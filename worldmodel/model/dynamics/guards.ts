/** Guards: the limits at which the smooth equations stop holding. `side` is 1 for a ceiling and -1 for a floor, at `at` in SI units. */
import { z } from "zod";

const common = z.object({ variable: z.string(), side: z.literal([1, -1]), at: z.number() });

export const guardSchema = z.discriminatedUnion("kind", [
  /** A variable without a rate is clipped, as at a top speed or the rim of a tank. */
  common.extend({ kind: z.literal("saturation") }),
  /**
   * A position cannot pass a rigid wall. Its rate turns round, and keeps the share `restitution`. The share `rebound` of the
   * distance that it would have gone past the wall is turned round too.
   */
  common.extend({ kind: z.literal("wall"), restitution: z.number().min(0), rebound: z.number().min(0) }),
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
