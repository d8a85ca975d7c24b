/** The given rows of a row-major array with `width` columns, as a new array. */
export function pickRows<T extends Float32Array | Float64Array>(from: T, width: number, rows: ArrayLike<number>): T {
  const picked = new (from.constructor as new (length: number) => T)(rows.length * width);
  for (let k = 0; k < rows.length; k++) {
    for (let i = 0; i < width; i++) picked[k * width + i] = from[rows[k] * width + i];
  }
  return picked;
}
