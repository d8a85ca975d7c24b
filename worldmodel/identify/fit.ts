/**
 * Fits a world model from a description and recorded episodes, and nothing else. The stages are: perception, if there
 * are frames; the smooth dynamics; contact; events; the starts and the reward; then calibration and validation, on a
 * hold-out model.
 */
import { type Description, endingsOf, type Structure } from "../../envs/core/description.ts";
import { Layout } from "../../envs/core/layout.ts";
import { structureOf } from "../../envs/core/schema.ts";
import { NO_ENDING } from "../../envs/core/world.ts";
import { Random } from "../../numerics/random.ts";
import { deriveSeed } from "../../numerics/seed-sequence.ts";
import { isClippedStep, unclipped } from "../data/clipped.ts";
import { countSteps, digestOf, type Episode } from "../data/dataset.ts";
import { withReflections } from "../data/reflection.ts";
import { regularEpisodes } from "../data/regular.ts";
import { pieceOf, sampleEpisodes } from "../data/sample.ts";
import { columnOf, concatenate, type Transitions, transitionsOf } from "../data/transitions.ts";
import type { Calibration } from "../model/bands.ts";
import { Geometry } from "../model/contact/geometry.ts";
import { recordedSurroundings, type Surroundings } from "../model/contact/surroundings.ts";
import { Regimes } from "../model/equations/regimes.ts";
import { type Dynamics, MOST_DIGESTS, type WorldModel } from "../model/model.ts";
import { fitPerception, type PerceptionOptions } from "../perception/fit-perception.ts";
import { STARTS } from "../settings/fit.ts";
import { ESTIMATOR, SEARCH } from "../settings/search.ts";
import { calibrateHeldOut, type HoldOutFit, splitBlocks, validationOf } from "../validate/hold-out.ts";
import { fitContact } from "./contact/fit-contact.ts";
import { fitStillness } from "./contact/fit-stillness.ts";
import type { Recording } from "./estimator/series.ts";
import { type KnownSteps, type Smoother, smoothedSteps } from "./estimator/smoothed-steps.ts";
import { fitExperience } from "./fit-experience.ts";
import { fitReward } from "./fit-reward.ts";
import { fitSmoothDynamics, type SmoothFit, type SmoothFitOptions } from "./fit-smooth-dynamics.ts";
import { fitStarts } from "./fit-starts.ts";
import { imaginedSteps } from "./imagined-steps.ts";
import { fitBodyEvents, fitReachableEvents } from "./reachable-events.ts";
import { isFitTo, warmStartFrom } from "./warm-start.ts";

export interface FitOptions extends Pick<PerceptionOptions, "training" | "trainers"> {
  readonly seed: number | bigint;
  /** With false, networks learn the free motion in place of equations. It is there for comparison. */
  readonly equations?: boolean;
  /** With false, the model is neither calibrated nor validated, which saves a second fit. */
  readonly calibrates?: boolean;
  /**
   * A model of the first of these steps, from which the search for equations starts. If it is of all of them, and no calibration is
   * wanted, it is the result: so a fit that is repeated with its own stored result gives the same. It is not used with frames.
   */
  readonly earlier?: WorldModel;
  /** Last steps whose episodes could not be used to their end. They are used to fit endings, and never as starts. */
  readonly impacts?: readonly Episode[];
  /** Called with the share of the work that is done. */
  readonly onProgress?: (done: number) => void;
}

/** An angle that jumps by a turn is kept within one turn, from 0 or from -π. */
function wrapsOf(structure: Structure, { state, next }: Transitions): WorldModel["wraps"] {
  const { variables, stateWidth } = new Layout(structure);
  return variables.flatMap(({ name, kind, observedAs }, i) => {
    const after = columnOf(next, stateWidth, i);
    const jumps =
      kind === "angle" &&
      !observedAs &&
      after.some((angle, row) => Math.abs(angle - state[row * stateWidth + i]) > Math.PI);
    return jumps ? [{ name, from: after.some((angle) => angle < 0) ? -Math.PI : 0 }] : [];
  });
}

