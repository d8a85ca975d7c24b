/** Records real episodes. Every real step that a model learns from is taken here. */
import type { Actor } from "../clients/agent/policy.ts";
import { endingNames } from "../envs/description.ts";
import type { Plugin } from "../envs/plugin.ts";
import { describe, makeReal } from "../envs/real.ts";
import { Random } from "../numerics/random.ts";
import { deriveSeed } from "../numerics/seed-sequence.ts";
import type { Seed } from "../protocol/batch-env.ts";
import type { Perceiver } from "../protocol/perceiver.ts";
import type { Settings } from "../protocol/spec.ts";
import type { Episode } from "../worldmodel/data/dataset.ts";
import { pack } from "../worldmodel/data/packing.ts";
import { drawKinds, type LabelKind, type LabelShares, type Shot, withLabels } from "./labels.ts";

export interface CollectOptions {
  readonly settings: Settings;
  readonly steps: number;
  readonly seed: Seed;
  readonly actor: Actor;
  /** Records frames, and keeps no more of the state than these labels. */
  readonly labels?: LabelShares;
  /** With `labels`: the actor sees what this makes of the frames, in place of the observations. It has one row. */
  readonly eye?: Perceiver;
  /** Called with the share of the work that is done. */
  readonly onProgress?: (done: number) => void;
}

/** Takes exactly `steps` steps, one episode after another. The last episode is cut off where they run out. */
export function collect(plugin: Plugin, options: CollectOptions): Episode[] {
  const { settings, steps, seed, actor, labels, eye, onProgress } = options;
  const description = describe(plugin, settings);
  const names = endingNames(description.task);
  const env = makeReal(plugin, { settings, autoreset: "disabled", outputs: labels ? ["frame"] : [] });
  const random = new Random(deriveSeed(seed, "labels"));
  const kinds = labels ? drawKinds(steps, labels, random) : [];
  // No step begins with an episode's last frame, which has a label only where every frame has.
  const labelsAll = !kinds.includes(undefined);
  const episodes: Episode[] = [];
  for (let taken = 0; taken < steps; ) {
    // An environment overwrites these in place at each step.
    const { observation, info } = env.reset(episodes.length === 0 ? { seed } : {});
    const frame = info.frame as Uint8Array;
    const shots: Shot[] = [];
    const shoot = (kind: LabelKind | undefined): void => {
      if (!labels) return;
      shots.push({ kind, frame: pack(frame), masks: kind && pack(env.render({ size: "small", masks: true }).data) });
    };
    const seen = eye?.reset(frame).observation ?? observation;
    const [observations, actions, rewards]: number[][] = [[...observation], [], []];
    let [terminated, truncated] = [false, false];
    for (; taken < steps && !terminated && !truncated; taken++) {
      shoot(kinds[taken]);
      const action = actor(seen);
      const step = env.step(action);
      eye?.step(action, frame);
      observations.push(...step.observation);
      actions.push(...action);
      rewards.push(step.reward[0]);
      [terminated, truncated] = [step.terminated[0] === 1, step.truncated[0] === 1];
    }
    shoot(labelsAll ? kinds[taken - 1] : undefined);
    const { scene, ending } = env.situation();
    const episode = {
      observations: Float32Array.from(observations),
      actions: Float64Array.from(actions),
      rewards: Float64Array.from(rewards),
      scene,
      ending: names[ending[0]],
      truncated,
    };
    episodes.push(labels ? withLabels(episode, shots, description, random) : episode);
    onProgress?.(taken / steps);
  }
  env.close();
  return episodes;
}

/** Whether `played` is how `recorded` begins, but for rounding. Beside frames, only the rewards are recorded exactly. */
function begins(recorded: readonly Episode[], played: readonly Episode[]): boolean {
  const alike = (now: Float32Array | Float64Array, then: ArrayLike<number>): boolean =>
    now.every((value, i) => Math.abs(value - then[i]) <= 1e-5 * Math.abs(value) + 1e-9);
  return played.every(({ observations, rewards, ending }, i) => {
    const then = recorded.at(i);
    if (!then || (i < played.length - 1 && ending !== then.ending)) return false;
    return alike(rewards, then.rewards) && (then.pictures !== undefined || alike(observations, then.observations));
  });
}

/** `replay` collects the first of the `recorded` steps again. A simulator that never repeats itself proves nothing. */
export function hasChanged(recorded: readonly Episode[], replay: () => Episode[]): boolean {
  const played = replay();
  return !begins(recorded, played) && begins(played, replay());
}
