/**
 * The models that differ from a fitted one by a few terms, as one linear regression: the innovations on their sensitivities to
 * the present parameters and to a shortlist of other terms.
 */

import { expand } from "../../../numerics/expression/expand.ts";
import type { Expression } from "../../../numerics/expression/expression.ts";
import { innerProducts } from "../../../numerics/inner-products.ts";
import { addScaled, dot } from "../../../numerics/least-squares.ts";
import { mean } from "../../../numerics/moments.ts";
import { pickRows } from "../../../numerics/rows.ts";
import { Subset, type SubsetProblem, smallSampleFactor } from "../../../numerics/subset-search.ts";
import { chainOf, forcesOf, parameterName, type Term } from "../../model/dynamics/equations.ts";

import { primed, type Symbols } from "../../model/dynamics/symbols.ts";
import { SEARCH } from "../../settings/search.ts";
import { clusterInflation, isSettled } from "../estimator/diagnostics.ts";
import type { Estimate } from "../estimator/estimate.ts";
import { choicePenalty, complexityOf, type Model, withTerms } from "../estimator/model.ts";
import type { Levels, NoiseLevels } from "../estimator/noise-levels.ts";
import { FeatureLibrary } from "../library/feature-library.ts";
import { holds, isMass, mechanicalTerms, withScale } from "../library/mechanical.ts";
import { toleratedSquares } from "./tolerance.ts";

/** Candidates are filtered this many at a time. */
const CHUNK = 64;

/** Whether a variable is a disturbance or an unmeasured state, or the rate of one. */
function isAdded(name: string, symbols: Symbols): boolean {
  const own = symbols.form.hidden.find((each) => each.name === name);
  return !!own && own.role !== "lag" && (own.role !== "rate" || isAdded(own.of, symbols));
}

/** A chain needs its masses, a lag its rate, and a disturbance what holds it within bounds. */
function isNeeded(term: Term, symbols: Symbols): boolean {
  const roleOf = (name: string): string | undefined => {
    const own = symbols.form.hidden.find((each) => each.name === name);
    return own?.role === "rate" ? roleOf(own.of) : own?.role;
  };
  return term.kind === "force" ? ["lag", "disturbance"].includes(roleOf(term.variable) ?? "") : isMass(term);
}

/** The terms that could be added, in a list for each equation, and one for a chain's energies. */
function candidatesFor(estimate: Estimate, library: FeatureLibrary): Term[][] {
  const { model, space, series } = estimate;
  const { symbols } = space;
  const { variables, groups, rates, moving } = symbols;
  const chain = chainOf(model.equations, symbols);
  const added = model.hidden.filter(({ name }) => isAdded(name, symbols)).map(({ name }) => name);
  const states = model.hidden.filter(({ role }) => role === "state").map(({ name }) => name);
  const isOpen = (i: number): boolean => {
    const { name, of = name } = variables[i];
    if (groups[i] === "kinematic") return series.isMeasured[rates[i]] && !isSettled(estimate, name);
    // Nothing drives a disturbance.
    if (added.includes(name) && !states.includes(name) && !states.includes(of)) return false;
    return groups[i] === "dynamic";
  };
  // A state that was added to explain the residuals enters linearly, and is driven linearly.
  const plain = library.bases.filter((basis) => !holds({ basis }, added) || states.includes(basis as string));
  const simple = plain.filter((basis) => complexityOf(basis, symbols) <= 2);
  const lists = moving
    .filter(isOpen)
    .map((i) =>
      library.termsFor(i, added.includes(variables[i].name) ? library.linear : chain.includes(i) ? simple : plain),
    );
  if (chain.some(isOpen)) {
    const all = mechanicalTerms(library, chain, false);
    lists.unshift(all.length > 0 ? all : mechanicalTerms(library, chain, true));
  }
  // A declared rate may turn out to have another scale. Any other fixed term sets one.
  const isRescaled = (term: Term): boolean =>
    term.kind === "force" && !!term.fixed && series.isMeasured[rates[symbols.indexOf(term.variable)]];
  const taken = new Set(model.equations.terms.filter((term) => !isRescaled(term)).map(parameterName));
  return lists.map((terms) =>
    terms.filter((term) => !taken.has(parameterName(term)) && taken.add(parameterName(term))),
  );
}

/**
 * For each column of sensitivities: the most that it could lower the squared innovations by, if all that it fitted were a
 * distortion of the readings, which changes each step's accelerations by up to the share `bias`.
 */
