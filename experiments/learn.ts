/** The main job: collect, fit, train in imagination, and repeat; then evaluate for real. */
import { join } from "node:path";
import { Agent } from "../clients/agent/agent.ts";
import { saveAgent } from "../clients/agent/agent-file.ts";
import { evaluate } from "../clients/agent/evaluate.ts";
import { randomActor } from "../clients/agent/policy.ts";
import type { Plugin } from "../envs/plugin.ts";
import { describe, makeReal, settingsOf } from "../envs/real.ts";
import { mean } from "../numerics/moments.ts";
import { Random } from "../numerics/random.ts";
import { deriveSeed } from "../numerics/seed-sequence.ts";
import type { Seed } from "../protocol/batch-env.ts";
import type { Settings } from "../protocol/spec.ts";
import { countSteps, type Episode } from "../worldmodel/data/dataset.ts";
import { DATA_FILE, saveDataSet } from "../worldmodel/data/dataset-file.ts";
import { Dream } from "../worldmodel/dream.ts";
import { fitModel } from "../worldmodel/fit.ts";
import { saveModel } from "../worldmodel/model-file.ts";
import { collect } from "./collect.ts";
import { originOf, trainInImagination } from "./imagination.ts";

export const EVALUATION_EPISODES = 100;

export interface Round {
  /** Totals so far. */
  readonly realSteps: number;
  readonly imaginedSteps: number;
  readonly imaginedReturn: number;
}

export interface LearnOptions {
  readonly settings: Settings;
  readonly realSteps: number;
  /** The most in one round. */
  readonly imaginedSteps: number;
  readonly seed: Seed;
  /** An existing folder. Each round leaves its data, model and agent there. */
  readonly folder: string;
  /** Called with the share of the run that is done, and what it is doing. */
  readonly onProgress?: (done: number, doing: string) => void;
  readonly onRound?: (round: Round) => void;
}

export interface Learned extends Round {
  /** Of the greedy agent. These episodes influence nothing, so they are not part of `realSteps`. */
  readonly realReturn: number;
  readonly rounds: readonly Round[];
}

/** The total of real steps after each round: up to ten rounds, of 1,000 steps or more if the budget has them. */
export function scheduleOf(realSteps: number): number[] {
  const rounds = Math.max(1, Math.min(Math.floor(realSteps / 1000), 10));
  return Array.from({ length: rounds }, (_, round) => Math.round((realSteps * (round + 1)) / rounds));
}

export async function learn(plugin: Plugin, options: LearnOptions): Promise<Learned> {
  const { seed, folder, onProgress, onRound } = options;
  const settings = settingsOf(plugin, options.settings);
  const description = describe(plugin, settings);
  const origin = { env: plugin.id, settings, seed: String(seed) };
  const agent = Agent.create(description, deriveSeed(seed, "agent"));
  const schedule = scheduleOf(options.realSteps);
  const episodes: Episode[] = [];
  const rounds: Round[] = [];

  for (const [round, realSteps] of schedule.entries()) {
    const seedFor = (use: string): number => deriveSeed(seed, use, round);
    const report = (done: number, doing: string): void => onProgress?.((round + done) / schedule.length, doing);

    report(0, "collecting");
    const random = new Random(seedFor("actions"));
    const actor = round === 0 ? randomActor(description, random) : agent.policy.actor(random);
    const steps = realSteps - countSteps(episodes);
    episodes.push(...collect(plugin, { settings, steps, seed: seedFor("episodes"), actor }));
    await saveDataSet(join(folder, DATA_FILE), { ...origin, episodes });

    const fitting = { seed: seedFor("model"), onProgress: (done: number) => report(0.1 * done, "fitting") };
    const model = { origin, ...(await fitModel(description, episodes, fitting)) };
    await saveModel(folder, model);

    const dream = new Dream(`dream/${plugin.id}`, model, description);
    const trained = await trainInImagination(agent, dream, {
      seed: seedFor("training"),
      steps: options.imaginedSteps,
      onProgress: (done, best) => report(0.1 + 0.9 * done, `imagining, return ${best.toFixed(1)}`),
    });
    const imaginedSteps = (rounds.at(-1)?.imaginedSteps ?? 0) + trained.steps;
    await saveAgent(folder, agent, originOf(dream, seed, imaginedSteps));
    rounds.push({ realSteps, imaginedSteps, imaginedReturn: trained.imaginedReturn });
    onRound?.(rounds[round]);
  }

  onProgress?.(1, "evaluating");
  const real = makeReal(plugin, { settings, rows: EVALUATION_EPISODES, autoreset: "same-step" });
  const realReturn = mean(await evaluate(real, agent.policy.actor(), deriveSeed(seed, "evaluation")));
  return { ...rounds[rounds.length - 1], realReturn, rounds };
}
