/**
 * Proximal policy optimisation (Schulman et al., 2017), for discrete and continuous actions on any environment. It
 * maximises the clipped surrogate objective, where r is the ratio of an action's new probability to its old one and A
 * its advantage:
 *
 *     mean of min(r A, clip(r, 1 − clip, 1 + clip) A) + entropyWeight × entropy
 */

import { type Backend, type BackendName, loadBackend, SIMD } from "../../numerics/backend.ts";
import { deviation, mean, type Scaler } from "../../numerics/moments.ts";
import type { Network } from "../../numerics/network.ts";
import { Random } from "../../numerics/random.ts";
import { deriveSeed } from "../../numerics/seed-sequence.ts";
import { type Tensors, vector } from "../../numerics/tensor-file.ts";
import { startTask, type Task } from "../../numerics/threads/pool.ts";
import type { AnyBatchEnv, Seed } from "../../protocol/batch-env.ts";
import { advantagesOf } from "./advantages.ts";
import type { Agent } from "./agent.ts";
import { Driver } from "./driver.ts";
import { type Experience, Gatherer } from "./gather.ts";
import { copyState, type State, startingState, stateOf, UPDATE_ACTOR, UPDATE_CRITIC, type Update } from "./learner.ts";
import { INVARIANT, isEquivariant, type Mirror, makeEquivariant, withImages } from "./mirror.ts";

export const PPO_DEFAULTS = Object.freeze({
  /** Steps of each row in one iteration. */
  horizon: 32,
  epochs: 4,
  minibatch: 512,
  rate: 1e-3,
  /** SOAP in place of Adam. It learns from fewer samples, but only at a rate that is about ten times as high. */
  soap: false,
  /** The rate rises to its full size over so many iterations. */
  warmUp: 1,
  /** The share of the rate at which a continuous action's deviation learns. */
  spreadShare: 1,
  gamma: 0.99,
  lambda: 0.95,
  /** How far the probability ratio may move from 1 before its gradient is cut. */
  clip: 0.2,
  entropyWeight: 0.01,
  maxGradientNorm: 0.5,
});

export type PpoSettings = Readonly<Record<Exclude<keyof typeof PPO_DEFAULTS, "soap">, number> & { soap: boolean }>;

export interface PpoOptions extends Partial<PpoSettings> {
  readonly backend?: BackendName;
  /** A symmetry of the environment and its task. An untrained agent without memory takes it on, and one that has it keeps it. */
  readonly mirror?: Mirror;
}

type Role = "actor" | "critic";
type Scales = Pick<Scaler, "mean" | "deviation">;

/** Changes the first layer so that `network` gives under the scales `to` what it gave under `from`. */
function rescale({ layers: [{ outputs, weight, bias }], parameters }: Network, from: Scales, to: Scales): void {
  for (let i = 0, at = weight; i < from.mean.length; i++) {
    for (let j = 0; j < outputs; j++, at++) {
      parameters[bias + j] += (parameters[at] * (to.mean[i] - from.mean[i])) / from.deviation[i];
      parameters[at] *= to.deviation[i] / from.deviation[i];
    }
  }
}

export class Ppo {
  /** Environment steps in one iteration. */
  readonly stepsPerIteration: number;
  /** Draws the actions and the minibatches. */
  readonly random: Random;
  private readonly agent: Agent;
  private readonly settings: PpoSettings;
  private readonly backend: Backend;
  private readonly mirror: Mirror | undefined;
  private readonly gatherer: Gatherer;
  private readonly soap: Readonly<Record<Role, State>>;
  /** One element: the updates so far. */
  private readonly updates = new Float64Array(1);
  /** Takes in the critic's update that is under way. */
  private finishCritic: (() => void) | undefined;

  private constructor(agent: Agent, options: PpoOptions, backend: Backend, driver: Driver, random: Random) {
    const { backend: _, mirror, ...settings } = { ...PPO_DEFAULTS, ...options };
    const { policy, critic, optimisers } = agent;
    this.agent = agent;
    this.settings = settings;
    this.backend = backend;
    this.mirror = agent.shape.memory ? undefined : mirror;
    this.random = random;
    this.gatherer = new Gatherer(policy, driver);
    this.stepsPerIteration = settings.horizon * driver.reward.length;
    this.soap = {
      actor: settings.soap ? startingState(policy.network, optimisers.actor) : [],
      critic: settings.soap ? startingState(critic, optimisers.critic) : [],
    };
  }

  /** Resets `env`, which it then drives until the caller stops iterating. `agent` is trained in place. */
  static async start(agent: Agent, env: AnyBatchEnv, seed: Seed, options: PpoOptions = {}): Promise<Ppo> {
    agent.requireFits(env.spec, env.spec.id);
    const driver = await Driver.start(env, deriveSeed(seed, "episodes"));
    const random = new Random(deriveSeed(seed, "choices"));
    return new Ppo(agent, options, await loadBackend(options.backend), driver, random);
  }

  /** Live views of what it carries between iterations, besides its agent, its environment and `random`. */
  tensors(): Tensors {
    const { driver, discounted, memory } = this.gatherer;
    const soap = Object.entries(this.soap).flatMap(([role, state]) =>
      state.map((array, i) => [`soap.${role}.${i}`, vector(array)]),
    );
    return {
      observation: vector(driver.observation),
      discounted: vector(discounted),
      updates: vector(this.updates),
      ...(this.agent.shape.memory && { memory: vector(memory.values) }),
      ...Object.fromEntries(soap),
    };
  }

