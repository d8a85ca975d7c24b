/** Recorded steps with the Kalman smoother's estimates in place of the readings, for the fits that need states. */
import { Layout } from "../../../envs/core/layout.ts";
import type { Transitions } from "../../data/transitions.ts";
import { SEARCH } from "../../settings/search.ts";
import { Estimate } from "./estimate.ts";
import type { Model } from "./model.ts";
import type { NoiseLevels } from "./noise-levels.ts";
import { effectiveActions, type Recording, Series } from "./series.ts";

/** Each action is the one that takes effect, and `hidden` is [rows, hidden variables] before each step. */
export type KnownSteps = Transitions & { readonly hidden: Float64Array };

/** A fitted model with its noise. `isNoisy` says whether the readings differ from the states. */
export interface Smoother {
  readonly model: Model;
  readonly noise: NoiseLevels;
  readonly isNoisy: boolean;
}

/** Every step of `recording`. In those that are not among its `rows`, the readings count for more than the equations. */
export function smoothedSteps({ model, noise, isNoisy }: Smoother, recording: Recording): KnownSteps {
  const { steps } = recording;
  const all = Array.from(steps.elapsed.keys());
  const { variables, stateWidth } = new Layout(recording.structure);
  const width = model.hidden.length;
  const [state, next] = isNoisy ? [steps.state.slice(), steps.next.slice()] : [steps.state, steps.next];
  const hidden = new Float64Array(steps.rows * width);
  const length = Math.ceil(SEARCH.steps.parameters / (stateWidth + width) ** 2);
  for (let first = 0; first < steps.rows && (isNoisy || width > 0); first += length) {
    const series = new Series(recording, all.slice(first, first + length));
    const { states } = new Estimate(series, model, { noise, iterations: 3, keeps: "all", final: () => true });
    const write = (name: string, into: Float64Array, stride: number, place: number, isBefore: boolean): void => {
      const column = states.get(name);
      for (let f = 0; column && f < series.frames; f++)
        if (!series.begins[f]) into[series.rowOf[f] * stride + place] = column[f - +isBefore];
    };
    for (const [i, { name }] of isNoisy ? variables.entries() : []) {
      write(name, state, stateWidth, i, true);
      write(name, next, stateWidth, i, false);
    }
    for (const [i, { name }] of model.hidden.entries()) write(name, hidden, width, i, true);
  }
  return { ...steps, state, next, hidden, action: effectiveActions(steps, model.delays, all) };
}
