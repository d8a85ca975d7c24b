/** A simulator's step that is given as expressions. The rows of a batch then move in one kernel. docs/plugins.md has the form. */
import { writeExpressions } from "../../numerics/expression/compile.ts";
import { type Expression, substitution } from "../../numerics/expression/expression.ts";
import { parse } from "../../numerics/expression/parse.ts";
import { Cache } from "../../numerics/wasm/cache.ts";
import { compile, type Kernel } from "../../numerics/wasm/kernel.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Settings } from "../../protocol/spec.ts";
import type { Structure } from "./description.ts";
import { Layout } from "./layout.ts";
import { actionNames, slot, stepEvaluator, stepSymbols } from "./step-expressions.ts";
import type { Batch } from "./world.ts";

const PARTS = ["state", "scene", "action"] as const;
type Arrays = Readonly<Record<(typeof PARTS)[number], Float64Array>>;

/** The expressions under some settings. */
class Transition {
  private readonly layout: Layout;
  /** For each variable: its value after the step. */
  private readonly next: readonly Expression[];
  private evaluate: ReturnType<typeof stepEvaluator> | undefined;

  constructor(layout: Layout, next: readonly Expression[]) {
    this.layout = layout;
    this.next = next;
  }

  /** The reference implementation, for one row. */
  step({ state, scene, action }: Arrays): void {
    this.evaluate ??= stepEvaluator(this.next, 1);
    const columns = this.evaluate({ state, scene, action, next: state, ending: [] });
    state.set(columns.map(([value]) => value));
  }

  /** It moves the moving rows of `Batch.ports`. */
  kernel(): Kernel | undefined {
    const { layout } = this;
    return compile([this], (writer) => {
      const moving = writer.port("moving", 1, "u8").read().gt(0);
      const port = writer.port("next", layout.stateWidth);
      const state = port.readAll();
      const before = new Map(state.map((value, i) => [slot("state", i), value]));
      const others = stepSymbols(writer, layout);
      const next = writeExpressions(writer, this.next, (symbol) => before.get(symbol) ?? others(symbol));
      port.writeAll(next.map((value, i) => moving.select(value, state[i])));
    });
  }
}

function transitionOf(structure: Structure, texts: Readonly<Record<string, string>>, settings: Settings): Transition {
  const layout = new Layout(structure);
  const meanings = new Map<string, Expression>([
    ...Object.entries(settings).map(([name, value]) => [name, Number(value)] as const),
    ...actionNames(structure),
    ...layout.scene.map(({ name }, i) => [name, slot("scene", i)] as const),
    ...layout.variables.map(({ name }, i) => [name, slot("state", i)] as const),
  ]);
  const next = layout.variables.map((_, i): Expression => slot("state", i));
  for (const [name, text] of Object.entries(texts)) {
    try {
      const value = substitution(meanings)(parse(text, [...meanings.keys()]));
      if (layout.indexOf(name) < 0) meanings.set(name, value);
      else next[layout.indexOf(name)] = value;
    } catch (error) {
      throw new Error(`its step for ${name}: ${messageOf(error)}`);
    }
  }
  return new Transition(layout, next);
}

/**
 * A function that makes a simulator's `step`. Each key of `texts` is a variable, with its value after the step, or else names a
 * quantity for the later ones. They may read the settings, the action, the scene, and the variables as they were before the step.
 */
export function expressionStep(
  structure: Structure,
  texts: Readonly<Record<string, string>>,
): (row: Arrays, settings: Settings) => () => void {
  const byValue = new Cache<Transition>(64);
  const byIdentity = new WeakMap<Settings, Transition>();
  return (row, settings) => {
    const transition =
      byIdentity.get(settings) ?? byValue.get(JSON.stringify(settings), () => transitionOf(structure, texts, settings));
    byIdentity.set(settings, transition);
    return Object.assign(() => transition.step(row), { transition, row });
  };
}

/** The kernel that stands for these steps, if `expressionStep` made them all from the same expressions and settings, for the batch's own rows. */
export function stepKernel(steps: readonly object[], { views }: Pick<Batch, "views">): Kernel | undefined {
  const [first, ...others] = steps.map((step, i) => {
    const { transition, row } = (step ?? {}) as { transition?: unknown; row?: Arrays };
    return PARTS.every((part) => row?.[part] === views[part][i]) && transition;
  });
  return first instanceof Transition && others.every((each) => each === first) ? first.kernel() : undefined;
}
