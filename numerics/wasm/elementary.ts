/** Elementary functions in a kernel. The commonest are computed in the lanes, to a few units in the last place. */
import { control, f64x2, i32, v128 } from "./encoding.ts";
import type { Operand, Value } from "./value.ts";
import type { Writer } from "./writer.ts";

/** The functions that a kernel can call, one row at a time. */
export const HOST_FUNCTIONS = {
  tanh: (x: number): number => Math.tanh(x),
  log: (x: number): number => Math.log(x),
  pow: (x: number, y: number): number => x ** y,
};

export function callHost(writer: Writer, name: keyof typeof HOST_FUNCTIONS, x: Value, y: Operand = 0): Value {
  const operands = [x, writer.of(y)];
  const index = Object.keys(HOST_FUNCTIONS).indexOf(name);
  return writer.once(`${name} ${operands.map(({ id }) => id)}`, () =>
    writer.fromLanes((lane) => control.call(index, ...operands.map(({ code }) => f64x2.extract(lane, code)))),
  );
}

/** Σ coefficients[i] xⁱ by Estrin's scheme, whose chain of dependent operations is short. */
function polynomial(x: Value, coefficients: readonly Operand[]): Operand {
  if (coefficients.length === 1) return coefficients[0];
  const pairs = coefficients.flatMap((low, i) =>
    i % 2 === 1 ? [] : [i + 1 < coefficients.length ? x.mul(coefficients[i + 1]).add(low) : low],
  );
  return pairs.length === 1 ? pairs[0] : polynomial(x.mul(x), pairs);
}

const factorial = (n: number): number => (n > 1 ? n * factorial(n - 1) : 1);
const series = (length: number, term: (k: number) => number): number[] => Array.from({ length }, (_, i) => term(i + 1));

/**
 * Chebyshev economisation: a polynomial of one degree less that is nearly the same from 0 to `end`. It takes away the multiple
 * of the shifted Chebyshev polynomial that has the same last term.
 */
function economised(coefficients: readonly number[], end: number): number[] {
  const n = coefficients.length - 1;
  const chebyshev = (k: number): number =>
    ((-1) ** (n - k) * n * factorial(n + k - 1) * (4 / end) ** k) / (factorial(n - k) * factorial(2 * k));
  return coefficients.slice(0, n).map((value, k) => value - (coefficients[n] * chebyshev(k)) / chebyshev(n));
}

const QUARTER_SQUARE = (Math.PI / 4) ** 2;

/** Taylor series after their first terms, long enough for float64 within ±π/4, ±0.172 for atanh, and ±0.347 for exp. */
const SINE = economised(
  economised(
    series(8, (k) => (-1) ** k / factorial(2 * k + 1)),
    QUARTER_SQUARE,
  ),
  QUARTER_SQUARE,
);
const COSINE = economised(
  series(8, (k) => (-1) ** k / factorial(2 * k)),
  QUARTER_SQUARE,
);
const EXPONENTIAL = series(13, (k) => 1 / factorial(k));
const ATANH = series(10, (k) => 1 / (2 * k + 1));

/**
 * π/2 in three parts (Cody and Waite). The first has an exact product with up to 2²⁹ quarter turns. Beyond that, the error is
 * that of rounding the angle itself.
 */
const QUARTER_TURN = [Math.fround(Math.PI / 2), Math.PI / 2 - Math.fround(Math.PI / 2), Math.cos(Math.PI / 2)];

export function sinCos(writer: Writer, angle: Value): { sin: Value; cos: Value } {
  return writer.once(`sinCos ${angle.id}`, () => {
    const isWide = angle.abs().gt(Math.PI / 4);
    const quarters = (): Value => angle.mul(2 / Math.PI).round();
    const reduced = writer.variable(angle);
    writer.when(isWide, () => {
      const rest = QUARTER_TURN.reduce((left, part) => left.sub(quarters().mul(part)), angle);
      reduced.set(rest.max(-1).min(1));
    });

    const x = reduced.get();
    const square = x.mul(x);
    const near = [x.mul(square).mul(polynomial(square, SINE)).add(x), square.mul(polynomial(square, COSINE)).add(1)];
    const [sin, cos] = near.map((value) => writer.variable(value));
    writer.when(isWide, () => {
      const quadrant = quarters().sub(quarters().mul(0.25).floor().mul(4));
      const isOdd = quadrant.eq(1).or(quadrant.eq(3));
      const sign = quadrant.ge(2).select(-1, 1);
      sin.set(isOdd.select(near[1], near[0]).mul(sign));
      cos.set(isOdd.select(near[0].neg(), near[1]).mul(sign));
    });
    return { sin: sin.get(), cos: cos.get() };
  });
}

/** Of a positive, normal number. With x = 2ᵉ m and m near 1, it is e ln 2 + 2 atanh((m - 1) / (m + 1)). */
export function logarithm(writer: Writer, x: Value): Value {
  // Infinity has just the exponent's bits set.
  const power = x.mul(Math.SQRT2).and(Infinity);
  const bits = writer.define(v128.shiftRightI64(power.code, i32.const(52)));
  const exponent = bits.or(2 ** 52).sub(2 ** 52 + 1023);
  const ratio = x.sub(power).div(x.add(power));
  const square = ratio.mul(ratio);
  return ratio.mul(square).mul(polynomial(square, ATANH)).add(ratio).mul(2).add(exponent.mul(Math.LN2));
}

/** ln 2 in two parts, of which the first has exact products with an exponent. The last term is what `Math.LN2` lacks. */
const LN2 = [Math.fround(Math.LN2), Math.LN2 - Math.fround(Math.LN2) + 2.3190468138462996e-17];
/** The exponentials of numbers beyond this are taken as those at it. They would soon leave the normal numbers. */
const MOST_EXPONENT = 708;

/** With x = n ln 2 + r, it is 2ⁿ eʳ. */
export function exponential(writer: Writer, x: Value): Value {
  const bounded = x.max(-MOST_EXPONENT).min(MOST_EXPONENT);
  const n = bounded.mul(Math.LOG2E).round();
  const rest = bounded.sub(n.mul(LN2[0])).sub(n.mul(LN2[1]));
  const power = writer.define(v128.shiftLeftI64(n.add(2 ** 52 + 1023).code, i32.const(52)));
  return rest.mul(polynomial(rest, EXPONENTIAL)).add(1).mul(power);
}

/** The same direction, within the turn that begins at `from`. */
export function wrapped(angle: Value, from = -Math.PI): Value {
  const turns = angle
    .sub(from)
    .div(2 * Math.PI)
    .floor();
  return angle.sub(turns.mul(2 * Math.PI));
}
