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
import { chainOf, type Equations, forcesOf, parameterName, parametersOf } from "./equations.ts";
import { primed, type Symbols } from "./symbols.ts";

export interface Coefficient {
  /** What it multiplies, with any inner parameter by name; and that as text, with their values. */
  readonly factors: Expression;
  readonly term: string;
  readonly value: number;
  /** The value as an expression of the parameters. */
  readonly formula: Expression;
}

type Summand = Pick<Coefficient, "factors" | "formula">;

/** For each variable: the forces on it, inertial ones included, with like terms added up. */
export function forcesByVariable(equations: Equations, symbols: Symbols): Summand[][] {
  const sums = symbols.variables.map(() => new Map<string, Summand>());
  const isConstant = (factor: Expression): boolean =>
    symbolsIn(factor).every((name) => Object.hasOwn(equations.inner, name));
  for (const term of equations.terms) {
    const value = term.fixed ? term.value : parameterName(term);
    for (const [i, force] of forcesOf(term, symbols)) {
      for (const monomial of expand(force, symbols.order)) {
        const all = factorsOf(monomial.factors);
        const factors = product(...all.filter((each) => !isConstant(each)));
        const formula = product(monomial.coefficient, value, ...all.filter(isConstant));
        const key = JSON.stringify(factors);
        sums[i].set(key, { factors, formula: sum(sums[i].get(key)?.formula ?? 0, formula) });
      }
    }
  }
  return sums.map((each) => [...each.values()]);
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
  const forces = forcesByVariable(equations, symbols);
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
