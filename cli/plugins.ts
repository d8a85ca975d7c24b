/** The real environments at hand: those built in, and those in files that the operator names. */
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import cartPole from "../envs/builtin/cartpole.ts";
import lander, { continuousLander } from "../envs/builtin/lander/index.ts";
import { checkPlugin } from "../envs/check-plugin.ts";
import type { Plugin } from "../envs/plugin.ts";
import { readStored } from "../numerics/stored.ts";
import { LucidError, messageOf } from "../protocol/errors.ts";

export type Plugins = ReadonlyMap<string, Plugin>;

async function importPlugin(file: string): Promise<Plugin> {
  // Node's own message for a missing module would name the importer, and not the user's path.
  await readStored(file);
  try {
    const { default: plugin } = await import(pathToFileURL(resolve(file)).href);
    return checkPlugin(plugin);
  } catch (error) {
    throw new Error(`${file} does not have a plugin as its default export: ${messageOf(error)}`);
  }
}

export async function loadPlugins(files: readonly string[] = []): Promise<Plugins> {
  const plugins = new Map([cartPole, lander, continuousLander].map((plugin) => [plugin.id, plugin]));
  for (const file of files) {
    const plugin = await importPlugin(file);
    if (plugins.has(plugin.id)) throw new Error(`${file} has the id ${plugin.id}, which is taken`);
    plugins.set(plugin.id, plugin);
  }
  return plugins;
}

export function unknownEnv(id: string, known: Iterable<string>, field = "id"): LucidError {
  return new LucidError("unknown_env", `there is no environment "${id}": choose from ${[...known].join(", ")}`, field);
}

export function pluginNamed(plugins: Plugins, id: string): Plugin {
  const plugin = plugins.get(id);
  if (!plugin) throw unknownEnv(id, plugins.keys());
  return plugin;
}
