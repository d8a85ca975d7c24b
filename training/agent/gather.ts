/** Plays a sampling policy in an environment, and records what PPO learns from. */
import type { Random } from "../../numerics/random.ts";
import { AgentMemory } from "../../protocol/agent-memory.ts";
import type { Trajectories } from "./advantages.ts";
import type { Driver } from "./driver.ts";
import type { Policy } from "./policy.ts";

/** Each array is [steps, rows, ...]. */
export interface Experience extends Pick<Trajectories, "reward" | "terminated" | "ended"> {
  /** The networks' inputs before each step; and after it, but only where an episode ended or the step is the last. */
  readonly input: Float32Array;
  readonly reached: Float32Array;
  readonly choices: Float64Array;
  readonly logProbability: Float32Array;
  /** The discounted return of the episode so far. Its spread sets the scale of rewards. */
  readonly returns: Float64Array;
  /** What the scalers learn from: every observation, and the first and second differences where there is memory. */
  readonly observations: Float32Array;
  readonly differences: number[][];
}

export class Gatherer {
  readonly driver: Driver;
  readonly memory: AgentMemory;
  /** Each row's running discounted return. */
  readonly discounted: Float64Array;
  private readonly policy: Policy;

  constructor(policy: Policy, driver: Driver) {
    this.policy = policy;
    this.driver = driver;
    this.memory = new AgentMemory(policy.memorySizes, driver.reward.length);
    this.discounted = new Float64Array(driver.reward.length);
  }

  /** `horizon` more steps of every row. */
  async gather(horizon: number, gamma: number, random: Random): Promise<Experience> {
    const { driver, memory, discounted, policy } = this;
    const { network, distribution } = policy;
    const [rows, width] = [discounted.length, network.inputs];
    const count = horizon * rows;
    const observations = new Float32Array(horizon * driver.observation.length);
    const differences: number[][] = [[], []];
    const [input, reached] = [0, 1].map(() => new Float32Array(count * width));
    const logProbability = new Float32Array(count);
    const [reward, returns] = [0, 1].map(() => new Float64Array(count));
    const [terminated, ended] = [0, 1].map(() => new Uint8Array(count));
    const choices = new Float64Array(count * distribution.width);
    const output = new Float32Array(rows * network.outputs);
    const actions = new Float64Array(rows * distribution.width);

    for (let step = 0, at = 0; step < horizon; step++, at += rows) {
      observations.set(driver.observation, step * driver.observation.length);
      policy.writeInputs(driver.observation, memory, input.subarray(at * width), differences);
      network.forward(input.subarray(at * width), rows, output);
      const chosen = choices.subarray(at * distribution.width, (at + rows) * distribution.width);
      for (let row = 0; row < rows; row++) logProbability[at + row] = distribution.sample(output, row, random, chosen);
      distribution.toActions(chosen, actions);
      memory.push(driver.observation, actions);
      await driver.step(actions);
      if (step === horizon - 1 || driver.ended.includes(1))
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
    return { input, reached, choices, logProbability, reward, returns, terminated, ended, observations, differences };
  }
}
