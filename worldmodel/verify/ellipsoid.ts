/** The set of states x with |matrix × (x - centre)| ≤ 1. That product is x in the ellipsoid's own coordinates, and its length is x's radius. */
import { z } from "zod";
import { leastSquares } from "../../numerics/least-squares.ts";

export const ellipsoidSchema = z
  .object({ centre: z.array(z.number()).min(1), matrix: z.array(z.array(z.number())) })
  .refine(({ centre, matrix }) => [matrix, ...matrix].every(({ length }) => length === centre.length), "is not square");

export type Ellipsoid = z.infer<typeof ellipsoidSchema>;

/** The matrix's inverse, to within rounding: its columns are the ellipsoid's semi-axes in its own coordinates. */
export function axesOf({ matrix }: Ellipsoid): number[][] {
  const columns = matrix.map((_, j) => Float64Array.from(matrix, (row) => row[j]));
  const solved = matrix.map(
    (_, j) =>
      leastSquares(
        columns,
        Float64Array.from(matrix, (_, i) => +(i === j)),
      ).coefficients,
  );
  return matrix.map((_, i) => solved.map((column) => column[i]));
}

export function squaredRadius({ centre, matrix }: Ellipsoid, state: ArrayLike<number>): number {
  return matrix.reduce(
    (total, row) => total + row.reduce((z, weight, j) => z + weight * (state[j] - centre[j]), 0) ** 2,
    0,
  );
}

/** For each variable: how far the ellipsoid reaches from its centre. */
export const halfWidthsOf = (ellipsoid: Ellipsoid): number[] => axesOf(ellipsoid).map((row) => Math.hypot(...row));
