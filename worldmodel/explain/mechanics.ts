/**
 * A chain as a physicist writes it: the mass matrix M(q), the potential V(q), the dissipation function R and the forces Q,
 * and Lagrange's equations. Motion shows them only up to a common factor, which is chosen to give the first input the gain 1.
 */
import {
  apply,
  type Expression,
  product,
  quotient,
  substitution,
  symbolsIn,
} from "../../numerics/expression/expression.ts";
import { print } from "../../numerics/expression/print.ts";
import type { ExplainedSum, Mechanics } from "../../protocol/explanation.ts";
import { collected, forcesByVariable, type Summand } from "../model/dynamics/coefficients.ts";
import { chainOf, type Equations, formulaOf, type Term } from "../model/dynamics/equations.ts";
import { primed, type Symbols } from "../model/dynamics/symbols.ts";
import type { Estimates } from "./estimates.ts";
import type { Readout } from "./readout.ts";
import { written } from "./written.ts";

/** The force on the chain that holds the first input, preferring one that is that input alone. */
function firstInputOf({ terms }: Equations, chain: readonly number[], symbols: Symbols): Term | undefined {
  const { form, variables, groups } = symbols;
  const inputs = [...form.controls, ...variables.filter((_, i) => groups[i] === "lag")].map(({ name }) => name);
  const forces = terms.filter(
    (term) => term.kind === "force" && term.value && chain.includes(symbols.indexOf(term.variable)),
  );
  return inputs.flatMap((input) => [
    ...forces.filter(({ basis }) => basis === input),
    ...forces.filter(({ basis }) => symbolsIn(basis).includes(input)),
  ])[0];
}

const coordinateOf = (rate: number, { variables }: Symbols): string => variables[rate].of as string;

/** Every sum by its name, with its coefficients as expressions of the parameters. Lagrange's left sides go by their coordinates. */
function sumsOf(equations: Equations, symbols: Symbols): Map<string, Summand[]> {
  const chain = chainOf(equations, symbols);
  const input = firstInputOf(equations, chain, symbols);
  const scaled = (sign: number, summands: readonly Summand[]): Summand[] =>
    summands.map(({ factors, formula }) => ({
      factors,
      formula: quotient(product(sign, formula), input ? apply("abs", formulaOf(input)) : 1),
    }));
  const total = (counts: (term: Term) => boolean): Summand[] =>
    scaled(
      1,
      collected(
        equations.terms.filter(counts).map((term) => [formulaOf(term), term.basis]),
        equations,
        symbols,
      ),
    );
  const internal = forcesByVariable(equations, symbols, ["inertia", "dissipation", "potential"]);
  const applied = forcesByVariable(equations, symbols, ["force"]);
  const placeOfAcceleration = ({ factors }: Summand): number => {
    const held = symbolsIn(factors);
    return [...chain, -1].findIndex((i) => i < 0 || held.includes(primed(symbols.variables[i].name)));
  };

  const sums = new Map([
    ["V[]", total(({ kind }) => kind === "potential")],
    ["R[]", total(({ kind }) => kind === "dissipation")],
  ]);
  for (const i of chain) {
    const q = coordinateOf(i, symbols);
    sums.set(
      q,
      scaled(-1, internal[i]).sort((a, b) => placeOfAcceleration(a) - placeOfAcceleration(b)),
    );
    sums.set(`Q[${q}]`, scaled(1, applied[i]));
    for (const j of chain.filter((other) => other >= i)) {
      const isEntry = (term: Term): boolean =>
        term.kind === "inertia" &&
        `${term.rates.map((rate) => symbols.indexOf(rate)).sort((a, b) => a - b)}` === `${i},${j}`;
      sums.set(`M[${q},${coordinateOf(j, symbols)}]`, total(isEntry));
    }
  }
  return sums;
}

/** Undefined where the equations have no inertia terms. */
export function mechanicsOf(estimates: Estimates): Mechanics | undefined {
  const { symbols, best, rivals } = estimates;
  const { equations } = best;
  const chain = chainOf(equations, symbols);
  if (chain.length === 0) return undefined;
  const coordinates = chain.map((i) => coordinateOf(i, symbols));
  // A candidate model of another form has no such sums, and so says nothing about them.
  const alike = [best, ...rivals.map(({ readout }) => readout)].filter(
    (each) => `${chainOf(each.equations, symbols)}` === `${chain}`,
  );
  const sums = new Map(alike.map((readout) => [readout, sumsOf(readout.equations, symbols)]));
  const own = sums.get(best) as Map<string, Summand[]>;
  const accelerations = chain.map((i, k) => [primed(symbols.variables[i].name), `${coordinates[k]}''`] as const);
  const shown = substitution(new Map<string, Expression>([...Object.entries(equations.inner), ...accelerations]));

  const explained = (key: string): ExplainedSum => {
    const terms = (own.get(key) ?? []).map(({ factors, formula }) => {
      const read = (readout: Readout): number => {
        const others = sums.get(readout)?.get(key);
        if (!others) return best.at(formula);
        return readout.at(
          others.find((each) => JSON.stringify(each.factors) === JSON.stringify(factors))?.formula ?? 0,
        );
      };
      return { term: print(shown(factors)), ...estimates.of(formula, read) };
    });
    const name = key.replace("[]", "");
    return { name, text: `${name} = ${written(terms)}`, terms };
  };
  const forces = coordinates.map((q) => explained(`Q[${q}]`));
  const input = firstInputOf(equations, chain, symbols);
  return {
    coordinates,
    scale: input
      ? `scaled so that the gain of ${print(shown(input.basis))} is ${Math.sign(input.value)}`
      : "up to a common factor, since no input sets the scale",
    mass: [...own.keys()].filter((key) => key.startsWith("M[")).map(explained),
    potential: explained("V[]"),
    dissipation: explained("R[]"),
    forces,
    equations: coordinates.map(explained).map((left, k) => ({
      ...left,
      text: `${written(left.terms)} = ${written(forces[k].terms)}`,
    })),
  };
}
