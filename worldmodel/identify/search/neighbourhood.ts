/**
 * The models that differ from a fitted one by a few terms, as one linear regression: the innovations on their sensitivities to
 * the present parameters and to a shortlist of other terms.
 */

import { expand } from "../../../numerics/expression/expand.ts";
import type { Expression } from "../../../numerics/expression/expression.ts";
import { innerProducts } from "../../../numerics/inner-products.ts";
import { addScaled, dot } from "../../../numerics/least-squares.ts";
import { pickRows } from "../../../numerics/rows.ts";
import { Subset, type SubsetProblem } from "../../../numerics/subset-search.ts";
import { forcesOf, type Term } from "../../model/dynamics/equations.ts";

import { primed } from "../../model/dynamics/symbols.ts";
import { clusterInflation } from "../estimator/diagnostics.ts";
import type { Estimate } from "../estimator/estimate.ts";
import { complexityOf, type Model, withTerms } from "../estimator/model.ts";
import { FeatureLibrary } from "../library/feature-library.ts";
import { withScale } from "../library/mechanical.ts";
import { columnsOf, isNeeded, ownTerms, plainPenalty, problemOf } from "./linearised-problem.ts";
import { shortlistFor } from "./shortlist.ts";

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

  /** `adds` may list the other terms, which are otherwise shortlisted from the library. With those, `target` may stand in for the innovations. */
  constructor(
    estimate: Estimate,
    { adds, columns = estimate.jacobian(), target = estimate.kalman.innovations }: NeighbourhoodOptions = {},
  ) {
    const { model, space } = estimate;
    const { symbols } = space;
    this.estimate = estimate;
    this.present = [...columns.keys()];

    const own = ownTerms(model);
    const residual = target.map((value) => -value);
    const library = adds ? undefined : new FeatureLibrary(symbols, space.columns);
    this.inner = { ...library?.inner, ...model.equations.inner };
    const shortlist = library ? shortlistFor(estimate, library, this.inner, columns) : (adds ?? []);
    this.terms = [...own, ...shortlist];
    const all = [...columns, ...columnsOf(estimate, shortlist, this.inner)];
    const plain = problemOf(estimate, this.terms, innerProducts([...all, residual]), this.inner);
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
      (factor, j) => problem.penalties[j] + (factor - 1) * plainPenalty(this.estimate, this.terms[j]),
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
    return chosen.reduce(
      (sum, j) => sum + penalties[j] + (costs?.[j] ?? 0) - plainPenalty(this.estimate, this.terms[j]),
      0,
    );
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
