/** Trains an agent in a dream. Nothing here takes a real step. */
import { Agent } from "../clients/agent/agent.ts";
import type { AgentOrigin } from "../clients/agent/agent-file.ts";
import { evaluate } from "../clients/agent/evaluate.ts";
import { PPO_DEFAULTS, Ppo, type PpoSettings } from "../clients/agent/ppo.ts";
import { Layout } from "../envs/layout.ts";
import type { BackendName } from "../numerics/backend.ts";
import { mean } from "../numerics/moments.ts";
import { Random } from "../numerics/random.ts";
import { deriveSeed } from "../numerics/seed-sequence.ts";
import type { BatchEnv, Seed } from "../protocol/batch-env.ts";
import type { Episode } from "../worldmodel/data/dataset.ts";
import type { Dream } from "../worldmodel/dream.ts";
import { realStepsBehind } from "../worldmodel/model.ts";
import { usualErrors } from "../worldmodel/perception/precision.ts";
import { misread } from "./seeing.ts";

export const DEFAULT_IMAGINED_STEPS = 500_000;

const TRAINING = Object.freeze({
  ...PPO_DEFAULTS,
  horizon: 128,
  lambda: 0.97,
  rows: 64,
  /** The agent is scored on this many imagined episodes, after every so many iterations. */
  episodes: 100,
  scoreEvery: 8,
  /** Training ends early once this many scores in a row have equalled the best, which happens at a task's maximum. */
  ties: 2,
});

function trainingFor({ spec }: Dream): PpoSettings {
  return {
    ...TRAINING,
    // The agent looks a fifth of the time limit ahead, and at least 20 steps.
    gamma: 1 - 1 / Math.max(spec.maxEpisodeSteps / 5, 20),
    // A normal distribution's entropy has no ceiling, so the usual bonus would keep its actions from ever steadying.
    ...(spec.actionSpace.type === "box" && { entropyWeight: 0.002 }),
  };
}

export interface TrainOptions {
  readonly seed: Seed;
  /** The most imagined steps to take. It is rounded up to whole iterations. */
  readonly steps: number;
  readonly backend?: BackendName;
  /** Draws the agent to where the model has no experience. It is for an agent that will go on to collect. */
  readonly hopeful?: boolean;
  /** The episodes that the model was fitted to. The agent also practises from points along them. */
  readonly recorded?: readonly Episode[];
  /** Called with the share of the work that is done, and the best imagined return so far. */
  readonly onProgress?: (done: number, best: number) => void;
}

export interface Trained {
  readonly steps: number;
  /** Of the greedy agent, from the dream's own starts, on episodes that played no part in choosing it. */
  readonly imaginedReturn: number;
  /** The same, as it explores. */
  readonly imaginedExplorerReturn: number;
}

/** Trains `agent` in place, and leaves it as it was when it scored best. */
export async function trainInImagination(agent: Agent, dream: Dream, options: TrainOptions): Promise<Trained> {
  const { rows, episodes, scoreEvery } = TRAINING;
  const { seed, backend, hopeful = false, recorded, onProgress } = options;
  const practice = dream.forPractice(hopeful);
  // An agent whose model comes from frames will act from frames, so it must not count on exact observations.
  const errors = dream.model.perception?.taughtDynamics && usualErrors(dream.model);
  const open = (where: Dream, count: number, use: string): BatchEnv => {
    const env = where.make({ rows: count, autoreset: "same-step" });
    return errors
      ? misread(env, new Layout(dream.model.structure), errors, new Random(deriveSeed(seed, `errors in ${use}`)))
      : env;
  };
  const score = async (where: Dream, use: string, actor = agent.policy.actor()): Promise<number> => {
    return mean(await evaluate(open(where, episodes, use), actor, deriveSeed(seed, use)));
  };

  const ppo = await Ppo.start(agent, open(dream.forPractice(hopeful, recorded), rows, "training"), seed, {
    ...trainingFor(dream),
    backend,
  });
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
  return {
    steps: done * ppo.stepsPerIteration,
    imaginedReturn: await score(dream, "report"),
    imaginedExplorerReturn: await score(
      dream,
      "report",
      agent.policy.explorer(new Random(deriveSeed(seed, "exploring"))),
    ),
  };
}

/** The record that is saved with an agent trained here. */
export function originOf(dream: Dream, seed: Seed, steps: number): AgentOrigin {
  const { env, settings } = dream.model.origin;
  return {
    env: `dream/${env}`,
    settings,
    seed: String(seed),
    steps,
    realSteps: realStepsBehind(dream.model),
    training: trainingFor(dream),
  };
}
