/** Nearest-neighbour regression along a time series. It follows a function that is too sharp or too wavy for a polynomial. */
import { deviation } from "./moments.ts";

/** It averages this many rows, out of at most so many. Rows closer in time than `APART` do not count. */
const [NEIGHBOURS, MOST_ROWS, APART] = [4, 3000, 50];

/** For each row, the mean of `values` at the nearest rows from another time. Each of `columns` counts in its own deviations. */
export function byNeighbours(columns: readonly Float64Array[], values: Float64Array): Float64Array {
  const [rows, width] = [values.length, columns.length];
  const points = new Float64Array(rows * width);
  for (const [i, column] of columns.entries()) {
    const spread = deviation(column) || 1;
    for (let row = 0; row < rows; row++) points[row * width + i] = column[row] / spread;
  }
  const stride = Math.ceil(rows / MOST_ROWS);
  const [distances, nearest] = [new Float64Array(NEIGHBOURS), new Float64Array(NEIGHBOURS)];
  return values.map((_, row) => {
    distances.fill(Infinity);
    nearest.fill(0);
    for (let other = 0, furthest = 0; other < rows; other += stride) {
      let distance = 0;
      for (let i = 0; i < width; i++) distance += (points[row * width + i] - points[other * width + i]) ** 2;
      if (distance >= distances[furthest] || Math.abs(other - row) < APART) continue;
      distances[furthest] = distance;
      nearest[furthest] = values[other];
      for (let k = 0; k < NEIGHBOURS; k++) if (distances[k] > distances[furthest]) furthest = k;
    }
    return nearest.reduce((sum, value) => sum + value) / NEIGHBOURS;
  });
}
