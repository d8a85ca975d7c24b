/**
 * Proximal policy optimisation (Schulman et al., 2017), for discrete and continuous actions on any environment. It
 * maximises the clipped surrogate objective, where r is the ratio of an action's new probability to its old one and A
 * its advantage:
 *
 *     mean of min(r A, clip(r, 1 − clip, 1 + clip) A) + entropyWeight × entropy
 */

import { type Backend, type BackendName, loadBackend } from "../../numerics/backend.ts";
import { deviation, mean } from "../../numerics/moments.ts";
import type { LossSlope } from "../../numerics/network.ts";
import { Random } from "../../numerics/random.ts";
import { pickRows } from "../../numerics/rows.ts";
import { deriveSeed } from "../../numerics/seed-sequence.ts";
import { type Tensors, vector } from "../../numerics/tensor-file.ts";
import { AgentMemory } from "../../protocol/agent-memory.ts";
import type { AnyBatchEnv, Seed } from "../../protocol/batch-env.ts";
import { advantagesOf } from "./advantages.ts";
import type { Agent } from "./agent.ts";
import { Driver } from "./driver.ts";

export const PPO_DEFAULTS = Object.freeze({
  /** Steps of each row in one iteration. */
  horizon: 32,
  epochs: 4,
  minibatch: 512,
  rate: 1e-3,
  gamma: 0.99,
  lambda: 0.95,
  /** How far the probability ratio may move from 1 before its gradient is cut. */
  clip: 0.2,
  entropyWeight: 0.01,
  maxGradientNorm: 0.5,
});

export type PpoSettings = Readonly<Record<keyof typeof PPO_DEFAULTS, number>>;

/** One iteration's samples, each array [samples, ...]. Observations are already standardised. */
interface Samples {
  readonly input: Float32Array;
  readonly choices: Float64Array;
  readonly logProbability: Float32Array;
  readonly advantage: Float32Array;
  readonly target: Float32Array;
}

/** What the scalers learn from: every observation, and the first and second differences where there is memory. */
interface Seen {
  readonly observations: Float32Array;
  readonly differences: number[][];
}

export class Ppo {
  /** Environment steps in one iteration. */
  readonly stepsPerIteration: number;
  /** Draws the actions and the minibatches. */
  readonly random: Random;
  private readonly agent: Agent;
  private readonly settings: PpoSettings;
  private readonly backend: Backend;
  private readonly driver: Driver;
  private readonly memory: AgentMemory;
  /** Each row's running discounted return, whose spread sets the scale of rewards. */
  private readonly discounted: Float64Array;

  private constructor(agent: Agent, settings: PpoSettings, backend: Backend, driver: Driver, random: Random) {
    this.agent = agent;
    this.settings = settings;
    this.backend = backend;
    this.driver = driver;
    this.random = random;
    this.memory = new AgentMemory(agent.policy.memorySizes, driver.reward.length);
    this.discounted = new Float64Array(driver.reward.length);
    this.stepsPerIteration = settings.horizon * driver.reward.length;
  }

  /** Resets `env`, which it then drives until the caller stops iterating. `agent` is trained in place. */
  static async start(
    agent: Agent,
    env: AnyBatchEnv,
    seed: Seed,
    { backend, ...settings }: Partial<PpoSettings> & { readonly backend?: BackendName } = {},
  ): Promise<Ppo> {
    agent.requireFits(env.spec, env.spec.id);
    const driver = await Driver.start(env, deriveSeed(seed, "episodes"));
    const random = new Random(deriveSeed(seed, "choices"));
    return new Ppo(agent, { ...PPO_DEFAULTS, ...settings }, await loadBackend(backend), driver, random);
  }

  /** Live views of what it carries between iterations, besides its agent, its environment and `random`. */
  tensors(): Tensors {
    return {
      observation: vector(this.driver.observation),
      discounted: vector(this.discounted),
      ...(this.agent.shape.memory && { memory: vector(this.memory.values) }),
    };
  }

  /** Gathers experience and learns from it. `rateScale` lets the caller anneal the learning rate. */
  async iterate(rateScale = 1): Promise<void> {
    const { epochs, minibatch, rate } = this.settings;
    const { samples, seen } = await this.gather();
    const order = Int32Array.from(samples.target, (_, i) => i);
    for (let epoch = 0; epoch < epochs; epoch++) {
      this.random.shuffle(order);
      for (let at = 0; at < order.length; at += minibatch) {
        this.update(samples, order.subarray(at, at + minibatch), rate * rateScale);
      }
    }
    const { scaler, memoryInputs } = this.agent.policy;
    scaler.include(seen.observations, 1e-2);
    for (const [i, rows] of seen.differences.entries()) if (rows.length > 0) memoryInputs.scalers[i].include(rows);
  }

