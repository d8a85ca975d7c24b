/**
 * Least squares by modified Gram-Schmidt. Matrices are lists of columns. The normal equations would square the
 * conditioning, and lose the difference between a right term and a nearly right one.
 */

export function dot(a: Float64Array, b: Float64Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

/** target += factor × source */
export function addScaled(target: Float64Array, factor: number, source: Float64Array): void {
  for (let i = 0; i < target.length; i++) target[i] += factor * source[i];
}

/** `addScaled` for each of the sources from `first` on, in order. Four share a pass, which reads and writes `target` less often. */
export function addCombination(
  target: Float64Array,
  factors: ArrayLike<number>,
  sources: readonly Float64Array[],
  first = 0,
): void {
  let k = first;
  for (; k + 4 <= sources.length; k += 4) {
    const a = factors[k];
    const b = factors[k + 1];
    const c = factors[k + 2];
    const d = factors[k + 3];
    const w = sources[k];
    const x = sources[k + 1];
    const y = sources[k + 2];
    const z = sources[k + 3];
    for (let i = 0; i < target.length; i++) target[i] = target[i] + a * w[i] + b * x[i] + c * y[i] + d * z[i];
  }
  for (; k < sources.length; k++) addScaled(target, factors[k], sources[k]);
}

/** A column that keeps less than this share of its length, once the earlier ones are taken out, depends on them. */
export const DEPENDENT = 1e-9;

/**
 * columns = q r, with `r` upper triangular. A dependent column gets zeros in `q` and on the diagonal of `r`.
 * The columns of `r` are short stand-ins for the originals: they have the same lengths and inner products.
 */
export function factorise(columns: readonly Float64Array[]): { q: Float64Array[]; r: Float64Array[] } {
  const q: Float64Array[] = [];
  const r = columns.map((column, j) => {
    const rest = column.slice();
    const parts = new Float64Array(columns.length);
    for (let i = 0; i < j; i++) {
      parts[i] = dot(q[i], rest);
      if (parts[i] !== 0) addScaled(rest, -parts[i], q[i]);
    }
    const length = Math.sqrt(dot(rest, rest));
    parts[j] = length > DEPENDENT * Math.sqrt(dot(column, column)) ? length : 0;
    const gain = parts[j] === 0 ? 0 : 1 / length;
    for (let i = 0; i < rest.length; i++) rest[i] *= gain;
    q.push(rest);
    return parts;
  });
  return { q, r };
}

/** Solves r x = values in place, for the first `values.length` columns of `r`. */
function substitute(r: readonly Float64Array[], values: Float64Array): Float64Array {
  for (let j = values.length - 1; j >= 0; j--) {
    values[j] = r[j][j] === 0 ? 0 : values[j] / r[j][j];
    for (let i = 0; i < j; i++) values[i] -= r[j][i] * values[j];
  }
  return values;
}

export interface LeastSquares {
  readonly coefficients: Float64Array;
  readonly residual: Float64Array;
  /**
   * For each coefficient, how far leaving out each row would move it. The inner products of these columns are the
   * jackknife covariance, which holds also where the noise differs from row to row, and between separate fits.
   */
  influence(): Float64Array[];
}

export function leastSquares(columns: readonly Float64Array[], target: Float64Array): LeastSquares {
  const count = columns.length;
  const { q, r } = factorise([...columns, target]);
  const coefficients = substitute(r, r[count].slice(0, count));
  const residual = target.slice();
  for (const [j, column] of columns.entries()) addScaled(residual, -coefficients[j], column);

  function influence(): Float64Array[] {
    const moves = columns.map(() => new Float64Array(target.length));
    const direction = new Float64Array(count);
    for (let row = 0; row < target.length; row++) {
      for (let j = 0; j < count; j++) direction[j] = q[j][row];
      const leftOut = residual[row] / Math.max(1 - dot(direction, direction), 1e-6);
      substitute(r, direction);
      for (let j = 0; j < count; j++) moves[j][row] = direction[j] * leftOut;
    }
    return moves;
  }
  return { coefficients, residual, influence };
}
