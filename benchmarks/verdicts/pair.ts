/** One generated system and a model fitted to it: whether the model is right, and what the validation says. */
import { withoutSimulator } from "../../envs/core/described.ts";
import type { Description } from "../../envs/core/description.ts";
import type { Plugin } from "../../envs/core/plugin.ts";
import type { Verdict } from "../../protocol/explanation.ts";
import { fitModel } from "../../worldmodel/identify/fit.ts";
import type { Hidden } from "../../worldmodel/model/dynamics/hidden.ts";
import type { WorldModel } from "../../worldmodel/model/model.ts";
import { Dream } from "../../worldmodel/runtime/dream.ts";
import { isDisturbance } from "../../worldmodel/runtime/hidden-rows.ts";
import { compareRecorded } from "../../worldmodel/validate/compare/compare.ts";
import { freeMoments, stepsOf } from "../../worldmodel/validate/one-step.ts";
import { rootMeanSquare } from "../../worldmodel/validate/statistics.ts";
import { sourceOf, trajectoryOf, withEstimates } from "../../worldmodel/validate/trajectories.ts";
import { descriptionOf, record, type Setup } from "./recording.ts";

/** A model is right if its system has no fault and its true error is at most the first, and wrong from the second on. */
const [RIGHT, WRONG] = [0.02, 0.05];

export interface Pair {
  readonly setup: Setup;
  readonly trueError: number;
  readonly truth: "right" | "wrong" | "neither";
  /** That of `fit` is left out where the system changed afterwards. */
  readonly verdicts: { readonly fit?: Verdict; readonly compare: Verdict };
}

/**
 * The worst variable's one-step error on steps without noise, as a share of its change. The validation's tests play no part in
 * it. A model with a disturbance is scored in calm and with that switched off, so that it cannot make up for the equations.
 */
function trueErrorOf(fitted: WorldModel, description: Description, setup: Setup): number {
  const off: Partial<Hidden> = { noise: 0, start: [0, 0], overall: [0, 0] };
  const hidden = fitted.hidden.map((each) => (isDisturbance(each, fitted.hidden) ? { ...each, ...off } : each));
  const model = { ...fitted, hidden };
  const episodes = record(
    setup,
    "truth",
    hidden.some(({ role }) => role === "disturbance"),
  );
  const trajectories = episodes.map((episode, i) => trajectoryOf(sourceOf(episode, i), model, description));
  const { channels } = stepsOf(
    { model, task: description.task },
    freeMoments(withEstimates(model, trajectories), setup.steps),
  );
  return Math.max(...channels.slice(0, -1).map(({ error, real }) => rootMeanSquare(error) / rootMeanSquare(real)));
}

export function judgePair(setup: Setup): Pair {
  const { seed, fault } = setup;
  const description = descriptionOf(setup);
  const origin = { env: "Generated-v0", settings: {}, seed: String(seed), agentSteps: 0 };
  const model = { origin, ...fitModel(description, record(setup, "fit"), { seed }) };
  const dream = new Dream("dream/Generated-v0", model, description);
  const plugin: Plugin = { ...withoutSimulator(origin.env, description), describe: () => description };
  const test = { settings: {}, episodes: record(setup, "test") };
  const { verdict } = compareRecorded(plugin, dream, test, { name: "model", path: "test", seed });
  const trueError = trueErrorOf(model, description, setup);
  return {
    setup,
    trueError,
    truth: trueError >= WRONG ? "wrong" : trueError <= RIGHT && !fault ? "right" : "neither",
    verdicts: { fit: fault === "changed gain" ? undefined : model.validation?.verdict, compare: verdict },
  };
}
