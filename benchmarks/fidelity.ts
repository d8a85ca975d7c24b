/** How faithful the shipped dreams are: their returns, their trajectories and their forecasts' bands. */
import { z } from "zod";
import lander, { continuousLander } from "../envs/builtin/lander/index.ts";
import type { Comparison } from "../worldmodel/validate/compare/comparison.ts";
import { benchmark, rangeOf, rangeSchema } from "./benchmark.ts";
import { compareFlight, compareReturns } from "./lander-fidelity/measure.ts";
import { inScratch, inTurn, lucidgym, python } from "./processes.ts";
import { BUILT_IN, shippedDream } from "./shipped-play.ts";

/** With this many episodes, the standard error of a difference in return is under 3. */
const [EPISODES, FLIGHTS, SEED] = [4000, 3000, 0];
const RANDOM_SHARES = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1];

const returnsSchema = z.object({ env: z.string(), real: z.number(), imagined: z.number(), stderr: z.number() });

export const fidelity = benchmark({
  name: "fidelity",
  about: "the landers' dreams against our ports, under a controller with some random actions",
  schema: z.array(returnsSchema.extend({ randomShare: z.number(), error: rangeSchema, scatter: rangeSchema })),
  async measure() {
    const rows = await inTurn([lander, continuousLander], async (plugin) => {
      const dream = await shippedDream(plugin);
      return inTurn(RANDOM_SHARES, async (randomShare) => {
        const returns = await compareReturns(plugin, dream, randomShare, EPISODES, SEED);
        const { error, scatter } = compareFlight(plugin, dream, randomShare, FLIGHTS, SEED);
        return { env: plugin.id, randomShare, ...returns, error: rangeOf(error), scatter: rangeOf(scatter) };
      });
    });
    return rows.flat();
  },
});

export const gymnasiumFidelity = benchmark({
  name: "fidelity-gymnasium",
  about: "the dreams against Gymnasium: CartPole open loop, and the landers under its heuristic",
  schema: z.object({ largestCartPoleError: z.number(), heuristic: z.array(returnsSchema.partial({ stderr: true })) }),
  measure: async () => (await python("fidelity.py"))[0],
});

export const forecasts = benchmark({
  name: "forecasts",
  about: "how often the dreams' 90% bands hold Gymnasium's values",
  schema: z.array(
    z.object({
      env: z.string(),
      first: rangeSchema,
      later: rangeSchema,
      flying: rangeSchema.nullable(),
      widestBand: z.number(),
    }),
  ),
  measure: () => python("forecasts.py"),
});

/** Each dream in its own physics, and then with gravity 10% stronger. */
const COMPARED = [
  ...BUILT_IN.map(({ id }) => ({ env: id, settings: [] })),
  { env: "CartPole-v1", settings: ["gravity=10.78"] },
  { env: "LunarLander-v3", settings: ["gravity=-11"] },
];

export const comparisons = benchmark({
  name: "compare",
  about: "the verdict and the cost of `compare` on the dreams, also with gravity changed",
  schema: z.array(
    z.object({
      env: z.string(),
      settings: z.array(z.string()),
      status: z.string(),
      variable: z.string().nullable(),
      rankCorrelation: z.number().nullable(),
      cpuSeconds: z.number(),
    }),
  ),
  measure: () =>
    inTurn(COMPARED, ({ env, settings }) =>
      inScratch(async (folder) => {
        const flags = [...settings.flatMap((each) => ["--set", each]), "--out", folder];
        const { printed, cpuSeconds } = await lucidgym<Comparison>("compare", `dream/${env}`, ...flags);
        const rankCorrelation = printed.returns?.rankCorrelation ?? null;
        return { env, settings, ...printed.verdict, rankCorrelation, cpuSeconds };
      }),
    ),
});
