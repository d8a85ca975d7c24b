/** The sensor noise that a fit found in its data. It is no part of the dream. */
import { z } from "zod";

export const sensorsSchema = z.object({
  /** For each variable: the root mean square error of a reading, in SI units. */
  errors: z.array(z.number().min(0)),
  /** Whether some reading is nearly as much noise as motion. The fit can then settle on false terms. */
  swamped: z.boolean(),
  /** How many steps the equations were fitted to. */
  steps: z.int().min(1),
});