class NoFreeMotion extends Error {}

/** Transitions, with their mirror images and their distances from the ground. */
interface PreparedSteps {
  readonly recorded: Transitions;
  /** The recorded steps come first in this, so a row number means the same in both. */
  readonly mirrored: Transitions;
  readonly around: Surroundings | undefined;
}

function prepareSteps(description: Description, episodes: readonly Episode[]): PreparedSteps {
  const recorded = transitionsOf(episodes, description);
  const mirrored = withReflections(description, recorded);
  const geometry = Geometry.of(description);
  const endings = endingsOf(description.task).length;
  const stillness = geometry ? fitStillness(geometry, recorded, endings, description.dt ?? 1) : 0;
  return { recorded, mirrored, around: geometry && recordedSurroundings(geometry, mirrored, stillness) };
}

/** The steps, of which those clear of any ground and of any clipped reading follow the smooth dynamics. */
function recordingOf(structure: Structure, { recorded, around }: PreparedSteps): Recording {
  const layout = new Layout(structure);
  const rows = Array.from(recorded.elapsed.keys()).filter((row) => !isClippedStep(layout, recorded, row));
  return {
    structure,
    steps: recorded,
    rows: rows.filter((row) => !around || around.before[row].count + around.after[row].count === 0),
  };
}

/** Every step as it is, with its missing readings and its own length. */
function irregularRecordingOf(description: Description, episodes: readonly Episode[]): Recording {
  const steps = transitionsOf(episodes, description);
  const lengths = episodes.map(({ durations, rewards }) => durations ?? rewards.map(() => description.dt ?? 1));
  return {
    structure: structureOf(description),
    steps,
    rows: Array.from(steps.elapsed.keys()),
    ...(episodes.some(({ durations }) => durations) && { durations: concatenate(lengths) }),
  };
}

/** `steps`, with the states of `other` in those that end an episode. */
function withLastSteps(steps: Transitions, other: Transitions): Transitions {
  const width = steps.state.length / steps.rows;
  const [state, next] = (["state", "next"] as const).map((field) =>
    steps[field].map((value, at) => (steps.ending[Math.floor(at / width)] === NO_ENDING ? value : other[field][at])),
  );
  return { ...steps, state, next };
}

/** `episodes` with the smoother's estimates in place of their readings. */
function denoised(description: Description, smoother: Smoother, episodes: readonly Episode[]): Episode[] {
  const layout = new Layout(description);
  const width = layout.stateWidth;
  const { state, next } = smoothedSteps(
    smoother,
    recordingOf(smoother.model.structure, prepareSteps(description, episodes)),
  );
  let end = 0;
  return episodes.map((episode) => {
    const first = end;
    end += episode.rewards.length;
    const states = concatenate([
      state.subarray(first * width, (first + 1) * width),
      next.subarray(first * width, end * width),
    ]);
    const observations = episode.observations.slice();
    layout.observe(states, observations, 0, end - first + 1);
    return { ...episode, observations };
  });
}

/**
 * `episodes` hold every state. Their free motion is fitted here, unless it is `known` from their frames.
 */
