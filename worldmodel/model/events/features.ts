/** The features of a step that the trees for flags and endings may split on. */
import { isGround, type Structure } from "../../../envs/core/description.ts";
import { Layout, wrapAngle } from "../../../envs/core/layout.ts";
import { slot } from "../../../envs/core/step-expressions.ts";
import { apply, difference, type Expression, sum } from "../../../numerics/expression/expression.ts";
import { CALLS } from "../../../numerics/expression/logic.ts";
import type { Transitions } from "../../data/transitions.ts";
import { speedOf } from "../contact/stillness.ts";
import type { Surroundings } from "../contact/surroundings.ts";

export interface EventFeature {
  readonly name: string;
  readonly unit: string;
  readonly read: (row: number) => number;
  /** For a body: whether it may be tested only away from the ground. */
  readonly awayFromGround?: boolean;
}

/** A feature that a kernel can compute too. `value` has the symbols of a step, and those of `measured`. */
export interface StepFeature extends EventFeature {
  readonly value: Expression;
}

/** The symbols for what `Surroundings` hold. `speed` is that before the step. */
export const measured = {
  near: (when: "before" | "after"): string => `near ${when}`,
  gap: (when: "before" | "after", part: number): string => `gap ${when} ${part}`,
  piece: (when: "before" | "after", part: number): string => `piece ${when} ${part}`,
  still: "steps still",
  speed: "speed before",
} as const;

/** A body's first feature. It is 1 in a step that began or ended within reach of the ground. */
export const NEAR_GROUND = "near the ground";

/** The name of a part's gap after the step. */
export const gapOf = (part: string): string => `${part} gap`;

/** The state's variables, as they are before the step or after it. */
export function stateEventFeatures(
  structure: Structure,
  step: Transitions,
  when: "before" | "after",
): (StepFeature & { kind: string; variable: string })[] {
  const { variables, stateWidth } = new Layout(structure);
  const states = when === "before" ? step.state : step.next;
  const part = when === "before" ? "state" : "next";
  return variables.map(({ name, unit, kind }, i) => ({
    name: when === "before" ? `${name} before` : name,
    variable: name,
    unit,
    kind,
    value: kind === "angle" ? apply("wrap", slot(part, i)) : slot(part, i),
    read: kind === "angle" ? (row) => wrapAngle(states[row * stateWidth + i]) : (row) => states[row * stateWidth + i],
  }));
}

export function stillnessFeature({ still }: Surroundings): StepFeature {
  return { name: "steps still", unit: "", value: measured.still, read: (row) => still[row] };
}

export function earlierGapFeatures({ geometry, before }: Surroundings): StepFeature[] {
  return geometry.parts.map((part, i) => ({
    name: `${part} gap before`,
    unit: "m",
    value: measured.gap("before", i),
    read: (row) => before[row].gaps[i],
  }));
}

function bodyFeatures(step: Transitions, around: Surroundings): StepFeature[] {
  const { geometry, before, after } = around;
  const width = step.state.length / step.rows;
  const forParts = (
    name: (part: string) => string,
    unit: string,
    value: (part: number) => Expression,
    read: (row: number, part: number) => number,
  ): StepFeature[] =>
    geometry.parts.map((part, i) => ({ name: name(part), unit, value: value(i), read: (row) => read(row, i) }));
  return [
    {
      name: NEAR_GROUND,
      unit: "",
      value: apply("step", sum(measured.near("before"), measured.near("after"))),
      read: (row) => +(before[row].count + after[row].count > 0),
    },
    ...forParts(
      gapOf,
      "m",
      (i) => measured.gap("after", i),
      (row, i) => after[row].gaps[i],
    ),
    ...earlierGapFeatures(around),
    stillnessFeature(around),
    ...forParts(
      (part) => `${part} changes ground`,
      "",
      (i) => apply("step", apply("abs", difference(measured.piece("before", i), measured.piece("after", i)))),
      (row, i) => +(before[row].pieces[i] !== after[row].pieces[i]),
    ),
    // Differences among still bodies are a solver's rounding, which a dream does not share.
    {
      name: "speed before",
      unit: "m/s",
      value: CALLS.max.of([measured.speed, around.stillness]),
      read: (row) => Math.max(speedOf(geometry, step.state, row * width), around.stillness),
    },
  ];
}

/** Features that read the rows which `step` holds at the time. Where two fit equally well, the earlier is taken. */
export function eventFeatures(
  structure: Structure,
  step: Transitions,
  around: Surroundings | undefined,
): StepFeature[] {
  const { scene, actionWidth } = new Layout(structure);
  const { body } = structure;
  const ofBody = (variable: string): boolean =>
    [body?.x, body?.y, body?.angle].some(
      (name) => name && [variable, structure.variables?.find((each) => each.name === variable)?.of].includes(name),
    );
  const actions = Array.from({ length: actionWidth }, (_, i): StepFeature => {
    return {
      name: actionWidth > 1 ? `action ${i}` : "action",
      unit: "",
      value: slot("action", i),
      read: (row) => step.action[row * actionWidth + i],
    };
  });
  return [
    ...(around ? bodyFeatures(step, around) : []),
    ...stateEventFeatures(structure, step, "after").filter(
      ({ kind, variable }) => kind !== "flag" && !ofBody(variable),
    ),
    ...stateEventFeatures(structure, step, "before").filter(({ variable }) => !ofBody(variable)),
    ...actions,
    ...scene
      .map(
        ({ name, unit }, i): StepFeature => ({
          name,
          unit,
          value: slot("scene", i),
          read: (row) => step.scene[row * scene.length + i],
        }),
      )
      .filter(({ name }) => !isGround(structure, name)),
    // Near the ground these could fit as well as the gaps do, by chance or because the event itself changed them.
    ...stateEventFeatures(structure, step, "after")
      .filter(({ variable }) => ofBody(variable))
      .map((feature) => ({ ...feature, awayFromGround: true })),
    // Being still or out of bounds takes two splits on a signed value, of which the first may gain nothing.
    ...stateEventFeatures(structure, step, "after")
      .filter(({ kind }) => kind !== "flag" && !around)
      .map(
        ({ name, unit, value, read }): StepFeature => ({
          name: `|${name}|`,
          unit,
          value: apply("abs", value),
          read: (row) => Math.abs(read(row)),
        }),
      ),
  ];
}

export function columnsOf(features: readonly EventFeature[], rows: number): Float64Array[] {
  return features.map(({ read }) => new Float64Array(rows).map((_, row) => read(row)));
}
