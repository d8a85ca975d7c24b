/** Moves a set of states through the closed loop by one step. A discrete agent's set branches, into a path for each action that it may take. */
import {
  blankForm,
  CENTRE,
  FIRST_SYMBOL,
  type Form,
  isWithin,
  REMAINDER,
  rangeOf,
  restricted,
  setInterval,
  setLinear,
  sizeOf,
  withoutSymbols,
} from "../../numerics/bounds/affine.ts";
import { Enclosure } from "../../numerics/bounds/enclosure.ts";
import { clipBound } from "../../numerics/bounds/functions.ts";
import { FLOAT32_ROUNDING, NetworkBounds } from "../../numerics/bounds/network-bounds.ts";
import { reduced } from "../../numerics/bounds/reduction.ts";
import type { Interval } from "../../numerics/bounds/tape.ts";
import { type BoxSpace, choiceCounts } from "../../protocol/spec.ts";
import { actionScaling } from "../../training/agent/onnx/scaling.ts";
import type { Loop } from "./loop.ts";

/** Over several steps, each number of the state gets this many noise symbols for the errors of earlier steps. */
const ORDER = 4;

/** Its first noise symbols, one for each of the loop's variables, say where in the cell the path began. */
export interface Path {
  readonly steps: number;
  readonly state: readonly Form[];
  /** Any functions of where it began. */
  readonly origin: readonly Form[];
  /** Each is at least 0 for the starts that take this path. The latest comes first. */
  readonly conditions: readonly Form[];
}

/** A value for each of the `actionSymbols`, and what holds where the agent takes it. */
interface Choice {
  readonly action: readonly Form[];
  readonly conditions: readonly Form[];
}

/** The path, cut down to the box of starts that can meet its conditions. It is undefined if none can. */
function contracted(path: Path, symbols: number): Path | undefined {
  const parts = Array.from({ length: symbols }, (): [number, number] => [-1, 1]);
  for (const condition of path.conditions) {
    const [, most] = rangeOf(condition);
    if (most < 0) return undefined;
    for (const [k, part] of parts.entries()) {
      const slope = condition[FIRST_SYMBOL + k];
      if (slope > 0) part[0] = Math.max(part[0], 1 - most / slope);
      if (slope < 0) part[1] = Math.min(part[1], -1 - most / slope);
    }
  }
  if (parts.some(([low, high]) => low > high)) return undefined;
  if (parts.every(([low, high]) => low === -1 && high === 1)) return path;
  const [state, origin, conditions] = [path.state, path.origin, path.conditions].map((forms) =>
    forms.map((form) => restricted(form, parts)),
  );
  return { steps: path.steps, state, origin, conditions: conditions.filter((form) => !(rangeOf(form)[0] > 0)) };
}

export class Stepper {
  /** How many noise symbols its forms have. */
  readonly symbols: number;
  /** From this symbol on, they serve within one step: for the misreading, and then for a continuous action's error or a cut. */
  readonly firstSpare: number;
  private readonly loop: Loop;
  private readonly step: Enclosure;
  private readonly inputs: Enclosure;
  private readonly network: NetworkBounds;
  private readonly misreading: readonly Form[];
  private readonly indicators: readonly Form[];

  /** Without `carriesErrors`, it takes single steps alone. */
  constructor(loop: Loop, carriesErrors: boolean) {
    const { names, variables, actionSpace } = loop;
    const generators = loop.inputs.inputs - names.length;
    this.loop = loop;
    this.firstSpare = variables + (carriesErrors ? ORDER * names.length : 0);
    this.symbols =
      this.firstSpare + Math.max(generators, actionSpace.type === "box" ? actionSpace.low.length : +carriesErrors);
    this.step = new Enclosure(loop.step, this.symbols);
    this.inputs = new Enclosure(loop.inputs, this.symbols);
    this.network = new NetworkBounds(loop.layers);
    this.misreading = Array.from({ length: generators }, (_, k) => this.formOf([-1, 1], this.firstSpare + k));
    this.indicators = [0, 1].map((value) => this.formOf([value, value]));
  }

  formOf(interval: Interval, symbol?: number): Form {
    return setInterval(blankForm(this.symbols), interval, symbol);
  }

