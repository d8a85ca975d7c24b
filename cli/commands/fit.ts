import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Command, Option } from "commander";
import { rulesOf } from "../../envs/core/declared-task.ts";
import { describe, settingsOf } from "../../envs/core/real.ts";
import { structureOf } from "../../envs/core/schema.ts";
import { setThreads } from "../../numerics/threads/pool.ts";
import { asLogged } from "../../worldmodel/data/log/outcomes.ts";
import { type Environment, environmentOf } from "../../worldmodel/data/minari/environment.ts";
import { openMinari } from "../../worldmodel/data/minari/minari.ts";
import type { Roles } from "../../worldmodel/data/series/roles.ts";
import { explain } from "../../worldmodel/explain/explain.ts";
import { realStepsOf } from "../../worldmodel/explain/written.ts";
import { addPerception, fitModel } from "../../worldmodel/identify/fit.ts";
import { saveModel } from "../../worldmodel/model/model-file.ts";
import { PRESETS } from "../../worldmodel/paper/study/presets.ts";
import { Dream } from "../../worldmodel/runtime/dream.ts";
import { MODEL_HYPERPARAMETERS } from "../../worldmodel/settings/record.ts";
import { assumedBeside, carryData, copyData, holdsStates } from "../carried-data.ts";
import { assumedFor, loadAll } from "../data.ts";
import { allOrNothing, nextRunFolder } from "../destination.ts";
import { fitPaper, type PaperFlags } from "../fit-paper.ts";
import { writeReport } from "../fit-report.ts";
import {
  engineFlag,
  equationsFlag,
  jsonFlag,
  nonEmpty,
  pluginFlag,
  repeated,
  type SharedFlags,
  seedFlag,
  setFlag,
  threadsFlag,
  wholeNumber,
} from "../flags.ts";
import { folderOf, openDream } from "../models.ts";
import { isDescriptionFile, loadPlugins, type Plugins, pluginOrDescribed } from "../plugins.ts";
import { report } from "../print.ts";
import { equationLines, inferredLines, verdictLines } from "../print-explanation.ts";
import { withProgress } from "../progress.ts";
import { columnLines, loadSeries, seriesFlags } from "../series.ts";
import { type Given, holdsEnvironmentLog, loadUndescribed, partlyDescribed } from "../undescribed.ts";

/** Each architecture, with the flags that are for it alone. */
const ARCHITECTURES = {
  structured: ["--onto", "--no-equations"],
  paper: ["--preset", "--training-steps", "--backend"],
};

interface Flags extends SharedFlags, PaperFlags, Roles {
  readonly threads: number;
  readonly data: readonly string[];
  readonly arch: keyof typeof ARCHITECTURES;
  readonly onto?: string;
  readonly shiftedInput?: readonly string[] | false;
  readonly equations: boolean;
}

function refuseOthersFlags(command: Command, arch: Flags["arch"]): void {
  for (const option of command.options) {
    const owner = Object.entries(ARCHITECTURES).find(([, own]) => own.includes(option.long ?? ""))?.[0] ?? arch;
    if (owner !== arch && command.getOptionValueSource(option.attributeName()) === "cli")
      throw new Error(`${option.long} is for --arch ${owner}`);
  }
}

/** `--data` takes every word up to the next flag, and the last of them may be ENV. */
function envAndPaths(
  plugins: Plugins,
  given: string | undefined,
  words: readonly string[],
): [string | undefined, string[]] {
  const isEnv = (word: string): boolean =>
    plugins.has(word) || /\.json$/i.test(word) || !(existsSync(word) || /[./]/.test(word));
  const env = given ?? words.slice(1).find(isEnv);
  const paths = words.filter((word, i) => i === 0 || given !== undefined || word !== env);
  const twice = paths.find((path, i) => paths.findIndex((other) => resolve(other) === resolve(path)) < i);
  if (twice) throw new Error(`--data names ${twice} twice: leave one out`);
  return [env, paths];
}

const givenAmong = (command: Command, flags: readonly (string | undefined)[]): Option | undefined =>
  command.options.find(
    (option) => flags.includes(option.long) && command.getOptionValueSource(option.attributeName()) === "cli",
  );

const SERIES_ROLES = ["--state", "--angle", "--input", "--time", "--term"];

/** With no ENV, a Minari data set says what it is of. */
async function minariEnvironment(command: Command, path: string, plugins: Plugins): Promise<Environment | undefined> {
  const minari = await openMinari(path);
  const given = minari && givenAmong(command, SERIES_ROLES);
  if (given)
    throw new Error(`${given.long} is for a time series, and ${path} is a Minari data set: give a JSON description`);
  return minari && environmentOf(minari, plugins, command.opts().dt);
}

