/** A network for the reward, where the task does not declare it. */
import type { Structure } from "../../envs/description.ts";
import { FIRST_DECLARED_ENDING } from "../../envs/world.ts";
import { Head } from "./head.ts";
import { actionFeatures, type Feature, sceneFeatures, stateFeatures } from "./inputs.ts";

/** `endings` is the number of those that physics decides. Leaving the bounds shows in the state. */
export function rewardHead(structure: Structure, endings: number): Head {
  const ended = Array.from(
    { length: endings },
    (_, i): Feature =>
      (step, row) =>
        +(step.ending[row] === FIRST_DECLARED_ENDING + i),
  );
  const states = [...stateFeatures(structure, "state"), ...stateFeatures(structure, "next")];
  return new Head([...states, ...actionFeatures(structure), ...sceneFeatures(structure), ...ended], 1);
}
