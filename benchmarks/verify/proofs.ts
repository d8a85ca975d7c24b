/** What `verify` proves of shipped and learned agents, what that costs, and how the same agents do in Gymnasium. */
import { join } from "node:path";
import { z } from "zod";
import { Layout } from "../../envs/core/layout.ts";
import { loadModel } from "../../worldmodel/model/model-file.ts";
import { shippedModels } from "../../worldmodel/shipped.ts";
import type { Verification } from "../../worldmodel/verify/verify.ts";
import { benchmark } from "../benchmark.ts";
import { inScratch, inTurn, lucidgym, python } from "../processes.ts";

const outcomesSchema = z.object({ episodes: z.int(), meanReturn: z.number(), failures: z.int() });

const runSchema = z.object({
  status: z.string(),
  cells: z.int(),
  /** Of `train --verifiable`, of `verify`, and of `verify --check`. */
  trainingSeconds: z.number().optional(),
  cpuSeconds: z.number(),
  checkSeconds: z.number().optional(),
  gymnasium: outcomesSchema,
});

const SEEDS = [0, 1, 2];
const [EPISODES, LANDER_EPISODES] = [100, 1000];

const within = (flag: string, half: number, ...names: string[]): string[] =>
  names.flatMap((name) => [flag, `${name}=${-half}:${half}`]);

/** Gymnasium's own start box. */
const POLE = within("--start", 0.05, "x", "x_dot", "theta", "theta_dot");
const PENDULUM = [...within("--start", 0.1, "angle_0", "angle_0_dot"), ...within("--safe", 0.5, "angle_0")];

async function outcomesOf(
  env: string,
  folder: string,
  ...more: (string | number)[]
): Promise<z.infer<typeof outcomesSchema>> {
  return outcomesSchema.parse((await python("outcomes.py", env, folder, ...more))[0]);
}

async function proved(
  env: string,
  model: string,
  claim: readonly string[],
  scratch: string,
  ...settings: string[]
): Promise<z.infer<typeof runSchema>> {
  const proof = join(scratch, "proof");
  const { printed, cpuSeconds } = await lucidgym<Verification>("verify", model, ...claim, "--out", proof);
  const checked = printed.status === "proved" ? await lucidgym("verify", "--check", proof) : undefined;
  const gymnasium = await outcomesOf(env, proof, EPISODES, ...settings);
  return {
    status: printed.status,
    cells: printed.closedCells ?? 0,
    cpuSeconds,
    checkSeconds: checked?.cpuSeconds,
    gymnasium,
  };
}

async function tuned(
  run: string,
  seed: number,
  claim: readonly string[],
  scratch: string,
  ...settings: string[]
): Promise<z.infer<typeof runSchema>> {
  const agent = join(scratch, "agent");
  const { cpuSeconds } = await lucidgym("train", run, "--verifiable", ...claim, "--seed", seed, "--out", agent);
  return { ...(await proved("CartPole-v1", agent, claim, scratch, ...settings)), trainingSeconds: cpuSeconds };
}

const declared = (gravity: number) => async (seed: number, scratch: string) => {
  const run = join(scratch, "run");
  await lucidgym(
    "learn",
    "CartPole-v1",
    "--real-steps",
    200,
    "--seed",
    seed,
    "--set",
    `gravity=${gravity}`,
    "--out",
    run,
  );
  return tuned(run, seed, POLE, scratch, "--gravity", `${gravity}`);
};

async function hosted(env: string, steps: number, seed: number, scratch: string): Promise<string> {
  const run = join(scratch, "run");
  await python("learn_env.py", env, steps, seed, run);
  return run;
}

const CASES: Record<string, [seeds: number[], run: (seed: number, scratch: string) => Promise<unknown>]> = {
  "CartPole, shipped": [[0], (_, scratch) => proved("CartPole-v1", "dream/CartPole-v1", [], scratch)],
  CartPole: [SEEDS, declared(9.8)],
  "CartPole, gravity 5": [[0], declared(5)],
  "CartPole, gravity 15": [[0], declared(15)],
  "CartPole, no description": [
    SEEDS,
    async (seed, scratch) => {
      const run = await hosted("CartPole-v1", 200, seed, scratch);
      const names = new Layout((await loadModel(run)).structure).variables.map(({ name }) => name);
      return tuned(run, seed, [...within("--start", 0.05, ...names), ...within("--safe", 2.4, names[0])], scratch);
    },
  ],
  "Pendulum, no description": [
    SEEDS,
    async (seed, scratch) => proved("Pendulum-v1", await hosted("Pendulum-v1", 400, seed, scratch), PENDULUM, scratch),
  ],
};

export const proofs = benchmark({
  name: "verify",
  about: "proofs for all time of CartPole's and the pendulum's agents",
  schema: z.array(z.object({ name: z.string(), runs: z.array(runSchema) })),
  measure: () =>
    inTurn(Object.entries(CASES), async ([name, [seeds, run]]) => ({
      name,
      runs: await inTurn(seeds, (seed) => inScratch((scratch) => run(seed, scratch))),
    })),
});

const tallySchema = z.object({ episodes: z.int(), failures: z.int(), bound: z.number() });

export const crashes = benchmark({
  name: "verify-lander",
  about: "the statistical bound on the shipped landers' crashes, against Gymnasium",
  schema: z.array(
    z.object({
      env: z.string(),
      bound: z.number(),
      imagined: tallySchema,
      real: tallySchema,
      gymnasium: outcomesSchema,
    }),
  ),
  measure: () =>
    inTurn(["LunarLander-v3", "LunarLanderContinuous-v3"], async (env) => {
      const { printed } = await lucidgym<Verification>("verify", `dream/${env}`);
      return {
        env,
        ...printed.failureChance,
        gymnasium: await outcomesOf(env, shippedModels().get(env) ?? env, LANDER_EPISODES),
      };
    }),
});
