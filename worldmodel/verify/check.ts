/** Rechecks a certificate. It searches for nothing: it follows the splits and multipliers that it is given, and bounds each cell anew. */
import { isNonPositive } from "./lagrangian.ts";
import type { Loop } from "./loop.ts";
import { type Argument, type Cell, CLOSED, GOES_ON, halvesOf, Obligation } from "./obligation.ts";
import type { Path } from "./paths.ts";
import { reach } from "./reach.ts";

/** Halving stays exact down to this depth. */
const NARROWEST = 2 ** -40;

/** Why the certificate is no proof, if it is none. `onProgress` gets the share that has been read. */
export function certificateProblem(
  loop: Loop,
  argument: Argument,
  certificate: Float32Array,
  onProgress?: (done: number) => void,
): string | undefined {
  const obligation = new Obligation(loop, argument);
  const { stepper } = obligation;
  let at = 0;

  function hasReturned(path: Path): boolean | undefined {
    const count = certificate[at++];
    if (count === GOES_ON) return undefined;
    const multipliers = certificate.subarray(at, at + count);
    at += count;
    return count >= 1 && isNonPositive(obligation.quadraticsOf(path, count), multipliers, loop.variables);
  }

  function pathsHold(first: Path): boolean {
    if (argument.kind === "reachable sets")
      return reach(stepper, first.state, argument.steps).safeSteps === argument.steps;
    for (const waiting = [first]; waiting.length > 0; ) {
      const path = waiting.pop() as Path;
      const returned = path.steps > 0 ? hasReturned(path) : undefined;
      if (returned === false) return false;
      if (returned) continue;
      if (path.steps > 0 && !stepper.isWithinLimits(path.state)) return false;
      const next = path.steps < obligation.steps ? stepper.successors(path) : undefined;
      if (!next) return false;
      waiting.push(...next);
    }
    return true;
  }

  const problem = obligation.problem();
  if (problem) return problem;
  for (const cells = [obligation.whole]; cells.length > 0; ) {
    const cell = cells.pop() as Cell;
    const code = certificate[at++];
    onProgress?.(at / certificate.length);
    if (code !== CLOSED) {
      if (!(cell[code] && cell[code][1] - cell[code][0] > NARROWEST))
        return "the certificate does not cover every cell";
      cells.push(...halvesOf(cell, code).reverse());
      continue;
    }
    const path = obligation.pathFrom(cell);
    if (!path || pathsHold(path)) continue;
    const where = obligation
      .statesIn(cell)
      .map(([low, high], i) => `${loop.names[i]} = ${((low + high) / 2).toPrecision(3)}`);
    return `the bounds do not hold in the cell about ${where.join(", ")}`;
  }
  return at === certificate.length ? undefined : "the certificate goes on past its last cell";
}
