/** Spaces as files hold them. JSON has no infinity, so a missing bound is null. */
import { z } from "zod";

const bounds = (missing: number) =>
  z
    .array(
      z
        .number()
        .nullable()
        .transform((bound) => bound ?? missing),
    )
    .min(1);

export const storedBoxSchema = z
  .object({ type: z.literal("box"), low: bounds(-Infinity), high: bounds(Infinity) })
  .refine(({ low, high }) => low.length === high.length && low.every((bound, i) => bound <= high[i]), {
    error: "low and high must have the same length, with no low above its high",
  });

export const storedSpaceSchema = z.discriminatedUnion("type", [
  storedBoxSchema,
  z.object({ type: z.literal("discrete"), n: z.int().min(1) }),
]);
