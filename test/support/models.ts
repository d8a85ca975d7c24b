/** Records random play and fits it. */

import { describe as describePlugin, settingsOf } from "../../envs/core/real.ts";
import { Random } from "../../numerics/random.ts";
import { randomActor } from "../../training/agent/policy.ts";
import { collect } from "../../training/collect/collect.ts";
import { fitModel } from "../../worldmodel/identify/fit.ts";
import { Dream } from "../../worldmodel/runtime/dream.ts";

export function randomPlay(plugin, steps, { seed = 0, settings = {} } = {}) {
  const actor = randomActor(describePlugin(plugin, settings), new Random(seed + 1000));
  return collect(plugin, { settings, steps, seed, actor });
}

export function fitDream(plugin, steps, { seed = 0, settings = {}, ...options } = {}) {
  const description = describePlugin(plugin, settings);
  const origin = { env: plugin.id, settings: settingsOf(plugin, settings), seed: String(seed), agentSteps: 0 };
  const fitted = fitModel(description, randomPlay(plugin, steps, { seed, settings }), { seed, ...options });
  return new Dream(`dream/${plugin.id}`, { origin, ...fitted }, description);
}

/** The explanation's coefficients as { variable: { term: value } }. */
export function coefficientsOf(dream) {
  const { equations } = dream.explain();
  return Object.fromEntries(
    equations.map(({ variable, terms }) => [
      variable,
      Object.fromEntries(terms.map(({ term, value }) => [term, value])),
    ]),
  );
}

export function largestGap(a, b) {
  if (a.length !== b.length) throw new Error(`the lengths differ: ${a.length} and ${b.length}`);
  return Array.from(a).reduce((most, value, i) => Math.max(most, Math.abs(value - b[i])), 0);
}
