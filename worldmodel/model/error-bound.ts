/** How far the equations alone were off in one step, on held-out data, and where the data lie. A proof rests on it. */
import { z } from "zod";

const rangesSchema = z.array(z.tuple([z.number(), z.number()]));

export const errorBoundSchema = z.object({
  /** The held-out steps. */
  steps: z.int().min(1),
  /** For each variable, and then each hidden one: its largest error in those and in the fitted ones, in SI units. */
  largest: z.array(z.number().min(0)),
  /** What the errors are: float32's rounding; small beside a step's change; or noise, which has no bound. */
  level: z.enum(["rounding", "small", "noise"]),
  /** The ranges from which steps were recorded: of the variables, the hidden ones and the scene, and of each of `actionSymbols`. */
  states: rangesSchema,
  actions: rangesSchema,
});

export type ErrorBound = z.infer<typeof errorBoundSchema>;
