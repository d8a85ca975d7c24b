/** Wires environments and models together. This is where a dream is handed its description, and nothing more. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Agent } from "../clients/agent/agent.ts";
import { AGENT_FILE, loadAgent } from "../clients/agent/agent-file.ts";
import { checkFinite } from "../envs/arguments.ts";
import { Layout } from "../envs/layout.ts";
import { describe, makeReal, realSpec } from "../envs/real.ts";
import type { Catalogue, Situation } from "../protocol/batch-env.ts";
import { invalid, LucidError } from "../protocol/errors.ts";
import type { Settings } from "../protocol/spec.ts";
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
  return new Dream(PREFIX + (name ?? env), model, describe(plugin, settings), {
    hasAgent: existsSync(join(folder, AGENT_FILE)),
  });
}

/** Every row of `situation`, with these variables changed. */
function withLatent(situation: Situation, layout: Layout, latent: Readonly<Record<string, number>>): Situation {
  for (const [name, value] of Object.entries(latent)) {
    const place = layout.indexOf(name);
    if (place < 0)
      throw invalid(
        `latent.${name}`,
        `is unknown: the variables are ${layout.variables.map((each) => each.name).join(", ")}`,
      );
    if (layout.variables[place].kind === "flag" && value !== 0 && value !== 1)
      throw invalid(`latent.${name}`, `must be 0 or 1, not ${value}`);
    checkFinite(`latent.${name}`, [value], 1, 1);
    for (let at = place; at < situation.state.length; at += layout.stateWidth) situation.state[at] = value;
  }
  return situation;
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
  const agents = new Map<string, Agent>();
  for (const [name, model] of new Map([...shippedModels(), ...(options.models ?? [])])) {
    const { folder } = folderOf(model);
    const dream = await openDream(plugins, folder, name);
    dreams.set(PREFIX + name, dream);
    if (!dream.spec.capabilities.includes("act")) continue;
    const { agent } = await loadAgent(folder);
    agent.requireFits(dream.spec, dream.spec.id);
    agents.set(PREFIX + name, agent);
  }
  const specs = [...[...plugins.values()].map(realSpec), ...[...dreams.values()].map(({ spec }) => spec)];

  function dreamNamed(id: string, field: string): Dream {
    const dream = dreams.get(id);
    if (!dream) throw unknownEnv(id, dreams.keys(), field);
    return dream;
  }

  const familyOf = (id: string): string => {
    const env = dreams.get(id)?.model.origin.env ?? id;
    return plugins.get(env)?.variantOf ?? env;
  };

  /** `dream`, unless the settings turn its environment into a variant that has a dream of its own. */
  function dreamWith(dream: Dream, settings: Settings = {}): Dream {
    const wanted = { ...dream.spec.settings, ...settings };
    const isDefault = ({ spec, model }: Dream): boolean => spec.id === PREFIX + model.origin.env;
    const variants = [...dreams.values()].filter(
      (other) => isDefault(dream) && isDefault(other) && familyOf(other.spec.id) === familyOf(dream.spec.id),
    );
    return [dream, ...variants].find(({ spec }) => isDeepStrictEqual({ ...spec.settings }, wanted)) ?? dream;
  }

  return {
    list: () => specs,
    make(id, makeOptions) {
      const plugin = plugins.get(id);
      if (plugin) return makeReal(plugin, makeOptions);
      const dream = dreams.get(id);
      if (!dream) throw unknownEnv(id, [...plugins.keys(), ...dreams.keys()]);
      return dreamWith(dream, makeOptions?.settings).make(makeOptions);
    },
    imagine(source, { dream: id, seed, outputs = source.outputs, whatIf = source.spec.whatIf, latent } = {}) {
      const { spec, rows, autoreset } = source;
      const named = dreamNamed(id ?? (spec.kind === "dream" ? spec.id : PREFIX + spec.id), "dream");
      if (familyOf(named.spec.id) !== familyOf(spec.id)) {
        throw invalid("dream", `names a model of ${named.model.origin.env}, but the source is ${spec.id}`);
      }
      const settings = Object.fromEntries(
        Object.entries(spec.settings).filter(([name]) => !Object.hasOwn(whatIf ?? {}, name)),
      );
      const dream = dreamWith(named, settings);
      const situation = withLatent(source.situation(), new Layout(dream.model.structure), latent ?? {});
      const env = dream.make({ rows, autoreset, outputs, settings, whatIf, maxEpisodeSteps: spec.maxEpisodeSteps });
      return { env, observed: env.enter(situation, seed) };
    },
    act(id, observations) {
      const agent = agents.get(plugins.has(id) ? id : dreamNamed(id, "id").spec.id);
      if (!agent)
        throw new LucidError(
          "unsupported",
          `${id} has no agent: name a dream that \`learn\` or \`train\` gave one`,
          "id",
        );
      const width = agent.shape.observationWidth;
      checkFinite("observations", observations, Math.max(Math.ceil(observations.length / width), 1), width);
      return agent.policy.actor()(Float32Array.from(observations));
    },
    perceive(id, perceiveOptions) {
      if (!plugins.has(id)) return dreamNamed(id, "id").perceive(perceiveOptions);
      throw new LucidError("unsupported", `${id} is real: only a dream can perceive, such as ${PREFIX}${id}`, "id");
    },
    explain(id) {
      if (plugins.has(id)) throw new LucidError("unsupported", `${id} is real: only a dream can be explained`, "id");
      return dreamNamed(id, "id").explain();
    },
  };
}
