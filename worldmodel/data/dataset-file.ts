/** A data set on disk: one Parquet file with a row per observation. docs/formats.md has the layout. */
import { parquetMetadata, parquetReadObjects } from "hyparquet";
import { type ColumnSource, parquetWriteBuffer } from "hyparquet-writer";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import {
  damaged,
  FileError,
  parseStored,
  readStored,
  sha256,
  storedSeedSchema,
  storedSettingsSchema,
} from "../../numerics/stored.ts";
import type { DataSet, Episode } from "./dataset.ts";

/** The data set that `learn` keeps beside its model. */
export const DATA_FILE = "data.parquet";

const FORMAT = { format: "lucidgym-data", version: 1 };
const KEY = "lucidgym";

const widthsSchema = z.object({ observation: z.int().min(1), action: z.int().min(1), scene: z.int().min(0) });
const schema = z.object({
  env: z.string(),
  settings: storedSettingsSchema,
  seed: storedSeedSchema,
  widths: widthsSchema,
  sha256: z.string(),
});

type Widths = z.infer<typeof widthsSchema>;

function columnNames(widths: Widths): Record<keyof Widths, string[]> {
  const numbered = (stem: string, count: number): string[] => Array.from({ length: count }, (_, i) => `${stem}_${i}`);
  return {
    observation: numbered("obs", widths.observation),
    action: widths.action === 1 ? ["action"] : numbered("action", widths.action),
    scene: numbered("scene", widths.scene),
  };
}

function checksumOf({ env, settings, seed, episodes }: DataSet): string {
  const digests = episodes.map(({ observations, actions, rewards, scene, terminated, truncated }) =>
    sha256(observations, actions, rewards, scene, Uint8Array.of(+terminated, +truncated)),
  );
  return sha256(JSON.stringify([env, settings, seed]), digests.join(""));
}

export async function saveDataSet(path: string, data: DataSet): Promise<void> {
  const { env, settings, seed, episodes } = data;
  const [{ observations, actions, rewards, scene }] = episodes;
  const widths = {
    observation: observations.length / (rewards.length + 1),
    action: actions.length / rewards.length,
    scene: scene.length,
  };
  const names = columnNames(widths);

  type Cell = (episode: Episode, step: number, index: number) => number | boolean | null;
  const column = (name: string, type: ColumnSource["type"], cell: Cell): ColumnSource => ({
    name,
    type,
    // Dictionaries would merge 0 and -0.
    encoding: "PLAIN",
    data: episodes.flatMap((episode, index) =>
      Array.from({ length: episode.rewards.length + 1 }, (_, step) => cell(episode, step, index)),
    ),
  });
  const flag = (name: "terminated" | "truncated"): ColumnSource =>
    column(name, "BOOLEAN", (e, step) => (step === e.rewards.length ? null : step === e.rewards.length - 1 && e[name]));

  const file = parquetWriteBuffer({
    columnData: [
      column("episode", "INT32", (_episode, _step, index) => index),
      ...names.scene.map((name, i) => column(name, "DOUBLE", (e) => e.scene[i])),
      ...names.observation.map((name, i) =>
        column(name, "FLOAT", (e, t) => e.observations[t * widths.observation + i]),
      ),
      ...names.action.map((name, i) => column(name, "DOUBLE", (e, t) => e.actions[t * widths.action + i] ?? null)),
      column("reward", "DOUBLE", (e, t) => e.rewards[t] ?? null),
      flag("terminated"),
      flag("truncated"),
    ],
    kvMetadata: [
      { key: KEY, value: JSON.stringify({ ...FORMAT, env, settings, seed, widths, sha256: checksumOf(data) }) },
    ],
  });
  await writeFileAtomic(path, Buffer.from(file));
}

function episodesOf(rows: readonly Record<string, number>[], widths: Widths): Episode[] {
  const names = columnNames(widths);
  const starts = rows.flatMap((row, i) => (row.episode === rows[i - 1]?.episode ? [] : [i]));
  return starts.map((start, i) => {
    const all = rows.slice(start, starts[i + 1]);
    const steps = all.slice(0, -1);
    return {
      observations: Float32Array.from(all.flatMap((row) => names.observation.map((name) => row[name]))),
      actions: Float64Array.from(steps.flatMap((row) => names.action.map((name) => row[name]))),
      rewards: Float64Array.from(steps, (row) => row.reward),
      scene: Float64Array.from(names.scene, (name) => all[0][name]),
      terminated: Boolean(steps.at(-1)?.terminated),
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
    const { widths, sha256: checksum, ...origin } = parseStored(path, text, FORMAT, schema);
    const data = { ...origin, episodes: episodesOf(await parquetReadObjects({ file, metadata }), widths) };
    if (checksumOf(data) !== checksum) throw damaged(path, "its checksum does not match");
    return data;
  } catch (error) {
    throw error instanceof FileError ? error : damaged(path, error);
  }
}
