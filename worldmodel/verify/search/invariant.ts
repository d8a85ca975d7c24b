/** Looks for an ellipsoid that the agent keeps returning to, and proves that it does. */
import type { Random } from "../../../numerics/random.ts";
import type { Policy } from "../../../training/agent/policy.ts";
import { evenly } from "../../validate/trajectories.ts";
import { middleOf } from "../claim.ts";
import { type Argument, type Invariant, Obligation } from "../obligation.ts";
import type { Premises } from "../premises.ts";
import { VERIFY } from "../settings.ts";
import { branchAndBound, type Effort } from "./branch-and-bound.ts";
import type { Covering } from "./cells.ts";
import { EllipsoidFit } from "./ellipsoid-fit.ts";
import { PointLoop } from "./points.ts";
import { policyScorer } from "./policy-scorer.ts";

const SETTINGS = VERIFY.ellipsoid;

export interface Attempt<Kind extends Argument = Argument> {
  readonly argument: Kind;
  readonly covering: Covering;
}

/** The middles of some of the open cells, as states. */
function openStates({ loop }: Premises, { argument, covering }: Attempt): number[][] {
  const obligation = new Obligation(loop, argument);
  return evenly(covering.open.slice(0, SETTINGS.particles ** 2), SETTINGS.reopened).map((cell) =>
    obligation.statesIn(cell).map(middleOf),
  );
}

/**
 * The first attempt that closes every cell, or else the last, if any ellipsoid was worth one. A `known` set, as from training, is
 * tried first, and the search goes on from it.
 */
export async function proveInvariant(
  premises: Premises,
  policy: Policy,
  known: Invariant | undefined,
  random: Random,
  effort: Effort,
): Promise<Attempt<Invariant> | undefined> {
  const { loop } = premises;
  const points = new PointLoop(loop);
  const fit = new EllipsoidFit(loop, random, known?.ellipsoid);
  let last: Attempt<Invariant> | undefined;
  const proves = async (argument: Invariant): Promise<boolean> => {
    if (new Obligation(loop, argument).problem()) return false;
    last = { argument, covering: await branchAndBound(loop, argument, effort) };
    fit.particles.add(fit.ellipsoid, openStates(premises, last));
    return last.covering.open.length === 0;
  };
  if (known && (await proves(known))) return last;

  for (const [k, returns] of SETTINGS.returns.entries()) {
    const doing = `looking for a set that the agent returns to within ${returns === 1 ? "a step" : `${returns} steps`}`;
    const worst = fit.run(policyScorer(points, policy, returns), k > 0 ? SETTINGS.resumed : 0, (done) =>
      effort.onProgress?.(done, doing),
    );
    if (worst < 1 && (await proves({ kind: "invariant set", ellipsoid: fit.ellipsoid, returns }))) break;
  }
  return last;
}
