/** Calibrates and validates a model on its own data, by way of a second one that is fitted without a third of them. */
import { type Description, endingNames } from "../../envs/core/description.ts";
import { Episodes } from "../../envs/core/episodes.ts";
import type { Random } from "../../numerics/random.ts";
import { countSteps, type Episode } from "../data/dataset.ts";
import { regularEpisodes } from "../data/regular.ts";
import { pieceOf, sampleEpisodes } from "../data/sample.ts";
import type { Calibration } from "../model/bands.ts";
import { Symbols } from "../model/dynamics/symbols.ts";
import type { Dynamics, WorldModel } from "../model/model.ts";
import { imaginedSource } from "../runtime/imagined-source.ts";
import { FIT } from "../settings/fit.ts";
import { CALIBRATION } from "../settings/forecast.ts";
import { calibrate, type Onward } from "./calibrate.ts";
import type { BandScore } from "./calibration/scores.ts";
import { excitationWarning, failedChecks, unexcited } from "./checks.ts";
import { compareEndings } from "./endings.ts";
import { errorBoundOf } from "./error-bound.ts";
import { type StateSource, VALIDATION } from "./settings.ts";
import { sum } from "./statistics.ts";
import { drawMoments, evenly, trajectoriesOf, withEstimates } from "./trajectories.ts";
import { type HeldOut, validate } from "./validate.ts";
import { verdictOn } from "./verdict.ts";

/** Episodes are cut so that the data have about this many blocks or more. */
const BLOCKS = 12;

const isHeldOut = (_: unknown, block: number): boolean => block % 3 === 1;

/** A block is an episode, or a part of one that is long beside the rest. */
function blocksOf(episodes: readonly Episode[]): { episode: number; first: number; length: number }[] {
  const wanted = Math.max(countSteps(episodes) / BLOCKS, VALIDATION.fewestSteps);
  return episodes.flatMap(({ rewards: { length: steps } }, episode) => {
    const length = Math.ceil(steps / Math.max(Math.round(steps / wanted), 1));
    return Array.from({ length: Math.ceil(steps / length) }, (_, i) => ({ episode, first: i * length, length }));
  });
}

/** Every third block is held out. */
export function splitBlocks(episodes: readonly Episode[]): Record<"kept" | "heldOut", Episode[]> {
  const blocks = blocksOf(episodes).map(({ episode, first, length }) => pieceOf(episodes[episode], first, length));
  return { kept: blocks.filter((block, i) => !isHeldOut(block, i)), heldOut: blocks.filter(isHeldOut) };
}

/** Some of the held-out blocks, each with as much of the rest of its episode as the longest forecast needs. */
function onwardOf(episodes: readonly Episode[], dt: number): Onward[] {
  const longest = Math.max(...CALIBRATION.horizons);
  const blocks = evenly(blocksOf(episodes).filter(isHeldOut), CALIBRATION.onwardBlocks);
  return blocks.flatMap(({ episode, first, length }) => {
    const { rewards, durations } = episodes[episode];
    const heldOutSteps = Math.min(length, rewards.length - first, longest);
    const steps = pieceOf(episodes[episode], first, heldOutSteps + longest);
    // A long recording's blocks are sampled in pieces, so even a block that ends its episode may have more to give.
    if (steps.rewards.length <= Math.min(length, FIT.sample.pieceSteps)) return [];
    return [{ steps, heldOutSteps, episode, offset: durations ? sum(durations.subarray(0, first)) / dt : first }];
  });
}

/** Calibrates `model`, which was fitted to the kept blocks of `episodes`. Undefined where no held-out step has all its readings. */
export function calibrateHeldOut(
  model: Dynamics,
  description: Description,
  episodes: readonly Episode[],
  random: Random,
): (HoldOutFit & { calibration: Calibration }) | undefined {
  const { structure } = model;
  const { kept, heldOut } = splitBlocks(episodes);
  const sample = sampleEpisodes(structure, heldOut, random);
  const regular = regularEpisodes(structure, sample);
  if (regular.length === 0) return undefined;
  const onward = onwardOf(episodes, structure.dt ?? 1);
  const { calibration, scores } = calibrate(model, description, sample, random, { onward });
  return {
    model,
    episodes: regular,
    kept: regularEpisodes(structure, kept),
    bands: scores,
    calibration: { ...calibration, ownSteps: 0 },
  };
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
  const heldOut = trial && heldOutOf(trial, description, random);
  const validation = validate(model, description, trajectories, heldOut, source);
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
    errorBound: heldOut && errorBoundOf(model, trajectories, heldOut),
  };
}
