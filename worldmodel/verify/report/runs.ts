/** The runs that the report plots: some from the start box, and the counterexample's. All are imagined. */
import { Layout } from "../../../envs/core/layout.ts";
import { Random } from "../../../numerics/random.ts";
import { deriveSeed } from "../../../numerics/seed-sequence.ts";
import type { Seed } from "../../../protocol/batch-env.ts";
import type { Agent } from "../../../training/agent/agent.ts";
import type { Dream } from "../../runtime/dream.ts";
import { circularOf } from "../../runtime/forecast/particles.ts";
import { type Box, type Claim, intervalIn, middleOf } from "../claim.ts";
import { placer } from "../failure-chance.ts";
import { runTrials, startNames, type Trial, type TrialOptions, unboundedMaker } from "../trials.ts";
import type { Verification } from "../verify.ts";

/** So many runs, of at most so many steps. Those that stand for a statistical bound's episodes may be longer. */
const SAMPLES = { rows: 12, steps: 150, episodeSteps: 3000 };
/** A dream with noise need not fail again from the counterexample's start, so that is played so many times. */
const REPLAYS = 64;

export interface Subject {
  readonly dream: Dream;
  readonly agent: Agent;
  readonly verification: Verification;
  readonly seed: Seed;
  /** The part of the start box that the user gave. */
  readonly givenStart?: Box;
}

export interface Runs {
  readonly samples: readonly Trial[];
  /** A run from the counterexample's start. It has no `cause` if it did not fail again. */
  readonly counterexample?: Trial;
}

/** An angle that wraps goes on past its turn, from the turn in which the start box lies. */
function unwrapped(trial: Trial, { model }: Dream, claim: Claim): Trial {
  const circular = circularOf(model);
  let last = new Layout(model.structure).variables.map(({ name }) => middleOf(intervalIn(claim.start, name)));
  const states = trial.states.map((state) => {
    last = state.map((value, i) =>
      circular[i] ? value + 2 * Math.PI * Math.round((last[i] - value) / (2 * Math.PI)) : value,
    );
    return last;
  });
  return { ...trial, states };
}

export function runsOf({ dream, agent, verification, seed, givenStart = {} }: Subject): Runs {
  const { claim, counterexample, failureChance } = verification;
  const names = startNames(new Layout(dream.model.structure));
  const play = (options: Pick<TrialOptions, "rows" | "steps" | "place">): Trial[] =>
    runTrials(dream, unboundedMaker(dream), agent.policy.actor(), claim, {
      ...options,
      seed: deriveSeed(seed, "report"),
      keepsStates: true,
    }).map((trial) => unwrapped(trial, dream, claim));

  // A statistical bound is over the environment's own starts, and a proof over the whole box.
  const drawn = failureChance ? givenStart : claim.start;
  const place =
    Object.keys(drawn).length > 0 ? placer(dream, drawn, new Random(deriveSeed(seed, "report starts"))) : undefined;
  const steps = failureChance
    ? Math.min(failureChance.steps, SAMPLES.episodeSteps)
    : Math.min(claim.steps ?? Infinity, SAMPLES.steps);
  const samples = play({ rows: SAMPLES.rows, steps, place });
  if (!counterexample) return { samples };
  const replays = play({
    rows: failureChance ? REPLAYS : 1,
    steps: Math.min(claim.steps ?? Infinity, Math.max(2 * counterexample.steps, steps)),
    place: () => names.map((name) => counterexample.state[name]),
  });
  return { samples, counterexample: replays.find(({ cause }) => cause) ?? replays[0] };
}
