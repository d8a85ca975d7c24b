/** What an agent's network is given, and what its memory holds, as expressions of the state. They follow training/agent/policy.ts. */
import type { Layout } from "../../envs/core/layout.ts";
import type { Interval } from "../../numerics/bounds/tape.ts";
import {
  apply,
  difference,
  type Expression,
  positivePart,
  product,
  sum,
} from "../../numerics/expression/expression.ts";
import { CLIP, type Scaler } from "../../numerics/moments.ts";
import type { Agent } from "../../training/agent/agent.ts";
import { actionScaling } from "../../training/agent/onnx/scaling.ts";
import { FLOAT32_SPACING } from "../data/resolution.ts";
import { actionSymbols } from "../model/dynamics/step-tape.ts";
import type { WorldModel } from "../model/model.ts";

/** A factor for one rounding to float32, and what float32 can cost an angle that is taken from its cosine and sine. */
export const [ROUNDED, ANGLE_ROUNDING] = ["float32 factor", "float32 angle"];

export const ROUNDINGS: ReadonlyMap<string, Interval> = new Map([
  [ROUNDED, [1 - FLOAT32_SPACING, 1 + FLOAT32_SPACING]],
  [ANGLE_ROUNDING, [-32 * FLOAT32_SPACING, 32 * FLOAT32_SPACING]],
]);

function clipped(value: Expression, low: number | null, high: number | null): Expression {
  const [below, above] = [low === null ? 0 : difference(low, value), high === null ? 0 : difference(value, high)];
  return difference(sum(value, positivePart(below)), positivePart(above));
}

/** The observation in float32. It follows `Layout.observe`. */
export function observationOf(layout: Layout, wraps: WorldModel["wraps"]): Expression[] {
  const observation: Expression[] = [];
  for (const [i, { name, scale = 1, observedAs, amplitudes = [1, 1], clip }] of layout.variables.entries()) {
    if (observedAs) {
      observation[layout.slots[i]] = product(amplitudes[0], apply("cos", name));
      observation[layout.sineSlots[i]] = product(amplitudes[1], apply("sin", name));
      continue;
    }
    const from = wraps.find((wrap) => wrap.name === name)?.from;
    const value = from === undefined ? name : sum(apply("wrap", difference(name, from + Math.PI)), from + Math.PI);
    observation[layout.slots[i]] = clipped(product(1 / scale, value), clip?.[0] ?? null, clip?.[1] ?? null);
  }
  for (const [k, value] of layout.derivedExpressions().entries()) observation[layout.derived[k].at] = value;
  return observation.map((value) => product(ROUNDED, value));
}

/** An exported agent takes four float32 roundings to do this. */
function standardised({ mean, deviation }: Scaler, values: readonly Expression[]): Expression[] {
  return values.map((value, i) =>
    clipped(product(ROUNDED, ROUNDED, ROUNDED, 1 / deviation[i], difference(value, mean[i])), -CLIP, CLIP),
  );
}

/** What a step leaves for later ones, and its value at an episode's start. */
export interface Register {
  readonly name: string;
  readonly start: number;
  /** From the state before the step, and the action that is sent. */
  readonly next: Expression;
}

export const earlier = (name: string, steps: number): string => (steps === 0 ? name : `${name}, ${steps} before`);

/** Holds `name` for each of the last `steps` steps. */
export function delayLine(name: string, steps: number, start: number, present: Expression = name): Register[] {
  return Array.from({ length: steps }, (_, k) => ({
    name: earlier(name, k + 1),
    start,
    next: k === 0 ? present : earlier(name, k),
  }));
}

/** An agent with memory reads the variables and actions of earlier steps, and whether there were any. */
export function memoryOf({ shape }: Agent, layout: Layout): Register[] {
  const steps = shape.memory?.steps ?? 0;
  const names = [...layout.variables.map(({ name }) => name), ...actionSymbols(shape.actionSpace)];
  return [...delayLine("in episode", steps, 0, 1), ...names.flatMap((name) => delayLine(name, steps, 0))];
}

/** `observed` gives the observation of so many steps before. */
export function networkInputsOf(
  { shape, policy }: Agent,
  layout: Layout,
  observed: (steps: number) => readonly Expression[],
): Expression[] {
  const { actionSpace: space, memory: { steps = 0, angles = [] } = {} } = shape;
  const changeAt = (step: number): Expression[] => {
    const change = observed(step).map((value, i) => difference(value, observed(step + 1)[i]));
    for (const { index, period } of angles) {
      const { name } = layout.variables[layout.variableAt(index)];
      const turn = (period ?? 2 * Math.PI) / (2 * Math.PI);
      const turned = period === undefined ? difference(earlier(name, step), earlier(name, step + 1)) : change[index];
      change[index] = product(turn, apply("wrap", sum(product(1 / turn, turned), ANGLE_ROUNDING)));
      if (period === undefined) change[index + 1] = 0;
    }
    return change.map((value) => product(ROUNDED, value));
  };
  const scaling = space.type === "box" ? actionScaling(space) : undefined;
  const remembered = Array.from({ length: steps }, (_, step) => {
    const differences = changeAt(step).map((value, i) =>
      step === 0 ? value : difference(changeAt(step - 1)[i], value),
    );
    const actions = actionSymbols(space).map((symbol, i) => {
      const action = earlier(symbol, step + 1);
      if (!scaling) return action;
      return product(ROUNDED, ROUNDED, 1 / scaling.scale[i], difference(product(ROUNDED, action), scaling.centre[i]));
    });
    const isFilled = earlier("in episode", step + 1);
    const contents = [...standardised(policy.memoryInputs.scalers[Math.min(step, 1)], differences), ...actions];
    return [difference(1, isFilled), ...contents.map((value) => product(isFilled, value))];
  });
  return [...standardised(policy.scaler, observed(0)), ...remembered.flat()];
}
