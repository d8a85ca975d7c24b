/** Puts together all that a proof of a claim starts from. The search and the checker both begin here. */
import type { Agent } from "../../training/agent/agent.ts";
import type { WorldModel } from "../model/model.ts";
import { type Assumptions, assumptionsOf, objectionTo, randomnessOf } from "./assumptions.ts";
import { type Box, type Claim, contains, intervalIn, intervalText } from "./claim.ts";
import { limitsOf } from "./limits.ts";
import { type Loop, loopOf, memoryProblem } from "./loop.ts";

export interface Premises {
  readonly assumptions: Assumptions;
  readonly limits: Box;
  readonly loop: Loop;
}

/** The result is a sentence where the claim cannot be proved of this model, whatever the agent does. */
export function premisesOf(model: WorldModel, agent: Agent, claim: Claim): Premises | string {
  const randomness = randomnessOf(model, claim);
  if (randomness) return `The model ${randomness}, so nothing is proved of it.`;
  const problem = objectionTo(model) ?? memoryProblem(model, agent, claim);
  if (problem) return problem;
  const assumptions = assumptionsOf(model) as Assumptions;
  for (const [name, start] of Object.entries(claim.start)) {
    const credible = intervalIn(assumptions.credibleRange, name);
    if (!contains(credible, start))
      return `The model's error bound is credible for ${name} from ${intervalText(credible)}, and the start box reaches from ${intervalText(start)}: narrow it with --start, or record steps there.`;
  }
  const limits = limitsOf(model, claim, assumptions);
  if (typeof limits === "string") return limits;
  return { assumptions, limits, loop: loopOf(model, agent, claim, assumptions, limits) };
}
