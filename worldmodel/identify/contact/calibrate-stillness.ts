/** Chooses a fitted model's threshold of stillness anew, from episodes in which the body comes to rest and is disturbed. */
import { type Description, endingsOf } from "../../../envs/core/description.ts";
import type { Random } from "../../../numerics/random.ts";
import type { Episode } from "../../data/dataset.ts";
import { withReflections } from "../../data/reflection.ts";
import { transitionsOf } from "../../data/transitions.ts";
import { Geometry } from "../../model/contact/geometry.ts";
import { recordedSurroundings } from "../../model/contact/surroundings.ts";
import { Regimes } from "../../model/equations/regimes.ts";
import type { WorldModel } from "../../model/model.ts";
import { fitExperience } from "../fit-experience.ts";
import { fitStillness } from "./fit-stillness.ts";
import { imaginedStillness } from "./imagined-stillness.ts";

/** `episodes` hold exact states, and the caller counts their steps. A model without contact is returned as it is. */
export function withCalibratedStillness(
  model: WorldModel,
  description: Description,
  episodes: readonly Episode[],
  random: Random,
): WorldModel {
  const { structure, contact, controls, experience } = model;
  const geometry = Geometry.of(structure);
  if (!geometry || !contact) return model;
  const recorded = transitionsOf(episodes, description);
  const mirrored = withReflections(description, recorded);
  const level = fitStillness(geometry, recorded, endingsOf(description.task).length, structure.dt ?? 1);
  const around = recordedSurroundings(geometry, mirrored, level);
  const stillness = imaginedStillness(model, contact.responses[0], recorded, around, random);
  // The speeds of contact are counted in octaves above the threshold.
  const regimes = new Regimes(structure.actionSpace, controls);
  const { speeds } = fitExperience(structure, regimes, mirrored, { ...around, stillness });
  return { ...model, contact: { ...contact, stillness }, experience: { ...experience, speeds } };
}
