/**
 * Each equation as a sum of plain terms, `v' = Σ coefficient × term`. Lagrange's equation for a rate is divided by the
 * constant part of its own inertia, so the rest of the mass matrix appears as terms that hold derivatives.
 */
import { expand } from "../../../numerics/expression/expand.ts";
import {
  type Expression,
  evaluate,
  factorsOf,
  negative,
  product,
  quotient,
  substitution,
  sum,
  symbolsIn,
} from "../../../numerics/expression/expression.ts";
import { print } from "../../../numerics/expression/print.ts";
import { chainOf, type Equations, forcesOf, formulaOf, parametersOf, type Term } from "./equations.ts";
import { primed, type Symbols } from "./symbols.ts";

export interface Coefficient {
  /** What it multiplies, with any inner parameter by name; and that as text, with their values. */
  readonly factors: Expression;
  readonly term: string;
  readonly value: number;
  /** The value as an expression of the parameters. */
  readonly formula: Expression;
}

export type Summand = Pick<Coefficient, "factors" | "formula">;

/** Like terms that add up to less than this share of one of them have cancelled. */
const CANCELLED = 1e-10;

/** Multiplies out Σ weight × expression, and adds up like terms. A factor that holds only inner parameters joins the coefficient. */
export function collected(
  parts: readonly (readonly [weight: Expression, expression: Expression])[],
  equations: Equations,
  { order }: Symbols,
): Summand[] {
  const [{ inner }, parameters] = [equations, parametersOf(equations)];
  const isConstant = (factor: Expression): boolean => symbolsIn(factor).every((name) => Object.hasOwn(inner, name));
  const sums = new Map<string, { factors: Expression; formulas: Expression[] }>();
  for (const [weight, expression] of parts) {
    for (const monomial of expand(expression, order)) {
      const all = factorsOf(monomial.factors);
      const factors = product(...all.filter((each) => !isConstant(each)));
      const formula = product(monomial.coefficient, weight, ...all.filter(isConstant));
      const key = JSON.stringify(factors);
      sums.set(key, { factors, formulas: [...(sums.get(key)?.formulas ?? []), formula] });
    }
  }
  const cancels = (formulas: readonly Expression[]): boolean => {
    const values = formulas.map((formula) => evaluate(formula, (symbol) => parameters.get(symbol) as number));
    return Math.abs(values.reduce((a, b) => a + b)) < CANCELLED * Math.abs(values[0]);
  };
  return [...sums.values()]
    .filter(({ formulas }) => !cancels(formulas))
    .map(({ factors, formulas }) => ({ factors, formula: sum(...formulas) }));
}

/**
 * The constant, the inputs and then the variables, each alone before its products. So the same equation reads the same, in
 * whatever order a search found its terms. A one-step map keeps the order that it was stored in.
 */
function inReadingOrder({ terms, oneStep }: Equations, { order }: Symbols): readonly Term[] {
  if (oneStep) return terms;
  const rankOf = ({ basis }: Term): number[] => {
    const places = symbolsIn(basis)
      .map((name) => order.indexOf(name))
      .filter((place) => place >= 0);
    return [places.length > 0 ? Math.min(...places) : -1, places.length, +(typeof basis === "object")];
  };
  return terms.toSorted((a, b) => rankOf(a).reduce((found, rank, i) => found || rank - rankOf(b)[i], 0));
}

/** For each variable: the forces on it from the terms of these kinds, in that order. */
export function forcesByVariable(equations: Equations, symbols: Symbols, kinds: readonly Term["kind"][]): Summand[][] {
  const parts = symbols.variables.map((): [Expression, Expression][] => []);
  const terms = inReadingOrder(equations, symbols);
  for (const term of kinds.flatMap((kind) => terms.filter((each) => each.kind === kind))) {
    for (const [i, force] of forcesOf(term, symbols)) parts[i].push([formulaOf(term), force]);
  }
  return parts.map((each) => collected(each, equations, symbols));
}

/** Lagrange's equation, solved for the derivative `own`. Where its inertia has no constant part, `own` is added to both sides. */
function normalised(forces: readonly Summand[], own: string): Summand[] {
  const inertia = forces.find(({ factors }) => factors === own);
  if (!inertia) return [{ factors: own, formula: 1 }, ...forces];
  return forces
    .filter((each) => each !== inertia)
    .map(({ factors, formula }) => ({ factors, formula: quotient(formula, negative(inertia.formula)) }));
}

/** By the name of each variable that is not a flag. */
export function coefficientsOf(equations: Equations, symbols: Symbols): Record<string, Coefficient[]> {
  const [parameters, chain] = [parametersOf(equations), chainOf(equations, symbols)];
  const inner = substitution(new Map(Object.entries(equations.inner)));
  const forces = forcesByVariable(equations, symbols, ["force", "potential", "dissipation", "inertia"]);
  return Object.fromEntries(
    symbols.moving.map((i) => {
      const { name } = symbols.variables[i];
      const terms = (chain.includes(i) ? normalised(forces[i], primed(name)) : forces[i]).map((each) => ({
        ...each,
        term: print(inner(each.factors)),
        value: evaluate(each.formula, (symbol) => parameters.get(symbol) as number),
      }));
      return [name, terms];
    }),
  );
}
