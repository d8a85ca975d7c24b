/** The Python client's speed over loopback, which benchmarks/peers/loopback.py times. */
import { z } from "zod";
import { benchmark, rangeSchema } from "../benchmark.ts";
import { python } from "../processes.ts";

/** `ratio` is the median of the turns' ratios, and `range` their range. */
const timedSchema = z.object({ env: z.string(), rows: z.int(), ratio: z.number(), range: rangeSchema.optional() });

export const loopback = benchmark({
  name: "loopback",
  about: "steps from Python over loopback, by wall time (needs an idle machine)",
  schema: z.object({
    /** Times as fast for each row as Gymnasium's vector environment `beside`, which has `besideRows` or as many. */
    peers: z.array(
      timedSchema.extend({
        beside: z.string(),
        besideRows: z.int().optional(),
        /** False with `outputs=()`. */
        hasInfo: z.boolean().default(true),
        /** Of one of our steps. */
        microseconds: z.number().optional(),
      }),
    ),
    /** Times as long as an echo. */
    echo: z.array(timedSchema),
    /** Two workers, times as fast as one. */
    workers: z.array(timedSchema),
    /** Times as long as a tenth of the rows, and the server's memory by rows. */
    growth: z.array(timedSchema.extend({ mebibytes: z.record(z.string(), z.number()) })),
  }),
  measure: async () => (await python("loopback.py"))[0],
});
