/** Whether a chain's mass matrix is positive definite, as every real body's is. */
import { evaluate } from "../../../numerics/expression/expression.ts";
import { Random } from "../../../numerics/random.ts";
import { chainOf, type Equations } from "./equations.ts";
import type { Symbols } from "./symbols.ts";

const POSES = 32;

/** It is if Gaussian elimination meets only positive pivots. `pose` has a value for each of `symbols.order`. */
function isPositiveDefinite(equations: Equations, symbols: Symbols, pose: readonly number[]): boolean {
  const chain = chainOf(equations, symbols);
  const mass = chain.map(() => chain.map(() => 0));
  for (const term of equations.terms) {
    if (term.kind !== "inertia") continue;
    const [i, j] = term.rates.map((rate) => chain.indexOf(symbols.indexOf(rate)));
    mass[i][j] +=
      term.value * evaluate(term.basis, (name) => pose[symbols.order.indexOf(name)] ?? equations.inner[name]);
    mass[j][i] = mass[i][j];
  }
  return chain.every((_, k) => {
    const pivots = mass[k];
    for (let i = k + 1; i < mass.length; i++)
      mass[i] = mass[i].map((entry, j, row) => entry - (row[k] / pivots[k]) * pivots[j]);
    return pivots[k] > 0;
  });
}

/** Whether `changed` has a positive definite mass matrix wherever `fitted` has: at zero, and at random poses within ±π. */
export function keepsInertia(fitted: Equations, changed: Equations, symbols: Symbols): boolean {
  const random = new Random(0);
  return Array.from({ length: POSES }, (_, k) => symbols.order.map(() => k && random.uniform(-Math.PI, Math.PI))).every(
    (pose) => isPositiveDefinite(changed, symbols, pose) || !isPositiveDefinite(fitted, symbols, pose),
  );
}
