/** Long free runs: whole recorded episodes, simulated from their first state after any warm-up, under their own actions. */
import { Layout } from "../../envs/core/layout.ts";
import { NO_ENDING } from "../../envs/core/world.ts";
import type { LinearModel } from "./linear-model.ts";
import type { NoiseLevels } from "./residuals.ts";
import { VALIDATION } from "./settings.ts";
import { drawnSimulation, type ModelAndTask, Simulation } from "./simulation.ts";
import { afterWarmUp, evenly, type Trajectory } from "./trajectories.ts";

/** A run stops once noise alone would carry it off by this share of a range. An unstable system leaves its range under any model. */
const NOISE_SHARE = 0.25;

export interface FreeRuns {
  readonly runs: number;
  /** Of the longest. */
  readonly steps: number;
  /** The runs that left the recorded range of some variable by more than that range. */
  readonly escapes: readonly { readonly variable: string; readonly step: number }[];
}

export function runFree(
  subject: ModelAndTask,
  trajectories: readonly Trajectory[],
  linear: LinearModel,
  noise: NoiseLevels,
): FreeRuns {
  const { variables, stateWidth } = new Layout(subject.model.structure);
  const ranges = variables.flatMap(({ name, kind }, i) => {
    let [low, high] = [Infinity, -Infinity];
    for (const { states } of trajectories) {
      for (let at = i; at < states.length; at += stateWidth)
        [low, high] = [Math.min(low, states[at]), Math.max(high, states[at])];
    }
    // A variable that holds only noise has no range to keep to.
    const isMoving = high - low > 10 * Math.sqrt(noise.sensor[i]);
    return kind === "flag" || kind === "angle" || !isMoving ? [] : [{ name, i, low, high, width: high - low }];
  });
  const starts = trajectories.flatMap((trajectory) => afterWarmUp({ trajectory, first: 0 }));
  const moments = evenly(starts, VALIDATION.freeRuns.runs);
  const [simulation, drawn] = [new Simulation(subject, moments), drawnSimulation(subject, moments)];
  const { views, ending } = simulation.batch;
  const running = new Set(moments.keys());
  const escapes: { variable: string; step: number }[] = [];
  let steps = 0;
  for (const floor of linear.noiseFloors(noise)) {
    const hidden = drawn?.distanceFrom(simulation, [...running]);
    const isLost = ranges.some(({ i, width }) => !(Math.hypot(floor[i], hidden?.[i] ?? 0) <= NOISE_SHARE * width));
    if (isLost || running.size === 0 || steps === VALIDATION.freeRuns.steps) break;
    simulation.step();
    drawn?.step();
    steps++;
    for (const row of running) {
      const state = views.state[row];
      const left = ranges.find(({ i, low, high, width }) => !(state[i] >= low - width && state[i] <= high + width));
      if (left) escapes.push({ variable: left.name, step: steps });
      if (left || ending[row] !== NO_ENDING || moments[row].first + steps === moments[row].trajectory.steps)
        running.delete(row);
    }
  }
  return { runs: moments.length, steps, escapes };
}
