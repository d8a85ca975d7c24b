/** The candidate terms that a description declares. They are parsed, and never run as code. */
import type { Structure } from "../../../envs/core/description.ts";
import { Layout } from "../../../envs/core/layout.ts";
import { expand } from "../../../numerics/expression/expand.ts";
import { type Expression, factorsOf, product, symbolsIn } from "../../../numerics/expression/expression.ts";
import { parse } from "../../../numerics/expression/parse.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { controlsFor } from "../equations/controls.ts";
import type { Symbols } from "./symbols.ts";

export interface DeclaredTerm {
  readonly basis: Expression;
  /** The numbers that were marked with `fit()`, by the names that `basis` has for them, at their starting values. */
  readonly inner: Record<string, number>;
}

const MOST_FITTED = 4;

/** The variables but the flags, the scene, the action's symbols, and the rates that a fit may derive. */
function namesFor(structure: Structure): string[] {
  const { variables, scene } = new Layout(structure);
  const moving = variables.filter(({ kind }) => kind !== "flag");
  const rateless = moving.filter(({ name, of }) => !of && moving.every((other) => other.of !== name));
  const names = [...moving, ...scene, ...controlsFor(structure)].map(({ name }) => name);
  return [...new Set([...names, ...rateless.map(({ name }) => `${name}_dot`)])];
}

/** Throws an error that names the first bad term, and what is wrong with it. */
export function parseTerms(structure: Structure): DeclaredTerm[] {
  if (!structure.terms) return [];
  const names = namesFor(structure);
  const taken = new Set([...names, ...new Layout(structure).variables.map(({ name }) => name)]);
  const parsed = (text: string): DeclaredTerm => {
    const starts = new Map<string, number>();
    const fitted = (start: number): string => {
      let number = 1;
      while (taken.has(`fit${number}`)) number++;
      taken.add(`fit${number}`);
      starts.set(`fit${number}`, start);
      return `fit${number}`;
    };
    // A constant factor could not be told from the term's coefficient.
    const varies = (factor: Expression): boolean => symbolsIn(factor).some((name) => !starts.has(name));
    const basis = product(...factorsOf(parse(text, names, fitted)).filter(varies));
    if (basis === 1) throw new Error(`${JSON.stringify(text)} is a constant, which is always a candidate`);
    const inner = [...starts].filter(([name]) => symbolsIn(basis).includes(name));
    if (inner.length > MOST_FITTED) throw new Error(`a term may hold at most ${MOST_FITTED} numbers to fit`);
    expand(basis, names);
    return { basis, inner: Object.fromEntries(inner) };
  };
  return structure.terms.map((text, i) => {
    try {
      return parsed(text);
    } catch (error) {
      throw new Error(`terms[${i}]: ${messageOf(error)}`);
    }
  });
}

/** Those that can be written in `symbols`. One that holds a derived rate is left out until the model has that rate. */
export function declaredTerms(symbols: Symbols): DeclaredTerm[] {
  return parseTerms(symbols.form.structure).filter(({ basis, inner }) =>
    symbolsIn(basis).every((name) => symbols.order.includes(name) || Object.hasOwn(inner, name)),
  );
}
