/**
 * Shows that a path ends within the ellipsoid, by the S-procedure. With z its start and z' its end, in the ellipsoid's coordinates,
 *
 *     |z'|² - 1 + λ (1 - |z|²) + Σ μ_j condition_j ≤ 0    over the whole cell, for some multipliers λ, μ_j ≥ 0,
 *
 * gives |z'| ≤ 1 for each start in the ellipsoid that takes the path. The left side is a quadratic in the cell's noise symbols.
 */
import { CENTRE, FIRST_SYMBOL, type Form, REMAINDER, sizeOf, slack } from "../../numerics/bounds/affine.ts";

/**
 * The coefficients of a quadratic in n symbols that is at least some function: the constant, those of each ε_k, of each ε_k², and
 * of each product of two.
 */
export type Quadratic = Float64Array;

const blankQuadratic = (n: number): Quadratic => new Float64Array(1 + n + (n * (n + 1)) / 2);

/** At least `sign` × (|z|² - 1). */
export function squaredRadiusOf(z: readonly Form[], n: number, sign: 1 | -1): Quadratic {
  const terms = blankQuadratic(n);
  terms[0] = -sign;
  for (const form of z) {
    let [radius, at] = [0, 1 + 2 * n];
    for (let k = 0; k < n; k++) {
      const slope = form[FIRST_SYMBOL + k];
      radius += Math.abs(slope);
      terms[1 + k] += 2 * sign * form[CENTRE] * slope;
      terms[1 + n + k] += sign * slope * slope;
      for (let l = 0; l < k; l++) terms[at++] += 2 * sign * slope * form[FIRST_SYMBOL + l];
    }
    let rest = form[REMAINDER];
    for (let k = FIRST_SYMBOL + n; k < form.length; k++) rest += Math.abs(form[k]);
    const remainder = 2 * Math.abs(form[CENTRE]) * form[REMAINDER] + rest * (2 * radius + rest);
    terms[0] += sign * form[CENTRE] ** 2 + remainder + slack(1 + sizeOf(form) ** 2);
  }
  for (let k = FIRST_SYMBOL + n; k < z[0].length; k++)
    terms[0] += 2 * Math.abs(z.reduce((slope, form) => slope + form[CENTRE] * form[k], 0));
  return terms;
}

/** At least a form that holds only the first n symbols. */
export function linearOf(form: Form, n: number): Quadratic {
  const terms = blankQuadratic(n);
  terms[0] = form[CENTRE] + form[REMAINDER] + slack(sizeOf(form));
  terms.set(form.subarray(FIRST_SYMBOL, FIRST_SYMBOL + n), 1);
  return terms;
}

/** The most that term `i` of a quadratic in n symbols can add, with this coefficient. */
export const mostOfTerm = (coefficient: number, i: number, n: number): number =>
  i === 0 ? coefficient : i > n && i <= 2 * n ? Math.max(coefficient, 0) : Math.abs(coefficient);

/** Whether the first quadratic, plus each other one times its multiplier, is nowhere above 0. */
export function isNonPositive(quadratics: readonly Quadratic[], multipliers: ArrayLike<number>, n: number): boolean {
  let [most, size] = [0, 0];
  for (let i = 0; i < quadratics[0].length; i++) {
    let coefficient = 0;
    for (let j = 0; j < quadratics.length; j++) {
      const multiplier = j === 0 ? 1 : multipliers[j - 1];
      if (!(multiplier >= 0)) return false;
      coefficient += multiplier * quadratics[j][i];
      size += Math.abs(multiplier * quadratics[j][i]);
    }
    most += mostOfTerm(coefficient, i, n);
  }
  return most + slack(size) <= 0;
}