  private async gather(): Promise<{ samples: Samples; seen: Seen }> {
    const { driver, memory, discounted, stepsPerIteration: count } = this;
    const { horizon, gamma, lambda } = this.settings;
    const { critic, returnScale, policy } = this.agent;
    const { network, distribution } = policy;
    const [rows, width] = [discounted.length, network.inputs];
    const seen: Seen = { observations: new Float32Array(horizon * driver.observation.length), differences: [[], []] };
    const [input, reached] = [0, 1].map(() => new Float32Array(count * width));
    const [logProbability, value, nextValue] = [0, 1, 2].map(() => new Float32Array(count));
    const [reward, returns] = [0, 1].map(() => new Float64Array(count));
    const [terminated, ended] = [0, 1].map(() => new Uint8Array(count));
    const choices = new Float64Array(count * distribution.width);
    const output = new Float32Array(rows * network.outputs);
    const actions = new Float64Array(rows * distribution.width);

    for (let step = 0, at = 0; step < horizon; step++, at += rows) {
      seen.observations.set(driver.observation, step * driver.observation.length);
      policy.writeInputs(driver.observation, memory, input.subarray(at * width), seen.differences);
      network.forward(input.subarray(at * width), rows, output);
      const chosen = choices.subarray(at * distribution.width, (at + rows) * distribution.width);
      for (let row = 0; row < rows; row++) {
        distribution.sample(output, row, this.random, chosen);
        logProbability[at + row] = distribution.logProbability(output, row, chosen);
      }
      distribution.toActions(chosen, actions);
      memory.push(driver.observation, actions);
      await driver.step(actions);
      policy.writeInputs(driver.reached, memory, reached.subarray(at * width));
      memory.reset(driver.ended);
      reward.set(driver.reward, at);
      terminated.set(driver.terminated, at);
      ended.set(driver.ended, at);
      for (let row = 0; row < rows; row++) {
        returns[at + row] = gamma * discounted[row] + driver.reward[row];
        discounted[row] = driver.ended[row] ? 0 : returns[at + row];
      }
    }

    returnScale.include(returns);
    for (let at = 0; at < count; at++) reward[at] /= returnScale.deviation[0];
    critic.forward(input, count, value);
    nextValue.set(value.subarray(rows));
    // A step leads to where the next one begins, except at an ending and at the horizon.
    for (let at = 0; at < count; at++) {
      if (ended[at] || at >= count - rows) critic.forward(reached.subarray(at * width), 1, nextValue.subarray(at));
    }
    const advantage = advantagesOf({ reward, value, nextValue, terminated, ended }, rows, gamma, lambda);
    const target = advantage.map((gain, at) => gain + value[at]);
    const [centre, spread] = [mean(advantage), deviation(advantage) + 1e-8];
    for (let at = 0; at < count; at++) advantage[at] = (advantage[at] - centre) / spread;
    return { samples: { input, choices, logProbability, advantage, target }, seen };
  }

  private update(samples: Samples, picked: Int32Array, rate: number): void {
    const { clip, entropyWeight, maxGradientNorm } = this.settings;
    const { critic, optimisers, policy } = this.agent;
    const { network, distribution } = policy;
    const rows = picked.length;
    const input = pickRows(samples.input, network.inputs, picked);
    const choices = pickRows(samples.choices, distribution.width, picked);

    // Loss: the mean of −min(ratio × advantage, clipped ratio × advantage) − entropyWeight × entropy.
    const actorLoss: LossSlope = (output, slope, first) => {
      const at = { output, choices: choices.subarray(first * distribution.width), row: 0 };
      for (; at.row < output.length / network.outputs; at.row++) {
        const sample = picked[first + at.row];
        const advantage = samples.advantage[sample];
        const change = distribution.logProbability(output, at.row, at.choices) - samples.logProbability[sample];
        const ratio = Math.exp(Math.min(change, 5));
        const clipped = advantage > 0 ? ratio > 1 + clip : ratio < 1 - clip;
        const weight = clipped ? 0 : (-ratio * advantage) / rows;
        distribution.differentiate(at, weight, -entropyWeight / rows, slope, optimisers.spread.gradient);
      }
    };
    // Loss: half the mean squared error.
    const criticLoss: LossSlope = (output, slope, first) => {
      for (let row = 0; row < output.length; row++)
        slope[row] = (output[row] - samples.target[picked[first + row]]) / rows;
    };

    optimisers.spread.gradient.fill(0);
    this.backend.gradient(network, input, rows, actorLoss, optimisers.actor.gradient);
    this.backend.gradient(critic, input, rows, criticLoss, optimisers.critic.gradient);
    for (const optimiser of Object.values(optimisers)) optimiser.step(rate, maxGradientNorm);
  }
}
