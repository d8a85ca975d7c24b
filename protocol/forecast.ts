/** What a dream expects of given actions, and how sure it is. */
import { declaredVariables, type EnvSpec, widthOf } from "./spec.ts";

export const DEFAULT_LEVEL = 0.9;
/** Bands are calibrated for levels within these. */
export const LEVEL_RANGE = Object.freeze([0.5, 0.99] as const);

export interface ForecastOptions {
  /** The share of real outcomes that each band should hold. */
  readonly level?: number;
  /** How many sequences of actions each row is given. Default 1. */
  readonly plans?: number;
  /** Gives the declared variables in SI units, in place of the observation. */
  readonly latent?: boolean;
}

/** The motion is followed past any ending, so every step has a mean and a band. The arrays are the caller's to keep. */
export interface Forecast {
  /** [steps, rows, plans, observation], or [steps, rows, plans, variables] with `latent`. */
  readonly mean: Float64Array;
  readonly low: Float64Array;
  readonly high: Float64Array;
  /** [steps, rows, plans]: each step's expected reward, which is 0 once the episode has terminated. Their sum scores a plan. */
  readonly reward: Float64Array;
  /** [steps, rows, plans]: the chance that the episode has not terminated by the end of the step. */
  readonly survival: Float64Array;
  /**
   * The bands of this many steps were calibrated on real episodes. Later ones are the model's own extrapolation. It is 0
   * if a row starts outside the model's experience.
   */
  readonly calibratedSteps: number;
}

/** As much of a forecast as ranks plans. */
export type Scores = Pick<Forecast, "reward" | "survival">;

/** The length of the last axis of `mean`, `low` and `high`. */
export function forecastWidth(spec: EnvSpec, latent: boolean): number {
  return (latent ? declaredVariables(spec)?.length : undefined) ?? widthOf(spec.observationSpace);
}
