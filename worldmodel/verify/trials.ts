/** Plays an agent, in a dream or for real, and watches for a breach of a claim. */
import { endingNames, OUT_OF_BOUNDS } from "../../envs/core/description.ts";
import { Layout, wrapAngle } from "../../envs/core/layout.ts";
import type { Interval } from "../../numerics/bounds/tape.ts";
import type { BatchEnv, MakeOptions, Seed } from "../../protocol/batch-env.ts";
import type { Actor } from "../../training/agent/policy.ts";
import { Dream } from "../runtime/dream.ts";
import { type Claim, intervalIn, middleOf } from "./claim.ts";
import { turnsOf } from "./limits.ts";

export type EnvMaker = (options: MakeOptions) => BatchEnv;

export interface Trial {
  /** The variables, and then the scene. */
  readonly start: readonly number[];
  /** How many steps it took, and the variable or ending with which it failed in the last of them, if it did. */
  steps: number;
  cause?: string;
  /** The greatest share of the way to a side of the safe box, from the middle of the start box. */
  nearest: number;
  /** Where they were asked for: the variables at the start and after each step. */
  readonly states: number[][];
}

export interface TrialOptions {
  readonly rows: number;
  readonly steps: number;
  readonly seed: Seed;
  /** Changes a start that the environment has drawn. */
  readonly place?: (start: number[], row: number) => readonly number[];
  readonly keepsStates?: boolean;
}

/** The claim's own safe box takes the place of the task's bounds. */
export function unboundedMaker({ spec, model, description }: Dream): EnvMaker {
  const task = description.task && { ...description.task, bounds: undefined };
  const dream = new Dream(spec.id, model, { ...description, task });
  return (options) => dream.make(options);
}

export const startNames = ({ variables, scene }: Layout): string[] => [...variables, ...scene].map(({ name }) => name);

export function runTrials(dream: Dream, make: EnvMaker, actor: Actor, claim: Claim, options: TrialOptions): Trial[] {
  const { rows, steps, seed, place, keepsStates } = options;
  const layout = new Layout(dream.model.structure);
  const { stateWidth, sceneWidth } = layout;
  const endings = endingNames(dream.description.task);
  const watched = layout.variables.flatMap(({ name }, i) => {
    const safe: Interval = intervalIn(claim.safe, name);
    // A safe arc may lie across the place at which the environment wraps the angle.
    const isArc = Object.hasOwn(turnsOf(dream.model), name) && Number.isFinite(safe[1] - safe[0]);
    const from = isArc ? middleOf(safe) - Math.PI : undefined;
    return safe.some(Number.isFinite) ? [{ name, i, safe, from, middle: middleOf(intervalIn(claim.start, name)) }] : [];
  });

  const env = make({ rows, autoreset: "next-step", maxEpisodeSteps: steps });
  let { observation } = env.reset({ seed });
  const drawn = env.situation();
  const trials = Array.from({ length: rows }, (_, row): Trial => {
    const own = [
      ...drawn.state.subarray(row * stateWidth, (row + 1) * stateWidth),
      ...drawn.scene.subarray(row * sceneWidth, (row + 1) * sceneWidth),
    ];
    return { start: place?.(own, row) ?? own, steps: 0, nearest: 0, states: [] };
  });
  if (place) {
    const [state, scene] = [[0, stateWidth], [stateWidth]].map((part) =>
      Float64Array.from(trials.flatMap(({ start }) => start.slice(...part))),
    );
    ({ observation } = env.enter({ ...drawn, state, scene, hidden: undefined }, seed));
  }
  actor.reset?.();
  const going = new Set(trials.keys());
  for (let step = 0; ; step++) {
    const { state, ending, truncated } = env.situation();
    for (const row of going) {
      const trial = trials[row];
      trial.steps = step;
      if (keepsStates) trial.states.push([...state.subarray(row * stateWidth, (row + 1) * stateWidth)]);
      for (const { name, i, safe, from, middle } of watched) {
        const read = state[row * stateWidth + i];
        const value = from === undefined || Math.abs(read - from - Math.PI) < Math.PI ? read : wrapAngle(read, from);
        if (!(value >= safe[0] && value <= safe[1])) trial.cause ??= name;
        trial.nearest = Math.max(trial.nearest, (value - middle) / (safe[+(value > middle)] - middle) || 0);
      }
      const ended = endings[ending[row]];
      // A simulator keeps the task's bounds, and so cuts short a run that a wider safe box would let go on.
      const isCutShort = ended === OUT_OF_BOUNDS && !dream.description.task?.terminates;
      if (ended && (isCutShort || claim.avoids.includes(ended))) trial.cause ??= ended;
      if (trial.cause || ended || truncated[row]) going.delete(row);
    }
    if (going.size === 0) break;
    ({ observation } = env.step(actor(observation)));
  }
  env.close();
  return trials;
}
