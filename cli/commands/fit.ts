import { statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Command } from "commander";
import { describe, settingsOf } from "../../envs/real.ts";
import { DATA_FILE, loadDataSetOf } from "../../worldmodel/data/dataset-file.ts";
import { explain } from "../../worldmodel/explain/explain.ts";
import { addPerception, fitModel } from "../../worldmodel/fit.ts";
import { saveModel } from "../../worldmodel/model-file.ts";
import { inNewFolder, nextRunFolder } from "../destination.ts";
import { equationsFlag, jsonFlag, nonEmpty, pluginFlag, type SharedFlags, seedFlag } from "../flags.ts";
import { folderOf, openDream } from "../models.ts";
import { loadPlugins, pluginNamed } from "../plugins.ts";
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
  .argument("<ENV>", "the real environment that the data come from")
  .requiredOption("--data <PATH>", "a file from `collect`, or a folder from `learn`", nonEmpty)
  .option("--out <DIR>", "a new folder for the model (default: runs/ENV-1, runs/ENV-2, ...)", nonEmpty)
  .option(
    "--onto <MODEL>",
    "keep this model's dynamics, and learn only to see and draw from the data's frames",
    nonEmpty,
  )
  .addOption(equationsFlag())
  .addOption(seedFlag())
  .addOption(pluginFlag())
  .addOption(jsonFlag())
  .addHelpText("after", "\nExample:\n  lucidgym fit CartPole-v1 --data runs/moon.parquet --out runs/moon")
  .action(async (id: string, flags: Flags) => {
    const { seed, data: path } = flags;
    const plugins = await loadPlugins(flags.plugin);
    const plugin = pluginNamed(plugins, id);
    const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
    const data = await loadDataSetOf(isFolder ? join(path, DATA_FILE) : path, id, (settings) =>
      describe(plugin, settings),
    );
    const origin = {
      env: id,
      settings: settingsOf(plugin, data.settings),
      seed: String(seed),
      agentSteps: data.agentSteps,
    };
    const description = describe(plugin, data.settings);

    const onto = flags.onto === undefined ? undefined : (await openDream(plugins, folderOf(flags.onto).folder)).model;
    if (onto && !(onto.origin.env === id && isDeepStrictEqual(onto.origin.settings, origin.settings))) {
      throw new Error(`${flags.onto} is a model of another environment or other settings than ${path} was recorded in`);
    }
    if (onto && !data.episodes[0].pictures)
      throw new Error(`--onto learns from frames, and ${path} has none: collect with --frames`);

    const { out = nextRunFolder(id) } = flags;
    const model = await inNewFolder(out, () =>
      withProgress("fitting", async ({ update }) => {
        const options = { seed, equations: flags.equations, onProgress: update };
        const fitted = onto
          ? addPerception(onto, description, data.episodes, { ...options, agentSteps: data.agentSteps })
          : { origin, ...fitModel(description, data.episodes, options) };
        await saveModel(out, fitted);
        return fitted;
      }),
    );
    const explanation = explain(model, description);
    report(flags.json, { ...explanation, out }, [
      ...explanation.equations.map(({ text }) => text),
      ...explanation.warnings,
      `The model, from ${count(explanation.realSteps)} real steps, is in ${out}`,
    ]);
  });
