/** Plays real episodes. Every real step that a model learns from is taken here. */

import { type Description, endingNames, endingsOf } from "../../envs/core/description.ts";
import type { Plugin } from "../../envs/core/plugin.ts";
import { deriveSeed } from "../../numerics/seed-sequence.ts";
import type { BatchEnv, Observed, Seed } from "../../protocol/batch-env.ts";
import type { Perceiver } from "../../protocol/perceiver.ts";
import type { Settings } from "../../protocol/spec.ts";
import type { Episode } from "../../worldmodel/data/dataset.ts";
import { pack, unpack } from "../../worldmodel/data/packing.ts";
import type { Actor } from "../agent/policy.ts";
import { EpisodeBuilder, type TimeStep } from "./episode-builder.ts";
import type { LabelShares } from "./labels.ts";
import { pluginEnvironment, type RealRow } from "./real-environment.ts";
import type { StepBudget } from "./step-budget.ts";

export interface CollectOptions {
  readonly steps: number;
  /** Collecting stops early at the first episode's end from this many steps on. */
  readonly enough?: number;
  readonly seed: Seed;
  readonly actor: Actor;
  /** Records frames, and keeps no more of the state than these labels. */
  readonly labels?: LabelShares;
  /** With `labels`: the actor sees what this makes of the frames, in place of the observations. It has one row. */
  readonly estimator?: Perceiver;
  /** Each step is paid from this before it is taken. Collecting ends early where it runs out. */
  readonly budget?: StepBudget;
}

/** A plugin answers at once, and a server later. */
function whenAnswered<T>(answer: T | Promise<T>, read: (result: T) => TimeStep): TimeStep | Promise<TimeStep> {
  return answer instanceof Promise ? answer.then(read) : read(answer);
}

/** One real environment and its actor. Each result of `next` goes to `accept`, and can be saved in between. */
export class Collector {
  readonly recorded: EpisodeBuilder;

  private readonly options: CollectOptions;
  private readonly task: Description["task"];
  private readonly env: RealRow;
  /** The same, if it is in this process. */
  private readonly local: BatchEnv | undefined;
  /** Of the next reset. Without one, the environment's generator goes on. */
  private seed: Seed | undefined;
  /** What the actor is shown next. Undefined between episodes. */
  private seen: Float32Array | undefined;

  constructor(env: RealRow, description: Description, options: CollectOptions) {
    this.recorded = new EpisodeBuilder(description, options);
    this.options = options;
    this.task = description.task;
    this.env = env;
    this.local = "situation" in env ? env : undefined;
    this.seed = options.seed;
  }

  get isDone(): boolean {
    const { steps, enough = steps, budget } = this.options;
    return this.recorded.steps >= (this.seen ? steps : Math.min(enough, steps)) || budget?.left === 0;
  }

  /** Resets the real environment, or takes one step in it. */
  next(): TimeStep | Promise<TimeStep> {
    const { env, local, task, recorded, seed, seen } = this;
    if (!seen) {
      this.seed = undefined;
      return whenAnswered(env.reset(seed === undefined ? {} : { seed }), (observed) => ({
        ...this.copyOf(observed, recorded.isLabelled(recorded.steps)),
        scene: local?.situation().scene ?? new Float64Array(),
      }));
    }
    const action = this.options.actor(seen).slice();
    const take = () => env.step(action);
    return whenAnswered(this.options.budget?.spendOn(take) ?? take(), (step) => {
      const endingOf = (): string | undefined =>
        local ? endingNames(task)[local.situation().ending[0]] : endingsOf(task)[0];
      const ending = step.terminated[0] ? endingOf() : undefined;
      const truncated = step.truncated[0] === 1;
      const isLast = ending !== undefined || truncated || recorded.steps + 1 === this.options.steps;
      const observed = this.copyOf(step, isLast ? recorded.labelsAll : recorded.isLabelled(recorded.steps + 1));
      return { ...observed, action, reward: step.reward[0], ending, truncated };
    });
  }

  accept(step: TimeStep): void {
    const { actor, estimator } = this.options;
    this.recorded.add(step);
    if (!("action" in step)) actor.reset?.();
    if (!estimator || !step.frame) this.seen = step.observation;
    // A perceiver overwrites its observation in place.
    else if ("action" in step) estimator.step(step.action, unpack(step.frame));
    else this.seen = estimator.reset(unpack(step.frame)).observation;
    if ("action" in step && (step.ending !== undefined || step.truncated)) this.seen = undefined;
  }

  /** Undefined for a simulator whose memory is unknown, and for a server. */
  snapshot(): Uint8Array | undefined {
    return this.local?.spec.capabilities.includes("snapshot") ? this.local.snapshot() : undefined;
  }

  /**
   * Goes on after the `saved` steps, and takes no real one: the actor is shown them again, which leaves it as it was.
   * Without the `snapshot` that followed them, their last episode stays cut off, and the next has a seed of its own.
   */
  resume(saved: Iterable<TimeStep>, snapshot: Uint8Array | undefined): void {
    for (const step of saved) {
      if (this.seen && "action" in step) this.options.actor(this.seen);
      this.accept(step);
    }
    this.seed = undefined;
    if (snapshot && this.local?.spec.capabilities.includes("snapshot")) {
      this.local.restore(snapshot);
      return;
    }
    this.seed = deriveSeed(this.options.seed, "resumed", this.recorded.steps);
    this.seen = undefined;
  }

  /** An environment overwrites its arrays at each step. */
  private copyOf({ observation, info }: Observed, isLabelled: boolean): Omit<TimeStep, "scene"> {
    return {
      observation: observation.slice(),
      frame: this.options.labels && pack(info.frame as Uint8Array),
      masks: isLabelled && this.local ? pack(this.local.render({ size: "small", masks: true }).data) : undefined,
    };
  }
}

/**
 * Takes exactly `steps` steps, one episode after another. The last episode is cut off where they run out. They are held
 * in memory alone: `record` is for steps that must not be lost.
 */
export function collect(plugin: Plugin, options: CollectOptions & { readonly settings: Settings }): Episode[] {
  const { open, description } = pluginEnvironment(plugin, options.settings);
  const collector = new Collector(open(options.labels !== undefined) as BatchEnv, description, options);
  while (!collector.isDone) collector.accept(collector.next() as TimeStep);
  return collector.recorded.finish();
}
