/**
 * Looks for an ellipsoid that the agent returns to although it misreads. The particles of ../search would have to guess a sign for
 * every variable's error in every step, and so miss the worst paths. Here the error has one direction, that which sways the agent
 * most. The result is only a candidate: its proof takes every error.
 */
import type { Random } from "../../../numerics/random.ts";
import type { Agent } from "../../../training/agent/agent.ts";
import type { WorldModel } from "../../model/model.ts";
import { type Claim, cornersOf, middleOf } from "../claim.ts";
import type { Loop } from "../loop.ts";
import { fitsEllipsoid, type Invariant } from "../obligation.ts";
import { premisesOf } from "../premises.ts";
import type { Effort } from "../search/branch-and-bound.ts";
import { EllipsoidFit } from "../search/ellipsoid-fit.ts";
import { PointLoop } from "../search/points.ts";
import { policyScorer } from "../search/policy-scorer.ts";
import { ROBUST_SET } from "./settings.ts";

/** The corner of the misreading that changes the network's output most, at the middle of the start box. */
function worstMisreading(loop: Loop, { policy }: Agent, generators: readonly number[][]): number[] {
  const { network } = policy;
  const [points, middle] = [new PointLoop(loop), Float64Array.from(loop.start, middleOf)];
  const outputAt = (signs: readonly number[]): Float32Array => {
    const output = new Float32Array(network.outputs);
    network.forward(new Float32Array(points.inputs(middle, Float64Array.from(signs))), 1, output);
    // Only the differences of logits matter.
    return loop.actionSpace.type === "box" ? output : output.map((logit) => logit - output[0]);
  };
  const corners = cornersOf(generators.map(() => [-1, 1])).map((signs) => {
    const opposite = outputAt(signs.map((sign) => -sign));
    return { signs, sway: Math.hypot(...outputAt(signs).map((value, i) => value - opposite[i])) };
  });
  const { signs } = corners.reduce((most, each) => (each.sway > most.sway ? each : most));
  return generators[0].map((_, i) => generators.reduce((total, generator, k) => total + signs[k] * generator[i], 0));
}

/** The search begins from `known`, a set for exact states. */
export function robustInvariant(
  model: WorldModel,
  agent: Agent,
  claim: Claim,
  known: Invariant | undefined,
  random: Random,
  { onProgress }: Effort,
): Invariant | undefined {
  const whole = premisesOf(model, agent, claim);
  if (typeof whole === "string" || !claim.misreading || !fitsEllipsoid(whole.loop)) return undefined;
  const narrow = premisesOf(model, agent, {
    ...claim,
    misreading: [worstMisreading(whole.loop, agent, claim.misreading)],
  });
  if (typeof narrow === "string") return undefined;
  const points = new PointLoop(narrow.loop);
  const first = known?.ellipsoid.centre.length === narrow.loop.variables ? known.ellipsoid : undefined;
  for (const returns of ROBUST_SET.returns) {
    const fit = new EllipsoidFit(narrow.loop, random, first);
    const worst = fit.run(policyScorer(points, agent.policy, returns), 0, (done) =>
      onProgress?.(done, "looking for a set that the agent returns to although it misreads"),
    );
    if (worst < ROBUST_SET.enough)
      return { kind: "invariant set", ellipsoid: fit.ellipsoid, returns: ROBUST_SET.patience * returns };
  }
  return undefined;
}
