/** Small plugins that cannot be played well from the present observation alone, and an agent with memory. */

import { openDream } from "../../cli/models.ts";
import { loadPlugins } from "../../cli/plugins.ts";
import { Random } from "../../numerics/random.ts";
import { Agent } from "../../training/agent/agent.ts";
import { saveAgent } from "../../training/agent/agent-file.ts";
import { originOf } from "../../training/imagination.ts";
import { shippedModels } from "../../worldmodel/shipped.ts";

const line = { type: "box", low: [-Infinity], high: [Infinity] };

/** Bring x to 0. Each action moves it 3 steps later, by up to a third of the greatest distance. */
export const delayed = {
  id: "Delayed-v0",
  describe: () => ({ observationSpace: line, actionSpace: { type: "box", low: [-1], high: [1] }, maxEpisodeSteps: 30 }),
  simulate({ state, action, random }) {
    let queue: number[];
    return {
      reset() {
        state[0] = random.uniform(-3, 3);
        queue = [0, 0, 0];
      },
      step() {
        queue.push(action[0]);
        state[0] += queue.shift() + 0.2 * random.gaussian();
        return { reward: -Math.abs(state[0]) };
      },
    };
  },
};

/** Keep a ball on top of a hill, by pushing left or right. Its rate is not observed. */
export const positionOnly = {
  id: "PositionOnly-v0",
  describe: () => ({ observationSpace: line, actionSpace: { type: "discrete", n: 2 }, maxEpisodeSteps: 200 }),
  simulate({ state, action, random }) {
    let rate: number;
    return {
      reset() {
        state[0] = random.uniform(-0.3, 0.3);
        rate = random.uniform(-1, 1);
      },
      step() {
        state[0] += 0.02 * rate;
        rate += 0.02 * (9 * state[0] + (action[0] ? 10 : -10));
        return { reward: 1 - Math.abs(state[0]), ending: Math.abs(state[0]) > 0.6 ? "terminated" : undefined };
      },
    };
  },
};

/** Untrained, but every input has a say in its actions. */
export function randomAgent(spec, memory) {
  const agent = Agent.create(spec, 0, [16]).withMemory(memory);
  agent.policy.network.initialise(new Random(1), 1);
  for (const [order, { mean, deviation }] of agent.policy.memoryInputs.scalers.entries()) {
    mean.fill(0.01 * (order + 1));
    deviation.fill(0.5 + order);
  }
  return agent;
}

/** Fills `folder` with a shipped model, and such an agent for it. */
export async function saveRemembering(folder, id, steps) {
  const dream = await openDream(await loadPlugins(), shippedModels().get(id));
  const agent = randomAgent(dream.spec, { steps });
  await dream.save(folder);
  await saveAgent(folder, agent, originOf(dream, 0, 0));
  return agent;
}
