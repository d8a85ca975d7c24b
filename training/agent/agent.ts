/** An agent: a policy, and everything else that its training needs in order to go on. */
import { Adam } from "../../numerics/adam.ts";
import { Scaler } from "../../numerics/moments.ts";
import { Network } from "../../numerics/network.ts";
import { Random } from "../../numerics/random.ts";
import { networkTensors, type Tensors, vector } from "../../numerics/tensor-file.ts";
import { invalid } from "../../protocol/errors.ts";
import { choiceCounts, type Space, widthOf } from "../../protocol/spec.ts";
import { type MemoryShape, memoryProblem } from "./memory-inputs.ts";
import { Policy, type Spaces } from "./policy.ts";

export interface AgentShape {
  readonly observationWidth: number;
  readonly actionSpace: Space;
  readonly hidden: readonly number[];
  /** Left out where it acts on the present observation alone. */
  readonly memory?: MemoryShape;
}

export class Agent {
  readonly shape: AgentShape;
  readonly policy: Policy;
  /** Estimates the discounted return, in units of `returnScale`'s deviation. */
  readonly critic: Network;
  readonly returnScale = new Scaler(1);
  /** Where SOAP trains the networks, their moments are still kept here, and the next training begins from them. */
  readonly optimisers: Readonly<Record<"actor" | "spread" | "critic", Adam>>;

  constructor(shape: AgentShape) {
    const { observationWidth, actionSpace, hidden, memory } = shape;
    this.shape = shape;
    this.policy = new Policy(observationWidth, actionSpace, hidden, memory);
    this.critic = new Network({ sizes: [this.policy.network.inputs, ...hidden, 1], activation: "tanh" });
    this.optimisers = {
      actor: new Adam(this.policy.network.parameters),
      spread: new Adam(this.policy.distribution.parameters),
      critic: new Adam(this.critic.parameters),
    };
  }

  /** An untrained agent, whose actions are all about equally likely. */
  static create(spec: Spaces, seed: number, hidden = [64, 64]): Agent {
    const observationWidth = widthOf(spec.observationSpace);
    const agent = new Agent({ observationWidth, actionSpace: spec.actionSpace, hidden });
    const random = new Random(seed);
    agent.policy.network.initialise(random, 0.01);
    agent.critic.initialise(random, 1);
    return agent;
  }

  /**
   * A copy with another length of memory, and all that this one has learned. The inputs of added steps get weights of
   * zero, so it acts as this one does. Those of dropped steps are lost.
   */
  withMemory(memory: MemoryShape): Agent {
    const { memory: _, ...rest } = this.shape;
    const problem = memoryProblem(memory, rest.observationWidth);
    if (problem) throw invalid("memory", problem);
    const agent = new Agent(memory.steps > 0 ? { ...rest, memory } : rest);
    const [theirs, ours] = [agent.tensors(), this.tensors()];
    for (const [name, { data }] of Object.entries(theirs)) {
      if (ours[name]?.data.length === data.length) data.set(ours[name].data);
    }
    for (const name of ["actor", "critic"] as const) {
      const [from, to] = [this, agent].map(({ policy, critic }) => (name === "actor" ? policy.network : critic));
      // The first layer's weights come first, with a row for each input, and the oldest step's inputs are the last.
      const [ourEnd, theirEnd] = [from.layers[0].bias, to.layers[0].bias];
      for (const part of ["parameters", "mean", "square"] as const) {
        const [source, target] = [this.optimisers[name][part], agent.optimisers[name][part]];
        target.set(source.subarray(0, Math.min(ourEnd, theirEnd)));
        target.set(source.subarray(ourEnd), theirEnd);
      }
    }
    return agent;
  }

  requireFits({ observationSpace, actionSpace }: Spaces, env: string): void {
    const kindOf = (space: Space): string =>
      `${space.type} ${space.type === "box" ? [space.low, space.high] : choiceCounts(space)}`;
    const { shape } = this;
    if (kindOf(actionSpace) !== kindOf(shape.actionSpace) || widthOf(observationSpace) !== shape.observationWidth) {
      throw invalid("agent", `was made for other observations or actions than those of ${env}`);
    }
  }

  /** Live views of the agent's whole state. */
  tensors(): Tensors {
    const [first, second] = this.policy.memoryInputs.scalers;
    const scalers = Object.entries({
      observation: this.policy.scaler,
      return: this.returnScale,
      ...(this.shape.memory && { first_difference: first, second_difference: second }),
    });
    const vectors = [
      ["log_deviation", this.policy.distribution.parameters] as const,
      ...scalers.flatMap(([name, scaler]) =>
        (["mean", "deviation", "count"] as const).map((part) => [`${name}.${part}`, scaler[part]] as const),
      ),
      ...Object.entries(this.optimisers).flatMap(([name, adam]) =>
        (["mean", "square", "steps"] as const).map((part) => [`adam.${name}.${part}`, adam[part]] as const),
      ),
    ];
    return {
      ...networkTensors("actor", this.policy.network),
      ...networkTensors("critic", this.critic),
      ...Object.fromEntries(vectors.filter(([, data]) => data.length > 0).map(([name, data]) => [name, vector(data)])),
    };
  }

  /** Takes on the whole state of an agent of the same shape. */
  copy(other: Agent): this {
    const theirs = other.tensors();
    for (const [name, { data }] of Object.entries(this.tensors())) data.set(theirs[name].data);
    return this;
  }
}
