/** Fits the reward network, for a task that declares no reward, and the ranges that its outputs are clipped to. */
import type { Structure } from "../../envs/core/description.ts";
import type { Random } from "../../numerics/random.ts";
import type { Transitions } from "../data/transitions.ts";
import type { Head } from "../model/networks/head.ts";
import { type RewardRanges, rangeIndexOf, rewardHead } from "../model/networks/reward.ts";
import { foldsOf, splitOf, trainHead } from "./train-head.ts";

/** A kind of step that was never recorded gets the range of all. */
function rewardRangesOf({ reward, ending }: Transitions, endings: number): RewardRanges {
  return Array.from({ length: 1 + endings }, (_, group) => {
    const own = reward.filter((_, row) => rangeIndexOf(ending[row]) === group);
    const values = own.length > 0 ? own : reward;
    return [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  });
}

/** `data` holds `copies` of each recorded step. `endings` is the number of those that physics decides. */
export function fitReward(
  structure: Structure,
  endings: number,
  data: Transitions,
  copies: number,
  random: Random,
): { rewardRanges: RewardRanges; reward: Head } {
  const rewardRanges = rewardRangesOf(data, endings);
  const split = splitOf(foldsOf(data.rows / copies, random), 0, copies);
  return {
    rewardRanges,
    reward: trainHead(rewardHead(structure, endings, rewardRanges), data, [data.reward], split, random),
  };
}
