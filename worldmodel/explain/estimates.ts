/** Standard errors of whatever is read off a model's equations: the delta method, plus the variance over the candidate models. */
import { differentiation } from "../../numerics/expression/differentiate.ts";
import { type Expression, symbolsIn } from "../../numerics/expression/expression.ts";
import { Symbols } from "../model/dynamics/symbols.ts";
import type { WorldModel } from "../model/model.ts";
import { Readout } from "./readout.ts";

export class Estimates {
  readonly model: WorldModel;
  readonly symbols: Symbols;
  /** The chosen equations, and the candidate models. */
  readonly best: Readout;
  readonly rivals: readonly { readonly weight: number; readonly readout: Readout }[];
  /**
   * The factor on the standard errors of a model whose equations fail. A misfit does not average out as noise does: at worst
   * it lies wholly along one term, as if there were a single step.
   */
  readonly widening: number;

  constructor(model: WorldModel) {
    const { members, rivals = [], validation, sampledSteps, realSteps } = model;
    this.model = model;
    this.symbols = new Symbols(model);
    this.best = new Readout(members[0], this.symbols);
    this.rivals = rivals.map(({ weight, equations }) => ({ weight, readout: new Readout(equations, this.symbols) }));
    this.widening = validation?.verdict.equationsFail ? Math.sqrt(sampledSteps ?? realSteps) : 1;
  }

  /** The variance of a function that has these slopes in the parameters. */
  varianceAlong(slopes: readonly number[]): number {
    const { covariance } = this.model;
    const rows = slopes.map((a, i) => a && slopes.reduce((sum, b, j) => sum + a * b * covariance[i][j], 0));
    return Math.max(
      rows.reduce((sum, row) => sum + row, 0),
      0,
    );
  }

  /** What the doubt over the choice of terms adds to the variance of whatever `read` gives. A NaN counts as 0. */
  selectionVariance(read: (readout: Readout) => number, rivals = this.rivals): number {
    const value = read(this.best);
    return rivals.reduce((sum, { weight, readout }) => {
      const other = read(readout);
      return sum + weight * (Number.isFinite(other) ? other - value : value) ** 2;
    }, 0);
  }

  /** An expression of the chosen equations' parameters. `read` gives the same quantity in any equations. */
  of(formula: Expression, read: (readout: Readout) => number): { value: number; stderr: number } {
    const { parameters } = this.best;
    const at = (expression: Expression): number => this.best.at(expression);
    const held = symbolsIn(formula);
    if (held.length === 0) return { value: at(formula), stderr: 0 };
    const slopes = [...parameters.keys()].map((name) => (held.includes(name) ? at(differentiation(name)(formula)) : 0));
    const variance = this.widening ** 2 * this.varianceAlong(slopes) + this.selectionVariance(read);
    return { value: at(formula), stderr: Math.sqrt(variance) };
  }
}
