/**
 * Reachable sets, as a list of zonotopes for each step. One that lies across a change of action is cut there, and when there are too
 * many the nearest two are joined.
 */
import {
  CENTRE,
  combination,
  FIRST_SYMBOL,
  type Form,
  join,
  REMAINDER,
  radiusOf,
  rangeOf,
} from "../../numerics/bounds/affine.ts";
import type { Stepper } from "./paths.ts";

type Zonotope = readonly Form[];

/** These are part of what a certificate means. A cut is made only if it leaves at most this share of the width. */
const [MOST_ZONOTOPES, WORTH_CUTTING] = [16, 0.9];

/**
 * A zonotope that holds the part where `condition` is at least 0 (Alamo, Bravo and Camacho, 2005). With ℓ the condition's linear
 * part, x = x + γ (s - ℓ) for any γ, where the new symbol s spans the values that ℓ has in that part.
 */
function cut(stepper: Stepper, zonotope: Zonotope, conditions: readonly Form[]): Zonotope {
  const strips = conditions.map((condition) => {
    const linear = condition.with(REMAINDER, 0);
    const [least, most] = rangeOf(linear);
    return {
      linear,
      span: [-condition[REMAINDER], most] as const,
      left: (most + condition[REMAINDER]) / (most - least),
    };
  });
  const [strip] = strips.filter(({ left }) => left > 0 && left <= WORTH_CUTTING).sort((a, b) => a.left - b.left);
  if (!strip) return zonotope;
  const { linear, span } = strip;
  const along = (form: Form): number =>
    linear.reduce((sum, slope, k) => (k < FIRST_SYMBOL ? sum : sum + slope * form[k]), 0);
  const spanning = stepper.formOf(span, stepper.firstSpare);
  return zonotope.map((form) => {
    const gain = along(form) / along(linear);
    return gain === 0 ? form : combination([1, gain, -gain], [form, spanning, linear]);
  });
}

/** Joins the pair that differ least, against the spread of them all, until few enough are left. */
function merged(zonotopes: Zonotope[]): Zonotope[] {
  if (zonotopes.length <= MOST_ZONOTOPES) return zonotopes;
  const spreads = zonotopes[0].map((_, i) => {
    const ranges = zonotopes.map((zonotope) => rangeOf(zonotope[i]));
    return Math.max(...ranges.map(([, high]) => high)) - Math.min(...ranges.map(([low]) => low));
  });
  const distance = (a: Zonotope, b: Zonotope): number =>
    a.reduce(
      (sum, form, i) =>
        sum + (Math.abs(form[CENTRE] - b[i][CENTRE]) + Math.abs(radiusOf(form) - radiusOf(b[i]))) / spreads[i],
      0,
    );
  const pairs = zonotopes
    .flatMap((first, a) => zonotopes.slice(0, a).map((second, b) => ({ a, b, distance: distance(first, second) })))
    .sort((one, other) => one.distance - other.distance);
  const left: (Zonotope | undefined)[] = [...zonotopes];
  let count = left.length;
  for (const { a, b } of pairs) {
    const [first, second] = [left[a], left[b]];
    if (count <= MOST_ZONOTOPES || !first || !second) continue;
    [left[a], left[b]] = [undefined, first.map((form, i) => join(form, second[i]))];
    count--;
  }
  return left.filter((zonotope) => zonotope !== undefined);
}

/** For how many of the `steps` everything that `start` reaches is within the limits, and how many zonotopes that took. */
export function reach(stepper: Stepper, start: Zonotope, steps: number): { safeSteps: number; work: number } {
  let [zonotopes, work] = [[start], 0];
  for (let step = 0; step < steps; step++) {
    const reached: Zonotope[] = [];
    for (const zonotope of zonotopes) {
      work++;
      const state = stepper.reduced(zonotope);
      for (const { action, conditions } of stepper.choices(state)) {
        const next = stepper.next(cut(stepper, state, conditions), action);
        if (!next || !stepper.isWithinLimits(next)) return { safeSteps: step, work };
        reached.push(next);
      }
    }
    zonotopes = merged(reached);
  }
  return { safeSteps: steps, work };
}
