import { Command } from "commander";
import { describe } from "../../envs/real.ts";
import { DEFAULT_IMAGINED_STEPS } from "../../experiments/imagination.ts";
import { EVALUATION_EPISODES, learn as run } from "../../experiments/learn.ts";
import { inNewFolder, nextRunFolder } from "../destination.ts";
import {
  imaginedStepCount,
  jsonFlag,
  pluginFlag,
  realStepCount,
  type SharedFlags,
  seedFlag,
  setFlag,
} from "../flags.ts";
import { loadPlugins, pluginNamed } from "../plugins.ts";
import { count, report } from "../print.ts";
import { withProgress } from "../progress.ts";

interface Flags extends SharedFlags {
  readonly out?: string;
  readonly realSteps?: number;
  readonly imaginedSteps: number;
}

export const learn = new Command("learn")
  .summary("learn a model and an agent from a budget of real steps")
  .description(
    "Collect real steps, fit a model to them and train an agent in its dream, in rounds. " +
      `Then evaluate the agent on ${EVALUATION_EPISODES} real episodes, which influence nothing.`,
  )
  .argument("<ENV>", "a real environment, such as CartPole-v1")
  .option("--out <DIR>", "a new folder for the data, model and agent (default: runs/ENV-1, runs/ENV-2, ...)")
  .option("--real-steps <N>", "the budget of real steps (default: ten times the episode time limit)", realStepCount)
  .option("--imagined-steps <N>", "the most imagined steps in each round", imaginedStepCount, DEFAULT_IMAGINED_STEPS)
  .addOption(seedFlag())
  .addOption(setFlag())
  .addOption(pluginFlag())
  .addOption(jsonFlag())
  .addHelpText("after", "\nExample:\n  lucidgym learn CartPole-v1 --real-steps 200 --out runs/pole")
  .action(async (id: string, flags: Flags) => {
    const { seed, set: settings = {}, imaginedSteps } = flags;
    const plugin = pluginNamed(await loadPlugins(flags.plugin), id);
    const { maxEpisodeSteps } = describe(plugin, settings);
    const { realSteps = 10 * maxEpisodeSteps, out: folder = nextRunFolder(id) } = flags;
    const result = await inNewFolder(folder, () =>
      withProgress("learning", ({ update, note }) =>
        run(plugin, {
          settings,
          realSteps,
          imaginedSteps,
          seed,
          folder,
          onProgress: update,
          onRound: (round) =>
            note(`${count(round.realSteps)} real steps: imagined return ${round.imaginedReturn.toFixed(1)}`),
        }),
      ),
    );
    report(flags.json, { ...result, out: folder }, [
      `Real steps       ${count(result.realSteps)}`,
      `Imagined steps   ${count(result.imaginedSteps)}`,
      `Imagined return  ${result.imaginedReturn.toFixed(1)}`,
      `Real return      ${result.realReturn.toFixed(1)} (mean of ${EVALUATION_EPISODES} episodes)`,
      `The data, model and agent are in ${folder}`,
    ]);
  });
