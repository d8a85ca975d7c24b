/** `lucidgym.learn` on Gymnasium's own environments, with no description and the default settings, and model-free learners beside it. */
import { join } from "node:path";
import { z } from "zod";
import { type Benchmark, benchmark } from "./benchmark.ts";
import { benchmarkPython, inScratch, inTurn } from "./processes.ts";

const taskSchema = z.object({ env: z.string(), steps: z.int(), mark: z.number().optional() });

const runSchema = z.object({
  seed: z.int(),
  status: z.string(),
  cpuSeconds: z.number(),
  peakMegabytes: z.number(),
  imaginedReturn: z.number(),
  gymnasiumReturn: z.number(),
  randomReturn: z.number(),
});

const learnedSchema = z.array(taskSchema.extend({ runs: z.array(runSchema) }));

type Task = z.infer<typeof taskSchema>;
export type Learned = z.infer<typeof learnedSchema>;

const SMOOTH_TASKS = [
  { env: "CartPole-v1", steps: 200, mark: 475 },
  { env: "Pendulum-v1", steps: 400, mark: -200 },
  { env: "InvertedPendulum-v5", steps: 500, mark: 950 },
  { env: "Acrobot-v1", steps: 1000, mark: -90 },
  { env: "MountainCar-v0", steps: 2000, mark: -110 },
  { env: "MountainCarContinuous-v0", steps: 2000, mark: 90 },
  { env: "InvertedDoublePendulum-v5", steps: 2000, mark: 9100 },
  { env: "Reacher-v5", steps: 2000, mark: -4.5 },
];

function learning(name: string, tasks: readonly Task[], seeds: readonly number[]): Benchmark<Learned> {
  const learned = ({ env, steps }: Task, seed: number): Promise<unknown[]> =>
    inScratch((scratch) => benchmarkPython("learn_env.py", env, steps, seed, join(scratch, "run")));
  return {
    name,
    about: `lucidgym.learn, with no description, on ${tasks.length > 2 ? `${tasks.length} environments` : tasks.map(({ env }) => env).join(" and ")}`,
    schema: learnedSchema,
    measure: () =>
      inTurn(tasks, async (task) => ({ ...task, runs: (await inTurn(seeds, (seed) => learned(task, seed))).flat() })),
  };
}

export const learnEnv = learning("learn-env", SMOOTH_TASKS, [0, 1, 2]);
export const learnEnvLander = learning(
  "learn-env-lander",
  [{ env: "LunarLander-v3", steps: 50_000, mark: 200 }],
  [0, 1, 2],
);
export const learnEnvSwimmer = learning("learn-env-swimmer", [{ env: "Swimmer-v5", steps: 10_000 }], [0]);
export const learnEnvHopper = learning("learn-env-hopper", [{ env: "Hopper-v5", steps: 50_000 }], [0]);

export const learnEnvBaseline = benchmark({
  name: "learn-env-baseline",
  about: "Stable-Baselines3's SAC or PPO on the environments of learn-env, until it scores the mark",
  schema: z.array(
    z.object({
      env: z.string(),
      algorithm: z.string(),
      realSteps: z.int(),
      cpuSeconds: z.number(),
      gymnasiumReturn: z.number(),
    }),
  ),
  measure: async () =>
    (await inTurn(SMOOTH_TASKS, ({ env, mark }) => benchmarkPython("model_free.py", env, mark))).flat(),
});
