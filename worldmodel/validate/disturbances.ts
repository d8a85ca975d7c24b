/**
 * Whether each estimated disturbance is one. The filter lets a disturbance follow whatever the equations miss, so a missing term
 * or a wrong gain can leave innovations that are nearly white. But that part is a function of the state and the action.
 */
import { addScaled, leastSquares } from "../../numerics/least-squares.ts";
import { stepwise } from "../../numerics/stepwise.ts";
import { Symbols } from "../model/dynamics/symbols.ts";
import type { Steps } from "./one-step.ts";
import type { Regressors } from "./regressors.ts";
import { VALIDATION } from "./settings.ts";
import { type ModelAndTask, Simulation } from "./simulation.ts";
import { rootMeanSquare } from "./statistics.ts";
import { difference, filteredStateAt, hiddenColumn } from "./trajectories.ts";

export interface DisturbanceTest {
  readonly name: string;
  /** The variable that it drives, and the share of that one's usual change which it makes up. */
  readonly variable: string;
  readonly share: number;
  /** The share of its mean square that the state and the action predict, on steps that the prediction was not fitted to. */
  readonly predictable: number;
  /** The share of the usual change that is, beyond doubt, a function of the state and the action within it. */
  readonly term: number;
  /** Whether it stands in for a term, by either measure. */
  readonly isTerm: boolean;
  /**
   * How far the rest of that variable's equation is open, as a share of the usual change: by how much the ensemble's members
   * differ on it, and by how much it would change with any restoring force and damping. It is the disturbance's whole
   * share where a few terms could stand in for that.
   */
  readonly uncertainty: number;
}

/** Stepwise regression of `target` on `columns`. Its coefficients are applied to `others`, which stand in the same order. */
function transferred(
  columns: readonly Float64Array[],
  target: Float64Array,
  others: readonly Float64Array[],
): { values: Float64Array; sureShare: number } {
  const { chosen, explained } = stepwise(columns, target, VALIDATION.residuals.standardErrors);
  const used = chosen.map(({ column }) => columns[column]);
  const { coefficients } = leastSquares(used, target);
  const values = new Float64Array(others[0].length);
  for (const [k, { column }] of chosen.entries()) addScaled(values, coefficients[k], others[column]);
  return { values, sureShare: explained / Math.hypot(...chosen.map(({ size }) => size)) || 0 };
}

/** R² about zero, by two-fold cross-validation. The rows are in order, so the halves share at most one episode. */
function predictableShare(columns: readonly Float64Array[], target: Float64Array): number {
  const middle = target.length >> 1;
  const halves = [(all: Float64Array) => all.subarray(0, middle), (all: Float64Array) => all.subarray(middle)];
  const left = target.slice();
  for (const [side, fitted] of halves.entries()) {
    const other = halves[1 - side];
    addScaled(other(left), -1, transferred(columns.map(fitted), fitted(target), columns.map(other)).values);
  }
  return Math.max(1 - (rootMeanSquare(left) / rootMeanSquare(target)) ** 2, 0) || 0;
}

/**
 * The corrections that the estimate of a disturbance would get if it were `column`. The estimate keeps the share `decay` in
 * a step, and is corrected by the share `gain` of its error.
 */
function correctionsFor(column: Float64Array, history: Int32Array, decay: number, gain: number): Float64Array {
  let estimate = 0;
  return column.map((value, row) => {
    if (history[row] === 0) estimate = value;
    const correction = gain * (value - estimate);
    estimate = decay * estimate + correction;
    return correction;
  });
}

/** The driven variable in each step: its usual change, what the disturbance adds, the filter's corrections, and the ensemble's spread. */
function sizesOfDriven(subject: ModelAndTask, { moments, outcomes }: Steps, disturbance: number) {
  const symbols = new Symbols(subject.model);
  const place = symbols.indexOf(subject.model.hidden[disturbance].of);
  const inHidden = place - symbols.layout.stateWidth;
  const filtered = (later: number): ArrayLike<number> =>
    inHidden < 0
      ? moments.map((moment) => filteredStateAt(moment, later)[place])
      : hiddenColumn(moments, inHidden, later);
  const [calmValues, ...others] = subject.model.members.map((member) => {
    const calm = new Simulation({ ...subject, model: { ...subject.model, members: [member] } }, moments);
    for (const row of moments.keys()) calm.hiddenOf(row)[disturbance] = 0;
    return calm.step().batch.views.state.map((state, row) => state[place] ?? calm.hiddenOf(row)[inHidden]);
  });
  const distance = (a: readonly number[], b: ArrayLike<number>): number =>
    rootMeanSquare(a.map((value, row) => difference(symbols.variables[place], value, b[row])));
  const expected = outcomes.map(({ state, hidden }) => state[place] ?? hidden[inHidden]);
  const [change, effect, correction] = [filtered(0), calmValues, filtered(1)].map((each) => distance(expected, each));
  const spread = rootMeanSquare(others.map((values) => distance(values, calmValues))) || 0;
  return { change: Math.hypot(change, correction), effect, correction, spread };
}

