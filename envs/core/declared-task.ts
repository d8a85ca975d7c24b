/** A task that is given as expressions. They are parsed, and never run as code. docs/description.md has their form. */
import { z } from "zod";
import { Cache } from "../../numerics/wasm/cache.ts";
import {
  type Description,
  endingsOf,
  type RewardFunction,
  type Structure,
  type Task,
  type TaskExpressions,
} from "./description.ts";
import { expressionOf, stepEvaluator, stepParser } from "./step-expressions.ts";

/** What a JSON description holds beyond its structure. A model stores it. */
export const rulesSchema = z.object({
  maxEpisodeSteps: z.int().min(1),
  rewardThreshold: z.number().optional(),
  reward: z.string().optional(),
  terminated: z.string().optional(),
});

export type Rules = z.infer<typeof rulesSchema>;

const [GOING, ENDED] = [Uint8Array.of(0), Uint8Array.of(1)];

/** A description is asked for at each `make`. The same function then finds the same kernel. */
const parsed = new Cache<RewardFunction>(256);

function stepFunction(structure: Structure, key: keyof TaskExpressions, text: string): RewardFunction {
  const { observationSpace, actionSpace, actions, variables, derived, dt } = structure;
  return parsed.get(JSON.stringify([key, text, observationSpace, actionSpace, actions, variables, derived, dt]), () => {
    const expression = stepParser(structure, key)(text);
    const evaluate = stepEvaluator([expression], 1);
    const inOneRow: RewardFunction = (state, action, next, ending) =>
      evaluate({ state, action, next, ending: ending === undefined ? GOING : ENDED })[0][0];
    return Object.assign(inOneRow, { expression });
  });
}

/** A plugin's `task.reward` from text, in the form of docs/description.md. It is compiled, and so faster than a plain function. */
export function expressionReward(structure: Structure, text: string): RewardFunction {
  return stepFunction(structure, "reward", text);
}

function conditionOf(structure: Structure, text: string): Task["terminates"] {
  const value = stepFunction(structure, "terminated", text);
  const holds: Task["terminates"] = (before, action, after) => value(before, action, after, undefined) > 0;
  return Object.assign(holds, { expression: expressionOf(value) });
}

/** Undefined where both the reward and the ending are to be learned. It throws an error that names a bad expression's key. */
function taskOf(structure: Structure, { reward, terminated }: TaskExpressions): Task | undefined {
  if (reward === undefined && terminated === undefined) return undefined;
  const terminates = terminated === undefined ? undefined : conditionOf(structure, terminated);
  return {
    expressions: { reward, terminated },
    ...(reward !== undefined && { reward: expressionReward(structure, reward) }),
    ...(terminates ? { terminates } : { endings: endingsOf(undefined) }),
  };
}

export function describedBy(structure: Structure, rules: Rules): Description {
  const { maxEpisodeSteps, rewardThreshold } = rules;
  return { ...structure, maxEpisodeSteps, rewardThreshold, task: taskOf(structure, rules) };
}

/** The inverse of `describedBy`. */
export function rulesOf({ maxEpisodeSteps, rewardThreshold, task }: Description): Rules {
  return { maxEpisodeSteps, rewardThreshold, ...task?.expressions };
}
