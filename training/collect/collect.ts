/** Plays real episodes. Every real step that a model learns from is taken here. */

import { endingNames } from "../../envs/core/description.ts";
import type { Plugin } from "../../envs/core/plugin.ts";
import { describe, makeReal } from "../../envs/core/real.ts";
import { deriveSeed } from "../../numerics/seed-sequence.ts";
import type { BatchEnv, Observed, Seed } from "../../protocol/batch-env.ts";
import type { Perceiver } from "../../protocol/perceiver.ts";
import type { Settings } from "../../protocol/spec.ts";
import type { Episode } from "../../worldmodel/data/dataset.ts";
import { pack, unpack } from "../../worldmodel/data/packing.ts";
import type { Actor } from "../agent/policy.ts";
import { EpisodeBuilder, type TimeStep } from "./episode-builder.ts";
import type { LabelShares } from "./labels.ts";

export interface CollectOptions {
  readonly settings: Settings;
  readonly steps: number;
  readonly seed: Seed;
  readonly actor: Actor;
  /** Records frames, and keeps no more of the state than these labels. */
  readonly labels?: LabelShares;
  /** With `labels`: the actor sees what this makes of the frames, in place of the observations. It has one row. */
  readonly estimator?: Perceiver;
}

/** One real environment and its actor. Each result of `next` goes to `accept`, and can be saved in between. */
export class Collector {
  readonly recorded: EpisodeBuilder;

  private readonly options: CollectOptions;
  private readonly env: BatchEnv;
  private readonly endings: readonly (string | undefined)[];
  /** Of the next reset. Without one, the environment's generator goes on. */
  private seed: Seed | undefined;
  /** What the actor is shown next. Undefined between episodes. */
  private seen: Float32Array | undefined;

  constructor(plugin: Plugin, options: CollectOptions) {
    const { settings, labels } = options;
    const description = describe(plugin, settings);
    this.recorded = new EpisodeBuilder(description, options);
    this.options = options;
    this.env = makeReal(plugin, { settings, autoreset: "disabled", outputs: labels ? ["frame"] : [] });
    this.endings = endingNames(description.task);
    this.seed = options.seed;
  }

  get isDone(): boolean {
    return this.recorded.steps >= this.options.steps;
  }

  /** Resets the real environment, or takes one step in it. */
  next(): TimeStep {
    const { env, recorded, seed, seen } = this;
    if (!seen) {
      this.seed = undefined;
      const observed = env.reset(seed === undefined ? {} : { seed });
      return { ...this.copyOf(observed, recorded.isLabelled(recorded.steps)), scene: env.situation().scene };
    }
    const action = this.options.actor(seen).slice();
    const step = env.step(action);
    const ending = step.terminated[0] ? this.endings[env.situation().ending[0]] : undefined;
    const truncated = step.truncated[0] === 1;
    const isLast = ending !== undefined || truncated || recorded.steps + 1 === this.options.steps;
    const observed = this.copyOf(step, isLast ? recorded.labelsAll : recorded.isLabelled(recorded.steps + 1));
    return { ...observed, action, reward: step.reward[0], ending, truncated };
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

  /** Undefined for a simulator whose memory is unknown. */
  snapshot(): Uint8Array | undefined {
    return this.env.spec.capabilities.includes("snapshot") ? this.env.snapshot() : undefined;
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
    if (snapshot && this.env.spec.capabilities.includes("snapshot")) {
      this.env.restore(snapshot);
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
      masks: isLabelled ? pack(this.env.render({ size: "small", masks: true }).data) : undefined,
    };
  }
}

/**
 * Takes exactly `steps` steps, one episode after another. The last episode is cut off where they run out. They are held
 * in memory alone: `record` is for steps that must not be lost.
 */
export function collect(plugin: Plugin, options: CollectOptions): Episode[] {
  const collector = new Collector(plugin, options);
  while (!collector.isDone) collector.accept(collector.next());
  return collector.recorded.finish();
}
