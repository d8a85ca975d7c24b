/** What a fit takes from a stored model of the same system, which was fitted to the first of its steps. */
import { isDeepStrictEqual } from "node:util";
import { rulesOf } from "../../envs/core/declared-task.ts";
import type { Description } from "../../envs/core/description.ts";
import { structureOf } from "../../envs/core/schema.ts";
import { countSteps, digestOf, type Episode } from "../data/dataset.ts";
import { MOST_DIGESTS, type WorldModel } from "../model/model.ts";
import type { Model } from "./estimator/model.ts";
import type { NoiseLevels } from "./estimator/noise-levels.ts";

export interface WarmStart {
  readonly model: Omit<Model, "structure">;
  /** Of the hidden variables alone. The others' is guessed from their readings. */
  readonly noise: NoiseLevels;
  readonly hasNetworks: boolean;
}

/** Whether two values would be stored alike. */
const isSame = (a: unknown, b: unknown): boolean =>
  isDeepStrictEqual(JSON.parse(JSON.stringify(a)), JSON.parse(JSON.stringify(b)));

/** Undefined where `earlier` has no equations, or has them in other variables. */
export function warmStartFrom(earlier: WorldModel, description: Description): WarmStart | undefined {
  const { hasEquations, structure, controls, hidden, guards, delays, members, residuals } = earlier;
  // The notes on what was inferred change with the steps, and are only for readers.
  const [then, now] = [structure, structureOf(description)].map((each) => ({ ...each, inferred: undefined }));
  if (!hasEquations || !isSame(then, now)) return undefined;
  return {
    model: { controls, hidden, guards, delays, equations: members[0] },
    noise: new Map(hidden.map(({ name, noise }) => [name, { process: noise ** 2, sensor: 0, relative: 0 }])),
    hasNetworks: residuals.some(Boolean),
  };
}

/** Whether `model` was fitted to exactly these episodes, under this description. */
export function isFitTo(model: WorldModel, description: Description, episodes: readonly Episode[]): boolean {
  const { described } = model.origin;
  const learnsReward = !!(model.reward ?? model.rewardFormula ?? model.rewardRanges);
  return (
    model.realSteps === countSteps(episodes) &&
    isSame(model.digests, episodes.slice(0, MOST_DIGESTS).map(digestOf)) &&
    isSame(model.structure, structureOf(description)) &&
    learnsReward === !description.task?.reward &&
    (!described || isSame(described, rulesOf(description)))
  );
}
