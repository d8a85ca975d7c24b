/** Whether policies that would fall do so behind a shield, in Gymnasium itself, and how often the shield steps in. */
import { join } from "node:path";
import { z } from "zod";
import { benchmark } from "./benchmark.ts";
import { inScratch, lucidgym, python } from "./processes.ts";

/** `lucidgym.learn` gives the variables these names. peers/shield.py starts the pendulum there, and watches that angle. */
const PENDULUM_CLAIM = ["--start", "angle_0=-0.1:0.1", "--start", "angle_0_dot=-0.1:0.1", "--safe", "angle_0=-0.5:0.5"];

async function played(env: string, proof: string, ...claim: string[]): Promise<unknown[]> {
  await lucidgym("verify", ...claim, "--out", proof);
  return python("shield.py", "play", env, proof);
}

export const shield = benchmark({
  name: "shield",
  about: "random, constant and hostile policies behind lucidgym.Shield, in Gymnasium's CartPole and pendulum",
  schema: z.array(
    z.object({
      env: z.string(),
      policy: z.string(),
      episodes: z.int(),
      unshieldedFalls: z.int(),
      falls: z.int(),
      steps: z.int(),
      /** The steps in which the shield changed the action, and those after which the proof did not cover the state. */
      changed: z.int(),
      uncovered: z.int(),
      cpuSeconds: z.number(),
    }),
  ),
  measure: () =>
    inScratch(async (scratch) => {
      const run = join(scratch, "run");
      await python("shield.py", "learn", "Pendulum-v1", run);
      return [
        ...(await played("CartPole-v1", join(scratch, "cartpole"), "dream/CartPole-v1")),
        ...(await played("Pendulum-v1", join(scratch, "pendulum"), run, ...PENDULUM_CLAIM)),
      ];
    }),
});