  /** Gathers experience and learns from it. `rateScale` lets the caller anneal the learning rate. */
  async iterate(rateScale = 1): Promise<void> {
    await this.begin(rateScale);
    this.finish();
  }

  /**
   * An iteration that leaves the critic's update to another thread, until the next one has gathered or `finish` is called.
   * `meanwhile` runs during the actor's update, and must leave the agent alone.
   */
  async begin(rateScale: number, meanwhile?: () => Promise<unknown>): Promise<void> {
    const { horizon, gamma, rate, warmUp, spreadShare, clip, entropyWeight } = this.settings;
    const { policy, critic, optimisers, shape } = this.agent;
    const experience = await this.gatherer.gather(horizon, gamma, this.random);
    this.finish();
    const isUntrained = policy.scaler.count[0] === 0;
    const mirror = this.mirror && (isUntrained || isEquivariant(policy.network, this.mirror)) ? this.mirror : undefined;
    const keepMirror = (network: Network, share?: number): void => {
      if (mirror) makeEquivariant(network, network === critic ? { ...mirror, outputs: INVARIANT } : mirror, share);
    };
    // An untrained agent's inputs are not standardised yet. A step on them would go far, and in no useful direction.
    if (isUntrained) {
      this.standardise(experience, mirror);
      for (const network of [policy.network, critic]) keepMirror(network, Math.SQRT1_2);
      return;
    }

    const { input, choices, logProbability } = experience;
    const { advantage, target } = this.advantages(experience);
    const settings = { ...this.settings, rate: rate * rateScale * Math.min(++this.updates[0] / warmUp, 1) };
    const stateFor = (role: Role): State => [...stateOf(optimisers[role]), ...this.soap[role]];
    const updateOf = (role: Role, { architecture }: Network): Update => {
      // A message would carry the whole buffer under a view.
      const state = stateFor(role).map((array) => array.slice());
      return { architecture, state, input, settings, seed: this.random.integer(0, 2 ** 32) };
    };
    const actorUpdate = this.run(UPDATE_ACTOR, updateOf("actor", policy.network), {
      actionSpace: shape.actionSpace,
      spread: stateOf(optimisers.spread),
      spreadRate: spreadShare * settings.rate,
      ...{ clip, entropyWeight, choices, logProbability, advantage },
    });
    const criticUpdate = this.run(UPDATE_CRITIC, updateOf("critic", critic), target);
    await meanwhile?.();

    const { state, spread } = actorUpdate();
    copyState(state, stateFor("actor"));
    copyState(spread, stateOf(optimisers.spread));
    const before = this.standardise(experience, mirror);
    rescale(policy.network, before, policy.scaler);
    keepMirror(policy.network);
    this.finishCritic = () => {
      copyState(criticUpdate(), stateFor("critic"));
      rescale(critic, before, policy.scaler);
      keepMirror(critic);
    };
  }

  /** Completes the last iteration. Until then the agent's critic and `tensors` are out of date. */
  finish(): void {
    const { finishCritic } = this;
    this.finishCritic = undefined;
    finishCritic?.();
  }

  /** Starts an update, and returns a function that waits for it. TensorFlow.js is loaded on this thread alone. */
  private run<Input, Result>(task: Task<Update, Input, Result>, update: Update, input: Input): () => Result {
    const { backend } = this;
    const onBackend: (update: Update, input: Input, backend: Backend) => Result = task.run;
    return backend === SIMD ? startTask(task, update, input).wait : () => onBackend(update, input, backend);
  }

  /** Adds to what the scalers have seen, and returns the observation's scales as they were. */
  private standardise({ observations, differences }: Experience, mirror: Mirror | undefined): Scales {
    const { scaler, memoryInputs } = this.agent.policy;
    const before = { mean: scaler.mean.slice(), deviation: scaler.deviation.slice() };
    scaler.include(mirror ? withImages(observations, mirror.inputs) : observations, 1e-2);
    for (const [i, rows] of differences.entries()) if (rows.length > 0) memoryInputs.scalers[i].include(rows);
    return before;
  }

  /** The standardised advantages, and the critic's targets. */
  private advantages(experience: Experience): Record<"advantage" | "target", Float32Array> {
    const { input, reached, terminated, ended } = experience;
    const { critic, returnScale } = this.agent;
    const { gamma, lambda, horizon } = this.settings;
    const [count, rows] = [ended.length, ended.length / horizon];
    const [value, nextValue] = [0, 1].map(() => new Float32Array(count));
    returnScale.include(experience.returns);
    const reward = experience.reward.map((each) => each / returnScale.deviation[0]);
    critic.forward(input, count, value);
    // A step leads to where the next one begins, except at the horizon and at a truncation.
    nextValue.set(value.subarray(rows));
    critic.forward(reached.subarray((count - rows) * critic.inputs), rows, nextValue.subarray(count - rows));
    for (let at = 0; at < count - rows; at++) {
      if (ended[at] && !terminated[at]) critic.forward(reached.subarray(at * critic.inputs), 1, nextValue.subarray(at));
    }
    const advantage = advantagesOf({ reward, value, nextValue, terminated, ended }, rows, gamma, lambda);
    const target = advantage.map((gain, at) => gain + value[at]);
    const [centre, spread] = [mean(advantage), deviation(advantage) + 1e-8];
    for (let at = 0; at < count; at++) advantage[at] = (advantage[at] - centre) / spread;
    return { advantage, target };
  }
}
