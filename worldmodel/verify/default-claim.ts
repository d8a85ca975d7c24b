/** The claim that a user's flags stand for. What they leave out comes from the model's starts and from the task. */
import { endingNames, endingsOf, OUT_OF_BOUNDS } from "../../envs/core/description.ts";
import { Layout } from "../../envs/core/layout.ts";
import { mean } from "../../numerics/moments.ts";
import { Random } from "../../numerics/random.ts";
import { type Actor, randomActor } from "../../training/agent/policy.ts";
import type { Dream } from "../runtime/dream.ts";
import type { Box, Claim } from "./claim.ts";
import { VERIFY } from "./settings.ts";
import { startNames } from "./trials.ts";

export interface Wishes {
  readonly start?: Box;
  readonly safe?: Box;
  readonly steps?: number;
}

/**
 * An ending is a goal if its step earns more than two ordinary ones: its own, and the next that it forgoes. Any other is a
 * failure, and so is one that neither the agent nor random play meets.
 */
function failuresOf(dream: Dream, actor: Actor): string[] {
  const { task, maxEpisodeSteps } = dream.description;
  const candidates = [...(task?.terminates ? [OUT_OF_BOUNDS] : []), ...endingsOf(task)];
  const seen = candidates.filter((name) => dream.model.events.endings.find((each) => each.name === name)?.seen !== 0);
  const names = endingNames(task);
  const rewards = names.map((): number[] => []);
  for (const each of seen.length > 0 ? [actor, randomActor(dream.spec, new Random(0))] : []) {
    const env = dream.make({ rows: VERIFY.endingEpisodes, autoreset: "next-step" });
    const going = new Set(Array.from({ length: env.rows }, (_, row) => row));
    each.reset?.();
    let { observation } = env.reset({ seed: 0 });
    for (let t = 0; going.size > 0 && t < Math.min(maxEpisodeSteps, VERIFY.counterexample.steps[1]); t++) {
      const step = env.step(each(observation));
      const { ending } = env.situation();
      observation = step.observation;
      for (const row of going) {
        rewards[ending[row]].push(step.reward[row]);
        if (step.terminated[row] || step.truncated[row]) going.delete(row);
      }
    }
  }
  return seen.filter((name) => !(mean(rewards[names.indexOf(name)]) > 2 * mean(rewards[0])));
}

export function claimOf(dream: Dream, actor: Actor, { start = {}, safe = {}, steps }: Wishes): Claim {
  const layout = new Layout(dream.model.structure);
  const names = startNames(layout);
  for (const [flag, box, known] of [
    ["--start", start, names],
    ["--safe", safe, names.slice(0, layout.stateWidth)],
  ] as const) {
    const unknown = Object.keys(box).find((name) => !known.includes(name));
    if (unknown)
      throw new Error(`${flag} names ${unknown}, which is no variable of the model: choose from ${known.join(", ")}`);
  }
  const open = Object.entries(start).find(([, interval]) => !interval.every(Number.isFinite));
  if (open) throw new Error(`--start ${open[0]} has an open end: give both ends`);
  const claim = {
    start: { ...Object.fromEntries(names.map((name, i) => [name, dream.model.starts[i].range])), ...start },
    safe: { ...dream.description.task?.bounds, ...safe },
    avoids: failuresOf(dream, actor),
    steps: steps ?? null,
  };
  if (claim.avoids.length > 0 || Object.values(claim.safe).flat().some(Number.isFinite)) return claim;
  throw new Error(
    `the task has no bounds, and no ending that is a failure: say what is safe, such as --safe ${names[0]}=-1:1. The variables are ${names.join(", ")}`,
  );
}