  isWithinLimits(state: readonly Form[]): boolean {
    return state.every((form, i) => isWithin(form, this.loop.limits[i]));
  }

  /** The same set with its spare symbols free, as `choices` needs it. */
  reduced(state: readonly Form[]): Form[] {
    return reduced(state, this.loop.variables, this.firstSpare);
  }

  /** What the agent may do in the set. */
  choices(state: readonly Form[]): Choice[] {
    const { actionSpace } = this.loop;
    this.network.enter(this.inputs.of([...state, ...this.misreading]));
    return actionSpace.type === "box" ? [this.continuous(actionSpace)] : this.discrete();
  }

  /** It is undefined for an action for which the model is not credible. */
  next(state: readonly Form[], action: readonly Form[]): Form[] | undefined {
    return action.every((form, i) => this.isCredible(form, i, this.loop.actions[i]))
      ? this.step.of([...state, ...action])
      : undefined;
  }

  /** Every start of `path` is on one of them. It is undefined where `next` is. */
  successors(path: Path): Path[] | undefined {
    const { variables, actionSpace } = this.loop;
    const state = path.steps > 0 ? this.reduced(path.state) : path.state;
    const paths: Path[] = [];
    for (const choice of this.choices(state)) {
      const conditions = [...choice.conditions.map((form) => withoutSymbols(form, variables)), ...path.conditions];
      const taken =
        actionSpace.type === "box" ? { ...path, state } : contracted({ ...path, state, conditions }, variables);
      if (!taken) continue;
      const next = this.next(taken.state, choice.action);
      if (!next) return undefined;
      paths.push({ ...taken, steps: path.steps + 1, state: next });
    }
    return paths;
  }

  /** An action never leaves its space, though its form may. */
  private isCredible(action: Form, i: number, [low, high]: Interval): boolean {
    const space = this.loop.actionSpace;
    if (space.type !== "box") return action[CENTRE] >= low && action[CENTRE] <= high;
    return isWithin(action, [low <= space.low[i] ? -Infinity : low, high >= space.high[i] ? Infinity : high]);
  }

  private continuous(space: BoxSpace): Choice {
    const { centre, scale } = actionScaling(space);
    const action = centre.map((middle, i) => {
      const [scaled, clipped] = [blankForm(this.symbols), blankForm(this.symbols)];
      setLinear(scaled, withoutSymbols(this.network.output(i), this.firstSpare), scale[i], middle, middle);
      setLinear(clipped, scaled, ...clipBound(space.low[i], space.high[i], ...rangeOf(scaled)));
      // In float32, the scale and the middle are rounded, and so are their product and sum.
      const rounding = 8 * FLOAT32_ROUNDING * (sizeOf(clipped) + Math.abs(middle));
      clipped[FIRST_SYMBOL + this.firstSpare + i] = clipped[REMAINDER] + rounding;
      clipped[REMAINDER] = 0;
      return clipped;
    });
    return { action, conditions: [] };
  }

  /** A component can take a value only where that one's logit is at least each other's. */
  private discrete(): Choice[] {
    let choices: Choice[] = [{ action: [], conditions: [] }];
    let first = 0;
    for (const count of choiceCounts(this.loop.actionSpace)) {
      const values = Array.from({ length: count }, (_, value) => value);
      const leads = values.map((): Form[] => []);
      for (let a = 0; a < count; a++) {
        for (let b = 0; b < a; b++) {
          const lead = withoutSymbols(this.network.output(first + a, first + b), this.firstSpare);
          leads[a].push(lead);
          leads[b].push(lead.map((value, k) => (k === REMAINDER ? value : -value)));
        }
      }
      const possible = values.filter((value) => !leads[value].some((lead) => rangeOf(lead)[1] < 0));
      choices = choices.flatMap(({ action, conditions }) =>
        possible.map((value) => ({
          action: [...action, ...values.map((each) => this.indicators[+(each === value)])],
          conditions: [...conditions, ...leads[value].filter((lead) => !(rangeOf(lead)[0] > 0))],
        })),
      );
      first += count;
    }
    return choices;
  }
}
