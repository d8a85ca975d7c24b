/**
 * A feed-forward reader of poses from a frame, in three layers:
 *
 * 1. For each moving part, a colour filter gives each pixel the weight max(filter · (frame - backdrop) - threshold, 0).
 * 2. The weights are pooled into image moments: a centroid, and the central moments about it (Hu, 1962).
 * 3. The head is a linear map of those, and then a polynomial of that estimate.
 *
 * Only the first layer sees pixels, and it is nearly linear in them. That is why the reader can be bounded tightly.
 */
import { z } from "zod";
import { pointEvaluator, type Tape, TapeBuilder } from "../../../numerics/bounds/tape.ts";
import { type Expression, negative, power, product, quotient, sum } from "../../../numerics/expression/expression.ts";
import { WIDTH } from "../../perception/camera.ts";
import type { Filter } from "./frame-bounds.ts";

const matrixSchema = z.array(z.array(z.number()));

export const readerSchema = z.object({
  filters: z.array(z.array(z.number()).length(3)).min(1),
  threshold: z.number().positive(),
  order: z.int().min(1).max(6),
  degree: z.int().min(1).max(6),
  /** [variables, features]: the features are 1, and then each filter's centroid and central moments. */
  linear: matrixSchema,
  /** [variables, monomials of the linear estimate] */
  polynomial: matrixSchema,
});

export type ReaderWeights = z.infer<typeof readerSchema>;
export type Pooling = Pick<ReaderWeights, "filters" | "threshold" | "order">;

/** The exponents of every monomial of so many variables up to `degree`, the constant first. */
export function exponentsOf(variables: number, degree: number): number[][] {
  if (variables === 0) return [[]];
  return Array.from({ length: degree + 1 }, (_, first) =>
    exponentsOf(variables - 1, degree - first).map((rest) => [first, ...rest]),
  ).flat();
}

const binomial = (n: number, k: number): number => (k === 0 ? 1 : (binomial(n - 1, k - 1) * n) / k);
const repeated = (factor: Expression, times: number): Expression[] => Array.from({ length: times }, () => factor);

/**
 * The inputs of the head. For each filter they are an origin, as column and row, and then Σ weight × xⁱ yʲ about it, in the order
 * of `exponentsOf`. The features do not depend on the origin. One near the centroid keeps rounding and bounds small.
 */
function inputsOf({ filters, order }: Pooling): string[] {
  return filters.flatMap((_, f) => [`x${f}`, `y${f}`, ...exponentsOf(2, order).map(([i, j]) => `m${f}_${i}_${j}`)]);
}

function featuresOf({ filters, order }: Pooling): Expression[] {
  const ofFilter = (f: number): Expression[] => {
    const mean = (i: number, j: number): Expression => (i + j > 0 ? quotient(`m${f}_${i}_${j}`, `m${f}_0_0`) : 1);
    const [left, up] = [negative(mean(1, 0)), negative(mean(0, 1))];
    const central = ([i, j]: number[]): Expression => {
      const lower = exponentsOf(2, order).filter(([a, b]) => a <= i && b <= j);
      return sum(
        ...lower.map(([a, b]) =>
          product(binomial(i, a) * binomial(j, b), ...repeated(left, i - a), ...repeated(up, j - b), mean(a, b)),
        ),
      );
    };
    const higher = exponentsOf(2, order).filter(([i, j]) => i + j > 1);
    return [sum(`x${f}`, mean(1, 0)), sum(`y${f}`, mean(0, 1)), ...higher.map(central)];
  };
  return [1, ...filters.flatMap((_, f) => ofFilter(f))];
}

export const featureTape = (pooling: Pooling): Tape => new TapeBuilder(inputsOf(pooling)).finish(featuresOf(pooling));

/** From the moments to the pose. */
export function headTape(weights: ReaderWeights): Tape {
  const { linear, polynomial, degree } = weights;
  const weighted = (rows: readonly number[][], terms: readonly Expression[]): Expression[] => {
    if (rows.length !== linear.length || rows.some((row) => row.length !== terms.length))
      throw new Error("the pose reader's weights do not fit its filters, order and degree");
    return rows.map((row) => sum(...terms.map((term, i) => product(row[i], term))));
  };
  const estimate = weighted(linear, featuresOf(weights));
  const monomials = exponentsOf(linear.length, degree).map((exponents) =>
    product(...exponents.map((exponent, i) => power(estimate[i], exponent))),
  );
  return new TapeBuilder(inputsOf(weights)).finish(weighted(polynomial, monomials));
}

/** The inputs of the head, for a frame of levels from 0 to 1. They are NaN for a part whose colour is nowhere. */
export function momentsOf(frame: ArrayLike<number>, backdrop: Float64Array, pooling: Pooling): number[] {
  const exponents = exponentsOf(2, pooling.order);
  return pooling.filters.flatMap(([red, green, blue]: Filter) => {
    const points: [x: number, y: number, weight: number][] = [];
    for (let at = 0; at < backdrop.length; at += 3) {
      const level =
        red * (frame[at] - backdrop[at]) +
        green * (frame[at + 1] - backdrop[at + 1]) +
        blue * (frame[at + 2] - backdrop[at + 2]);
      if (level > pooling.threshold)
        points.push([(at / 3) % WIDTH, Math.floor(at / 3 / WIDTH), level - pooling.threshold]);
    }
    const moment = (i: number, j: number, x0 = 0, y0 = 0): number =>
      points.reduce((total, [x, y, weight]) => total + weight * (x - x0) ** i * (y - y0) ** j, 0);
    const origin = [moment(1, 0) / moment(0, 0), moment(0, 1) / moment(0, 0)];
    return [...origin, ...exponents.map(([i, j]) => moment(i, j, ...origin))];
  });
}

/** A function from a frame of levels to its pose, which is NaN where a moving part's colour is missing. */
export function poseReader(weights: ReaderWeights, backdrop: Float64Array): (frame: ArrayLike<number>) => number[] {
  const head = pointEvaluator(headTape(weights));
  return (frame) => [...head(momentsOf(frame, backdrop, weights))];
}

export function levelsOf(bytes: Uint8Array): Float64Array {
  const levels = new Float64Array(bytes.length);
  for (let at = 0; at < bytes.length; at++) levels[at] = bytes[at] / 255;
  return levels;
}
