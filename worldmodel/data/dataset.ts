/** Recorded episodes: all that a world model ever learns from. */
import type { Structure } from "../../envs/description.ts";
import type { Settings } from "../../protocol/spec.ts";

export interface Episode {
  /** [steps + 1, observation]: the start, then what each step led to. */
  readonly observations: Float32Array;
  /** [steps, action] */
  readonly actions: Float64Array;
  /** [steps] */
  readonly rewards: Float64Array;
  /** [scene] */
  readonly scene: Float64Array;
  /** The last step's flags. With neither set, the recording stopped before the episode did. */
  readonly terminated: boolean;
  readonly truncated: boolean;
}

export interface DataSet {
  /** The real environment, with the settings and seed of the recording. */
  readonly env: string;
  readonly settings: Settings;
  readonly seed: string;
  /** What the environment declared at the time. */
  readonly structure: Structure;
  readonly episodes: readonly Episode[];
}

export function countSteps(episodes: readonly Episode[]): number {
  return episodes.reduce((sum, { rewards }) => sum + rewards.length, 0);
}