function distortionsOf({ series, space, kalman, parameters }: Estimate, columns: readonly Float64Array[]): number[] {
  const { bias = 0 } = series.recording;
  if (bias === 0) return columns.map(() => 0);
  const { dynamic, variables } = space.symbols;
  const [motion] = space.sensitivities([dynamic.map((i) => [i, primed(variables[i].name)] as const)])(
    kalman,
    parameters,
  );
  return columns.map((column) => {
    let overlap = 0;
    for (let at = 0; at < column.length; at++) overlap += Math.abs(column[at] * motion[at]);
    return (bias * overlap) ** 2 / dot(column, column) || 0;
  });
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

interface NeighbourhoodOptions {
  readonly adds?: readonly Term[];
  readonly columns?: Float64Array[];
  readonly target?: Float64Array;
}

const known = new WeakMap<Estimate, Neighbourhood>();

export class Neighbourhood {
  readonly problem: SubsetProblem;
  /** The places of the present parameters among the problem's columns. */
  readonly present: readonly number[];
  private readonly estimate: Estimate;
  /** For each column, its term. An inner parameter has none. */
  private readonly terms: readonly (Term | undefined)[];
  /** The problem's columns, and then its target. */
  private readonly columns: readonly Float64Array[];
  private inflated: number[] | undefined;
  private readonly inner: Model["equations"]["inner"];

  /** `adds` may list the other terms, which are otherwise shortlisted from the library. `target` may stand in for the innovations. */
  constructor(
    estimate: Estimate,
    { adds, columns = estimate.jacobian(), target = estimate.kalman.innovations }: NeighbourhoodOptions = {},
  ) {
    const { model, space } = estimate;
    const { symbols } = space;
    this.estimate = estimate;
    this.present = [...columns.keys()];

    const own = [
      ...model.equations.terms.filter(({ fixed }) => !fixed),
      ...Object.keys(model.equations.inner).map(() => undefined),
    ];
    const residual = target.map((value) => -value);
    const library = adds ? undefined : new FeatureLibrary(symbols, space.columns);
    this.inner = { ...library?.inner, ...model.equations.inner };
    const shortlist = library ? this.shortlist(own, columns, residual, candidatesFor(estimate, library)) : (adds ?? []);
    this.terms = [...own, ...shortlist];
    const all = [...columns, ...this.columnsOf(shortlist)];
    const plain = this.problemOf(this.terms, innerProducts([...all, residual]));
    const distortions = distortionsOf(estimate, all);
    // Like a term's other penalty, this grows with its complexity, or a distortion would decide between similar terms.
    const penalties = this.terms.map(
      (term, j) => plain.penalties[j] + (term ? distortions[j] * Math.max(complexityOf(term.basis, symbols), 1) : 0),
    );
    this.problem = { ...plain, penalties };
    this.columns = [...all, residual];
  }

  /** That of a fit's own innovations, which is worked out once. */
  static of(estimate: Estimate): Neighbourhood {
    if (!known.has(estimate)) known.set(estimate, new Neighbourhood(estimate));
    return known.get(estimate) as Neighbourhood;
  }

  /** The problem with each term's penalty raised where it and the residuals are both autocorrelated, since the effective sample size is then smaller. */
  get strict(): SubsetProblem {
    const { problem, columns } = this;
    this.inflated ??= this.inflations(problem, columns.slice(0, -1), columns[columns.length - 1]).map(
      (factor, j) => problem.penalties[j] + (factor - 1) * this.plainPenalty(this.terms[j]),
    );
    return { ...problem, penalties: this.inflated };
  }

  /** `problem` without the frames that hold outliers. */
  withoutOutliers(problem: SubsetProblem): SubsetProblem {
    const { kalman, space } = this.estimate;
    const frames = Array.from(kalman.outliers.keys()).filter((f) => kalman.outliers[f]);
    const left = innerProducts(this.columns.map((column) => pickRows(column, space.measured.length, frames)));
    return { ...problem, gram: problem.gram.map((row, i) => row.map((product, j) => product - left[i][j])) };
  }

  /** The model of one of the problem's subsets. */
  modelOf({ chosen, coefficients }: Subset): Model {
    const { model, parameters } = this.estimate;
    const names = [...parameters.keys()];
    const values = new Map(chosen.map((j, k) => [j, coefficients[k]]));
    const valued = (term: Term): Term[] => {
      const value = values.get(this.terms.indexOf(term));
      return term.fixed || (value === undefined && isNeeded(term, this.estimate.space.symbols))
        ? [term]
        : value === undefined
          ? []
          : [{ ...term, value }];
    };
    const terms = [...model.equations.terms, ...(this.terms.slice(names.length) as Term[])].flatMap(valued);
    // An inner parameter's column holds its change, since it has no origin.
    const inner = Object.fromEntries(
      Object.entries(this.inner).map(([name, value]) => [name, value + (values.get(names.indexOf(name)) ?? 0)]),
    );
    return withScale(withTerms({ ...model, equations: { ...model.equations, inner } }, terms));
  }

  /** The same for two subsets that write the same forces, as an energy and the force that it gives do. */
  outlineOf({ chosen }: Subset): string {
    const { symbols } = this.estimate.space;
    const forces = chosen.flatMap((j) => (this.terms[j] ? [forcesOf(this.terms[j], symbols)] : []));
    const factorsOf = (force: Expression): Expression[] => expand(force, symbols.order).map(({ factors }) => factors);
    return forces
      .map((each) => JSON.stringify(each.map(([i, force]) => [i, factorsOf(force)])))
      .sort()
      .join();
  }

  /** By how much `problem`'s penalties for a subset exceed those that an estimate's score holds. */
  surcharge({ penalties, costs }: SubsetProblem, chosen: readonly number[]): number {
    return chosen.reduce((sum, j) => sum + penalties[j] + (costs?.[j] ?? 0) - this.plainPenalty(this.terms[j]), 0);
  }

  private plainPenalty(term: Term | undefined): number {
    const { series, space } = this.estimate;
    return term ? Math.log(series.independent) + choicePenalty(term, space.symbols) : 0;
  }

  private columnsOf(terms: readonly Term[], into?: readonly Float64Array[]): Float64Array[] {
    const { space, kalman } = this.estimate;
    if (terms.length === 0) return [];
    return space.sensitivities(terms.map((term) => forcesOf(term, space.symbols)))(
      kalman,
      new Map(Object.entries(this.inner)),
      into,
    );
  }

  private problemOf(terms: readonly (Term | undefined)[], gram: readonly Float64Array[]): SubsetProblem {
    const { series, space, parameters } = this.estimate;
    const values = series.independent * space.symbols.dynamic.length;
    const deviance = devianceFor(this.estimate);
    return {
      gram,
      penalties: terms.map((term) => this.plainPenalty(term)),
      costs: toleratedSquares(this.estimate, terms, gram, new Map(Object.entries(this.inner))),
      criterion: (squares, penalty, size) => deviance(squares) + penalty * smallSampleFactor(values, size),
      forced: this.present.filter((j) => !terms[j] || isNeeded(terms[j], space.symbols)),
      origin: [...parameters.values()].map((value, j) => (terms[j] ? value : 0)),
    };
  }

  /** Of each list, the terms that do best when added, or put in a present one's place. */
  private shortlist(
    own: readonly (Term | undefined)[],
    columns: readonly Float64Array[],
    residual: Float64Array,
    lists: readonly Term[][],
  ): Term[] {
    const fixed = [...columns, residual];
    const corner = innerProducts(fixed);
    const quota = Math.ceil(SEARCH.shortlist / Math.min(lists.length, 4));
    let chunk: Float64Array[] = [];
    const spare: Float64Array[] = [];
    return lists.flatMap((terms) => {
      // One move needs no inner product of two candidates, so their rows can all be the matrix's diagonal.
      const size = own.length + terms.length + 1;
      const [diagonal, rows] = [new Float64Array(size), fixed.map(() => new Float64Array(size))];
      for (const [a, row] of corner.entries())
        for (const [b, value] of row.entries()) rows[a][b < own.length ? b : size - 1] = value;
      for (let first = 0; first < terms.length; first += CHUNK) {
        chunk = this.columnsOf(terms.slice(first, first + CHUNK), spare);
        spare.push(...chunk.slice(spare.length));
        for (const [c, products] of innerProducts(chunk, fixed).entries()) {
          diagonal[own.length + first + c] = dot(chunk[c], chunk[c]);
          for (const [a, value] of products.entries()) rows[a][own.length + first + c] = value;
        }
      }
      const gram = [...rows.slice(0, -1), ...terms.map(() => diagonal), rows[own.length]];
      const moves = new Subset(this.problemOf([...own, ...terms], gram), this.present).moves(Infinity);
      const news = moves.filter(({ added }) => added >= own.length);
      // Each present term's best stand-ins come first, or the many terms that change nothing would crowd them out.
      const counts = new Int32Array(own.length + 1);
      const swaps = news.filter(({ dropped }) => counts[dropped + 1]++ < SEARCH.trials);
      const best = new Set(
        [...news.slice(0, quota / 2), ...swaps, ...news].map(({ added }) => terms[added - own.length]),
      );
      return [...best].slice(0, quota);
    });
  }

  /** For each column: the cluster-robust variance of its coefficient over the usual one. */
  private inflations(problem: SubsetProblem, columns: readonly Float64Array[], residual: Float64Array): number[] {
    const fit = new Subset(problem, this.present);
    const inverse = fit.inverse();
    const inflationOf = (column: Float64Array): number => {
      const slope = dot(column, residual) / (dot(column, column) || 1);
      const scores = new Float64Array(column.length);
      for (let row = 0; row < scores.length; row++) scores[row] = column[row] * (residual[row] - slope * column[row]);
      return clusterInflation(this.estimate, scores);
    };
    return columns.map((column, j) => {
      // What sets a coefficient is the part of its column that the others do not span.
      const place = fit.chosen.indexOf(j);
      const weights =
        place >= 0
          ? inverse[place]
          : inverse.map((row) => -row.reduce((sum, each, k) => sum + each * problem.gram[j][fit.chosen[k]], 0));
      const own = place >= 0 ? new Float64Array(column.length) : column.slice();
      for (const [k, weight] of weights.entries()) addScaled(own, weight, columns[fit.chosen[k]]);
      // An absent term could also take the place of the present ones that nearly span it, and must not escape their penalty.
      return Math.max(inflationOf(own), place >= 0 ? 1 : inflationOf(column));
    });
  }
}
