/** Wires environments and models together. */
import { isDeepStrictEqual } from "node:util";
import type { Agent } from "../clients/agent/agent.ts";
import { loadAgent } from "../clients/agent/agent-file.ts";
import cartPole from "../envs/builtin/cartpole.ts";
import lander, { continuousLander } from "../envs/builtin/lander/index.ts";
import { Layout } from "../envs/layout.ts";
import { makeReal, realSpec } from "../envs/real.ts";
import { checkFinite } from "../protocol/arguments.ts";
import type { Catalogue, Cost, Situation } from "../protocol/batch-env.ts";
import { invalid, LucidError } from "../protocol/errors.ts";
import type { Settings } from "../protocol/spec.ts";
import type { Dream } from "../worldmodel/dream.ts";
import { shippedModels } from "../worldmodel/shipped.ts";
import { folderOf, openDream, PREFIX } from "./models.ts";
import { loadPlugins, unknownEnv } from "./plugins.ts";

/** Round figures from `npm run bench` and the heap. A dream of bodies in contact is the dearer kind. */
const COSTS = {
  cartPole: { stepMicroseconds: 0.1, rowBytes: 2 ** 9 },
  lander: { stepMicroseconds: 5, rowBytes: 2 ** 14 },
  dream: { stepMicroseconds: 0.3, rowBytes: 2 ** 10 },
  contactDream: { stepMicroseconds: 1.2, rowBytes: 2 ** 11 },
};

const BUILT_IN = new Map([
  [cartPole.id, COSTS.cartPole],
  [lander.id, COSTS.lander],
  [continuousLander.id, COSTS.lander],
]);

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
    imagine(source, { dream: id, seed, outputs = source.outputs, whatIf = source.spec.whatIf, latent, firstRow } = {}) {
      const { spec, rows, autoreset } = source;
      const named = dreamNamed(id ?? (spec.kind === "dream" ? spec.id : PREFIX + spec.id), "dream");
      if (familyOf(named.spec.id) !== familyOf(spec.id)) {
        throw invalid("dream", `names a model of ${named.model.origin.env}, but the source is ${spec.id}`);
      }
      const settings = Object.fromEntries(
        Object.entries(spec.settings).filter(
          ([name]) => Object.hasOwn(named.spec.settings, name) && !Object.hasOwn(whatIf ?? {}, name),
        ),
      );
      const dream = dreamWith(named, settings);
      const situation = withLatent(source.situation(), new Layout(dream.model.structure), latent ?? {});
      const options = { rows, autoreset, outputs, settings, whatIf, maxEpisodeSteps: spec.maxEpisodeSteps, firstRow };
      const env = dream.make(options);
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
    costOf(id): Cost | undefined {
      const real = BUILT_IN.get(id);
      if (real) return { ...real, trusted: true };
      const model = dreams.get(id)?.model;
      if (!model) return undefined;
      // A dream runs its environment's reward, which a plugin may have written.
      const trusted = BUILT_IN.has(model.origin.env) || !plugins.has(model.origin.env);
      return { ...(model.contact ? COSTS.contactDream : COSTS.dream), trusted };
    },
    explain(id) {
      if (plugins.has(id)) throw new LucidError("unsupported", `${id} is real: only a dream can be explained`, "id");
      return dreamNamed(id, "id").explain();
    },
  };
}
