/** Records real episodes. Every real step that a model learns from is taken here. */
import type { Actor } from "../clients/agent/policy.ts";
import { endingNames } from "../envs/description.ts";
import type { Plugin } from "../envs/plugin.ts";
import { describe, makeReal } from "../envs/real.ts";
import type { Seed } from "../protocol/batch-env.ts";
import type { Settings } from "../protocol/spec.ts";
import type { Episode } from "../worldmodel/data/dataset.ts";

export interface CollectOptions {
  readonly settings: Settings;
  readonly steps: number;
  readonly seed: Seed;
  readonly actor: Actor;
  /** Called with the share of the work that is done. */
  readonly onProgress?: (done: number) => void;
}

/** Takes exactly `steps` steps, one episode after another. The last episode is cut off where they run out. */
export function collect(plugin: Plugin, { settings, steps, seed, actor, onProgress }: CollectOptions): Episode[] {
  const names = endingNames(describe(plugin, settings).task);
  const env = makeReal(plugin, { settings, autoreset: "disabled" });
  const episodes: Episode[] = [];
  for (let left = steps; left > 0; ) {
    // An environment overwrites `observation` in place at each step.
    const { observation } = env.reset(episodes.length === 0 ? { seed } : {});
    const [observations, actions, rewards]: number[][] = [[...observation], [], []];
    let [terminated, truncated] = [false, false];
    for (; left > 0 && !terminated && !truncated; left--) {
      const action = actor(observation);
      const step = env.step(action);
      observations.push(...step.observation);
      actions.push(...action);
      rewards.push(step.reward[0]);
      [terminated, truncated] = [step.terminated[0] === 1, step.truncated[0] === 1];
    }
    const { scene, ending } = env.situation();
    episodes.push({
      observations: Float32Array.from(observations),
      actions: Float64Array.from(actions),
      rewards: Float64Array.from(rewards),
      scene,
      ending: names[ending[0]],
      truncated,
    });
    onProgress?.(1 - left / steps);
  }
  env.close();
  return episodes;
}
