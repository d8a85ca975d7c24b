/** Trains an agent in a dream. Nothing here takes a real step. */
import { Agent } from "../clients/agent/agent.ts";
import type { AgentOrigin } from "../clients/agent/agent-file.ts";
import { evaluate } from "../clients/agent/evaluate.ts";
import { PPO_DEFAULTS, Ppo } from "../clients/agent/ppo.ts";
import { mean } from "../numerics/moments.ts";
import { deriveSeed } from "../numerics/seed-sequence.ts";
import type { Seed } from "../protocol/batch-env.ts";
import type { Dream } from "../worldmodel/dream.ts";

export const DEFAULT_IMAGINED_STEPS = 300_000;

const TRAINING = Object.freeze({
  ...PPO_DEFAULTS,
  rows: 64,
  /** A few recorded starts understate their range, so the agent practises on a wider one. */
  startSpread: 2,
  /** The agent is scored on this many imagined episodes, after every so many iterations. */
  episodes: 100,
  scoreEvery: 5,
  /** Training ends early once this many scores in a row have equalled the best, which happens at a task's maximum. */
  ties: 3,
});

export interface TrainOptions {
  readonly seed: Seed;
  /** The most imagined steps to take. It is rounded up to whole iterations. */
  readonly steps: number;
  /** Called with the share of the work that is done, and the best imagined return so far. */
  readonly onProgress?: (done: number, best: number) => void;
}

export interface Trained {
  readonly steps: number;
  /** Of the greedy agent, from the dream's own starts, on episodes that played no part in choosing it. */
  readonly imaginedReturn: number;
}

/** Trains `agent` in place, and leaves it as it was when it scored best. */
export async function trainInImagination(agent: Agent, dream: Dream, options: TrainOptions): Promise<Trained> {
  const { rows, startSpread, episodes, scoreEvery } = TRAINING;
  const { seed, onProgress } = options;
  const practice = dream.widened(startSpread);
  const score = async (where: Dream, use: string): Promise<number> =>
    mean(
      await evaluate(
        where.make({ rows: episodes, autoreset: "same-step" }),
        agent.policy.actor(),
        deriveSeed(seed, use),
      ),
    );

  const ppo = await Ppo.start(agent, practice.make({ rows, autoreset: "same-step" }), seed, TRAINING);
  const iterations = Math.ceil(options.steps / ppo.stepsPerIteration);
  const best = { agent: new Agent(agent.shape).copy(agent), score: await score(practice, "choice") };
  let [done, ties] = [0, 0];
  while (done < iterations && ties < TRAINING.ties) {
    await ppo.iterate(1 - done / iterations);
    done++;
    if (done % scoreEvery === 0 || done === iterations) {
      const latest = await score(practice, "choice");
      // A poor agent can also score the same every time.
      ties = latest === best.score && latest >= (dream.spec.rewardThreshold ?? Infinity) ? ties + 1 : 0;
      if (latest >= best.score) Object.assign(best, { agent: best.agent.copy(agent), score: latest });
    }
    onProgress?.(done / iterations, best.score);
  }
  agent.copy(best.agent);
  return { steps: done * ppo.stepsPerIteration, imaginedReturn: await score(dream, "report") };
}

/** The record that is saved with an agent trained here. */
export function originOf(dream: Dream, seed: Seed, steps: number): AgentOrigin {
  const { env, settings } = dream.model.origin;
  return { env: `dream/${env}`, settings, seed: String(seed), steps, training: TRAINING };
}