/** A driven variable and its position, each as it is and as a signed square: the terms that a disturbance most readily takes up. */
function ownTermsOf({ model }: ModelAndTask, { moments, expected }: Steps, driven: string): Float64Array[] {
  const symbols = new Symbols(model);
  const { stateWidth } = symbols.layout;
  const { of: position } = symbols.variables[symbols.indexOf(driven)];
  const isFelt = (name?: string): name is string => !!name && !model.structure.symmetries?.shift?.includes(name);
  return [driven, position].filter(isFelt).flatMap((name) => {
    const i = symbols.indexOf(name);
    const values =
      i < stateWidth ? Float64Array.from(expected, (state) => state[i]) : hiddenColumn(moments, i - stateWidth);
    if (symbols.variables[i].kind === "angle") return [values.map(Math.sin)];
    return [values, values.map((value) => value * Math.abs(value))];
  });
}

export function testDisturbances(subject: ModelAndTask, steps: Steps, regressors: Regressors): DisturbanceTest[] {
  const columns = [...regressors.present, ...regressors.hysteresis];
  const { moments, outcomes, history } = steps;
  return subject.model.hidden.flatMap(({ name, role, of }, i) => {
    if (role !== "disturbance") return [];
    const driven = sizesOfDriven(subject, steps, i);
    const share = driven.effect / driven.change || 0;
    // The estimate after a step is the first that has seen the disturbance in it.
    const [before, after] = [0, 1].map((later) => hiddenColumn(moments, i, later));
    const predictable = predictableShare(columns, after);

    // Wind drives the state, so a plain regression on the state is biased. One of the filter's corrections is not, since a true
    // disturbance's are unpredictable. This is generalised least squares, with a first-order stand-in for the filter.
    const expected = Float64Array.from(outcomes, ({ hidden }) => hidden[i]);
    const corrections = after.map((value, row) => value - expected[row]);
    const [decay] = leastSquares([before], expected).coefficients;
    const size = rootMeanSquare(before);
    const gain = Math.min((rootMeanSquare(corrections) / size) * (driven.effect / driven.correction), 1) || 0;
    const responseTo = (column: Float64Array): Float64Array =>
      correctionsFor(column, history, Math.min(decay, 1), gain);
    const { values, sureShare } = transferred(columns.map(responseTo), corrections, columns);
    const term = (share * sureShare * rootMeanSquare(values)) / size || 0;

    // The fit leaves out a term that the data cannot prove, and then the ensemble lacks it too.
    const own = ownTermsOf(subject, steps, of);
    const likeliest = new Float64Array(moments.length);
    for (const [k, value] of leastSquares(own.map(responseTo), corrections).coefficients.entries())
      addScaled(likeliest, value, own[k]);
    const left = (share * rootMeanSquare(likeliest)) / size || 0;
    // What fits these steps may still fail the cross-validation, if its halves are few swings long or unlike each other.
    const { residual } = leastSquares([...regressors.linear, ...regressors.hysteresis], after);
    const isMimicked = 1 - (rootMeanSquare(residual) / rootMeanSquare(after)) ** 2 > VALIDATION.predictableDisturbance;
    const uncertainty = Math.max(Math.hypot(driven.spread / driven.change || 0, left), isMimicked ? share : 0);

    const { mostOfChange } = VALIDATION.residuals;
    const isPredictable = predictable > VALIDATION.predictableDisturbance && share > mostOfChange;
    const isTerm = isPredictable || term > mostOfChange;
    return [{ name, variable: of, share, predictable, term, isTerm, uncertainty }];
  });
}
