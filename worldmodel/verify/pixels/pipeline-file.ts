/** The weights of a pipeline on disk. Its bounds are in the proof's own file, as `pixels`. docs/formats.md has the layout. */
import { join } from "node:path";
import { replaceFile } from "../../../numerics/replace-file.ts";
import { parseStored, readStored } from "../../../numerics/stored.ts";
import { type Pipeline, type PixelFigures, pipelineSchema } from "./pipeline.ts";

export const READER_FILE = "reader.json";

const FORMAT = { format: "lucidgym-reader", version: 1 };
const schema = pipelineSchema.pick({ decoder: true, reader: true });

export async function saveReader(folder: string, { decoder, reader }: Pipeline): Promise<void> {
  await replaceFile(join(folder, READER_FILE), `${JSON.stringify({ ...FORMAT, reader, decoder })}\n`);
}

export async function loadPipeline(folder: string, figures: PixelFigures): Promise<Pipeline> {
  const path = join(folder, READER_FILE);
  return { ...figures, ...parseStored(path, new TextDecoder().decode(await readStored(path)), FORMAT, schema) };
}
