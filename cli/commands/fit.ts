import { isDeepStrictEqual } from "node:util";
import { Command } from "commander";
import { describe, settingsOf } from "../../envs/real.ts";
import { explain } from "../../worldmodel/explain/explain.ts";
import { addPerception, fitModel } from "../../worldmodel/fit.ts";
import { saveModel } from "../../worldmodel/model-file.ts";
import { assumedFor, loadData } from "../data.ts";
import { inNewFolder, nextRunFolder } from "../destination.ts";
import { equationsFlag, jsonFlag, nonEmpty, pluginFlag, type SharedFlags, seedFlag, setFlag } from "../flags.ts";
import { folderOf, openDream } from "../models.ts";
import { loadPlugins, pluginOrDescribed } from "../plugins.ts";
import { count, report } from "../print.ts";
import { withProgress } from "../progress.ts";

interface Flags extends SharedFlags {
  readonly data: string;
  readonly out?: string;
  readonly onto?: string;
  readonly equations: boolean;
}

export const fit = new Command("fit")
  .summary("fit a world model to a data set")
  .description(
    "Discover the equations, noise and start states of an environment from recorded steps. " +
      "From steps with frames, also learn to see and to draw.",
  )
  .argument("<ENV>", "the real environment that the data come from, or a JSON file that describes it")
  .requiredOption(
    "--data <PATH>",
    "your own log as CSV or Parquet, a file from `collect`, or a folder from `learn`",
    nonEmpty,
  )
  .option("--out <DIR>", "a new folder for the model (default: runs/ENV-1, runs/ENV-2, ...)", nonEmpty)
  .option(
    "--onto <MODEL>",
    "keep this model's dynamics, and learn only to see and draw from the data's frames",
    nonEmpty,
  )
  .addOption(setFlag("a setting that your log was made with, such as continuous=true"))
  .addOption(equationsFlag())
  .addOption(seedFlag())
  .addOption(pluginFlag())
  .addOption(jsonFlag())
  .addHelpText(
    "after",
    "\nExamples:\n  lucidgym fit CartPole-v1 --data runs/moon.parquet --out runs/moon\n  lucidgym fit car.json --data log.csv",
  )
  .action(async (name: string, flags: Flags) => {
    const { seed, data: path } = flags;
    const plugins = await loadPlugins(flags.plugin);
    const plugin = await pluginOrDescribed(plugins, name);
    const { id } = plugin;
    const data = await loadData(path, plugin, { settings: flags.set });
    if (flags.set && !data.log) throw new Error(`--set is for a log, and ${path} states its own settings`);
    const description = describe(plugin, data.settings);
    const { maxEpisodeSteps, rewardThreshold } = description;
    const assumed = assumedFor(plugin, data);
    const origin = {
      env: id,
      settings: data.log ? data.settings : settingsOf(plugin, data.settings),
      seed: String(seed),
      agentSteps: data.agentSteps,
      ...(assumed.length > 0 && { assumed }),
      ...(!plugins.has(id) && { described: { maxEpisodeSteps, rewardThreshold } }),
    };

    const onto = flags.onto === undefined ? undefined : (await openDream(plugins, folderOf(flags.onto).folder)).model;
    if (onto && !data.episodes[0].pictures)
      throw new Error(`--onto learns from frames, and ${path} has none: collect with --frames`);
    if (onto && !(onto.origin.env === id && isDeepStrictEqual(onto.origin.settings, origin.settings))) {
      throw new Error(`${flags.onto} is a model of another environment or other settings than ${path} was recorded in`);
    }

    const { out = nextRunFolder(id) } = flags;
    const model = await inNewFolder(out, () =>
      withProgress("fitting", async ({ update }) => {
        const options = { seed, equations: flags.equations, impacts: data.log?.impacts, onProgress: update };
        const fitted = onto
          ? addPerception(onto, description, data.episodes, { ...options, agentSteps: data.agentSteps })
          : {
              origin,
              ...fitModel(description, data.episodes, options),
              ...(data.log && { realSteps: data.log.steps }),
            };
        await saveModel(out, fitted);
        return fitted;
      }),
    );
    const explanation = explain(model, description);
    report(flags.json, { ...explanation, out }, [
      ...explanation.equations.map(({ text }) => text),
      ...explanation.constants.map(({ name, value, stderr, unit }) =>
        `${name} = ${value.toPrecision(5)} ± ${stderr.toExponential(0)} ${unit}`.trimEnd(),
      ),
      ...explanation.warnings,
      `The model, from ${count(explanation.realSteps)} real steps, is in ${out}`,
    ]);
  });
