import { Command } from "commander";
import { loadAgent } from "../../clients/agent/agent-file.ts";
import { randomActor } from "../../clients/agent/policy.ts";
import { describe, settingsOf } from "../../envs/real.ts";
import { structureOf } from "../../envs/schema.ts";
import { collect as run } from "../../experiments/collect.ts";
import { enoughFor, type LabelShares } from "../../experiments/labels.ts";
import { Random } from "../../numerics/random.ts";
import { deriveSeed } from "../../numerics/seed-sequence.ts";
import { saveDataSet } from "../../worldmodel/data/dataset-file.ts";
import { toNewFile } from "../destination.ts";
import {
  jsonFlag,
  labelsFlag,
  nonEmpty,
  pluginFlag,
  realStepCount,
  type SharedFlags,
  seedFlag,
  setFlag,
} from "../flags.ts";
import { folderOf } from "../models.ts";
import { loadPlugins, pluginNamed } from "../plugins.ts";
import { count, report } from "../print.ts";
import { withProgress } from "../progress.ts";

interface Flags extends SharedFlags {
  readonly steps: number;
  readonly out: string;
  readonly agent?: string;
  readonly frames?: boolean;
  readonly labels?: LabelShares;
}

export const collect = new Command("collect")
  .summary("record real steps as a data set")
  .description("Record real steps, under random actions or an agent's, as a Parquet file.")
  .argument("<ENV>", "a real environment, such as CartPole-v1")
  .requiredOption("--steps <N>", "how many real steps to take", realStepCount)
  .requiredOption("--out <DATA>", "a new file for the data set", nonEmpty)
  .option("--agent <MODEL>", "explore with the agent in this folder or shipped dream (default: random actions)")
  .option("--frames", "also record an 80×120 frame of each observation")
  .addOption(labelsFlag("state=100%").implies({ frames: true }))
  .addOption(seedFlag())
  .addOption(setFlag())
  .addOption(pluginFlag())
  .addOption(jsonFlag())
  .addHelpText(
    "after",
    "\nExample:\n  lucidgym collect CartPole-v1 --steps 200 --set gravity=5 --out runs/moon.parquet",
  )
  .action(async (id: string, flags: Flags) => {
    const { steps, out, seed } = flags;
    const plugin = pluginNamed(await loadPlugins(flags.plugin), id);
    const settings = settingsOf(plugin, flags.set);
    const description = describe(plugin, settings);
    if (flags.frames && !description.view) throw new Error(`${id} does not draw itself, so it has no frames to record`);
    const labels = flags.frames ? enoughFor(steps, flags.labels ?? { state: 1 }) : undefined;
    const random = new Random(deriveSeed(seed, "actions"));
    const { agent, origin } = flags.agent === undefined ? {} : await loadAgent(folderOf(flags.agent).folder);
    // An agent that was not trained in a dream took all of its steps for real.
    const agentSteps = origin?.realSteps ?? origin?.steps ?? 0;
    agent?.requireFits(description, id);
    const actor = agent?.policy.explorer(random) ?? randomActor(description, random);
    const { length } = await toNewFile(out, async () => {
      const episodes = await withProgress("collecting", ({ update }) =>
        run(plugin, { settings, steps, seed, actor, labels, onProgress: update }),
      );
      await saveDataSet(out, {
        env: id,
        settings,
        seed: String(seed),
        agentSteps,
        structure: structureOf(description),
        episodes,
      });
      return episodes;
    });
    report(flags.json, { realSteps: steps, episodes: length, out }, [
      `${count(steps)} real steps in ${count(length)} episodes are in ${out}`,
    ]);
  });
