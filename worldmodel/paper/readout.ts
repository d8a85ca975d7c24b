/** Fits the read-out, after the networks and without changing them, on runs that the model imagines by itself. */
import { leastSquares } from "../../numerics/least-squares.ts";
import type { Random } from "../../numerics/random.ts";
import type { Track } from "./lstm.ts";
import type { PaperModel } from "./model.ts";
import { runDrawer } from "./runs.ts";
import { FEATURES, imagine } from "./stepper.ts";

const STEPS = 40;
/** A run's steps are much alike, so one in this many is kept. */
const STRIDE = 5;
/** The penalty on the squared weights, for each row. */
const RIDGE = 1e-3;

export function fitReadout(model: PaperModel, tracks: readonly Track[], count: number, random: Random): void {
  const { variables } = model.shape;
  const draw = runDrawer(tracks, STEPS);
  const runs = Array.from({ length: count }, () => draw(random));
  const samples: { features: Float32Array; labels: Float32Array }[] = [];
  imagine(model, runs, (step, stepper) => {
    for (const [row, { track, first, steps }] of runs.entries()) {
      if (step >= steps || (step + row) % STRIDE !== 0) continue;
      const labels = track.labels.subarray((first + step + 1) * variables, (first + step + 2) * variables);
      samples.push({ features: stepper.featuresOf(row).slice(), labels });
    }
  });

  for (let i = 0; i < variables; i++) {
    const known = samples.filter(({ labels }) => !Number.isNaN(labels[i]));
    if (known.length === 0) continue;
    // A row for each weight follows the samples', and holds its penalty. The last column is the bias's.
    const columnOf = (value: (sample: (typeof known)[number]) => number, penalised = FEATURES): Float64Array => {
      const column = new Float64Array(known.length + FEATURES);
      column.set(known.map(value));
      return column.fill(Math.sqrt(RIDGE * known.length), known.length + penalised, known.length + penalised + 1);
    };
    const columns = Array.from({ length: FEATURES + 1 }, (_, k) => columnOf(({ features }) => features[k] ?? 1, k));
    const target = columnOf(({ labels }) => labels[i]);
    for (const [k, value] of leastSquares(columns, target).coefficients.entries()) {
      model.readout.values[k * variables + i] = value;
    }
  }
}