/** What is stated of an environment whose variables are to be inferred. Undefined for a known one, and for a time series. */
async function partDescribed(
  command: Command,
  env: string | undefined,
  path: string,
  minari: Environment | undefined,
  plugins: Plugins,
): Promise<Given | undefined> {
  if (env !== undefined) return !plugins.has(env) && isDescriptionFile(env) ? partlyDescribed(env) : undefined;
  const isUndescribed = minari
    ? !plugins.has(minari.plugin.id)
    : !givenAmong(command, SERIES_ROLES) && (await holdsEnvironmentLog(path));
  return isUndescribed ? { description: { dt: command.opts().dt } } : undefined;
}

function refuseOtherRoute(command: Command, env: string | undefined): void {
  const foreign = env === undefined ? ["--set", "--onto", "--arch"] : seriesFlags().map(({ long }) => long);
  const given = givenAmong(command, foreign);
  if (!given) return;
  throw new Error(
    env === undefined
      ? `${given.long} is for a fit to an environment: name one, as in \`lucidgym fit ENV --data PATH\``
      : `${given.long} is for a time series with no ENV, and ${env} was taken for one: leave either out. Each column needs a flag of its own`,
  );
}

export const fit = new Command("fit")
  .summary("fit a world model to a time series, a log or a data set")
  .description(
    "Discover the equations, noise and start states of an environment from recorded steps. " +
      "With no ENV, the variables of a Gymnasium log or a Minari data set are inferred. Any other files are read as a time series: a column time is the time, episode parts the runs, and the other numbers are states. " +
      "From steps with frames, also learn to see and to draw. " +
      "With --arch paper, train the paper's VAE and LSTM on the frames instead; the same command resumes that.",
  )
  .argument("[ENV]", "the real environment that the data come from, or a JSON file that describes it")
  .requiredOption(
    "--data <PATH...>",
    "your own logs as CSV or Parquet, a Minari data set's folder, a file from `collect`, or a folder from `learn` (repeatable)",
    repeated,
  )
  .option(
    "--out <DIR>",
    "a new folder for the model and a copy of the data (default: runs/ENV-1, runs/ENV-2, ...)",
    nonEmpty,
  )
  .option(
    "--onto <MODEL>",
    "keep this model's dynamics, and learn only to see and draw from the data's frames",
    nonEmpty,
  );
