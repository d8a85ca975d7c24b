/** Answers a claim about an agent that sees only frames. docs/verify-pixels.md has the method. */

import { Random } from "../../../numerics/random.ts";
import { deriveSeed } from "../../../numerics/seed-sequence.ts";
import type { Agent } from "../../../training/agent/agent.ts";
import type { Dream } from "../../runtime/dream.ts";
import type { Claim } from "../claim.ts";
import { premisesOf } from "../premises.ts";
import { findCounterexample } from "../search/counterexample.ts";
import { type Answer, briefReach, type VerifyOptions, verify } from "../verify.ts";
import { observerProblem } from "./check-pipeline.ts";
import { type FrameSource, fitPipeline, type PipelineOptions } from "./fit-pipeline.ts";
import { claimThrough, figuresOf, type Pipeline } from "./pipeline.ts";
import { robustInvariant } from "./robust-invariant.ts";
import { ROBUST_SET } from "./settings.ts";

export interface PixelOptions extends VerifyOptions, Pick<PipelineOptions, "realFrames"> {
  readonly frames: FrameSource;
}

/** It is never `refuted`: a failure from exact states rules out a proof, but need not happen with the observer's estimates. */
export async function verifyFromPixels(
  dream: Dream,
  agent: Agent,
  claim: Claim,
  options: PixelOptions,
): Promise<Answer & { readonly pipeline?: Pipeline }> {
  const { model } = dream;
  const { seed, frames, realFrames, onProgress } = options;
  const unknown = (reason: string): Answer => ({ verification: { status: "unknown", reason, claim } });
  const premises = premisesOf(model, agent, claim);
  if (typeof premises === "string") return unknown(premises);
  onProgress?.(0, "searching for a counterexample");
  if (findCounterexample(dream, agent.policy.actor(), claim, seed))
    return unknown("The agent fails even on exact states. Without --from pixels, verify gives the start.");

  onProgress?.(0, "fitting the decoders and the pose reader");
  const pipeline = fitPipeline(model.structure, premises.loop, frames, {
    random: new Random(deriveSeed(seed, "pixels")),
    realFrames,
    onProgress: (done) => onProgress?.(done, "bounding the pose reader"),
  });
  if (typeof pipeline === "string") return unknown(pipeline);
  const through = claimThrough(pipeline, model.structure, claim);
  const narrowed = premisesOf(model, agent, through);
  if (typeof narrowed === "string") return unknown(narrowed);
  const problem = observerProblem(model.structure, narrowed.loop, through, pipeline);
  if (problem) return unknown(`No counterexample was found, but ${problem}.`);

  const random = new Random(deriveSeed(seed, "robust ellipsoid"));
  const isSoonReached = briefReach(narrowed.loop, claim)?.covering.open.length === 0;
  const invariant = isSoonReached
    ? undefined
    : (robustInvariant(model, agent, through, options.invariant, random, options) ?? options.invariant);
  const { verification, certificate } = await verify(dream, agent, through, {
    ...options,
    invariant,
    invariantBudget: ROBUST_SET.budget,
  });
  const pixels = figuresOf(pipeline, model.structure);
  if (verification.status !== "refuted") return { verification: { ...verification, pixels }, certificate, pipeline };
  const reason = `The agent does not keep to the poses at which every part is in the frame. ${verification.reason}`;
  return { verification: { status: "unknown", reason, claim: through, pixels }, pipeline };
}
