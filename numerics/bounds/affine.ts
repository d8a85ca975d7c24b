/**
 * Affine arithmetic (de Figueiredo and Stolfi, 2004). A form stands for centre + Σ coefficient_k ε_k ± remainder. Each noise
 * symbol ε_k lies in [-1, 1], and has the same value in all the forms of one computation.
 *
 * JavaScript cannot set the rounding mode, so results are rounded outward by widening: every operation adds `slack` to its
 * remainder. A form that holds NaN or an infinity says nothing, so a bound must be tested in a way that those fail.
 */
import type { Interval } from "./tape.ts";

/** [centre, remainder, coefficients...] */
export type Form = Float64Array;

export const [CENTRE, REMAINDER, FIRST_SYMBOL] = [0, 1, 2];

/** More than 4,000 roundings of numbers up to this size can add up to, underflow included. */
export const slack = (size: number): number => size * 2 ** -40 + 1e-150;

export const blankForm = (symbols: number): Form => new Float64Array(FIRST_SYMBOL + symbols);

/** The most that the form lies from its centre, before rounding. */
export function radiusOf(form: Form): number {
  let radius = form[REMAINDER];
  for (let k = FIRST_SYMBOL; k < form.length; k++) radius += Math.abs(form[k]);
  return radius;
}

export const sizeOf = (form: Form): number => Math.abs(form[CENTRE]) + radiusOf(form);

export function rangeOf(form: Form): Interval {
  const radius = radiusOf(form);
  const reach = radius + slack(Math.abs(form[CENTRE]) + radius);
  return [form[CENTRE] - reach, form[CENTRE] + reach];
}

export function isWithin(form: Form, [low, high]: Interval): boolean {
  const [least, most] = rangeOf(form);
  return least >= low && most <= high;
}

/** Any value of the interval. With a `symbol`, that says where in it the value lies. */
export function setInterval(to: Form, [low, high]: Interval, symbol?: number): Form {
  to.fill(0);
  to[CENTRE] = (low + high) / 2;
  to[symbol === undefined ? REMAINDER : FIRST_SYMBOL + symbol] = (high - low) / 2;
  if (low !== high) to[REMAINDER] += slack(Math.abs(low) + Math.abs(high));
  return to;
}

export function add(to: Form, a: Form, b: Form): void {
  let size = 0;
  for (let k = 0; k < to.length; k++) {
    to[k] = a[k] + b[k];
    size += Math.abs(to[k]);
  }
  // A sum that comes out as zero is exact.
  if (size !== 0) to[REMAINDER] += slack(size);
}

export function multiply(to: Form, a: Form, b: Form): void {
  const [centreA, centreB] = [a[CENTRE], b[CENTRE]];
  let [radiusA, radiusB, diagonal, diagonalSize] = [a[REMAINDER], b[REMAINDER], 0, 0];
  const carried = Math.abs(centreA) * radiusB + Math.abs(centreB) * radiusA;
  for (let k = FIRST_SYMBOL; k < to.length; k++) {
    radiusA += Math.abs(a[k]);
    radiusB += Math.abs(b[k]);
    diagonal += a[k] * b[k];
    diagonalSize += Math.abs(a[k] * b[k]);
    to[k] = centreA * b[k] + centreB * a[k];
  }
  const [sizeA, sizeB] = [Math.abs(centreA) + radiusA, Math.abs(centreB) + radiusB];
  // Each ε_k² is ½ ± ½.
  to[CENTRE] = centreA * centreB + diagonal / 2;
  to[REMAINDER] = carried + radiusA * radiusB - diagonalSize / 2;
  if (sizeA !== 0 && sizeB !== 0) to[REMAINDER] += slack(sizeA * sizeB);
}

/** `slope` × `a` + any value from `low` to `high`. */
export function setLinear(to: Form, a: Form, slope: number, low: number, high: number): void {
  const size = Math.abs(slope) * sizeOf(a) + Math.abs(low) + Math.abs(high);
  to[CENTRE] = slope * a[CENTRE] + (low + high) / 2;
  to[REMAINDER] = Math.abs(slope) * a[REMAINDER] + (high - low) / 2 + slack(size);
  for (let k = FIRST_SYMBOL; k < to.length; k++) to[k] = slope * a[k];
}

/** `constant` + Σ weights_i × forms_i */
export function combination(weights: ArrayLike<number>, forms: readonly Form[], constant = 0): Form {
  const sum = new Float64Array(forms[0].length);
  let [size, remainder] = [Math.abs(constant), 0];
  for (let i = 0; i < forms.length; i++) {
    const [weight, form] = [weights[i], forms[i]];
    remainder += Math.abs(weight) * form[REMAINDER];
    for (let k = 0; k < sum.length; k++) {
      sum[k] += weight * form[k];
      size += Math.abs(weight * form[k]);
    }
  }
  sum[CENTRE] += constant;
  sum[REMAINDER] = remainder + slack(size);
  return sum;
}

/** A form that holds the values of both. */
export function join(a: Form, b: Form): Form {
  const middle = a.map((value, k) => (value + b[k]) / 2);
  let apart = Math.abs(a[CENTRE] - b[CENTRE]) / 2;
  for (let k = FIRST_SYMBOL; k < a.length; k++) apart += Math.abs(a[k] - b[k]) / 2;
  middle[REMAINDER] = apart + Math.max(a[REMAINDER], b[REMAINDER]) + slack(sizeOf(a) + sizeOf(b));
  return middle;
}

/** A copy whose symbols from `first` on are part of its remainder. */
export function withoutSymbols(form: Form, first: number): Form {
  const copy = form.slice();
  for (let k = FIRST_SYMBOL + first; k < copy.length; k++) copy[REMAINDER] += Math.abs(copy[k]);
  copy[REMAINDER] += slack(copy[REMAINDER]);
  return copy.fill(0, FIRST_SYMBOL + first);
}

/** The form where each of its first symbols keeps to a part of [-1, 1], which a new symbol then spans. */
export function restricted(form: Form, parts: readonly Interval[]): Form {
  const copy = form.slice();
  for (let k = 0; k < parts.length; k++) {
    const [low, high] = parts[k];
    copy[CENTRE] += (form[FIRST_SYMBOL + k] * (low + high)) / 2;
    copy[FIRST_SYMBOL + k] *= (high - low) / 2;
  }
  copy[REMAINDER] += slack(sizeOf(form));
  return copy;
}