function fitDynamics(
  description: Description,
  recordedEpisodes: readonly Episode[],
  options: FitOptions,
  { known, ...starts }: { known?: SmoothFit } & Pick<SmoothFitOptions, "from" | "warm" | "triesNetworks">,
): { dynamics: Dynamics; smoother: Smoother } {
  const { seed, equations = true, impacts = [], onProgress } = options;
  const random = new Random(deriveSeed(seed, "fit"));
  const structure = structureOf(description);
  const endings = endingsOf(description.task);
  const drawn = sampleEpisodes(structure, recordedEpisodes, random);
  const [episodes, sample] = [recordedEpisodes, drawn].map((each) => regularEpisodes(structure, each));
  if (sample.length === 0) throw new Error("no run has readings of every variable over a whole step");
  // Whether a body is clear of the ground is known only from complete readings.
  const irregular = sample === drawn || structure.body ? undefined : irregularRecordingOf(description, drawn);
  const measured = prepareSteps(description, [...sample, ...impacts]);
  const recording = recordingOf(structure, measured);
  if (recording.rows.length === 0 && !known) {
    throw new NoFreeMotion(
      structure.body
        ? "the body never leaves the ground in these steps, so its free motion cannot be told from contact: record more, or declare no body"
        : "every step has a clipped reading, which hides the motion: record gentler steps, or declare no clip",
    );
  }
  const { smoothDynamics, smoother } =
    known ??
    fitSmoothDynamics(recording, random, {
      equations,
      ...starts,
      irregular,
      onProgress: (done) => onProgress?.(0.6 * done),
    });
  const prepared = smoother.isNoisy
    ? prepareSteps(description, [...denoised(description, smoother, sample), ...impacts])
    : measured;
  const { recorded, mirrored, around } = prepared;
  const openings = episodes.slice(0, STARTS.smoothed.episodes).map((each) => pieceOf(each, 0, STARTS.smoothed.steps));
  const startEpisodes = smoother.isNoisy ? denoised(description, smoother, openings) : episodes;
  const copies = mirrored.rows / recorded.rows;
  const withHidden = (): KnownSteps => smoothedSteps({ ...smoother, isNoisy: false }, recordingOf(structure, prepared));
  const contact = around && fitContact(structure, smoothDynamics, withHidden(), around, random);
  const ground = contact && {
    around,
    deepest: contact.deepest,
    margin: contact.responses[0].margin,
    areAssumed: impacts.length > 0,
  };
  const imagine = (): Transitions => {
    const noise = new Random(deriveSeed(seed, "imagined steps"));
    const states = imaginedSteps({ structure, ...smoothDynamics }, withHidden(), noise);
    return withReflections(description, { ...recorded, ...states });
  };
  const { events, endingsFrom } = ground
    ? { events: fitBodyEvents(structure, endings, mirrored, copies, ground), endingsFrom: mirrored }
    : fitReachableEvents(structure, endings, mirrored, copies, imagine);
  onProgress?.(0.8);

  const realSteps = countSteps(recordedEpisodes);
  const dynamics = {
    realSteps,
    ...(countSteps(drawn) < realSteps && { sampledSteps: countSteps(drawn) }),
    episodes: recordedEpisodes.length,
    structure,
    hasEquations: equations,
    ...smoothDynamics,
    wraps: wrapsOf(structure, recorded),
    contact,
    events,
    experience: fitExperience(
      structure,
      new Regimes(structure.actionSpace, smoothDynamics.controls),
      mirrored,
      contact && { ...around, stillness: contact.stillness },
    ),
    starts: fitStarts(structure, startEpisodes),
    ...(!description.task?.reward &&
      fitReward(structure, endings.length, withLastSteps(mirrored, endingsFrom), copies, random)),
  };
  return { dynamics, smoother };
}

/**
 * The final model is fitted to every step. Its bands and its skill are those of a hold-out model, which is fitted
 * without every third block of the data and scored on those blocks.
 */
function holdOut(
  description: Description,
  episodes: readonly Episode[],
  options: FitOptions,
  earlier: Parameters<typeof fitDynamics>[3],
): (HoldOutFit & { calibration: Calibration }) | undefined {
  const { kept, heldOut } = splitBlocks(episodes);
  if (heldOut.length === 0) return undefined;
  try {
    const { dynamics: model } = fitDynamics(description, kept, options, earlier);
    return calibrateHeldOut(model, description, episodes, new Random(deriveSeed(options.seed, "calibration")));
  } catch (error) {
    if (error instanceof NoFreeMotion) return undefined;
    throw error;
  }
}

/** The share of a fit from frames that perception takes. */
const PERCEPTION_SHARE = 0.8;

