/**
 * Each equation as a sum of plain terms, `v' = Σ coefficient × term`. Lagrange's equation for a rate is divided by the
 * constant part of its own inertia, so the rest of the mass matrix appears as terms that hold derivatives.
 */
import { expand } from "../../../numerics/expression/expand.ts";
import { type Expression, substitution } from "../../../numerics/expression/expression.ts";
import { print } from "../../../numerics/expression/print.ts";
import { balancesOf, type Equations, parametersOf } from "./equations.ts";
import { primed, type Symbols } from "./symbols.ts";

export interface Coefficient {
  /** What it multiplies, with any inner parameter by name; and that as text, with their values. */
  readonly factors: Expression;
  readonly term: string;
  readonly value: number;
}

/** By the name of each variable that is not a flag. */
export function coefficientsOf(equations: Equations, symbols: Symbols): Record<string, Coefficient[]> {
  const { variables, moving, order } = symbols;
  const values = [...parametersOf(equations)].filter(([name]) => !Object.hasOwn(equations.inner, name));
  const [outer, inner] = [values, Object.entries(equations.inner)].map((each) => substitution(new Map(each)));
  const balances = balancesOf(equations, symbols);
  return Object.fromEntries(
    moving.map((i) => {
      const { name } = variables[i];
      const monomials = expand(outer(balances[i]), order);
      const own = monomials.find(({ factors }) => factors === primed(name));
      const others = monomials.filter((each) => each !== own);
      const mass = -(own?.coefficient ?? Number.NaN);
      return [
        name,
        others.map(({ factors, coefficient }) => ({ factors, term: print(inner(factors)), value: coefficient / mass })),
      ];
    }),
  );
}
