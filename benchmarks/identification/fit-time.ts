/** How the CPU time of a whole `fit` of 8 variables grows with the steps. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import type { Explanation } from "../../protocol/explanation.ts";
import { benchmark } from "../benchmark.ts";
import { inScratch, inTurn, lucidgym } from "../processes.ts";
import { Draws } from "./draws.ts";
import { addFriction, addInputs } from "./forces.ts";
import { coupledPendulums } from "./oscillators.ts";
import { descriptionOf, episodesOf, runsOf } from "./record.ts";
import { Plant } from "./simulate.ts";

const STEPS = [5000, 50_000];
const EPISODE_STEPS = 250;

/** Writes data of `steps` steps into `folder`, and gives the arguments of `fit` that name them. */
type Source = (steps: number, folder: string) => Promise<string[]>;

const lander: Source = async (steps, folder) => {
  const [env, path] = ["LunarLander-v3", join(folder, "data.parquet")];
  await lucidgym("collect", env, "--steps", steps, "--out", path);
  return [env, "--data", path];
};

const pendulums: Source = async (steps, folder) => {
  const [draws, inputs] = [new Draws(0), ["u1", "u2"]];
  const mechanism = coupledPendulums(draws, 4);
  addFriction(mechanism, "viscous", draws);
  addInputs(mechanism, inputs, draws);
  const plan = {
    ...{ mechanism, plant: new Plant(mechanism.equations(), [], false), lags: [], inputs: 2, delay: 0, hold: 5 },
    ...{ dt: 0.1 / mechanism.frequency, substeps: 5, steps: EPISODE_STEPS, episodes: steps / EPISODE_STEPS },
  };
  const { variables = [], dt, actionSpace, maxEpisodeSteps } = descriptionOf(plan, inputs);
  const width = variables.length;
  const rows = episodesOf(mechanism, runsOf(plan, draws), { noise: 0.01, wraps: false }, draws).flatMap(
    ({ observations, actions }, episode) =>
      Array.from({ length: EPISODE_STEPS + 1 }, (_, t) => [
        episode,
        ...observations.subarray(t * width, (t + 1) * width),
        ...(t < EPISODE_STEPS ? [actions[2 * t], actions[2 * t + 1], 0, false, false] : ["", "", "", "", ""]),
      ]),
  );
  const header = ["episode", ...variables.map((_, i) => `obs_${i}`), "action_0,action_1,reward,terminated,truncated"];
  const [description, log] = [join(folder, "pendulums.json"), join(folder, "log.csv")];
  writeFileSync(description, JSON.stringify({ id: "Pendulums-v0", variables, dt, actionSpace, maxEpisodeSteps }));
  writeFileSync(log, [header, ...rows].map((cells) => `${cells}\n`).join(""));
  return [description, "--data", log];
};

export const SOURCES = { "The lander": lander, "4 coupled pendulums, with 1% sensor noise": pendulums };

export const fitTime = benchmark({
  name: "fit-time",
  about: "the CPU time of `fit` on 5,000 and 50,000 steps of 8 variables",
  schema: z.array(
    z.object({
      system: z.string(),
      fits: z.array(z.object({ steps: z.int(), status: z.string(), cpuSeconds: z.number() })),
    }),
  ),
  measure: () =>
    inTurn(Object.entries(SOURCES), async ([system, source]) => ({
      system,
      fits: await inTurn(STEPS, (steps) =>
        inScratch(async (folder) => {
          const data = await source(steps, folder);
          const { printed, cpuSeconds } = await lucidgym<Explanation>("fit", ...data, "--out", join(folder, "model"));
          return { steps, status: printed.verdict.status, cpuSeconds };
        }),
      ),
    })),
});
