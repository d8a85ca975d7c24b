/** Answers a claim about an agent in a dream: it searches for a counterexample, and then for a proof. docs/verify.md has the method. */

import { Random } from "../../numerics/random.ts";
import { deriveSeed } from "../../numerics/seed-sequence.ts";
import type { Seed } from "../../protocol/batch-env.ts";
import type { Agent } from "../../training/agent/agent.ts";
import type { Dream } from "../runtime/dream.ts";
import { evenly } from "../validate/trajectories.ts";
import { type Assumptions, assumptionsOf, randomnessOf } from "./assumptions.ts";
import type { Box, Claim } from "./claim.ts";
import { type FailureChance, failureChanceOf, placer, tallyOf } from "./failure-chance.ts";
import type { Loop } from "./loop.ts";
import { type Argument, fitsEllipsoid, type Invariant, Obligation } from "./obligation.ts";
import type { PixelFigures } from "./pixels/pipeline.ts";
import { type Premises, premisesOf } from "./premises.ts";
import { refutationBy } from "./refutation.ts";
import { branchAndBound, type Effort } from "./search/branch-and-bound.ts";
import { cover } from "./search/cells.ts";
import { type Counterexample, findCounterexample, simulatedSteps } from "./search/counterexample.ts";
import { type Attempt, proveInvariant } from "./search/invariant.ts";
import { VERIFY } from "./settings.ts";
import { type EnvMaker, runTrials, unboundedMaker } from "./trials.ts";

export interface VerifyOptions extends Effort {
  readonly seed: Seed;
  /** A set that was found with the agent, which is tried first. */
  readonly invariant?: Invariant;
  /** The part of the start box that the user gave, and the real environment, with its episodes for a statistical bound. */
  readonly givenStart?: Box;
  readonly real?: { readonly make: EnvMaker; readonly episodes: number; readonly startsAnywhere: boolean };
}

export interface OpenCells {
  readonly count: number;
  /** Their share of the volume of the box that was to be covered. */
  readonly share: number;
  /** Some of them, each as the box of states that holds it. */
  readonly cells: readonly Box[];
}

export interface Verification {
  readonly status: "proved" | "refuted" | "unknown";
  /** In a sentence or two. */
  readonly reason: string;
  readonly claim: Claim;
  /** Where the model has an error bound. */
  readonly assumptions?: Assumptions;
  /** Where the state was to be kept. */
  readonly limits?: Box;
  /** The argument that was proved, or the last that was tried, and how many cells it closed. */
  readonly argument?: Argument;
  readonly closedCells?: number;
  readonly openCells?: OpenCells;
  readonly counterexample?: Counterexample;
  readonly failureChance?: FailureChance;
  /** From pixels: the bounds on the pose reader and the observer. */
  readonly pixels?: PixelFigures;
}

/** Only a proof has a certificate. */
export interface Answer {
  readonly verification: Verification;
  readonly certificate?: Float32Array;
}

function byChance(dream: Dream, agent: Agent, claim: Claim, randomness: string, options: VerifyOptions): Verification {
  const { seed, givenStart = {}, real, onProgress } = options;
  const actor = agent.policy.actor();
  const place = placer(dream, givenStart, new Random(deriveSeed(seed, "starts")));
  const steps = claim.steps ?? dream.description.maxEpisodeSteps;
  const tally = (kind: string, make: EnvMaker, rows: number): ReturnType<typeof tallyOf> => {
    const { batch } = VERIFY.statistical;
    const batches = Array.from({ length: Math.ceil(rows / batch) }, (_, k) => {
      onProgress?.((k * batch) / rows, `playing ${kind} episodes`);
      const own = { rows: Math.min(batch, rows - k * batch), steps, seed: deriveSeed(seed, kind, k) };
      return runTrials(dream, make, actor, claim, { ...own, ...(Object.keys(givenStart).length > 0 && { place }) });
    });
    return tallyOf(batches.flat());
  };
  if (real && !real.startsAnywhere && Object.keys(givenStart).length > 0)
    throw new Error("the simulator cannot start from a given state: leave out --start, or give --real-episodes 0");
  const imagined = tally("imagined", unboundedMaker(dream), VERIFY.statistical.imaginedEpisodes);
  const failureChance = failureChanceOf(steps, imagined, real ? tally("real", real.make, real.episodes) : null);
  const counterexample =
    imagined.failures > 0 ? findCounterexample(dream, actor, { ...claim, steps }, seed, place) : undefined;
  if (counterexample) return { ...refutationBy(counterexample, dream, actor, claim), claim, failureChance };
  const reason = `The model ${randomness}, so nothing is proved of it. There is a statistical bound in its place.`;
  return { status: "unknown", reason, claim, failureChance };
}

