/**
 * Fits perception: the encoder, the decoders, the residual encoder and the flags' trees. Where the states were not
 * recorded, it also estimates them from the frames, together with the smooth dynamics.
 */
import type { Structure } from "../../envs/core/description.ts";
import { wrapAngle } from "../../envs/core/layout.ts";
import type { Random } from "../../numerics/random.ts";
import type { Episode } from "../data/dataset.ts";
import type { SmoothFit } from "../identify/fit-smooth-dynamics.ts";
import { Camera } from "./camera.ts";
import { type Clip, type ClipFrame, clipFramesOf, clipOf, excerptsOf, isExact, isLabelled } from "./clips.ts";
import type { Sample } from "./decoder/shapes.ts";
import { fitDecoder } from "./decoder/train-decoder.ts";
import { readClip, type Training } from "./encoder/branch.ts";
import { TRAINING, trainEncoder, trainersFor } from "./encoder/fit-encoder.ts";
import { Tracker } from "./encoder/tracker.ts";
import { FlagReader, fitFlagRules } from "./flags.ts";
import type { Perception } from "./perception.ts";
import { fitResidual } from "./residual-encoder.ts";
import { dynamicsFromPoses } from "./tracks/dynamics-from-poses.ts";
import { Trajectories } from "./tracks/trajectories.ts";
import { requireVisible } from "./visibility.ts";

/** The most frames that the encoder, the decoders, the residual branch and the flags' rules train on. */
const MOST = { encoder: 6000, decoder: 2000, residual: 300, flags: 4000 };
/** The decoders take this share of the encoder's steps. */
const DECODER_SHARE = 0.3;

export interface PerceptionOptions {
  /** Whether the dynamics are to be learned from these frames, unless every state was recorded. */
  readonly teachesDynamics: boolean;
  readonly training?: Partial<Training>;
  /** For comparison: other branches in place of the encoder's own. */
  readonly trainers?: typeof trainersFor;
  readonly onProgress?: (done: number) => void;
}

export interface Perceived {
  readonly perception: Omit<Perception, "ownSteps">;
  /** The episodes, with estimates in place of missing states, and the free motion that was found on the way to them. */
  readonly episodes: readonly Episode[];
  readonly smoothFit?: SmoothFit;
}

/** [frames, quantities] of a clip, as well as they are known. A flag is its label, or NaN. */
function quantitiesOf(paths: Trajectories, clip: number): Float64Array {
  const { width, layout } = paths.camera;
  const { labels, length } = paths.clips[clip];
  const [states, quantities] = [paths.statesOf(clip), labels.slice()];
  const estimated = paths.all.flatMap(({ variable, rate }) => (rate < 0 ? [variable] : [variable, rate]));
  for (let t = 0; t < length; t++) {
    for (const i of estimated) quantities[t * width + i] = states[t * layout.stateWidth + i];
    quantities.set(paths.scenes[clip], t * width + layout.stateWidth);
  }
  return quantities;
}

/** Smoothing carries an angle on past a half turn. Where the labels show that the environment does not, it is wrapped again. */
function rewrap({ layout, width }: Camera, clips: readonly Clip[], quantities: readonly Float64Array[]): void {
  for (const [i, { kind }] of layout.variables.entries()) {
    if (kind !== "angle") continue;
    const pairs = clips.flatMap(({ labels, length }, clip) =>
      Array.from({ length }, (_, t) => [labels[t * width + i], quantities[clip][t * width + i]]).filter(
        ([label]) => !Number.isNaN(label),
      ),
    );
    const misses = (shown: (angle: number) => number): number =>
      pairs.filter(([label, angle]) => Math.abs(label - shown(angle)) > Math.PI).length;
    const from = [-Math.PI, 0].find(
      (start) => 4 * misses((angle) => wrapAngle(angle, start)) < misses((angle) => angle),
    );
    if (from === undefined) continue;
    for (const each of quantities) for (let at = i; at < each.length; at += width) each[at] = wrapAngle(each[at], from);
  }
}

export function fitPerception(
  structure: Structure,
  episodes: readonly Episode[],
  options: PerceptionOptions,
  random: Random,
): Perceived {
  const { trainers = trainersFor, onProgress } = options;
  const training = { ...TRAINING, ...options.training };
  const camera = new Camera(structure);
  const { layout, width } = camera;
  const clips = episodes.map((episode) => clipOf(episode, camera));
  const taughtDynamics = options.teachesDynamics && !clips.every((clip) => isExact(clip, [...new Array(width).keys()]));
  requireVisible(camera, taughtDynamics);

  const excerpts = excerptsOf(clips, camera, MOST.encoder, random);
  const branches = trainEncoder(
    structure,
    camera,
    excerpts,
    trainers(camera, excerpts, training, random),
    training,
    random,
    (done) => onProgress?.(0.7 * done),
  );
  const paths = new Trajectories(
    camera,
    clips,
    clips.map((clip) => readClip(branches, clip)),
    false,
  );
  const smoothFit = taughtDynamics ? dynamicsFromPoses(structure, paths, random) : undefined;
  if (taughtDynamics && !smoothFit)
    throw new Error("the frames never show a few steps of free motion in a row: record more");
  onProgress?.(0.85);

  const quantities = clips.map((_, i) => quantitiesOf(paths, i));
  rewrap(camera, clips, quantities);
  const numbers = new Map(clips.map((clip, i) => [clip, i]));
  const shown = ({ clip, index }: ClipFrame): Float64Array =>
    quantities[numbers.get(clip) ?? 0].subarray(index * width, (index + 1) * width);
  const stills = random.shuffle(clipFramesOf(clips));
  const inView = stills.filter(({ clip, index }) => paths.seen[numbers.get(clip) ?? 0][index]);
  const labelled = inView.filter(({ clip, index }) => isLabelled(clip, index, camera));

  const flags = fitFlagRules(structure, camera, labelled.slice(0, MOST.flags).map(shown), random);
  const sampleOf = (still: ClipFrame): Sample => ({
    frame: still.clip.frame(still.index),
    masks: still.clip.masks(still.index),
    quantities: shown(still),
  });
  const samples = [...inView.slice(0, MOST.decoder / 2), ...labelled.slice(0, MOST.decoder / 2)].map(sampleOf);
  const decoder = fitDecoder(camera, samples, Math.ceil(DECODER_SHARE * training.steps), random);
  const residual = fitResidual(decoder, samples.slice(0, MOST.residual), random);
  const perception = {
    frames: stills.length,
    labelled: stills.filter(({ clip, index }) => isLabelled(clip, index, camera)).length,
    taughtDynamics,
    trackers: branches.flatMap((branch) => (branch instanceof Tracker ? [branch.shape] : [])),
    layers: decoder.layers.map(({ shape }) => shape),
    flags,
    networks: { branches, residual, decoder },
  };
  if (!taughtDynamics) return { perception, episodes };

  const reader = new FlagReader(structure, camera);
  const estimated = clips.map((clip, i): Episode => {
    const states = new Float64Array(clip.length * layout.stateWidth);
    for (let index = 0; index < clip.length; index++) {
      reader.apply(flags, shown({ clip, index }));
      states.set(shown({ clip, index }).subarray(0, layout.stateWidth), index * layout.stateWidth);
    }
    const observations = new Float32Array(clip.episode.observations.length);
    layout.observe(states, observations, 0, clip.length);
    return { ...clip.episode, observations, scene: paths.scenes[i], pictures: undefined };
  });
  return { perception, episodes: estimated, smoothFit };
}
