/** The equations' named parameters, with their units and standard errors. Units are found by dimensional analysis. */
import {
  type Expression,
  operandsOf,
  power,
  product,
  quotient,
  symbolsIn,
} from "../../numerics/expression/expression.ts";
import type { ExplainedParameter } from "../../protocol/explanation.ts";
import { chainOf, type Equations, parameterName, type Term } from "../model/dynamics/equations.ts";
import { primed, type Symbols } from "../model/dynamics/symbols.ts";
import { coefficientUnit, unitOfExpression } from "../model/equations/units.ts";
import type { Estimates } from "./estimates.ts";

/** In a chain, each term stands for an energy, and the fixed term, which is a pure number, says in what unit. */
function termUnit(term: Term, equations: Equations, symbols: Symbols): string {
  const chain = chainOf(equations, symbols).map((i) => symbols.variables[i].name);
  const isOfChain = (each: Term): boolean => each.kind !== "force" || chain.includes(each.variable);
  if (term.kind === "force" && !isOfChain(term)) return coefficientUnit(symbols, term.variable, term.basis);
  const time = quotient(chain[0], primed(chain[0]));
  const energyOf = (each: Term): Expression => {
    if (each.kind === "inertia") return product(each.basis, ...each.rates);
    if (each.kind === "force") return product(each.basis, each.variable, time);
    return product(each.basis, each.kind === "potential" ? 1 : time);
  };
  const units = (chain.length > 0 ? equations.terms : [])
    .filter((each) => each.fixed && isOfChain(each))
    .map((fixed) => unitOfExpression(quotient(energyOf(fixed), energyOf(term)), symbols));
  return new Set(units).size === 1 ? units[0] : "";
}

/** Something with the dimension of `name`, given that `expression` has the dimension of `whole`. */
function dimensionOf(name: string, expression: Expression, whole: Expression | undefined): Expression | undefined {
  if (typeof expression !== "object") return whole;
  const operands = operandsOf(expression);
  const place = operands.findIndex((each) => symbolsIn(each).includes(name));
  const others = operands.toSpliced(place, 1);
  const within = (own: Expression | undefined): Expression | undefined => dimensionOf(name, operands[place], own);
  if (expression[0] === "+") return within(others.find((each) => typeof each !== "number") ?? others[0] ?? whole);
  if (expression[0] === "*") return within(whole && quotient(whole, product(...others)));
  if (expression[0] === "^") return within(whole && power(whole, 1 / expression[2]));
  return within(["abs", "sign", "step", "sqrt"].includes(expression[0]) ? undefined : 1);
}

function innerUnit(name: string, { terms }: Equations, symbols: Symbols): string {
  const holder = terms.find(({ basis }) => symbolsIn(basis).includes(name));
  return unitOfExpression((holder && dimensionOf(name, holder.basis, undefined)) ?? 1, symbols);
}

export function explainedParameters(estimates: Estimates): ExplainedParameter[] {
  const { symbols, best } = estimates;
  const { equations } = best;
  const terms = new Map(equations.terms.map((term) => [parameterName(term), term]));
  return [...best.parameters].map(([name, value]) => {
    const term = terms.get(name);
    // A candidate model that lacks a term has it at 0. One that lacks an inner parameter says nothing about it.
    const estimate = estimates.of(name, ({ parameters }) => parameters.get(name) ?? (term ? 0 : value));
    const unit = term ? termUnit(term, equations, symbols) : innerUnit(name, equations, symbols);
    const holders = term ? [] : [...terms].filter(([, { basis }]) => symbolsIn(basis).includes(name));
    return { name, ...estimate, unit, ...(!term && { within: holders.map(([holder]) => holder) }) };
  });
}
