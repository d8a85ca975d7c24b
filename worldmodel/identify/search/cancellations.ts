/**
 * Some of a chain's parameters are equal, such as a link's coupling to each joint before it. Written out, their terms then cancel.
 * Where they nearly do, the fit is constrained so that they do exactly, or the equations would show what is left as a term.
 */
import { expand } from "../../../numerics/expression/expand.ts";
import { OUTLIER } from "../../../numerics/kalman.ts";
import { addScaled, dot } from "../../../numerics/least-squares.ts";
import { assign, type Equations, forcesOf, parametersOf } from "../../model/dynamics/equations.ts";
import type { Symbols } from "../../model/dynamics/symbols.ts";
import { ESTIMATOR } from "../../settings/search.ts";

/** For each plain term of each equation: its coefficient as a combination of the fitted inertias, by their places. */
function combinationsOf({ terms }: Equations, symbols: Symbols): [place: number, weight: number][][] {
  const all = new Map<string, [number, number][]>();
  for (const [place, term] of terms.filter(({ fixed }) => !fixed).entries()) {
    for (const [variable, force] of term.kind === "inertia" ? forcesOf(term, symbols) : []) {
      for (const { factors, coefficient } of expand(force, symbols.order)) {
        const key = JSON.stringify([variable, factors]);
        all.set(key, [...(all.get(key) ?? []), [place, coefficient]]);
      }
    }
  }
  return [...all.values()];
}

/** `free` has a column for each parameter, and their inner products are the covariance. Both come back conditioned on the constraints. */
export function withCancellations(
  start: Equations,
  symbols: Symbols,
  free: readonly Float64Array[],
): { equations: Equations; influence: Float64Array[] } {
  const [names, values] = [[...parametersOf(start).keys()], [...parametersOf(start).values()]];
  const influence = free.map((column) => column.slice());
  for (const combination of combinationsOf(start, symbols).filter(({ length }) => length > 1)) {
    const moves = new Float64Array(free[0].length);
    for (const [place, weight] of combination) addScaled(moves, weight, influence[place]);
    const parts = combination.map(([place, weight]) => weight * values[place]);
    const [left, variance, size] = [parts.reduce((a, b) => a + b), dot(moves, moves), Math.max(...parts.map(Math.abs))];
    const isNoise =
      Math.abs(left) < Math.min(OUTLIER * Math.sqrt(variance), size / 2) ||
      Math.abs(left) < ESTIMATOR.floor.search * size;
    // One that an earlier constraint has settled has no variance left.
    if (!isNoise || !(Math.sqrt(variance) > 1e-13 * size)) continue;
    for (const [j, column] of influence.entries()) {
      const gain = dot(column, moves) / variance;
      values[j] -= gain * left;
      addScaled(column, -gain, moves);
    }
  }
  return { equations: assign(start, new Map(names.map((name, j) => [name, values[j]]))), influence };
}
