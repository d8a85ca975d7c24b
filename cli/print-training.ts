/** What `train` and `learn` say of an imagined return. */
import type { ImaginedPlay } from "../training/imagined-play.ts";
import type { AnyDream } from "../worldmodel/runtime/any-dream.ts";
import { Dream } from "../worldmodel/runtime/dream.ts";
import { VALIDATION } from "../worldmodel/validate/settings.ts";
import { percent } from "../worldmodel/validate/wording.ts";

const REMEDY =
  "Declare the reward and the ending, with `train --reward EXPR --terminated EXPR`, in the description or in the plugin, or record episodes that reach the goal.";

export function goalLines({ hasGoal }: ImaginedPlay): string[] {
  if (hasGoal) return [];
  return [
    "The dream has no goal: every episode gets the same return whatever the actions, so the agent has learned nothing.",
    `  What to try: ${REMEDY} If they are declared, check that the goal can be reached within the time limit.`,
  ];
}

/** What can be told before training: a learned reward that never varied, with no ending to make it count. */
export function noRewardLines(dream: AnyDream): string[] {
  if (!(dream instanceof Dream)) return [];
  const { rewardRanges, events } = dream.model;
  const { task } = dream.description;
  const [reward, ...others] = new Set(rewardRanges?.flat());
  const ends = task?.bounds || task?.terminates || events.endings.some(({ seen }) => seen > 0);
  if (reward === undefined || others.length > 0 || task?.reward || (ends && reward !== 0)) return [];
  return [`The model has no reward to train on: it was ${reward} at every recorded step. ${REMEDY}`];
}

export function extrapolationLines({ outsideData }: ImaginedPlay): string[] {
  if (!outsideData || outsideData.steps < VALIDATION.return.outsideData) return [];
  return [
    `The agent takes ${percent(outsideData.steps)} of its steps outside the recorded range. There the model is extrapolated, the verdict does not cover it, and it knows of no wall or limit that the data never met. Try the agent on the real system with care.`,
  ];
}

export function imaginedReturnLine(value: number, { outsideData }: ImaginedPlay): string {
  const outside = outsideData
    ? `${percent(outsideData.steps)} of the agent's steps lie outside the data, in ${percent(outsideData.episodes)} of its episodes`
    : "this model cannot tell how much of the agent's play lies outside the data";
  return `Imagined return  ${value.toFixed(1)} (${outside})`;
}

export const pluginFlagsText = (plugins: readonly string[] = []): string =>
  plugins.map((file) => ` --plugin ${file}`).join("");

/** `folder` holds the model and the agent. */
export function checkLine(folder: string, hasSimulator: boolean, plugins: readonly string[] = []): string {
  const command = `lucidgym compare ${folder}${pluginFlagsText(plugins)}`;
  return hasSimulator
    ? `To check the imagined return against the real environment, run: ${command}`
    : `To check the imagined return, run the agent on the real system and log it. Then run: ${command} --data LOG`;
}
