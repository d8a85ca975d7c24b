import { mean } from "../../../numerics/moments.ts";
import { type SubsetProblem, smallSampleFactor } from "../../../numerics/subset-search.ts";
import { forcesOf, type Term } from "../../model/dynamics/equations.ts";

import type { Symbols } from "../../model/dynamics/symbols.ts";
import type { Estimate } from "../estimator/estimate.ts";
import { choicePenalty, type Model } from "../estimator/model.ts";
import type { Levels, NoiseLevels } from "../estimator/noise-levels.ts";
import { isMass } from "../library/mechanical.ts";
import { toleratedSquares } from "./tolerance.ts";

type Inner = Model["equations"]["inner"];

/** A chain needs its masses, a lag its rate, and a disturbance what holds it within bounds. */
export function isNeeded(term: Term, symbols: Symbols): boolean {
  const roleOf = (name: string): string | undefined => {
    const own = symbols.form.hidden.find((each) => each.name === name);
    return own?.role === "rate" ? roleOf(own.of) : own?.role;
  };
  return term.kind === "force" ? ["lag", "disturbance"].includes(roleOf(term.variable) ?? "") : isMass(term);
}

/**
 * The deviance, but for a constant, as a function of the squared innovations. Where few readings count, one term may change those
 * several times over, so their variance follows them, down to its floor.
 */
function devianceFor({ series, space, noise, noiseModel, readings: count }: Estimate): (squares: number) => number {
  if (!series.recording.runSteps) return (squares) => squares;

  const sensorOf = (levels: NoiseLevels, k: number): number => (levels.get(space.names[k]) as Levels).sensor;
  const least = mean(space.measured.map((k) => sensorOf(noiseModel.floors, k) / sensorOf(noise, k)));
  return (squares) => {
    const factor = Math.max(squares / count, least);
    return squares / factor + count * Math.log(factor);
  };
}

/** For each of a model's parameters, its term. An inner parameter has none. */
export const ownTerms = ({ equations }: Model): (Term | undefined)[] => [
  ...equations.terms.filter(({ fixed }) => !fixed),
  ...Object.keys(equations.inner).map(() => undefined),
];

/** The penalty that a term pays in an estimate's score. */
export function plainPenalty({ series, space }: Estimate, term: Term | undefined): number {
  return term ? Math.log(series.independent) + choicePenalty(term, space.symbols) : 0;
}

/** The sensitivities to other terms. The arrays of `into` are used for as many as it has. */
export function columnsOf(
  { space, kalman }: Estimate,
  terms: readonly Term[],
  inner: Inner,
  into?: readonly Float64Array[],
): Float64Array[] {
  if (terms.length === 0) return [];
  const sensitivities = space.sensitivities(terms.map((term) => forcesOf(term, space.symbols)));
  return sensitivities(kalman, new Map(Object.entries(inner)), into);
}

/** `terms` begin with the estimate's own. */
export function problemOf(
  estimate: Estimate,
  terms: readonly (Term | undefined)[],
  gram: readonly Float64Array[],
  inner: Inner,
): SubsetProblem {
  const { series, space, parameters } = estimate;
  const values = series.independent * space.symbols.dynamic.length;
  const deviance = devianceFor(estimate);
  const origin = [...parameters.values()].map((value, j) => (terms[j] ? value : 0));
  return {
    gram,
    penalties: terms.map((term) => plainPenalty(estimate, term)),
    costs: toleratedSquares(estimate, terms, gram, new Map(Object.entries(inner))),
    criterion: (squares, penalty, size) => deviance(squares) + penalty * smallSampleFactor(values, size),
    forced: [...origin.keys()].filter((j) => !terms[j] || isNeeded(terms[j], space.symbols)),
    origin,
  };
}
