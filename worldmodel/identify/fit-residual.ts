/**
 * Trains the ensemble's networks on what the equations miss. They are kept only for the variables whose held-out error
 * they clearly cut.
 */
import type { Structure } from "../../envs/core/description.ts";
import { Layout } from "../../envs/core/layout.ts";
import type { Random } from "../../numerics/random.ts";
import { reflect, withReflections } from "../data/reflection.ts";
import { columnOf, concatenate, type Transitions } from "../data/transitions.ts";
import type { Head } from "../model/networks/head.ts";
import { residualHead } from "../model/networks/residual.ts";
import { NETWORKS } from "../settings/fit.ts";
import { splitRows, trainHead } from "./train-head.ts";

/** For each declared variable, a value in each row. */
type Columns = readonly Float64Array[];

export interface ResidualFit {
  /** By member. All are undefined where networks help with no variable. */
  readonly networks: (Head | undefined)[];
  /** What `fitNoise` takes: the errors that are left, which are zero for an exact variable. */
  readonly unexplained: Float64Array[];
}

/** Each column, followed by its values in the mirror images of the rows, if the environment declares a mirror. */
function withMirrored(structure: Structure, columns: Columns): Columns {
  if (!structure.symmetries?.mirror) return columns;
  const { variables, stateWidth } = new Layout(structure);
  const rows = new Float64Array(columns[0].length * stateWidth);
  for (const [i, column] of columns.entries())
    for (const [row, value] of column.entries()) rows[row * stateWidth + i] = value;
  const image = reflect(structure, variables, rows);
  return columns.map((column, i) => concatenate([column, columnOf(image, stateWidth, i)]));
}

/**
 * `residuals` holds, for each member, the observed mean derivatives less those of its equations, on the rows of
 * `transitions`, which are in the order of time. Only the variables that are marked in `inexact` can get a network.
 */
export function fitResiduals(
  structure: Structure,
  transitions: Transitions,
  residuals: readonly Columns[],
  inexact: readonly boolean[],
  random: Random,
): ResidualFit {
  const train = (columns: Columns): Head | undefined => {
    if (transitions.rows < NETWORKS.residual.fewestRows || !inexact.includes(true)) return undefined;
    const data = withReflections(structure, transitions);
    const targets = withMirrored(structure, columns).map((each, i) => (inexact[i] ? each : each.map(() => 0)));
    const split = splitRows(transitions.rows, data.rows / transitions.rows, random);
    const head = trainHead(residualHead(structure), data, targets, split, random);
    const output = head.predictor(data)();
    for (const [i, target] of targets.entries()) {
      let [without, within] = [0, 0];
      for (const row of split.heldOut) {
        without += target[row] ** 2;
        within += (target[row] - output[row * targets.length + i]) ** 2;
      }
      if (!(within < NETWORKS.residual.errorRatio * without)) head.gain[i] = head.offset[i] = 0;
    }
    return head.gain.some((gain) => gain !== 0) ? head : undefined;
  };
  const first = train(residuals[0]);
  const corrections = first?.predictor(transitions)();
  return {
    networks: residuals.map((columns, member) => (member === 0 ? first : first && train(columns))),
    unexplained: residuals[0].map((column, i) =>
      column.map((value, row) => (inexact[i] ? value - (corrections?.[row * inexact.length + i] ?? 0) : 0)),
    ),
  };
}
