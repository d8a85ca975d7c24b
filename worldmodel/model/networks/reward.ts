/** A network for the reward, where the task does not declare it. */
import { z } from "zod";
import type { Structure } from "../../../envs/core/description.ts";
import { FIRST_DECLARED_ENDING } from "../../../envs/core/world.ts";
import type { Transitions } from "../../data/transitions.ts";
import { Head } from "./head.ts";
import { actionFeatures, type Feature, sceneFeatures, stateFeatures } from "./inputs.ts";

/** The least and greatest recorded reward: first of the steps without an ending that physics decides, then of those with each. */
export const rewardRangesSchema = z.array(z.tuple([z.number(), z.number()])).min(1);

export type RewardRanges = z.infer<typeof rewardRangesSchema>;

/** The index of the range for a step with this ending. */
export const rangeIndexOf = (ending: number): number => Math.max(ending - FIRST_DECLARED_ENDING + 1, 0);

/** An agent seeks out wherever a network overshoots, so its outputs are clipped to what the data support. */
class RewardHead extends Head {
  private readonly ranges: RewardRanges;

  constructor(features: readonly Feature[], ranges: RewardRanges, isProbabilistic: boolean) {
    super(features, 1, isProbabilistic);
    this.ranges = ranges;
  }

  override predictor(step: Transitions, _factors?: Float32Array, isInterpreted?: boolean): () => Float32Array {
    const predict = super.predictor(step, undefined, isInterpreted);
    return () => {
      const rewards = predict();
      for (let row = 0; row < rewards.length; row++) {
        const range = this.ranges[rangeIndexOf(step.ending[row])];
        if (range) rewards[row] = Math.min(Math.max(rewards[row], range[0]), range[1]);
      }
      return rewards;
    };
  }
}

/** `endings` is the number of those that physics decides. Leaving the bounds shows in the state. A model of version 1 has no `ranges`. */
export function rewardHead(
  structure: Structure,
  endings: number,
  ranges: RewardRanges = [],
  isProbabilistic = true,
): Head {
  const ended = Array.from(
    { length: endings },
    (_, i): Feature => ({ from: "ending", column: 0, width: 1, equals: FIRST_DECLARED_ENDING + i }),
  );
  const states = [...stateFeatures(structure, "state"), ...stateFeatures(structure, "next")];
  return new RewardHead(
    [...states, ...actionFeatures(structure), ...sceneFeatures(structure), ...ended],
    ranges,
    isProbabilistic,
  );
}
