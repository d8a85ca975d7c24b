/** The claim that a user's flags stand for. What they leave out comes from the model's starts and from the task. */
import { endingsOf, OUT_OF_BOUNDS } from "../../envs/core/description.ts";
import { Layout } from "../../envs/core/layout.ts";
import type { Dream } from "../runtime/dream.ts";
import type { Box, Claim } from "./claim.ts";
import { isUnseen, turnsOf } from "./limits.ts";
import { startNames } from "./trials.ts";

export interface Wishes {
  readonly start?: Box;
  readonly safe?: Box;
  /** The endings that are no failures, beside those that the task declares. */
  readonly goal?: readonly string[];
  readonly steps?: number;
}

/** Every ending is a failure unless it is said to be a goal. Rewards cannot tell: with a cost for each step, a crash pays. */
export function claimOf(
  { model, description: { task } }: Dream,
  { start = {}, safe = {}, goal = [], steps }: Wishes = {},
): Claim {
  const layout = new Layout(model.structure);
  const names = startNames(layout);
  const endings = [...(task?.terminates ? [OUT_OF_BOUNDS] : []), ...endingsOf(task)];
  for (const [flag, given, kind, known] of [
    ["--start", Object.keys(start), "variable", names],
    ["--safe", Object.keys(safe), "variable", names.slice(0, layout.stateWidth)],
    ["--goal", goal, "ending", endings],
  ] as const) {
    const unknown = given.find((name) => !known.includes(name));
    if (unknown)
      throw new Error(
        `${flag} names ${unknown}, which is no ${kind} of the model: choose from ${known.join(", ") || "none"}`,
      );
  }
  for (const [flag, box, isAllowed] of [
    ["--start", start, () => false],
    ["--safe", safe, (name: string) => !Object.hasOwn(turnsOf(model), name)],
  ] as const) {
    const [open] = Object.entries(box).find(([name, ends]) => !ends.every(Number.isFinite) && !isAllowed(name)) ?? [];
    if (open)
      throw new Error(
        `${flag} ${open} has an open end: give both ends${flag === "--safe" ? ", since that angle wraps" : ""}`,
      );
  }
  const claim = {
    start: { ...Object.fromEntries(names.map((name, i) => [name, model.starts[i].range])), ...start },
    safe: { ...task?.bounds, ...safe },
    avoids: endings.filter((name) => ![...goal, ...(task?.goals ?? [])].includes(name)),
    steps: steps ?? null,
  };
  if (claim.avoids.some((name) => !isUnseen(model, name)) || Object.values(claim.safe).flat().some(Number.isFinite))
    return claim;
  throw new Error(
    `the claim has no bounds, and no failure that was ever recorded: say what is safe, such as --safe ${names[0]}=-1:1. The variables are ${names.join(", ")}`,
  );
}
