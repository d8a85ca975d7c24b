/** A statistical bound on the chance that an episode fails, for a model of which nothing can be proved. */
import { Layout } from "../../envs/core/layout.ts";
import { binomialUpperBound } from "../../numerics/binomial.ts";
import type { Random } from "../../numerics/random.ts";
import type { Dream } from "../runtime/dream.ts";
import type { Box } from "./claim.ts";
import { VERIFY } from "./settings.ts";
import { startNames, type Trial } from "./trials.ts";

export interface Tally {
  readonly episodes: number;
  readonly steps: number;
  readonly failures: number;
  /** Clopper and Pearson's, on the chance of failure. */
  readonly bound: number;
}

export interface FailureChance {
  /** The greater of the two tallies' bounds. Without real episodes, it is a statement about the dream alone. */
  readonly bound: number;
  readonly confidence: number;
  /** An episode lasts at most so many steps. */
  readonly steps: number;
  readonly imagined: Tally;
  readonly real: Tally | null;
}

export function tallyOf(trials: readonly Trial[]): Tally {
  const failures = trials.filter(({ cause }) => cause).length;
  const bound = binomialUpperBound(failures, trials.length, VERIFY.confidence);
  return { episodes: trials.length, steps: trials.reduce((total, { steps }) => total + steps, 0), failures, bound };
}

export function failureChanceOf(steps: number, imagined: Tally, real: Tally | null): FailureChance {
  return { bound: Math.max(imagined.bound, real?.bound ?? 0), confidence: VERIFY.confidence, steps, imagined, real };
}

/** A function that leaves a start as the environment drew it, but for the variables of `given`, which are uniform there. */
export function placer(dream: Dream, given: Box, random: Random): (start: number[]) => number[] {
  const names = startNames(new Layout(dream.model.structure));
  return (start) => names.map((name, i) => (Object.hasOwn(given, name) ? random.uniform(...given[name]) : start[i]));
}
