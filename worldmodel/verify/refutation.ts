/** How far a counterexample in the dream can be believed, and what is said of it. */
import { Layout } from "../../envs/core/layout.ts";
import type { Actor } from "../../training/agent/policy.ts";
import type { Dream } from "../runtime/dream.ts";
import { assumptionsOf, objectionTo } from "./assumptions.ts";
import { type Claim, contains, intervalIn } from "./claim.ts";
import { type Counterexample, simulatedSteps } from "./search/counterexample.ts";
import { type EnvMaker, runTrials, type Trial, unboundedMaker } from "./trials.ts";

/** One that the model is not credible for, or that rounding could change, is replayed in the simulator, if there is a `real` one that can start anywhere. */
export function refutationBy(
  counterexample: Counterexample,
  dream: Dream,
  actor: Actor,
  claim: Claim,
  real?: EnvMaker,
): { status: "refuted" | "unknown"; reason: string; counterexample?: Counterexample } {
  const { model } = dream;
  const { state, steps, cause, replays } = counterexample;
  const replay = (make: EnvMaker, most: number): Trial =>
    runTrials(dream, make, actor, claim, {
      rows: 1,
      steps: Math.max(most, 1),
      seed: 0,
      place: () => Object.values(state),
      keepsStates: true,
    })[0];
  const how = Object.hasOwn(claim.safe, cause)
    ? `${cause} is outside its safe range`
    : `the episode ends with "${cause}"`;
  const found = `In the dream, ${how} ${steps === 0 ? "at one start" : `${steps} step${steps === 1 ? "" : "s"} after one start`}.`;
  const hint = claim.avoids.includes(cause) ? ` If that is a goal, give --goal ${cause}.` : "";

  const credible = assumptionsOf(model)?.credibleRange ?? {};
  const visited = replay(unboundedMaker(dream), steps).states.slice(0, -1);
  const left = new Layout(model.structure).variables.find(({ name }, i) =>
    visited.some((each) => !contains(intervalIn(credible, name), [each[i], each[i]])),
  );
  const doubt = left
    ? `On the way, ${left.name} leaves the range in which the model is credible`
    : ((objectionTo(model) && "The model is not known to be faithful") ??
      (replays < 1 && "Some starts right next to it do not fail"));
  if (!doubt) return { status: "refuted", reason: found + hint, counterexample };
  if (!real) return { status: "refuted", reason: `${found} ${doubt}, so replay it for real.${hint}`, counterexample };
  const trial = replay(real, simulatedSteps(dream, claim));
  return trial.cause
    ? {
        status: "refuted",
        reason: `${found} It fails in the simulator too, in ${trial.steps} real steps.${hint}`,
        counterexample,
      }
    : {
        status: "unknown",
        reason: `${found} ${doubt}, and in ${trial.steps} real steps of the simulator it did not fail.`,
      };
}
