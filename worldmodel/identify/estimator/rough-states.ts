/** First guesses at every variable's trajectory, which need no fitted equations but a lag's own. */
import { type Expression, evaluate } from "../../../numerics/expression/expression.ts";
import type { Term } from "../../model/dynamics/equations.ts";
import type { Hidden } from "../../model/dynamics/hidden.ts";
import { Symbols } from "../../model/dynamics/symbols.ts";
import { evaluateControl } from "../../model/equations/controls.ts";
import type { Model } from "./model.ts";
import { effectiveActions, type Series } from "./series.ts";
import type { Trajectory } from "./state-space.ts";

/** A lag is simulated from at most this many steps before a segment. */
const WARM_UP = 200;

/** The readings with each gap filled by the last one before it. */
function filled(readings: Float64Array): Float64Array {
  let last = readings.find((value) => !Number.isNaN(value)) ?? 0;
  return readings.map((value) => {
    if (!Number.isNaN(value)) last = value;
    return last;
  });
}

/** Central differences, and one-sided ones at a segment's ends. */
function differenced(series: Series, position: Float64Array, isAngle: boolean): Float64Array {
  const [changes, { begins, layout }] = [series.changes(position, isAngle), series];
  return changes.map(
    (change, f) => (change + (changes[f + 1] ?? 0)) / (2 - begins[f] - (begins[f + 1] ?? 1)) / layout.dt,
  );
}

/** The equation of the lagged input `name`, integrated from its usual value at an episode's start. */
function simulated(series: Series, model: Model, { name, of: input, start }: Hidden): Float64Array {
  const { recording, rowOf, begins, layout } = series;
  const { basis, value } = model.equations.terms.find(
    (term) => term.kind === "force" && term.variable === name,
  ) as Term;
  const rows: number[] = [];
  const ends = rowOf.map((row, f) => {
    if (!begins[f]) return rows.push(row);
    for (let earlier = row - Math.min(recording.steps.elapsed[row], WARM_UP); earlier < row; earlier++)
      rows.push(earlier);
    return rows.length;
  });
  const inputs = new Float64Array(rows.length);
  const control = model.controls.find((each) => each.name === input) as Model["controls"][0];
  evaluateControl(control, effectiveActions(recording.steps, model.delays, rows), inputs);
  const slope = (of: Expression, u: number, lagged: number): number =>
    evaluate(of, (symbol) => (symbol === name ? lagged : symbol === input ? u : model.equations.inner[symbol]));
  const isLinear = slope(basis, 0, 4) === -4;
  const gain = model.equations.integrator.method === "rk4" ? -Math.expm1(-value * layout.dt) : value * layout.dt;
  let [lagged, at] = [0, 0];
  return Float64Array.from(ends, (end, f) => {
    if (begins[f]) [lagged] = start;
    for (; at < end; at++) lagged += gain * (isLinear ? inputs[at] - lagged : slope(basis, inputs[at], lagged));
    return lagged;
  });
}

/** `known` where it has a variable. Otherwise its readings, its position's differences, its lag's simulation, or its mean. */
export function roughStates(series: Series, model: Model, known: Trajectory = new Map()): Trajectory {
  const symbols = new Symbols(model);
  const states = new Map<string, Float64Array>();
  const guess = (i: number): Float64Array => {
    const { name, of } = symbols.variables[i];
    if (series.isMeasured[i]) return filled(series.readings[i]);
    const hidden = model.hidden.find((each) => each.name === name);
    if (hidden?.role === "lag") return simulated(series, model, hidden);
    if (!of) return new Float64Array(series.frames).fill(hidden?.overall[0] ?? 0);
    return differenced(series, stateOf(symbols.indexOf(of)), symbols.variables[symbols.indexOf(of)].kind === "angle");
  };
  function stateOf(i: number): Float64Array {
    const { name } = symbols.variables[i];
    if (!states.has(name)) states.set(name, known.get(name) ?? guess(i));
    return states.get(name) as Float64Array;
  }
  for (const i of symbols.moving) stateOf(i);
  return states;
}