for (const option of seriesFlags()) fit.addOption(option);
fit
  .option(
    "--shifted-input <NAME>",
    "an input whose rows hold the value that led to them (repeatable; default: found from the data)",
    (text, earlier?: string[] | false) => repeated(text, earlier || []),
  )
  .option("--no-shifted-input", "take each row to hold the inputs that were applied from it")
  .addOption(setFlag("a setting that your log was made with, such as continuous=true"))
  .addOption(equationsFlag())
  .addOption(
    new Option("--arch <NAME>", "our model with equations, or the paper's networks")
      .choices(Object.keys(ARCHITECTURES))
      .default("structured"),
  )
  .addOption(
    new Option("--preset <NAME>", "for --arch paper: its size, as in `reproduce`")
      .choices(Object.keys(PRESETS))
      .default("cpu"),
  )
  .option(
    "--training-steps <N>",
    "for --arch paper: the VAE's, with the LSTM's in proportion (default: the preset's)",
    wholeNumber(1, 1e7),
  )
  .addOption(engineFlag("for --arch paper: TensorFlow.js's back end"))
  .addOption(seedFlag())
  .addOption(threadsFlag())
  .addOption(pluginFlag())
  .addOption(jsonFlag())
  .addHelpText(
    "after",
    "\nExample:\n  lucidgym fit --data swing.csv --angle theta --input torque --out runs/swing\n  lucidgym fit CartPole-v1 --data runs/moon.parquet --out runs/moon\n  lucidgym fit car.json --data log.csv\n  lucidgym fit CartPole-v1 --data runs/frames.parquet --arch paper",
  )
  .action(async (given: string | undefined, flags: Flags, command: Command) => {
    setThreads(flags.threads);
    refuseOthersFlags(command, flags.arch);
    const { seed } = flags;
    const plugins = await loadPlugins(flags.plugin);
    const [name, paths] = envAndPaths(plugins, given, flags.data);
    refuseOtherRoute(command, name);
    const timing = { stated: flags.shiftedInput === false ? [] : flags.shiftedInput };
    const minari = name === undefined ? await minariEnvironment(command, paths[0], plugins) : undefined;
    const part = await partDescribed(command, name, paths[0], minari, plugins);
    const inferred = part && (await loadUndescribed(paths, part, plugins, { settings: flags.set, timing }));
    const series = name === undefined && !minari && !part ? await loadSeries(paths, flags, plugins, timing) : undefined;
    const plugin = (series ?? inferred ?? minari)?.plugin ?? (await pluginOrDescribed(plugins, name as string));
    const { id } = plugin;
    const data = (series ?? inferred)?.data ?? (await loadAll(paths, plugin, { settings: flags.set, timing }));
    const path = paths.join(", ");
    if (flags.set && !data.log) throw new Error(`--set is for a log, and ${path} states its own settings`);
    if (flags.shiftedInput && !data.log?.lateInputs)
      throw new Error(`--shifted-input is for a log, and ${path} is a data set`);
    const description = describe(plugin, data.settings);
    const inherited = await assumedBeside(data);
    const assumed = [
      ...new Set([...inherited, ...((inferred ?? minari)?.notes ?? []), ...assumedFor(plugin, data, Boolean(series))]),
    ];
    // Steps that came from a log state no more of the physics than the log did.
    const stated = Object.entries(settingsOf(plugin, data.settings)).filter(
      ([key]) => Object.hasOwn(data.settings, key) || !Object.hasOwn(plugin.physics ?? {}, key),
    );
    const origin = {
      env: id,
      settings: Object.fromEntries(stated),
      seed: String(seed),
      agentSteps: data.agentSteps,
      ...(assumed.length > 0 && { assumed }),
      ...(!plugins.has(id) && { described: rulesOf(description) }),
      ...(data.log?.lateInputs && { lateInputs: [...data.log.lateInputs] }),
      ...(series && { series: series.mapping }),
    };

    if (flags.arch === "paper") {
      const { dream, out } = await fitPaper(description, data.episodes, origin, flags);
      const explanation = dream.explain();
      const last = `The model, from ${realStepsOf(explanation.realSteps)}, is in ${out}`;
      const page = await writeReport(out, explanation);
      return report(flags.json, { ...explanation, out, report: page.report }, [
        ...verdictLines(explanation.verdict),
        ...explanation.learned,
        ...explanation.warnings,
        ...page.lines,
        last,
      ]);
    }

    const baseFolder = flags.onto === undefined ? undefined : folderOf(flags.onto).folder;
    const base = baseFolder === undefined ? undefined : await openDream(plugins, baseFolder);
    if (base && !(base instanceof Dream))
      throw new Error(`--onto keeps a model's equations, and ${flags.onto} has none`);
    const onto = base?.model;
    if (onto && !data.episodes[0].pictures)
      throw new Error(`--onto learns from frames, and ${path} has none: collect with --frames`);
    if (onto && !(onto.origin.env === id && isDeepStrictEqual(onto.origin.settings, origin.settings))) {
      throw new Error(`${flags.onto} is a model of another environment or other settings than ${path} was recorded in`);
    }

    const { out = nextRunFolder(id) } = flags;
    const model = await allOrNothing(out, (staging) =>
      withProgress("fitting", async ({ update }) => {
        // This comes first, so that a full disk shows before the long work.
        if (baseFolder !== undefined && (await holdsStates(baseFolder))) await copyData(baseFolder, staging);
        else await carryData(staging, data, origin, structureOf(description));
        const options = { seed, equations: flags.equations, impacts: data.log?.impacts, onProgress: update };
        const fitted = onto
          ? addPerception(onto, description, data.episodes, { ...options, agentSteps: data.agentSteps })
          : {
              origin: { ...origin, hyperparameters: MODEL_HYPERPARAMETERS },
              ...fitModel(asLogged(description, data.log), data.episodes, options),
              ...(data.log && { realSteps: data.log.steps }),
            };
        await saveModel(staging, fitted);
        return fitted;
      }),
    );
    const explanation = explain(model, description);
    const page = await writeReport(out, explanation, {
      model,
      description,
      episodes: data.episodes,
      source: path,
      columns: series?.columns,
      keptDynamics: Boolean(onto),
    });
    report(
      flags.json,
      { ...explanation, columns: series?.columns, inferred: description.inferred, out, report: page.report },
      [
        ...verdictLines(explanation.verdict),
        ...(series ? columnLines(series.columns) : []),
        ...equationLines(explanation),
        ...(description.inferred ? inferredLines(description.inferred, explanation) : []),
        "",
        ...explanation.constants.map(({ name, value, stderr, unit }) =>
          `${name} = ${value.toPrecision(5)} ± ${stderr.toExponential(0)} ${unit}`.trimEnd(),
        ),
        ...explanation.warnings,
        ...page.lines,
        `The model, from ${realStepsOf(explanation.realSteps)}, is in ${out}`,
      ],
    );
  });
