/** The yardsticks for `learn` on a plugin: random play, and PPO trained on the real task. */

import type { Plugin } from "../../envs/core/plugin.ts";
import { makeReal } from "../../envs/core/real.ts";
import { mean } from "../../numerics/moments.ts";
import { evaluate } from "../../training/agent/evaluate.ts";
import type { Actor } from "../../training/agent/policy.ts";
import { Ppo } from "../../training/agent/ppo.ts";
import { newAgent, trainingFor } from "../../training/conditions.ts";

const [EPISODES, FIRST_SEED] = [100, 10_000];
/** From its first point on, the curve has one each time that the steps have grown by this factor. */
const [FIRST_POINT, SPACING] = [20_000, 1.2];

/** Small batches that are used many times over, since here every step is a real one. */
const THRIFTY = { rows: 8, horizon: 256, epochs: 10, minibatch: 128 };

/** The mean return over the episodes on which every player is scored. */
export async function score(plugin: Plugin, actor: Actor): Promise<number> {
  return mean(await evaluate(makeReal(plugin, { rows: EPISODES, autoreset: "same-step" }), actor, FIRST_SEED));
}

export interface Point {
  readonly steps: number;
  readonly score: number;
}

/**
 * The greedy agent's score along `steps` of training. Scoring is not counted as steps. The learning rate stays as it is,
 * so a point does not depend on how long the training goes on.
 */
export async function ppoCurve(plugin: Plugin, seed: number, steps: number): Promise<Point[]> {
  const { rows, ...settings } = THRIFTY;
  const env = makeReal(plugin, { rows, autoreset: "same-step" });
  const agent = newAgent(env.spec, seed);
  const ppo = await Ppo.start(agent, env, seed, { ...trainingFor(env.spec), ...settings });
  const curve: Point[] = [];
  for (let taken = 0; taken < steps; ) {
    await ppo.iterate();
    taken += ppo.stepsPerIteration;
    const tooEarly = taken < FIRST_POINT || taken < SPACING * (curve.at(-1)?.steps ?? 0);
    if (tooEarly && taken < steps) continue;
    curve.push({ steps: taken, score: await score(plugin, agent.policy.actor()) });
  }
  return curve;
}
