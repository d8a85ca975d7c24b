/** The box that a proof keeps the state in: it is safe, meets no ending that is to be avoided, and is where the model is credible. */
import { endingsOf, OUT_OF_BOUNDS } from "../../envs/core/description.ts";
import { Layout } from "../../envs/core/layout.ts";
import { stepParser, stepSlots } from "../../envs/core/step-expressions.ts";
import { blankForm, rangeOf, setInterval } from "../../numerics/bounds/affine.ts";
import { Enclosure } from "../../numerics/bounds/enclosure.ts";
import { type Interval, TapeBuilder } from "../../numerics/bounds/tape.ts";
import { symbolsIn } from "../../numerics/expression/expression.ts";
import { choiceCounts } from "../../protocol/spec.ts";
import type { WorldModel } from "../model/model.ts";
import type { Assumptions } from "./assumptions.ts";
import { type Box, type Claim, EVERYTHING, intersection, intervalIn } from "./claim.ts";

/** A side of a box that is farther out than this many SI units counts as open. */
const FAR = 1e6;
const BISECTIONS = 40;

/** The angles that the environment keeps within one turn, and that turn. A proof never wraps them. */
export function turnsOf({ structure, wraps }: WorldModel): Box {
  const circles = (structure.variables ?? []).flatMap(({ name, observedAs }) =>
    observedAs ? { name, from: -Math.PI } : [],
  );
  return Object.fromEntries([...circles, ...wraps].map(({ name, from }) => [name, [from, from + 2 * Math.PI]]));
}

/** Whether an ending that the model has to learn never came in the data. */
export const isUnseen = ({ events }: WorldModel, ending: string): boolean =>
  events.endings.some(({ name, seen }) => name === ending && seen === 0);

/** The text of an ending's condition. It is undefined for one that a tree decides. */
export function conditionOf({ events, origin }: WorldModel, ending: string): string | undefined {
  if (ending === OUT_OF_BOUNDS) return origin.described?.terminated;
  const event = events.endings.find(({ name }) => name === ending);
  return event && "condition" in event ? event.condition : undefined;
}

/**
 * A box about `start` in which the condition never holds, whatever the action. It names only the variables that the condition
 * reads. All its sides move out together, and then each alone, so it is the largest one for thresholds on single variables.
 */
function clearOf(model: WorldModel, condition: string, start: Box, within: Box): Box | undefined {
  const { variables, actionWidth } = new Layout(model.structure);
  const space = model.structure.actionSpace;
  const expression = stepParser(model.structure, "terminated")(condition);
  const slots = stepSlots(variables.length, actionWidth);
  const read = [...variables.keys()].filter((i) =>
    symbolsIn(expression).some((symbol) => symbol === slots.state[i] || symbol === slots.next[i]),
  );
  const actions = slots.action.map((symbol, i): [string, Interval] => [
    symbol,
    space.type === "box" ? intersection([space.low[i], space.high[i]], [-FAR, FAR]) : [0, choiceCounts(space)[i] - 1],
  ]);
  const inputs = [slots.state, slots.next].flatMap((symbols) => read.map((i) => symbols[i]));
  const enclosure = new Enclosure(new TapeBuilder(inputs, new Map(actions)).finish([expression]), inputs.length);
  const isClear = (sides: readonly number[]): boolean => {
    const forms = inputs.map((_, k) => {
      const side = 2 * (k % read.length);
      return setInterval(blankForm(inputs.length), [sides[side], sides[side + 1]], k);
    });
    const [value] = enclosure.of(forms);
    return value.every((each) => each === 0) || rangeOf(value)[1] <= 0;
  };

  let sides = read.flatMap((i) => intervalIn(start, variables[i].name));
  if (!isClear(sides)) return undefined;
  const farthest = read.flatMap((i) => intersection(intervalIn(within, variables[i].name), [-FAR, FAR]));
  for (const moving of [[...sides.keys()], ...[...sides.keys()].map((side) => [side])]) {
    const from = sides;
    const moved = (share: number): number[] =>
      from.map((at, side) => (moving.includes(side) ? at + share * (farthest[side] - at) : at));
    let [clear, blocked] = [isClear(moved(1)) ? 1 : 0, 1];
    for (let k = 0; k < BISECTIONS && clear < blocked; k++) {
      const share = (clear + blocked) / 2;
      if (isClear(moved(share))) clear = share;
      else blocked = share;
    }
    sides = moved(clear);
  }
  return Object.fromEntries(read.map((i, k) => [variables[i].name, [sides[2 * k], sides[2 * k + 1]]]));
}

/**
 * It leaves out the variables that are free. A learned condition's threshold is only an estimate, so its variables also keep to
 * the range from which steps were recorded. Of an ending that a plugin declares and that never came, nothing is known, so all
 * variables do. The result is a sentence where an ending may hold at the start.
 */
export function limitsOf(model: WorldModel, claim: Claim, assumptions: Assumptions): Box | string {
  const names = new Layout(model.structure).variables.map(({ name }) => name);
  const states = model.validation?.errorBound?.states ?? [];
  const boxes = [claim.safe, assumptions.credibleRange];
  const overlap = (some: readonly Box[]): Box =>
    Object.fromEntries(
      some.flatMap(Object.keys).map((name) => [name, intersection(...some.map((box) => intervalIn(box, name)))]),
    );
  for (const ending of claim.avoids) {
    const recorded = Object.fromEntries(names.map((name, i) => [name, states[i] ?? EVERYTHING]));
    if (isUnseen(model, ending)) {
      if (ending !== endingsOf(undefined)[0]) boxes.push(recorded);
      continue;
    }
    const within = overlap([...boxes, turnsOf(model), ...(ending === OUT_OF_BOUNDS ? [] : [recorded])]);
    const condition = conditionOf(model, ending);
    const clear = condition === undefined ? undefined : clearOf(model, condition, claim.start, within);
    if (!clear) return `The ending ${ending} cannot be ruled out even within the start box.`;
    boxes.push(clear);
  }
  return overlap(boxes);
}