function answerOf(claim: Claim, { loop, assumptions, limits }: Premises, { argument, covering }: Attempt): Answer {
  const { open, closed, certificate } = covering;
  const common = { claim, assumptions, limits, argument, closedCells: closed };
  if (open.length === 0) {
    const reason =
      argument.kind === "invariant set"
        ? `The start box lies in a safe ellipsoid, and each state of that ${argument.returns === 1 ? "steps back into it" : `is safely back in it within ${argument.returns} steps`}.`
        : `Every state that can be reached in ${argument.steps} step${argument.steps === 1 ? "" : "s"} is safe.`;
    return { verification: { status: "proved", reason, ...common }, certificate };
  }
  const obligation = new Obligation(loop, argument);
  const openCells = {
    count: open.length,
    share: open.reduce((total, cell) => total + cell.reduce((share, [low, high]) => (share * (high - low)) / 2, 1), 0),
    cells: evenly(open, VERIFY.cells.reported).map((cell) =>
      Object.fromEntries(obligation.statesIn(cell).map((interval, i) => [loop.names[i], interval])),
    ),
  };
  const reason = `No counterexample was found, but the bounds on ${argument.kind === "invariant set" ? "an invariant set" : "the reachable sets"} left cells open.`;
  return { verification: { status: "unknown", reason, ...common, openCells } };
}

/** Bounds the reachable sets on a small budget. It is undefined for a horizon that is too long for them. */
export function briefReach(loop: Loop, { steps }: Claim): Attempt | undefined {
  if (steps === null || steps > VERIFY.cells.mostSteps) return undefined;
  const argument = { kind: "reachable sets", steps } as const;
  const obligation = new Obligation(loop, argument);
  return { argument, covering: cover(obligation, obligation.whole, VERIFY.cells.briefBudget) };
}

/** A proof for ever also answers a finite horizon. So that is tried after a brief look at the reachable sets, and before a long one. */
async function bestAttempt(
  premises: Premises,
  { policy }: Agent,
  claim: Claim,
  options: VerifyOptions,
): Promise<Attempt | undefined> {
  const { loop } = premises;
  const { seed, invariant } = options;
  const brief = briefReach(loop, claim);
  if (brief?.covering.open.length === 0) return brief;
  const known = invariant?.ellipsoid.centre.length === loop.variables ? invariant : undefined;
  const random = new Random(deriveSeed(seed, "ellipsoid"));
  const attempt = fitsEllipsoid(loop) ? await proveInvariant(premises, policy, known, random, options) : undefined;
  if (!brief || attempt?.covering.open.length === 0) return attempt;
  const { argument } = brief;
  return { argument, covering: await branchAndBound(loop, argument, options) };
}

export async function verify(dream: Dream, agent: Agent, claim: Claim, options: VerifyOptions): Promise<Answer> {
  const { model } = dream;
  const { seed, onProgress } = options;
  const randomness = randomnessOf(model, claim);
  if (randomness) return { verification: byChance(dream, agent, claim, randomness, options) };
  const unknown = (reason: string, limits?: Box): Answer => ({
    verification: { status: "unknown", reason, claim, assumptions: assumptionsOf(model), limits },
  });

  onProgress?.(0, "searching for a counterexample");
  const counterexample = findCounterexample(dream, agent.policy.actor(), claim, seed);
  const simulator = options.real?.startsAnywhere ? options.real.make : undefined;
  if (counterexample)
    return { verification: { ...refutationBy(counterexample, dream, agent.policy.actor(), claim, simulator), claim } };
  const premises = premisesOf(model, agent, claim);
  if (typeof premises === "string") return unknown(premises);
  const { loop, limits } = premises;
  const startProblem = new Obligation(loop, { kind: "reachable sets", steps: 1 }).problem();
  if (startProblem) return unknown(`No counterexample was found, but ${startProblem}.`, limits);

  const attempt = await bestAttempt(premises, agent, claim, options);
  if (attempt) return answerOf(claim, premises, attempt);
  const tried = `No counterexample was found in runs of ${simulatedSteps(dream, claim)} steps, but`;
  const cause = agent.shape.memory ? "the agent's memory makes the state too large" : "the state is too large";
  return unknown(
    fitsEllipsoid(loop)
      ? `${tried} no ellipsoid was found that the agent keeps to, where it is safe and the model is credible. Tune one with train --verifiable, or give a horizon with --steps.`
      : `${tried} ${cause} for an invariant set: give a horizon of at most ${VERIFY.cells.mostSteps} steps with --steps.`,
    limits,
  );
}
