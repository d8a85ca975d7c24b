/** Whether the dream, under the same actions, ends where and how the real episodes did, and goes on where they did. */
import { mean, median } from "../../numerics/moments.ts";
import type { AnyDream } from "../runtime/any-dream.ts";
import {
  actionsFrom,
  afterWarmUp,
  initialConditionAt,
  isTooEarly,
  type Trajectory,
  type TrajectoryStep,
} from "./trajectories.ts";

/** The dream starts this many steps before a real ending, and may end this many after it. */
const [LEAD, SLACK] = [30, 5];
const GOES_ON = "goes on";

export interface Endings {
  readonly lead: number;
  readonly slack: number;
  /** The outcomes that either side had. */
  readonly outcomes: readonly string[];
  /** For each real outcome: how many stretches had each imagined one. */
  readonly counts: readonly (readonly number[])[];
  /** Of the real terminations, the share that the dream ended in the same way; and its median distance in steps. */
  readonly agreement: number | null;
  readonly stepsOff: number | null;
  /** Of the stretches in which the real episode went on, the share that the dream ended. */
  readonly falseEndings: number | null;
}

/** `moments` are those to take the stretches that go on from. `names` has the name of each ending's code. */
export function compareEndings(
  dream: Pick<AnyDream, "make" | "enter">,
  trajectories: readonly Trajectory[],
  moments: readonly TrajectoryStep[],
  names: readonly (string | undefined)[],
  seed: number,
): Endings {
  const stretches = [
    ...trajectories.flatMap((trajectory) => {
      const { ending } = trajectory.episode;
      if (ending === undefined) return [];
      const start = { trajectory, first: Math.max(trajectory.steps - LEAD, 0) };
      return (isTooEarly(start) ? afterWarmUp(start) : [start]).map((each) => ({
        ...each,
        real: ending,
        steps: trajectory.steps - each.first + SLACK,
      }));
    }),
    ...moments.flatMap(({ trajectory, first }) => {
      // An ending that comes a little early is no false one.
      const left = trajectory.steps - first - (trajectory.episode.ending === undefined ? 0 : SLACK + 1);
      return left > 0 && !isTooEarly({ trajectory, first })
        ? [{ trajectory, first, real: GOES_ON, steps: Math.min(left, LEAD) }]
        : [];
    }),
  ];
  const played = stretches.length > 0 ? playStretches() : [];

  function playStretches(): { real: string; imagined: string; off: number }[] {
    const env = dream.make({ rows: stretches.length, autoreset: "disabled", maxEpisodeSteps: 2 ** 30 });
    dream.enter(env, initialConditionAt(stretches), seed);
    const { length } = env.rollout(actionsFrom(stretches, LEAD + SLACK));
    const { ending } = env.situation();
    return stretches.map(({ real, steps }, row) => ({
      real,
      imagined: (length[row] <= steps && names[ending[row]]) || GOES_ON,
      off: Math.abs(length[row] - (steps - SLACK)),
    }));
  }

  const outcomes = [...new Set([GOES_ON, ...played.flatMap(({ real, imagined }) => [real, imagined]).sort()])];
  const [going, ended] = [true, false].map((goesOn) => played.filter(({ real }) => (real === GOES_ON) === goesOn));
  const agreed = ended.filter(({ real, imagined }) => real === imagined);
  return {
    lead: LEAD,
    slack: SLACK,
    outcomes,
    counts: outcomes.map((real) =>
      outcomes.map((imagined) => played.filter((each) => each.real === real && each.imagined === imagined).length),
    ),
    agreement: ended.length > 0 ? agreed.length / ended.length : null,
    stepsOff: agreed.length > 0 ? median(agreed.map(({ off }) => off)) : null,
    falseEndings: going.length > 0 ? mean(going.map(({ imagined }) => Number(imagined !== GOES_ON))) : null,
  };
}
