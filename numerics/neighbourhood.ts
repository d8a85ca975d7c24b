/** The least-squares fits that differ from a given one by a column, without a pass over the rows for each. */
import { addScaled, dot, factorise, leastSquares } from "./least-squares.ts";

export interface Neighbour {
  /** Of the columns that are kept, and last of the added one. */
  readonly coefficients: Float64Array;
  readonly squares: number;
}

export class Neighbourhood {
  private readonly q: readonly Float64Array[];
  private readonly residual: Float64Array;
  /** Short stand-ins, with the inner products of the originals. Two more places hold what lies outside the columns. */
  private readonly columns: readonly Float64Array[];
  private readonly parts: Float64Array;
  private readonly squares: number;

  constructor(columns: readonly Float64Array[], target: Float64Array) {
    const { q, r } = factorise(columns);
    this.q = q;
    this.columns = r.map((column) => Float64Array.of(...column, 0, 0));
    this.residual = target.slice();
    this.parts = Float64Array.from(q, (direction) => {
      const part = dot(direction, this.residual);
      addScaled(this.residual, -part, direction);
      return part;
    });
    this.squares = dot(this.residual, this.residual);
  }

  /** A function that fits with `added`, and without the column numbered `dropped`, which may be -1. */
  with(added?: Float64Array): (dropped: number) => Neighbour {
    const extra: Float64Array[] = [];
    let along = 0;
    if (added) {
      const parts = Float64Array.from(this.q, (direction) => dot(direction, added));
      const whole = dot(added, added);
      const outside = whole - dot(parts, parts);
      // Below this share, the subtraction leaves only rounding.
      const length = outside > 1e-12 * whole ? Math.sqrt(outside) : 0;
      along = length && dot(added, this.residual) / length;
      extra.push(Float64Array.of(...parts, length, 0));
    }
    const target = Float64Array.of(...this.parts, along, Math.sqrt(Math.max(this.squares - along * along, 0)));
    return (dropped) => {
      const { coefficients, residual } = leastSquares(
        [...this.columns.filter((_, j) => j !== dropped), ...extra],
        target,
      );
      return { coefficients, squares: dot(residual, residual) };
    };
  }
}
