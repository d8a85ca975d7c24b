/** Where a `learn` run stands, from the files in its folder. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { deriveSeed } from "../numerics/seed-sequence.ts";
import { countSteps, type Episode } from "../worldmodel/data/dataset.ts";
import { DATA_FILE, loadDataSetOf } from "../worldmodel/data/dataset-file.ts";
import type { Agent } from "./agent/agent.ts";
import { AGENT_FILE, loadAgent } from "./agent/agent-file.ts";
import { removeCheckpoint } from "./checkpoint.ts";
import type { RealEnvironment } from "./collect/real-environment.ts";
import { loadUnfinished, type Unfinished } from "./collect/recording.ts";
import { StepBudget } from "./collect/step-budget.ts";
import { newAgent } from "./conditions.ts";
import { loadRun, type Plan, type Run, saveRun } from "./run-file.ts";
import { RUN_HYPERPARAMETERS } from "./settings.ts";

export interface RunState extends Omit<Run, "plan" | "source"> {
  readonly agent: Agent;
  /** Without those of an `unfinished` round. */
  readonly episodes: readonly Episode[];
  readonly unfinished: Unfinished | undefined;
  /** Of an environment on a server. */
  readonly budget: StepBudget | undefined;
  /** The real steps that the run will end with: those of its plan, less any that a server never answered. */
  readonly allSteps: number;
}

function holdsOther(folder: string, what: string): Error {
  const remedy = "repeat that run's flags to resume it, or give --out a new path";
  return new Error(`${folder} holds a run ${what}, and earlier work is never overwritten: ${remedy}`);
}

/** But for the description, on which no recorded step depends. */
function requireSamePlan({ description: _, ...plan }: Plan, held: Plan, folder: string): void {
  if (plan.remote !== held.remote)
    throw holdsOther(folder, `of ${held.remote ? "an environment on a server" : "a plugin"}`);
  const keys = Object.keys(plan) as (keyof typeof plan)[];
  const changed = keys.find((key) => JSON.stringify(plan[key]) !== JSON.stringify(held[key]));
  if (changed) throw holdsOther(folder, `whose ${changed} is ${JSON.stringify(held[changed])}`);
}

/** It begins a run in `folder` if none has recorded anything there. */
export async function resume(
  real: RealEnvironment,
  plan: Plan,
  folder: string,
  onNote?: (line: string) => void,
): Promise<RunState> {
  const { description, source } = real;
  const dataPath = join(folder, DATA_FILE);
  const found = await loadRun(folder);
  // Before the steps are read, since those of another plan may not suit this description.
  if (found && (found.rounds.length > 0 || existsSync(dataPath))) requireSamePlan(plan, found.plan, folder);
  const unfinished = await loadUnfinished(dataPath, plan.env, () => description);
  if (found && unfinished) requireSamePlan(plan, found.plan, folder);
  const run = found?.rounds.length || unfinished || existsSync(dataPath) ? found : undefined;
  if (!run) await saveRun(folder, { plan, source, hyperparameters: RUN_HYPERPARAMETERS, rounds: [] });
  const saved = existsSync(join(folder, AGENT_FILE)) ? await loadAgent(folder) : undefined;
  const rounds = run?.rounds.filter(({ imaginedSteps }) => imaginedSteps <= (saved?.origin.steps ?? 0)) ?? [];
  const last = rounds.at(-1);
  if (saved && (saved.origin.steps !== last?.imaginedSteps || saved.origin.realSteps !== last.realSteps)) {
    throw new Error(`${folder} holds an agent that is not this run's, and earlier work is never overwritten`);
  }
  const { episodes = [] } =
    unfinished ?? (saved || existsSync(dataPath) ? await loadDataSetOf(dataPath, plan.env, () => description) : {});
  const seed = BigInt(plan.seed);
  const recorded = countSteps(episodes);
  if (recorded > 0) onNote?.(`Resuming after ${recorded.toLocaleString("en-US")} real steps.`);
  const budget = plan.remote && (await StepBudget.open(folder, plan.realSteps, recorded));
  const allSteps = budget ? recorded + budget.left : plan.realSteps;
  if (allSteps === 0)
    throw new Error(`the run in ${folder} has spent its budget on steps that failed: give --out a new path`);
  const isEdited = run && run.source !== source;
  const isRedescribed = run && run.plan.description !== plan.description;
  if (isEdited) {
    const first = { settings: plan.settings, seed: deriveSeed(seed, "episodes", 0), episodes };
    real.requireUnchanged?.(first, folder, onNote);
  }
  if (isRedescribed) {
    if (last?.realSteps === allSteps)
      throw holdsOther(folder, `that finished with ${run.plan.description ? "another" : "no"} description`);
    onNote?.("The description has changed. The recorded steps are kept, and the next model follows the new one.");
    await removeCheckpoint(folder);
  }
  if (isEdited || isRedescribed) {
    const { plan: _plan, source: _source, ...done } = run;
    await saveRun(folder, { plan, source, ...done });
  }
  const isEvaluated = rounds.length === run?.rounds.length && run.realReturn !== undefined;
  return {
    agent: saved?.agent ?? newAgent(description, seed),
    episodes: unfinished?.earlier ?? episodes,
    unfinished,
    budget,
    allSteps,
    rounds,
    hyperparameters: run?.hyperparameters,
    ...(isEvaluated && { realReturn: run.realReturn, evaluationEpisodes: run.evaluationEpisodes ?? 100 }),
  };
}
