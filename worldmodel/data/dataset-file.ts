/** A data set on disk: one Parquet file with a row per observation. docs/formats.md has the layout. */
import { parquetMetadata, parquetReadObjects } from "hyparquet";
import { type ColumnSource, parquetWriteBuffer } from "hyparquet-writer";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import type { Structure } from "../../envs/description.ts";
import { Layout } from "../../envs/layout.ts";
import { staleness, structureSchema } from "../../envs/schema.ts";
import {
  damaged,
  FileError,
  parseStored,
  readStored,
  sha256,
  storedSeedSchema,
  storedSettingsSchema,
} from "../../numerics/stored.ts";
import type { Settings } from "../../protocol/spec.ts";
import type { DataSet, Episode } from "./dataset.ts";

/** The data set that `learn` keeps beside its model. */
export const DATA_FILE = "data.parquet";

const FORMAT = { format: "lucidgym-data", version: 1 };
const KEY = "lucidgym";

const schema = z.object({
  env: z.string(),
  settings: storedSettingsSchema,
  seed: storedSeedSchema,
  agentSteps: z.int().min(0),
  structure: structureSchema,
  sha256: z.string(),
});

function columnNames(structure: Structure): Record<"observation" | "action" | "scene", string[]> {
  const { observationWidth, actionWidth, sceneWidth } = new Layout(structure);
  const numbered = (stem: string, count: number): string[] => Array.from({ length: count }, (_, i) => `${stem}_${i}`);
  return {
    observation: numbered("obs", observationWidth),
    action: actionWidth === 1 ? ["action"] : numbered("action", actionWidth),
    scene: numbered("scene", sceneWidth),
  };
}

function checksumOf({ env, settings, seed, agentSteps, structure, episodes }: DataSet): string {
  const digests = episodes.map(({ observations, actions, rewards, scene, ending, truncated }) =>
    sha256(observations, actions, rewards, scene, JSON.stringify([ending, truncated])),
  );
  return sha256(JSON.stringify([env, settings, seed, agentSteps, structure]), digests.join(""));
}

export async function saveDataSet(path: string, data: DataSet): Promise<void> {
  const { episodes, ...origin } = data;
  const names = columnNames(data.structure);

  type Cell = (episode: Episode, step: number, index: number) => number | boolean | string | null;
  const column = (name: string, type: ColumnSource["type"], cell: Cell): ColumnSource => ({
    name,
    type,
    // Dictionaries would merge 0 and -0.
    encoding: "PLAIN",
    data: episodes.flatMap((episode, index) =>
      Array.from({ length: episode.rewards.length + 1 }, (_, step) => cell(episode, step, index)),
    ),
  });
  const atEnd = (
    name: string,
    type: ColumnSource["type"],
    last: (episode: Episode) => boolean | string | null,
    earlier: false | null,
  ): ColumnSource =>
    column(name, type, (e, t) => (t === e.rewards.length ? null : t === e.rewards.length - 1 ? last(e) : earlier));

  const file = parquetWriteBuffer({
    columnData: [
      column("episode", "INT32", (_episode, _step, index) => index),
      ...names.scene.map((name, i) => column(name, "DOUBLE", (e) => e.scene[i])),
      ...names.observation.map((name, i) =>
        column(name, "FLOAT", (e, t) => e.observations[t * names.observation.length + i]),
      ),
      ...names.action.map((name, i) =>
        column(name, "DOUBLE", (e, t) => e.actions[t * names.action.length + i] ?? null),
      ),
      column("reward", "DOUBLE", (e, t) => e.rewards[t] ?? null),
      atEnd("terminated", "BOOLEAN", (e) => e.ending !== undefined, false),
      atEnd("truncated", "BOOLEAN", (e) => e.truncated, false),
      atEnd("ending", "STRING", (e) => e.ending ?? null, null),
    ],
    kvMetadata: [{ key: KEY, value: JSON.stringify({ ...FORMAT, ...origin, sha256: checksumOf(data) }) }],
  });
  await writeFileAtomic(path, Buffer.from(file));
}

function episodesOf(rows: readonly Record<string, number>[], structure: Structure): Episode[] {
  const names = columnNames(structure);
  const starts = rows.flatMap((row, i) => (row.episode === rows[i - 1]?.episode ? [] : [i]));
  return starts.map((start, i) => {
    const all = rows.slice(start, starts[i + 1]);
    const steps = all.slice(0, -1);
    return {
      observations: Float32Array.from(all.flatMap((row) => names.observation.map((name) => row[name]))),
      actions: Float64Array.from(steps.flatMap((row) => names.action.map((name) => row[name]))),
      rewards: Float64Array.from(steps, (row) => row.reward),
      scene: Float64Array.from(names.scene, (name) => all[0][name]),
      ending: steps.at(-1)?.terminated ? String(steps.at(-1)?.ending) : undefined,
      truncated: Boolean(steps.at(-1)?.truncated),
    };
  });
}

export async function loadDataSet(path: string): Promise<DataSet> {
  const file = new Uint8Array(await readStored(path)).buffer;
  try {
    const metadata = parquetMetadata(file);
    const text = metadata.key_value_metadata?.find(({ key }) => key === KEY)?.value;
    if (text === undefined) throw new FileError(path, `is not a ${FORMAT.format} file: \`lucidgym collect\` makes one`);
    const { sha256: checksum, ...origin } = parseStored(path, text, FORMAT, schema);
    const data = { ...origin, episodes: episodesOf(await parquetReadObjects({ file, metadata }), origin.structure) };
    if (checksumOf(data) !== checksum) throw damaged(path, "its checksum does not match");
    return data;
  } catch (error) {
    throw error instanceof FileError ? error : damaged(path, error);
  }
}

/** Loads a data set that must be of `env`, as that is described now under the recording's settings. */
export async function loadDataSetOf(
  path: string,
  env: string,
  describe: (settings: Settings) => Structure,
): Promise<DataSet> {
  const data = await loadDataSet(path);
  if (data.env !== env) throw new FileError(path, `was recorded in ${data.env}, not in ${env}`);
  const changed = staleness(data.structure, describe(data.settings));
  if (changed) throw new FileError(path, `was recorded when ${env} declared another ${changed}: record it again`);
  return data;
}
