/** Evaluates an agent that acts from frames, through a state estimator, in the real environment. */

import type { Plugin } from "../envs/core/plugin.ts";
import { makeReal } from "../envs/core/real.ts";
import type { Perceiver } from "../protocol/perceiver.ts";
import type { Settings } from "../protocol/spec.ts";
import type { Actor } from "./agent/policy.ts";

/** The return of one real episode for each seed. The actor gets what `estimator`, which has one row, makes of the frames. */
export function returnsFromFrames(
  plugin: Plugin,
  settings: Settings,
  estimator: Perceiver,
  actor: Actor,
  seeds: readonly number[],
): number[] {
  const env = makeReal(plugin, { settings, autoreset: "disabled", outputs: ["frame"] });
  return seeds.map((seed) => {
    // Both arrays are overwritten in place at each step.
    const frame = env.reset({ seed }).info.frame as Uint8Array;
    const { observation } = estimator.reset(frame);
    actor.reset?.();
    for (let total = 0; ; ) {
      const action = actor(observation);
      const { reward, terminated, truncated } = env.step(action);
      total += reward[0];
      if (terminated[0] || truncated[0]) return total;
      estimator.step(action, frame);
    }
  });
}
