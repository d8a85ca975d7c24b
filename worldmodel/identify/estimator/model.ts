/** One candidate for the smooth dynamics, and the penalty that its structure pays in the information criterion. */

import { type Expression, factorsOf, operandsOf, symbolsIn } from "../../../numerics/expression/expression.ts";
import { smallSampleFactor } from "../../../numerics/subset-search.ts";
import { poseOf } from "../../model/contact/pose.ts";
import { type Equations, forcesOf, parameterName, type Term } from "../../model/dynamics/equations.ts";
import type { Delay } from "../../model/dynamics/hidden.ts";
import type { Integrator } from "../../model/dynamics/integrator.ts";
import { type Form, Symbols } from "../../model/dynamics/symbols.ts";
import { controlsFor } from "../../model/equations/controls.ts";

import { SEARCH } from "../../settings/search.ts";
import type { Recording } from "./series.ts";

export interface Model extends Form {
  readonly delays: readonly Delay[];
  readonly equations: Equations;
}

export const force = (variable: string, basis: Expression, value = 0): Term => ({
  kind: "force",
  variable,
  basis,
  value,
});

/** Each variable follows its declared rate, and nothing else moves. */
export function bareModel(
  { structure, durations }: Pick<Recording, "structure" | "durations">,
  integrator: Integrator,
): Model {
  const form = {
    structure,
    controls: controlsFor(structure),
    hidden: [],
    guards: [],
    ...(durations && { isUneven: true }),
  };
  const terms = new Symbols(form).variables.flatMap(({ name, of }): Term[] =>
    of ? [{ ...force(of, name, 1), fixed: true }] : [],
  );
  return { ...form, delays: [], equations: { terms, inner: {}, integrator } };
}

/** `model` with other terms. It keeps the inner parameters that they hold, from its own and from `inner`. */
export function withTerms(model: Model, terms: readonly Term[], inner: Equations["inner"] = {}): Model {
  const held = symbolsIn(...terms.map(({ basis }) => basis));
  const kept = Object.entries({ ...inner, ...model.equations.inner }).filter(([name]) => held.includes(name));
  return { ...model, equations: { ...model.equations, terms: [...terms], inner: Object.fromEntries(kept) } };
}

/** `terms` with those that are alike added up. */
export function added(terms: readonly Term[]): Term[] {
  const sums = new Map<string, Term>();
  for (const term of terms) {
    const key = `${parameterName(term)} ${term.fixed}`;
    sums.set(key, { ...term, value: term.value + (sums.get(key)?.value ?? 0) });
  }
  return [...sums.values()];
}

/** About how many choices among the symbols it takes to write an expression. A sine or cosine is how an angle is seen, and is free. */
export function complexityOf(expression: Expression, symbols: Symbols): number {
  if (typeof expression === "number") return 0;
  if (typeof expression === "string") {
    // These are sums of a threshold's other symbols, and could stand in for one of those by all but cancelling.
    const control = symbols.form.controls.find(({ name }) => name === expression);
    return control && "form" in control && (control.form === "clipped" || control.form === "excess") ? 1.25 : 1;
  }
  const operands = operandsOf(expression);
  if (expression[0] === "*") return operands.reduce<number>((sum, each) => sum + complexityOf(each, symbols), 0);
  const held = symbolsIn(expression);
  const parameters = held.filter((symbol) => !symbols.order.includes(symbol)).length;
  const own = 0.5 * (1 + held.length) + 2 * parameters;
  if (expression[0] === "^") return own + 0.5 * Math.max(Math.abs(expression[2] - 1), 1);
  const isPlainAngle = symbolsIn(...operands).every(
    (name) => symbols.variables[symbols.indexOf(name)]?.kind === "angle",
  );
  const isWave = (expression[0] === "sin" || expression[0] === "cos") && isPlainAngle;
  return own + (isWave && (held.length > 1 || typeof operands[0] === "string") ? 0 : 0.5);
}

/** Whether a term is an input's push on a declared body, along an axis that turns with the body, as an engine's does. */
function turnsWithBody(term: Term, { form, variables }: Symbols): boolean {
  const pose = poseOf(form.structure);
  if (!pose || term.kind !== "force" || ![pose.vx, pose.vy].some((i) => variables[i].name === term.variable))
    return false;
  const [input, wave, ...others] = factorsOf(term.basis);
  const isWave = typeof wave === "object" && ["sin", "cos"].includes(wave[0]) && wave[1] === variables[pose.angle].name;
  return isWave && others.length === 0 && form.controls.some(({ name }) => name === input);
}

/** The EBIC penalty for choosing a term among those that are as simple: twice the logarithm of about how many there are. */
export function choicePenalty(term: Term, symbols: Symbols): number {
  // A lag's own equation is not chosen.
  if (term.kind === "force" && symbols.groups[symbols.indexOf(term.variable)] === "lag") return 0;
  const choices = symbols.moving.length + symbols.form.controls.length;
  // An input that is fixed to a body is likelier than one that is fixed to the world, though it takes more to write.
  const complexity = turnsWithBody(term, symbols) ? 0.5 : complexityOf(term.basis, symbols);
  // Where a force could be written as an energy, the energy is preferred.
  return 2 * Math.log(choices) * (complexity - (term.kind === "force" ? 0 : 0.01));
}

/** The factor on penalties where the errors of so many rows persist. */
export const inflationFor = (rows: number): number => Math.max(rows / SEARCH.independentSteps, 1);

/** Real systems move in continuous time, so a simulator's integrator is taken only where the data speak for it. */
export const integratorPenalty = ({ method, substeps }: Integrator): number =>
  (method === "rk4" ? 0 : 4) + 2 * Math.log(substeps);

/** Whether a substep is so long beside the fastest motion that the coefficients depend on the integrator. */
export const isCoarse = ({ substeps }: Integrator, stiffness: number): boolean => stiffness / substeps > SEARCH.coarse;

/** Other coefficients can make up for a coarse integrator. This raises its penalty above the finest one's, which wins where both fit. */
export function coarsePenalty(integrator: Integrator, stiffness: number): number {
  const least = integratorPenalty({ method: "rk4", substeps: SEARCH.finestSubsteps }) + 1;
  return isCoarse(integrator, stiffness) ? Math.max(least - integratorPenalty(integrator), 0) : 0;
}

/**
 * The structure's penalty. Each parameter pays log(rows), and each term its choice. A delay, a threshold or a hidden state pays as
 * two parameters do, and a guard as four. The terms' share rises as the rows run out for the equations that hold them.
 */
export function penaltyOf(model: Model, symbols: Symbols, rows: number): number {
  const { equations, delays, hidden, controls, guards } = model;
  const [sizes, penalties] = [0, 1].map(() => new Float64Array(symbols.variables.length));
  for (const term of equations.terms.filter(({ fixed }) => !fixed)) {
    const places = forcesOf(term, symbols).map(([i]) => i);
    for (const i of places) {
      sizes[i] += 1 / places.length;
      penalties[i] += (Math.log(rows) + choicePenalty(term, symbols)) / places.length;
    }
  }
  const thresholds = new Set(
    controls.flatMap((each) => ("threshold" in each && each.threshold ? [each.component] : [])),
  );
  const parameters =
    Object.keys(equations.inner).length + 2 * (delays.length + hidden.length + thresholds.size) + 4 * guards.length;
  return penalties.reduce(
    (sum, penalty, i) => sum + penalty * smallSampleFactor(rows, sizes[i]),
    parameters * Math.log(rows) + integratorPenalty(equations.integrator),
  );
}
