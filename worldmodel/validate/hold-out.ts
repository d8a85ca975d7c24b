/** Calibrates and validates a model on its own data, by way of a second one that is fitted without a third of them. */
import { type Description, endingNames } from "../../envs/core/description.ts";
import { Episodes } from "../../envs/core/episodes.ts";
import type { Random } from "../../numerics/random.ts";
import { countSteps, type Episode } from "../data/dataset.ts";
import { pieceOf, sampleEpisodes } from "../data/sample.ts";
import { Symbols } from "../model/dynamics/symbols.ts";
import type { Dynamics, WorldModel } from "../model/model.ts";
import { imaginedSource } from "../runtime/imagined-source.ts";
import type { BandScore } from "./calibrate.ts";
import { excitationWarning, failedChecks, unexcited } from "./checks.ts";
import { compareEndings } from "./endings.ts";
import { type StateSource, VALIDATION } from "./settings.ts";
import { drawMoments, sourceOf, type Trajectory, trajectoryOf, withEstimates } from "./trajectories.ts";
import { type HeldOut, validate } from "./validate.ts";
import { verdictOn } from "./verdict.ts";

/** Episodes are cut so that the data have about this many blocks or more. */
const BLOCKS = 12;

/** Every third block is held out. A block is an episode, or a part of one that is long beside the rest. */
export function splitBlocks(episodes: readonly Episode[]): Record<"kept" | "heldOut", Episode[]> {
  const wanted = Math.max(countSteps(episodes) / BLOCKS, VALIDATION.fewestSteps);
  const blocks = episodes.flatMap((episode) => {
    const steps = episode.rewards.length;
    const length = Math.ceil(steps / Math.max(Math.round(steps / wanted), 1));
    return Array.from({ length: Math.ceil(steps / length) }, (_, i) => pieceOf(episode, i * length, length));
  });
  return { kept: blocks.filter((_, i) => i % 3 !== 1), heldOut: blocks.filter((_, i) => i % 3 === 1) };
}

/** A model that has not seen `episodes`, and how its bands did on them. */
export interface HoldOutFit {
  readonly model: Dynamics;
  readonly episodes: readonly Episode[];
  readonly bands: readonly BandScore[];
  /** What it was fitted to, where that is at hand. */
  readonly kept?: readonly Episode[];
}

function heldOutOf({ model, episodes, bands, kept }: HoldOutFit, description: Description, random: Random): HeldOut {
  const trajectories = withEstimates(model, trajectoriesOf(model, description, episodes));
  const source = imaginedSource("the hold-out model", model, description.task);
  const dream: Parameters<typeof compareEndings>[0] = {
    make: (options) => new Episodes({ ...description, ...model.structure }, source, options),
    enter: (env, { situation }, seed) => env.enter(situation, seed),
  };
  const moments = drawMoments(trajectories, VALIDATION.skill.forecasts, random, () => true);
  const training = kept && trajectoriesOf(model, description, sampleEpisodes(model.structure, kept, random));
  return {
    model,
    trajectories,
    training,
    bands,
    endings: compareEndings(dream, trajectories, moments, endingNames(description.task), 0),
  };
}

function trajectoriesOf(model: Dynamics, description: Description, episodes: readonly Episode[]): Trajectory[] {
  return episodes.map((episode, number) => trajectoryOf(sourceOf(episode, number), model, description));
}

/** What is stored with `model`. `episodes` hold every state. */
export function validationOf(
  model: Dynamics,
  description: Description,
  episodes: readonly Episode[],
  trial: HoldOutFit | undefined,
  source: StateSource,
  random: Random,
): NonNullable<WorldModel["validation"]> {
  const sample = sampleEpisodes(model.structure, episodes, random);
  const trajectories = withEstimates(model, trajectoriesOf(model, description, sample));
  const validation = validate(model, description, trajectories, trial && heldOutOf(trial, description, random), source);
  const inputs = unexcited(validation, model);
  const failures = [...failedChecks(validation, model, inputs)];
  const verdict = verdictOn(validation, model, failures, "data like those that it was fitted to");
  // Where the residuals single out no equation, or an input is confounded with the state, none can be trusted.
  const terms = validation.disturbances.filter(({ isTerm }) => isTerm);
  const named = new Set([...validation.failing, ...terms].map(({ variable }) => variable));
  const isLocated = named.size > 0 && inputs.every(({ isConstant }) => isConstant);
  const { variables, moving } = new Symbols(model);
  return {
    verdict,
    failing: verdict.equationsFail ? (isLocated ? [...named] : moving.map((i) => variables[i].name)) : [],
    unexcited: inputs.map((each) => ({ input: each.input, warning: excitationWarning(each) })),
  };
}
