/** The invariant set that an agent was tuned with. It lies beside the agent, and `verify` tries it first but does not trust it. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../../numerics/replace-file.ts";
import { parseStored, readStored } from "../../numerics/stored.ts";
import { type Invariant, invariantSchema } from "./obligation.ts";

export const INVARIANT_FILE = "invariant.json";

const FORMAT = { format: "lucidgym-invariant", version: 1 };

export function saveInvariant(folder: string, invariant: Invariant): Promise<void> {
  return replaceFile(join(folder, INVARIANT_FILE), `${JSON.stringify({ ...FORMAT, ...invariant }, null, 2)}\n`);
}

export async function loadInvariant(folder: string): Promise<Invariant | undefined> {
  const path = join(folder, INVARIANT_FILE);
  if (!existsSync(path)) return undefined;
  return parseStored(path, new TextDecoder().decode(await readStored(path)), FORMAT, invariantSchema);
}
