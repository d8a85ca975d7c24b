/** The choice of environment, model and seed. Each choice begins a new episode. */
import { findSubject, type Subject } from "../offers.ts";
import type { Player } from "../player.ts";
import { defaultSubject, freshScenario, seedOf } from "../scenario.ts";
import { byId, type Panel, watcher } from "./dom.ts";

export function pickers(player: Player): Panel {
  const [env, model] = [byId<HTMLSelectElement>("env"), byId<HTMLSelectElement>("model")];
  const seed = byId<HTMLInputElement>("seed");
  const [listsDiffer, seedDiffers] = [watcher(), watcher()];

  function begin(subject: Subject): void {
    const { driver, ...rest } = player.scenario;
    player.set(freshScenario(subject, { ...rest, driver: driver === "keyboard" ? driver : undefined }));
  }

  /** The changes to the dream stay, so that they can be tried on many episodes. */
  function reseed(next: bigint): void {
    const { scenario, subject } = player;
    player.set({ ...freshScenario(subject, scenario), seed: next, changes: { ...scenario.changes, latent: {} } });
  }

  env.onchange = () => begin(defaultSubject(player.offers[env.selectedIndex]));
  model.onchange = () => begin(findSubject(player.offers, player.scenario.env, model.value || undefined));
  seed.oninput = () => seed.setCustomValidity("");
  seed.onchange = () => {
    const value = seedOf(seed.value.trim());
    if (value !== undefined) return reseed(value);
    seed.setCustomValidity("A seed is a whole number from 0 to 2^64 − 1.");
    seed.reportValidity();
  };
  byId("next-seed").onclick = () => reseed(BigInt.asUintN(64, player.scenario.seed + 1n));

  return {
    changed() {
      const { offers, scenario } = player;
      if (seedDiffers(scenario.seed)) {
        seed.value = String(scenario.seed);
        seed.setCustomValidity("");
      }
      if (!listsDiffer(offers, scenario.env, scenario.model)) return;
      const models = offers.find(({ spec }) => spec.id === scenario.env)?.models ?? [];
      env.replaceChildren(...offers.map(({ spec }) => new Option(spec.id, spec.id)));
      model.replaceChildren(...models.map(({ spec }) => new Option(spec.id, spec.id)), new Option("None", ""));
      env.value = scenario.env;
      model.value = scenario.model ?? "";
      document.title = `${scenario.env} · Lucid Gym`;
    },
  };
}
