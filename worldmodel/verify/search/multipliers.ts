/** Finds multipliers for ../lagrangian.ts. Its bound is convex and piecewise linear in them, so this walks from vertex to vertex, as the simplex method does. */
import { mostOfTerm, type Quadratic } from "../lagrangian.ts";

/** It stops as soon as the bound is under this, which leaves room for rounding the multipliers to float32. */
const ENOUGH = -1e-6;

export function multipliersFor(quadratics: readonly Quadratic[], n: number): Float32Array {
  const terms = quadratics[0].length;
  const count = quadratics.length - 1;
  // Each column holds the terms and then the multipliers. The first is the present point, and the others are edges from it.
  const [point, ...edges] = quadratics.map((quadratic, j) => {
    const column = new Float64Array(terms + count);
    column.set(quadratic);
    if (j > 0) column[terms + j - 1] = 1;
    return column;
  });
  const boundAt = (edge: Float64Array, distance: number): number => {
    for (let i = terms; i < edge.length; i++) if (point[i] + distance * edge[i] < -1e-12) return Infinity;
    let most = 0;
    for (let i = 0; i < terms; i++) most += mostOfTerm(point[i] + distance * edge[i], i, n);
    return most;
  };
  let bound = boundAt(point, 0);
  for (let moves = 0; moves < 3 * count && bound > ENOUGH; moves++) {
    let best: { edge: Float64Array; row: number; distance: number } | undefined;
    for (const edge of edges) {
      // Only the kinks of the linear terms, and of the multipliers at 0, are tried. The quadratic terms are far smaller.
      for (let row = 1; row < edge.length; row = row === n ? terms : row + 1) {
        const distance = -point[row] / edge[row];
        const there = distance !== 0 && Number.isFinite(distance) ? boundAt(edge, distance) : Infinity;
        if (there < bound) [bound, best] = [there, { edge, row, distance }];
      }
    }
    if (!best) break;
    const { edge, row } = best;
    for (const column of [point, ...edges]) {
      const share = column[row] / edge[row];
      if (column !== edge) for (let i = 0; i < column.length; i++) column[i] -= share * edge[i];
    }
  }
  return Float32Array.from(point.subarray(terms), (multiplier) => Math.max(multiplier, 0));
}
