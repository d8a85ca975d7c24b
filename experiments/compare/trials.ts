/** Forecasts from moments of real episodes, under the actions that were really taken. */
import type { Layout } from "../../envs/layout.ts";
import { deriveSeed } from "../../numerics/seed-sequence.ts";
import { DEFAULT_LEVEL } from "../../protocol/forecast.ts";
import type { Dream } from "../../worldmodel/dream.ts";
import type { RealPlayer } from "./players.ts";
import { actionsFrom, type Moment, situationAt } from "./tracks.ts";

export const HORIZONS = [1, 2, 3, 5, 10, 20, 30, 50];
export const LONGEST = HORIZONS[HORIZONS.length - 1];

export interface Trial extends Moment {
  /** How far the real episode goes on, up to the longest horizon. */
  readonly steps: number;
  /** [steps, variables] */
  readonly mean: Float64Array;
  readonly low: Float64Array;
  readonly high: Float64Array;
  /** [steps] */
  readonly reward: Float64Array;
  /** [up to steps, variables]: the real environment's states under the same actions and other random draws. */
  readonly replay?: Float64Array;
}

export function forecastFrom(dream: Dream, moments: readonly Moment[]): { trials: Trial[]; calibratedSteps: number } {
  const rows = moments.length;
  const env = dream.make({ rows });
  env.enter(situationAt(moments), 0);
  const forecast = env.forecast(actionsFrom(moments, LONGEST), { level: DEFAULT_LEVEL, latent: true });
  const trials = moments.map((moment, row): Trial => {
    const steps = Math.min(moment.track.steps - moment.first, LONGEST);
    const [mean, low, high, reward] = [forecast.mean, forecast.low, forecast.high, forecast.reward].map((all) => {
      const width = all.length / (LONGEST * rows);
      return new Float64Array(steps * width).map(
        (_, at) => all[(Math.floor(at / width) * rows + row) * width + (at % width)],
      );
    });
    return { ...moment, steps, mean, low, high, reward };
  });
  return { trials, calibratedSteps: forecast.calibratedSteps };
}

/** The trials with their replays, or nothing if a seed and actions do not always lead the simulator to the same state. */
export function withReplays(trials: readonly Trial[], real: RealPlayer, layout: Layout): Trial[] | undefined {
  const replayed: Trial[] = [];
  for (const trial of trials) {
    const { episode, seed } = trial.track;
    if (seed === undefined) return undefined;
    const seen = real.branch(episode, seed, trial.first, trial.steps, deriveSeed(seed, "replay", trial.first));
    if (!seen) return undefined;
    replayed.push({ ...trial, replay: layout.statesOf(seen) });
  }
  return replayed;
}
