/** Multiplies an expression out into a sum of products, each with its factors in one fixed order. */
import { type Expression, operandsOf, power, product, symbolsIn } from "./expression.ts";

export interface Monomial {
  readonly coefficient: number;
  /** A product without a number in it, or 1. */
  readonly factors: Expression;
}

interface Powers {
  readonly coefficient: number;
  readonly powers: readonly (readonly [base: Expression, exponent: number])[];
}

/** A product of sums grows exponentially when it is multiplied out. */
const MOST_PRODUCTS = 1024;

/** What is inside a function, or in a sum that is raised to a power, is left as it is. */
function powersOf(expression: Expression): Powers[] {
  if (typeof expression === "number") return [{ coefficient: expression, powers: [] }];
  if (typeof expression === "object" && expression[0] === "+") return operandsOf(expression).flatMap(powersOf);
  if (typeof expression === "object" && expression[0] === "*") {
    const times = (a: Powers, b: Powers): Powers => ({
      coefficient: a.coefficient * b.coefficient,
      powers: [...a.powers, ...b.powers],
    });
    return operandsOf(expression)
      .map(powersOf)
      .reduce((left, right) => {
        if (left.length * right.length > MOST_PRODUCTS)
          throw new Error(`an expression multiplies out to more than ${MOST_PRODUCTS} products`);
        return left.flatMap((a) => right.map((b) => times(a, b)));
      });
  }
  const isPower = typeof expression === "object" && expression[0] === "^";
  return [{ coefficient: 1, powers: [isPower ? [expression[1], expression[2]] : [expression, 1]] }];
}

const TRIGONOMETRIC = ["sin", "cos", "tan"];

/**
 * Like monomials are added up. Factors are sorted as a physicist writes them: by the place of their symbols in `order`, but
 * with sines and cosines late, and with primed symbols last.
 */
export function expand(expression: Expression, order: readonly string[]): Monomial[] {
  const rankOf = (base: Expression): number[] => {
    const wave = typeof base === "object" ? TRIGONOMETRIC.indexOf(base[0]) : -1;
    const places = symbolsIn(base).map((symbol) => order.indexOf(symbol));
    const kind = typeof base === "string" && base.endsWith("'") ? 2 : +(wave >= 0);
    return [kind, places.length, Math.max(...places), wave, +(typeof base === "object")];
  };
  const compare = (a: Expression, b: Expression): number => {
    const other = rankOf(b);
    return rankOf(a).reduce((found, rank, i) => found || rank - other[i], 0) || (`${a}` < `${b}` ? -1 : 1);
  };
  const monomials = new Map<string, Monomial>();
  for (const { coefficient, powers } of powersOf(expression)) {
    const merged = new Map<string, readonly [Expression, number]>();
    for (const [base, exponent] of powers) {
      const key = JSON.stringify(base);
      merged.set(key, [base, exponent + (merged.get(key)?.[1] ?? 0)]);
    }
    const sorted = [...merged.values()].sort(([a], [b]) => compare(a, b));
    const factors = product(...sorted.map(([base, exponent]) => power(base, exponent)));
    const key = JSON.stringify(factors);
    monomials.set(key, { factors, coefficient: coefficient + (monomials.get(key)?.coefficient ?? 0) });
  }
  return [...monomials.values()].filter(({ coefficient }) => coefficient !== 0);
}
