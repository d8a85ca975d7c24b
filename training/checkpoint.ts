/** A training in mid-course: all that it needs to go on as if it had never stopped, in one file. */
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { replaceFile } from "../numerics/replace-file.ts";
import { encodeTensorFile, readTensorFile, type TensorFile, type Tensors } from "../numerics/tensor-file.ts";

export const CHECKPOINT_FILE = "checkpoint.safetensors";

/** Version 1 holds the state of another optimiser. No real step is in a checkpoint, so such a training begins again. */
const FORMAT = { format: "lucidgym-checkpoint", version: 2 };

const schema = z.object({
  /** A hash of what the training began with. Only the same training can go on from here. */
  training: z.string(),
  /** Iterations so far, the best score, and how many scores in a row have equalled it. */
  progress: z.object({ done: z.int().min(0), best: z.number(), ties: z.int().min(0) }),
  /** The words of each generator outside the dream. */
  generators: z.array(z.array(z.uint32())),
  /** The dream's snapshot. */
  snapshot: z.base64(),
});

export type Checkpoint = z.infer<typeof schema>;

export async function saveCheckpoint(folder: string, checkpoint: Checkpoint, tensors: Tensors): Promise<void> {
  await replaceFile(join(folder, CHECKPOINT_FILE), encodeTensorFile({ ...FORMAT, ...checkpoint }, tensors));
}

export async function loadCheckpoint(folder: string): Promise<TensorFile<Checkpoint> | undefined> {
  const path = join(folder, CHECKPOINT_FILE);
  const found = existsSync(path) && (await readTensorFile(path, FORMAT, schema.extend({ version: z.int() })));
  return found && found.description.version === FORMAT.version ? found : undefined;
}

/** For when the trained agent has been saved. */
export async function removeCheckpoint(folder: string): Promise<void> {
  await rm(join(folder, CHECKPOINT_FILE), { force: true });
}
