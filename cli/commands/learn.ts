import { existsSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { describe, settingsOf } from "../../envs/real.ts";
import { DEFAULT_IMAGINED_STEPS } from "../../experiments/imagination.ts";
import { EVALUATION_EPISODES, learn as run } from "../../experiments/learn.ts";
import { type Round, RUN_FILE } from "../../experiments/run-file.ts";
import type { BackendName } from "../../numerics/backend.ts";
import { inFolder, inNewFolder, nextRunFolder } from "../destination.ts";
import {
  backendFlag,
  equationsFlag,
  imaginedStepCount,
  jsonFlag,
  nonEmpty,
  pluginFlag,
  realStepCount,
  type SharedFlags,
  seedFlag,
  setFlag,
} from "../flags.ts";
import { loadPlugins, pluginNamed } from "../plugins.ts";
import { count, printable, report } from "../print.ts";
import { withProgress } from "../progress.ts";

interface Flags extends SharedFlags {
  readonly out?: string;
  readonly realSteps?: number;
  readonly imaginedSteps: number;
  readonly keepRounds?: boolean;
  readonly equations: boolean;
  readonly backend: BackendName;
}

const COLUMNS = ["real steps", "episodes", "their return", "as imagined", "trained to"];

const tableRow = (cells: readonly string[]): string =>
  cells.map((cell, i) => cell.padStart(COLUMNS[i].length)).join("   ");

/** "As imagined" is what the previous dream expected of the agent that collected these episodes, before it saw them. */
function roundLine({ realSteps, collectedEpisodes, collectedReturn, imaginedReturn }: Round, previous?: Round): string {
  const returns = [collectedReturn, previous?.imaginedExplorerReturn, imaginedReturn].map(
    (value) => value?.toFixed(1) ?? "-",
  );
  return tableRow([count(realSteps), count(collectedEpisodes), ...returns]);
}

export const learn = new Command("learn")
  .summary("learn a model and an agent from a budget of real steps")
  .description(
    "Collect real steps, fit a model to them and train an agent in its dream, in rounds. " +
      `Then evaluate the agent on ${EVALUATION_EPISODES} real episodes, which influence nothing. ` +
      "To resume a run that was stopped, repeat its command with the same --out.",
  )
  .argument("<ENV>", "a real environment, such as CartPole-v1")
  .option("--out <DIR>", "a new folder for the data, model and agent (default: runs/ENV-1, runs/ENV-2, ...)", nonEmpty)
  .option("--real-steps <N>", "the budget of real steps (default: ten times the episode time limit)", realStepCount)
  .option("--imagined-steps <N>", "the most imagined steps in each round", imaginedStepCount, DEFAULT_IMAGINED_STEPS)
  .option("--keep-rounds", "also keep each round's agent, in DIR/rounds")
  .addOption(equationsFlag())
  .addOption(backendFlag())
  .addOption(seedFlag())
  .addOption(setFlag())
  .addOption(pluginFlag())
  .addOption(jsonFlag())
  .addHelpText("after", "\nExample:\n  lucidgym learn CartPole-v1 --real-steps 200 --out runs/pole")
  .action(async (id: string, flags: Flags) => {
    const { imaginedSteps, equations, backend, keepRounds } = flags;
    const plugin = pluginNamed(await loadPlugins(flags.plugin), id);
    const settings = settingsOf(plugin, flags.set);
    const { maxEpisodeSteps } = describe(plugin, settings);
    const { realSteps = 10 * maxEpisodeSteps, out: folder = nextRunFolder(id) } = flags;
    const plan = { env: id, settings, seed: String(flags.seed), realSteps, imaginedSteps, equations, backend };
    const result = await (existsSync(join(folder, RUN_FILE)) ? inFolder : inNewFolder)(folder, () =>
      withProgress("learning", ({ update, note }) => {
        note(printable(`Learning in ${folder}. If this is stopped, the same command with --out ${folder} resumes it.`));
        note(tableRow(COLUMNS));
        return run(plugin, plan, {
          folder,
          keepRounds,
          onProgress: update,
          onRound: (round, previous) => note(roundLine(round, previous)),
        });
      }),
    );
    report(flags.json, { ...result, out: folder }, [
      `Real steps       ${count(result.realSteps)}`,
      `Imagined steps   ${count(result.imaginedSteps)}`,
      `Imagined return  ${result.imaginedReturn.toFixed(1)}`,
      `Real return      ${result.realReturn.toFixed(1)} (mean of ${EVALUATION_EPISODES} episodes)`,
      `The data, model and agent are in ${folder}`,
    ]);
  });