/** Episodes with frames give a model that sees and draws. Where they lack states, its dynamics come from the frames too. */
export function fitModel(
  description: Description,
  episodes: readonly Episode[],
  options: FitOptions,
): Omit<WorldModel, "origin"> {
  const { seed, equations = true, calibrates = true, onProgress } = options;
  const hasFrames = episodes.some(({ pictures }) => pictures);
  if (hasFrames && !equations)
    throw new Error("the equations cannot be switched off for frames, since rates are estimated through them");
  const earlier = hasFrames ? undefined : options.earlier;
  if (earlier && !calibrates && earlier.hasEquations === equations && isFitTo(earlier, description, episodes)) {
    const { origin: _, ...fitted } = earlier;
    return fitted;
  }
  const stage = (from: number, to: number): FitOptions => ({
    ...options,
    onProgress: (done) => onProgress?.(from + (to - from) * done),
  });
  const perceptionEnd = hasFrames ? PERCEPTION_SHARE : 0;
  const dynamicsEnd = calibrates ? (1 + perceptionEnd) / 2 : 1;

  const perceived = hasFrames
    ? fitPerception(
        structureOf(description),
        episodes,
        { ...stage(0, perceptionEnd), teachesDynamics: true },
        new Random(deriveSeed(seed, "perception")),
      )
    : undefined;
  const states = perceived?.episodes ?? episodes;
  const known = perceived?.smoothFit;
  const warm = earlier && warmStartFrom(earlier, description);
  const { dynamics, smoother } = fitDynamics(description, states, stage(perceptionEnd, dynamicsEnd), { known, warm });
  const judged = unclipped(dynamics.structure, states);
  const trial = calibrates
    ? holdOut(description, judged, stage(dynamicsEnd, 1), {
        known,
        from: smoother,
        triesNetworks: dynamics.residuals.some(Boolean),
      })
    : undefined;
  const source = perceived?.perception.taughtDynamics ? "perceived" : "exact";
  const random = new Random(deriveSeed(seed, "validation"));
  return {
    ...dynamics,
    digests: episodes.slice(0, MOST_DIGESTS).map(digestOf),
    perception: perceived && { ...perceived.perception, ownSteps: 0 },
    calibration: trial?.calibration,
    validation: calibrates
      ? validationOf(dynamics, description, regularEpisodes(dynamics.structure, judged), trial, source, random)
      : undefined,
  };
}

/**
 * `model` with its dynamics as they are, and with perception learned from other episodes. `agentSteps` are the real steps
 * behind an agent that collected those, where the model does not count them already.
 */
export function addPerception(
  model: WorldModel,
  description: Description,
  episodes: readonly Episode[],
  options: FitOptions & { readonly agentSteps: number },
): WorldModel {
  const structure = { ...model.structure, view: structureOf(description).view };
  const random = new Random(deriveSeed(options.seed, "perception"));
  const { perception } = fitPerception(structure, episodes, { ...options, teachesDynamics: false }, random);
  const taughtDynamics = model.perception?.taughtDynamics ?? false;
  return {
    ...model,
    structure,
    perception: { ...perception, taughtDynamics, ownSteps: countSteps(episodes) + options.agentSteps },
  };
}

/** `model` with its smooth dynamics fitted anew to `episodes`, which hold every state and whose steps it counts already. */
export function withRefittedMotion(
  model: WorldModel,
  description: Description,
  episodes: readonly Episode[],
  seed: number,
): WorldModel {
  const prepared = prepareSteps(description, episodes);
  const { smoothDynamics } = fitSmoothDynamics(
    recordingOf(model.structure, prepared),
    new Random(deriveSeed(seed, "fit")),
  );
  const regimes = new Regimes(model.structure.actionSpace, smoothDynamics.controls);
  const { actions } = fitExperience(model.structure, regimes, prepared.mirrored, prepared.around);
  const origin = {
    ...model.origin,
    hyperparameters: { ...model.origin.hyperparameters, estimator: ESTIMATOR, search: SEARCH },
  };
  return {
    ...model,
    origin,
    rivals: undefined,
    sensors: undefined,
    ...smoothDynamics,
    experience: { ...model.experience, actions },
  };
}
