/**
 * Replaces noisy readings by their Kalman-smoothed estimates, for the fits that need states: contact, events and
 * starts.
 */
import type { Description } from "../../../envs/core/description.ts";
import { deviation } from "../../../numerics/moments.ts";
import type { Episode } from "../../data/dataset.ts";
import { sliceTransitions, transitionsOf } from "../../data/transitions.ts";
import { Geometry } from "../../model/contact/geometry.ts";
import { recordedSurroundings } from "../../model/contact/surroundings.ts";
import { FeatureLibrary } from "../../model/equations/feature-library.ts";
import { Regimes } from "../../model/equations/regimes.ts";
import { DesignMatrix } from "../equations/design-matrix.ts";
import type { OneStepDynamics } from "../one-step-dynamics.ts";
import { continuations, outliersIn } from "./detect.ts";
import { ExtendedSmoother, movingOf } from "./extended-smoother.ts";
import { mostSteps } from "./fit-under-sensor-noise.ts";
import type { NoiseLevels } from "./noise-levels.ts";

export function denoise(
  description: Description,
  smoothDynamics: OneStepDynamics,
  levels: NoiseLevels,
  episodes: readonly Episode[],
): Episode[] {
  const library = new FeatureLibrary(description, smoothDynamics.controls);
  const regimes = new Regimes(description.actionSpace, smoothDynamics.controls);
  const [equations] = smoothDynamics.members;
  const { layout } = library;
  const [moving, width] = [movingOf(library), layout.stateWidth];
  const all = transitionsOf(episodes, description);
  const design = new DesignMatrix(library, all);
  const residuals = design.residuals(equations);
  const outliers = outliersIn(design, regimes, residuals);
  const geometry = Geometry.of(description);
  const around = geometry && recordedSurroundings(geometry, all, 0);

  // Near the ground and at outliers the equations do not hold, so the step's squared residual is added as process
  // noise.
  const slack = new Float64Array(all.rows * moving.length);
  for (const [k, i] of moving.entries()) {
    const [isDynamic, usual] = [library.dynamic.includes(i), deviation(residuals[i], 0)];
    for (let row = 0; row < all.rows; row++) {
      const isNear = around && around.before[row].count + around.after[row].count > 0;
      const isLoose = isDynamic ? isNear || outliers.some((each) => each[row]) : outliers[i][row];
      if (isLoose) slack[row * moving.length + k] = residuals[i][row] ** 2 + (0.1 * usual) ** 2;
    }
  }

  for (let first = 0; first < all.rows; first += mostSteps(library)) {
    const end = Math.min(first + mostSteps(library), all.rows);
    const steps = sliceTransitions(all, first, end);
    const begins = continuations(steps).map((continues) => 1 - continues);
    const own = slack.subarray(first * moving.length, end * moving.length);
    const smoother = new ExtendedSmoother({ library, regimes, steps, begins, slack: own }, levels);
    for (let pass = 0; pass < 2; pass++) smoother.smooth(equations, 1);
    steps.state.set(smoother.estimated.state);
    steps.next.set(smoother.estimated.next);
  }

  let first = 0;
  return episodes.map((episode) => {
    const steps = episode.rewards.length;
    const states = new Float64Array((steps + 1) * width);
    states.set(all.state.subarray(first * width, (first + 1) * width));
    states.set(all.next.subarray(first * width, (first + steps) * width), width);
    first += steps;
    const observations = episode.observations.slice();
    layout.observe(states, observations, 0, steps + 1);
    return { ...episode, observations };
  });
}
