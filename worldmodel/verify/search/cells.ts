/** Branch and bound over one cell: it is halved until the obligation holds in each part, or the budget is spent. */
import { FIRST_SYMBOL, radiusOf } from "../../../numerics/bounds/affine.ts";
import { isNonPositive } from "../lagrangian.ts";
import { type Cell, CLOSED, GOES_ON, halvesOf, type Obligation } from "../obligation.ts";
import type { Path } from "../paths.ts";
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

/** The axis that adds most to the spread of the path that failed. */
function axisFor(cell: Cell, { state, conditions }: Path): number {
  const forms = [...state.slice(0, cell.length), ...conditions.slice(0, 1)];
  const scores = cell.map((_, k) =>
    forms.reduce((total, form) => total + Math.abs(form[FIRST_SYMBOL + k]) / (radiusOf(form) || 1), 0),
  );
  return Math.max(scores.indexOf(Math.max(...scores)), 0);
}

export function cover(obligation: Obligation, whole: Cell, budget: number): Covering {
  const { stepper, argument, steps } = obligation;
  const n = whole.length;
  let [work, closed] = [0, 0];

  /** The cell's entry in the certificate, or else the path on which it fails. */
  function attempt(first: Path): number[] | Path {
    const entry = [CLOSED];
    let paths = 1;
    for (const waiting = [first]; waiting.length > 0; ) {
      const path = waiting.pop() as Path;
      if (argument.kind === "invariant set" && path.steps > 0) {
        const quadratics = obligation.quadraticsOf(path, 1 + SETTINGS.conditions);
        const multipliers = multipliersFor(quadratics, n);
        if (isNonPositive(quadratics, multipliers, n)) {
          entry.push(multipliers.length, ...multipliers);
          continue;
        }
        entry.push(GOES_ON);
      }
      if (path.steps > 0 && !stepper.isWithinLimits(path)) return path;
      if (path.steps === steps && argument.kind === "reachable sets") continue;
      const next = path.steps < steps ? stepper.successors(path) : undefined;
      if (!next) return path;
      work++;
      if (path.steps > 0) paths += next.length - 1;
      if (paths > SETTINGS.paths) return path;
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
    if (Array.isArray(outcome)) {
      node.entry = outcome;
      closed++;
      continue;
    }
    const axis = argument.kind === "invariant set" ? widest(node.cell) : axisFor(node.cell, outcome);
    node.entry = [axis];
    node.halves = halvesOf(node.cell, axis).map((cell) => ({ cell, entry: [], halves: [] }));
    nodes.push(...node.halves);
  }
  const listed = (node: Node): number[] => node.entry.concat(...node.halves.map(listed));
  const open = nodes.slice(done).map(({ cell }) => cell);
  return { certificate: Float32Array.from(open.length > 0 ? [] : listed(nodes[0])), closed, open, work };
}

export function widest(cell: Cell): number {
  const widths = cell.map(([low, high]) => high - low);
  return widths.indexOf(Math.max(...widths));
}
