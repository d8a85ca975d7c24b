/** Searches the dream for a start from which the agent fails, by the cross-entropy method. */
import { Layout } from "../../../envs/core/layout.ts";
import { Random } from "../../../numerics/random.ts";
import { deriveSeed } from "../../../numerics/seed-sequence.ts";
import type { Seed } from "../../../protocol/batch-env.ts";
import type { Actor } from "../../../training/agent/policy.ts";
import type { Dream } from "../../runtime/dream.ts";
import { type Claim, cornersOf, intervalIn } from "../claim.ts";
import { VERIFY } from "../settings.ts";
import { runTrials, startNames, type Trial, unboundedMaker } from "../trials.ts";

const SETTINGS = VERIFY.counterexample;

export interface Counterexample {
  /** The start, by name and in SI units. */
  readonly state: Readonly<Record<string, number>>;
  /** After so many steps it fails, with this variable or ending. */
  readonly steps: number;
  readonly cause: string;
  /** The share of replays from next to it that fail too, each with noise of its own. */
  readonly replays: number;
}

export function simulatedSteps({ description }: Dream, { steps }: Claim): number {
  const [least, most] = SETTINGS.steps;
  return Math.min(steps ?? Math.max(2 * description.maxEpisodeSteps, least), most);
}

/**
 * Of the starts that fail, it takes an early one whose replays all fail too. In a model without chance, any other will do.
 * With chance, `drawn` places the starts, since the corners of a box need not be states that the environment can be in.
 */
export function findCounterexample(
  dream: Dream,
  actor: Actor,
  claim: Claim,
  seed: Seed,
  drawn?: (start: number[]) => readonly number[],
): Counterexample | undefined {
  const names = startNames(new Layout(dream.model.structure));
  const box = names.map((name) => intervalIn(claim.start, name));
  const random = new Random(deriveSeed(seed, "counterexample"));
  const [make, steps] = [unboundedMaker(dream), simulatedSteps(dream, claim)];
  const play = (rows: number, place: (start: number[], row: number) => readonly number[]): Trial[] =>
    runTrials(dream, make, actor, claim, { rows, steps, place, seed: random.integer(0, 2 ** 31) });
  const near = (start: readonly number[], share: number): number[] =>
    box.map(([low, high], i) => Math.min(Math.max(start[i] + share * (high - low) * random.uniform(-1, 1), low), high));

  const corners = cornersOf(box).slice(0, SETTINGS.starts / 2);
  let trials = play(
    SETTINGS.starts,
    drawn ?? ((_, row) => corners[row] ?? box.map(([low, high]) => random.uniform(low, high))),
  );
  let best: Counterexample | undefined;
  for (let round = 1; ; round++) {
    const failingAt = ({ cause, steps: taken }: Trial): number => (cause ? taken : steps + 1);
    trials.sort((a, b) => failingAt(a) - failingAt(b) || b.nearest - a.nearest);
    for (const { start, steps: taken, cause } of trials.slice(0, SETTINGS.candidates)) {
      if (!cause) break;
      const again = play(SETTINGS.replays, () => (drawn ? start : near(start, SETTINGS.jitter)));
      const replays = again.filter((trial) => trial.cause).length / again.length;
      if (!best || replays > best.replays)
        best = { state: Object.fromEntries(names.map((name, i) => [name, start[i]])), steps: taken, cause, replays };
      if (replays === 1) return best;
    }
    if (drawn) return undefined;
    if (round === SETTINGS.rounds) return best;
    const elite = trials.slice(0, SETTINGS.elite * SETTINGS.starts);
    trials = play(SETTINGS.starts, (_, row) => near(elite[row % elite.length].start, 4 ** -round));
  }
}
