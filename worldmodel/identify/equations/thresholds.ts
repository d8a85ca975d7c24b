/** Finds where a continuous action's effect jumps or bends: an engine's dead zone, or a motor's saturation. */
import { factorise } from "../../../numerics/least-squares.ts";
import { descriptionLength, ebicPenalty } from "../../../numerics/subset-search-old.ts";
import { type Control, controlsPast, evaluateControl } from "../../model/equations/controls.ts";
import type { DesignMatrix } from "./design-matrix.ts";

/** Each threshold multiplies the regimes that need a noise model of their own. */
const MAX_THRESHOLDS = 3;
const PROBES = 8;
/** A threshold whose EBIC is higher by less than this fits as well. */
const AS_WELL = 10;
/** The share of the rows that each side of a threshold must have. */
const MARGIN = 0.05;

/**
 * The EBIC of the dynamic states' derivatives, regressed on the state's factors and on `controls` rotated by each
 * angle.
 */
function lengthWith(design: DesignMatrix, controls: readonly Control[]): number {
  const { library, transitions, observed, floors } = design;
  const { rows, action } = transitions;
  const columnsOf = (...kinds: string[]): { parity: number; values: Float64Array }[] =>
    [...library.factors.values()]
      .filter(({ kind }) => kinds.includes(kind))
      .map(({ name, parity }) => ({ parity, values: design.column([name]) }));
  const turns = [{ parity: 1, values: design.column([]) }, ...columnsOf("sin", "cos")];
  const terms = [...turns, ...columnsOf("scene", "value")];
  for (const control of controls) {
    const own = new Float64Array(rows);
    evaluateControl(control, action, own);
    for (const { parity, values } of turns) {
      terms.push({ parity: parity * control.parity, values: values.map((factor, row) => factor * own[row]) });
    }
  }
  return library.dynamic.reduce((sum, i) => {
    const columns = terms.filter(({ parity }) => parity === library.derivatives[i].parity).map(({ values }) => values);
    const { r } = factorise([...columns, observed[i]].map((column) => design.weighted(i, column)));
    const squares = r[columns.length][columns.length] ** 2;
    return (
      sum + descriptionLength(squares / rows, new Array(columns.length).fill(ebicPenalty(1, rows)), rows, floors[i])
    );
  }, 0);
}

/**
 * The symbols of the best threshold on `control`, by a coarse-to-fine grid search, or none if it does not lower the
 * EBIC.
 */
function bestThreshold(
  design: DesignMatrix,
  control: Control,
  component: number,
  others: readonly Control[],
): Control[] {
  const values = design.column([control.name]).map((value) => (control.parity === -1 ? Math.abs(value) : value));
  values.sort();
  const past = (rank: number): Control[] =>
    controlsPast(control, component, { at: (values[rank] + values[rank + 1]) / 2, bothSides: control.parity === -1 });
  let [low, high] = [Math.floor(MARGIN * values.length), Math.floor((1 - MARGIN) * values.length) - 2];
  let best = { rank: -1, length: Infinity };
  for (let stride = Infinity; stride > 1; ) {
    stride = Math.ceil((high - low) / PROBES);
    for (let rank = low; rank <= high && stride > 0; rank += stride) {
      const length = lengthWith(design, [...others, ...past(rank)]);
      if (length < best.length) best = { rank, length };
    }
    if (best.rank < 0) return [];
    [low, high] = [Math.max(low, best.rank - stride), Math.min(high, best.rank + stride)];
  }
  if (best.length + 2 * Math.log(values.length) >= lengthWith(design, others)) return [];
  // Users send round actions such as 0 far more often than chance does, so a round threshold that fits as well is taken.
  const middle = (values[best.rank] + values[best.rank + 1]) / 2;
  const rounded = [1, 10, 100].map((scale) =>
    controlsPast(control, component, { at: Math.round(middle * scale) / scale + 0, bothSides: control.parity === -1 }),
  );
  return (
    rounded.find((symbols) => lengthWith(design, [...others, ...symbols]) < best.length + AS_WELL) ?? past(best.rank)
  );
}

/** `controls`, followed by the symbols of the thresholds that the data support. */
export function withThresholds(design: DesignMatrix, controls: readonly Control[]): Control[] {
  const found: Control[][] = controls.map(() => []);
  // On the second pass each component is judged with the others' jumps taken out.
  for (let pass = 0; pass < Math.min(2, controls.length); pass++) {
    for (const [i, control] of controls.entries()) {
      const others = found.filter((symbols, j) => j !== i && symbols.length > 0);
      if ("component" in control && others.length < MAX_THRESHOLDS) {
        found[i] = bestThreshold(design, control, control.component, [...controls, ...others.flat()]);
      }
    }
  }
  return [...controls, ...found.flat()];
}
