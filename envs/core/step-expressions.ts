/** Expressions over one step: the form of a reward and of an ending, declared or learned. docs/description.md has it. */
import {
  apply,
  difference,
  type Expression,
  quotient,
  substitution,
  symbolsIn,
} from "../../numerics/expression/expression.ts";
import { COMPARISONS } from "../../numerics/expression/logic.ts";
import { parse } from "../../numerics/expression/parse.ts";
import { Program } from "../../numerics/expression/program.ts";
import type { KernelWriter } from "../../numerics/wasm/kernel.ts";
import type { Value } from "../../numerics/wasm/value.ts";
import { messageOf } from "../../protocol/errors.ts";
import { choiceNames, inputNames } from "./actions.ts";
import type { Structure, TaskExpressions } from "./description.ts";
import { Layout } from "./layout.ts";

/** Each array is [rows, ...], with states in SI units. `ending` is 0 where the episode goes on. */
export interface Steps extends Readonly<Record<"state" | "action" | "next" | "ending", ArrayLike<number>>> {
  readonly rows: number;
  readonly scene?: ArrayLike<number>;
}

type Part = "state" | "action" | "next";

/** The symbols that a step's numbers have in a program. No text can name them. */
export const slot = (part: Part | "scene", index: number): string => `${part} ${index}`;
const ENDED = "has ended";

export function stepSlots(stateWidth: number, actionWidth: number): Record<Part, string[]> {
  const slots = (part: Part, length: number): string[] => Array.from({ length }, (_, i) => slot(part, i));
  return { state: slots("state", stateWidth), action: slots("action", actionWidth), next: slots("next", stateWidth) };
}

/** The names that stand for the action, and what each means. A discrete one is its number, and `[name]` is 1 for that value. */
export function actionNames(structure: Structure): [string, Expression][] {
  const inputs = inputNames(structure);
  const choices = choiceNames(structure).flatMap((names, i) =>
    names.map((name, value): [string, Expression] => [`[${name}]`, COMPARISONS["=="](slot("action", i), value)]),
  );
  const components = [...inputs.entries(), ...(inputs.length === 1 ? [[0, "action"] as const] : [])];
  return [...choices, ...components.map(([i, name]): [string, Expression] => [name, slot("action", i)])];
}

/** `x_dot`, for each `x` that has no rate: its mean rate over the step. */
function meanRates({ variables, derived, dt }: Layout): [string, Expression][] {
  const named: readonly { name: string; of?: string }[] = [...variables, ...derived];
  return variables.flatMap(({ name, kind, of }, i): [string, Expression][] => {
    const rate = `${name}_dot`;
    if (of || kind === "flag" || named.some((other) => other.of === name || other.name === rate)) return [];
    const change = difference(slot("next", i), slot("state", i));
    return [[rate, quotient(kind === "angle" ? apply("wrap", change) : change, dt)]];
  });
}

/** What the names of the variables and of the derived components mean, before or after the step. */
function stateNames(layout: Layout, part: Part): [string, Expression][] {
  const variables = layout.variables.map(({ name }, i): [string, Expression] => [name, slot(part, i)]);
  const derived = layout.derivedExpressions().map(substitution(new Map(variables)));
  return [...variables, ...layout.derived.map(({ name }, k): [string, Expression] => [name, derived[k]])];
}

/** A function that parses the text of a reward or of an ending. It throws an error that begins with `key`. */
export function stepParser(structure: Structure, key: keyof TaskExpressions): (text: string) => Expression {
  const layout = new Layout(structure);
  const ending: [string, Expression][] = key === "reward" ? [["terminated", ENDED]] : [];
  const rates = new Map(meanRates(layout));
  // Where two share a name, it is the variable's.
  const meanings = new Map([...ending, ...rates, ...actionNames(structure), ...stateNames(layout, "next")]);
  const [names, meant] = [[...meanings.keys()].reverse(), substitution(meanings)];
  const moved = substitution(new Map(stateNames(layout, "state")));
  const earlier = ([operand]: readonly Expression[]): Expression => {
    const rate = symbolsIn(operand).find((name) => rates.has(name));
    if (rate) throw new Error(`${rate} is the mean rate over the step, and has no value before it`);
    return moved(operand);
  };
  return (text) => {
    try {
      return meant(parse(text, names, undefined, { before: { operands: [1, 1], of: earlier } }));
    } catch (error) {
      throw new Error(`${key}: ${messageOf(error)}`);
    }
  };
}

/** A task's function may carry the parsed expression that it evaluates, so that it can be compiled. */
export const expressionOf = (rule: object | undefined): Expression | undefined =>
  (rule as { expression?: Expression } | undefined)?.expression;

/** Gives a kernel the symbols of a step. Its ports are named as in `Steps`, with `scene`, and with `ending` in bytes. */
export function stepSymbols(writer: KernelWriter, layout: Layout): (symbol: string) => Value {
  const { stateWidth, actionWidth, sceneWidth } = layout;
  const widths: Record<string, number> = {
    state: stateWidth,
    next: stateWidth,
    action: actionWidth,
    scene: sceneWidth,
  };
  return (symbol) => {
    if (symbol === ENDED) return writer.port("ending", 1, "u8").read().min(1);
    const [part, index] = symbol.split(" ");
    return writer.port(part, widths[part]).read(Number(index));
  };
}

/** A function that evaluates parsed `expressions` on so many `rows` of steps. Each call overwrites the last one's columns. */
export function stepEvaluator(
  expressions: readonly Expression[],
  rows: number,
): (steps: Omit<Steps, "rows">) => readonly Float64Array[] {
  const columns = new Map(symbolsIn(...expressions).map((symbol) => [symbol, new Float64Array(rows)]));
  const program = new Program(expressions, columns, rows).assign(new Map());
  const ended = columns.get(ENDED);
  const inputs = [...columns]
    .filter(([symbol]) => symbol !== ENDED)
    .map(([symbol, column]) => ({
      part: symbol.split(" ")[0] as Part | "scene",
      index: Number(symbol.split(" ")[1]),
      column,
    }));
  return (steps) => {
    for (const { part, index, column } of inputs) {
      const values = steps[part] ?? [];
      const width = values.length / rows;
      for (let row = 0; row < rows; row++) column[row] = values[row * width + index];
    }
    for (let row = 0; ended && row < rows; row++) ended[row] = steps.ending[row] === 0 ? 0 : 1;
    return program.run();
  };
}
