/** Wires environments and models together. This is where a dream is handed its description, and nothing more. */
import { describe, makeReal, realSpec } from "../envs/real.ts";
import type { Catalogue } from "../protocol/batch-env.ts";
import { invalid, LucidError } from "../protocol/errors.ts";
import { Dream } from "../worldmodel/dream.ts";
import { loadModel } from "../worldmodel/model-file.ts";
import { shippedModels } from "../worldmodel/shipped.ts";
import { loadPlugins, type Plugins, unknownEnv } from "./plugins.ts";

const PREFIX = "dream/";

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
  return new Dream(PREFIX + (name ?? env), model, describe(plugin, settings));
}

export interface CatalogueOptions {
  /** Files of plugins. */
  readonly plugins?: readonly string[];
  /** Models to offer as `dream/<name>`. One may take a shipped dream's name, and so its place. */
  readonly models?: Iterable<readonly [name: string, model: string]>;
}

export async function createCatalogue(options: CatalogueOptions = {}): Promise<Catalogue> {
  const plugins = await loadPlugins(options.plugins);
  const dreams = new Map<string, Dream>();
  for (const [name, model] of new Map([...shippedModels(), ...(options.models ?? [])])) {
    dreams.set(PREFIX + name, await openDream(plugins, folderOf(model).folder, name));
  }
  const specs = [...[...plugins.values()].map(realSpec), ...[...dreams.values()].map(({ spec }) => spec)];

  function dreamNamed(id: string, field: string): Dream {
    const dream = dreams.get(id);
    if (!dream) throw unknownEnv(id, dreams.keys(), field);
    return dream;
  }

  return {
    list: () => specs,
    make(id, makeOptions) {
      const plugin = plugins.get(id);
      const env = plugin ? makeReal(plugin, makeOptions) : dreams.get(id)?.make(makeOptions);
      if (!env) throw unknownEnv(id, [...plugins.keys(), ...dreams.keys()]);
      return env;
    },
    imagine(source, { dream: id, seed, outputs = source.outputs } = {}) {
      const { spec, rows, autoreset } = source;
      const dream = dreamNamed(id ?? (spec.kind === "dream" ? spec.id : PREFIX + spec.id), "dream");
      const [wanted, offered] = [dreams.get(spec.id)?.model.origin.env ?? spec.id, dream.model.origin.env];
      if (wanted !== offered) throw invalid("dream", `names a model of ${offered}, but the source is ${wanted}`);
      const env = dream.make({
        rows,
        autoreset,
        outputs,
        settings: spec.settings,
        maxEpisodeSteps: spec.maxEpisodeSteps,
      });
      return { env, observed: env.enter(source.situation(), seed) };
    },
    explain(id) {
      if (plugins.has(id)) throw new LucidError("unsupported", `${id} is real: only a dream can be explained`, "id");
      return dreamNamed(id, "id").explain();
    },
  };
}
