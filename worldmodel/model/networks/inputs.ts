/** What the model's networks read: variables with angles as sines and cosines, and the action. */

import { isGround, type Structure } from "../../../envs/core/description.ts";
import { Layout } from "../../../envs/core/layout.ts";
import { choicesOf, widthOf } from "../../../protocol/spec.ts";
import type { Transitions } from "../../data/transitions.ts";

/** A network's input: a column of one of the steps' arrays, as it is, or its sine or cosine, or whether it `equals` a number. */
export interface Feature {
  readonly from: "state" | "next" | "action" | "scene" | "ending";
  readonly column: number;
  readonly width: number;
  readonly wave?: "sin" | "cos";
  readonly equals?: number;
}

export function stateFeatures(
  structure: Structure,
  from: "state" | "next",
  leftOut: readonly string[] = [],
): Feature[] {
  const { variables, stateWidth: width } = new Layout(structure);
  return variables.flatMap(({ name, kind }, column): Feature[] => {
    if (leftOut.includes(name)) return [];
    if (kind !== "angle") return [{ from, column, width }];
    return (["sin", "cos"] as const).map((wave) => ({ from, column, width, wave }));
  });
}

export function actionFeatures({ actionSpace: space }: Structure): Feature[] {
  const width = widthOf(space);
  if (space.type === "box") return space.low.map((_, column) => ({ from: "action", column, width }));
  return choicesOf(space).map(({ component, value }) => ({ from: "action", column: component, width, equals: value }));
}

/** The ground is left out, since it acts through contact alone. */
export function sceneFeatures(structure: Structure): Feature[] {
  const { scene = [] } = structure;
  return scene.flatMap(({ name }, column): Feature[] =>
    isGround(structure, name) ? [] : [{ from: "scene", column, width: scene.length }],
  );
}

/** Writes [rows, features] into `input`. */
export function writeFeatures(features: readonly Feature[], step: Transitions, input: Float32Array): Float32Array {
  for (const [i, { from, column, width, wave, equals }] of features.entries()) {
    for (let row = 0; row < step.rows; row++) {
      const value = step[from][row * width + column];
      input[row * features.length + i] = wave ? Math[wave](value) : equals === undefined ? value : +(value === equals);
    }
  }
  return input;
}
