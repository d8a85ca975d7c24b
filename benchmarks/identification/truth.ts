/** What is true of a system, for scoring a model of it. */

/** `variable' = Σ value × term`. A chain's equation is divided by the constant part of its own inertia, so terms may hold accelerations. */
export interface TrueTerm {
  readonly variable: string;
  readonly term: string;
  readonly value: number;
}

/** A state of a separate log without noise. */
export interface Sample {
  /** By name: each variable, each input as it arrives after the delay, and each `INPUT_lagged`. */
  readonly values: Readonly<Record<string, number>>;
  /** The true derivative of each variable and each `INPUT_lagged`. */
  readonly derivatives: Readonly<Record<string, number>>;
}

export interface Truth {
  /** Those of the rates and the lagged inputs. A position's derivative is its rate. */
  readonly terms: readonly TrueTerm[];
  /** The steps by which every input is late. Until an episode's first input arrives, it is 0. */
  readonly delay: number;
  /** The time constant of each input's lag, in seconds, or none. A lagged input starts each episode at 0. */
  readonly lags: readonly number[];
  samples(): Sample[];
}
