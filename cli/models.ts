/** Opens stored models. This is where a dream is handed its description, and nothing more. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { AGENT_FILE } from "../clients/agent/agent-file.ts";
import { describe } from "../envs/real.ts";
import { Dream } from "../worldmodel/dream.ts";
import { loadModel } from "../worldmodel/model-file.ts";
import { shippedModels } from "../worldmodel/shipped.ts";
import type { Plugins } from "./plugins.ts";

/** A dream's id begins with this. */
export const PREFIX = "dream/";

/** The folder of a MODEL argument, which is a folder or the id of a shipped dream. */
export function folderOf(model: string): { folder: string; shipped: boolean } {
  if (!model.startsWith(PREFIX)) return { folder: model, shipped: false };
  const shipped = shippedModels();
  const folder = shipped.get(model.slice(PREFIX.length));
  if (folder) return { folder, shipped: true };
  const ids = [...shipped.keys()].map((id) => PREFIX + id).join(", ");
  throw new Error(`${model} is not a shipped dream: choose from ${ids}, or write a folder as ./${model}`);
}

/** The model in `folder`, as `dream/<name>`. The name is by default its real environment's id. */
export async function openDream(plugins: Plugins, folder: string, name?: string): Promise<Dream> {
  const model = await loadModel(folder);
  const { env, settings } = model.origin;
  const plugin = plugins.get(env);
  if (!plugin) throw new Error(`${folder} is a model of ${env}: name that environment's file with --plugin`);
  return new Dream(PREFIX + (name ?? env), model, describe(plugin, settings), {
    hasAgent: existsSync(join(folder, AGENT_FILE)),
  });
}
