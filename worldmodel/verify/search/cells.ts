/** Branch and bound over one cell: it is halved until the obligation holds in each part, or the budget is spent. */
import { FIRST_SYMBOL } from "../../../numerics/bounds/affine.ts";
import { isNonPositive } from "../lagrangian.ts";
import { type Cell, CLOSED, GOES_ON, halvesOf, type Obligation } from "../obligation.ts";
import type { Path } from "../paths.ts";
import { reach } from "../reach.ts";
import { VERIFY } from "../settings.ts";
import { multipliersFor } from "./multipliers.ts";

const SETTINGS = VERIFY.cells;

export interface Covering {
  /** It is whole only if no cell is open. */
  readonly certificate: Float32Array;
  readonly closed: number;
  readonly open: readonly Cell[];
  /** How many steps were bounded. */
  readonly work: number;
}

interface Node {
  readonly cell: Cell;
  entry: readonly number[];
  halves: readonly Node[];
}

/** Over so many steps, it measures how far each variable of the start box moves the state. */
const PROBED_STEPS = 20;

/** How much a cell's width on each axis counts. An ellipsoid's own axes count alike. */
export function axisWeights(obligation: Obligation): number[] {
  const { stepper, argument, whole } = obligation;
  if (argument.kind === "invariant set") return whole.map(() => 1);
  // A tiny cell about the middle follows the linearised loop, on its first path.
  let state = obligation.pathFrom(whole.map(() => [0, 2 ** -12]))?.state;
  const weights = whole.map(() => 0);
  for (let step = 0; state && step <= Math.min(argument.steps, PROBED_STEPS); step++) {
    const forms = stepper.reduced(state);
    for (const form of forms.slice(0, whole.length)) {
      const slopes = whole.map((_, k) => Math.abs(form[FIRST_SYMBOL + k]));
      for (const [k, slope] of slopes.entries()) weights[k] += slope / Math.max(...slopes) || 0;
    }
    state = stepper.next(forms, stepper.choices(forms)[0].action);
  }
  return weights;
}

export function cover(obligation: Obligation, whole: Cell, budget: number): Covering {
  const { stepper, argument, steps } = obligation;
  const [n, weights] = [whole.length, axisWeights(obligation)];
  let [work, closed] = [0, 0];

  /** The cell's entry in the certificate, if it closes. */
  function attempt(first: Path): number[] | undefined {
    const entry = [CLOSED];
    if (argument.kind === "reachable sets") {
      const reached = reach(stepper, first.state, steps);
      work += reached.work;
      return reached.safeSteps === steps ? entry : undefined;
    }
    let paths = 1;
    for (const waiting = [first]; waiting.length > 0; ) {
      const path = waiting.pop() as Path;
      if (path.steps > 0) {
        const quadratics = obligation.quadraticsOf(path, 1 + SETTINGS.conditions);
        const multipliers = multipliersFor(quadratics, n);
        if (isNonPositive(quadratics, multipliers, n)) {
          entry.push(multipliers.length, ...multipliers);
          continue;
        }
        entry.push(GOES_ON);
      }
      if (path.steps > 0 && !stepper.isWithinLimits(path.state)) return undefined;
      const next = path.steps < steps ? stepper.successors(path) : undefined;
      if (!next) return undefined;
      work++;
      if (path.steps > 0) paths += next.length - 1;
      if (paths > SETTINGS.paths) return undefined;
      waiting.push(...next);
    }
    return entry;
  }

  const nodes: Node[] = [{ cell: whole, entry: [], halves: [] }];
  let done = 0;
  // Breadth first, so that a spent budget leaves the smallest cells open.
  for (; done < nodes.length && work < budget && done < 2 * budget; done++) {
    const node = nodes[done];
    const first = obligation.pathFrom(node.cell);
    const outcome = first ? attempt(first) : [CLOSED];
    if (outcome) {
      node.entry = outcome;
      closed++;
      continue;
    }
    const axis = widest(node.cell, weights);
    node.entry = [axis];
    node.halves = halvesOf(node.cell, axis).map((cell) => ({ cell, entry: [], halves: [] }));
    nodes.push(...node.halves);
  }
  const listed = (node: Node): number[] => node.entry.concat(...node.halves.map(listed));
  const open = nodes.slice(done).map(({ cell }) => cell);
  return { certificate: Float32Array.from(open.length > 0 ? [] : listed(nodes[0])), closed, open, work };
}

/** `weights` are those of `axisWeights`. */
export function widest(cell: Cell, weights: readonly number[]): number {
  const widths = cell.map(([low, high], k) => weights[k] * (high - low));
  return widths.indexOf(Math.max(...widths));
}
