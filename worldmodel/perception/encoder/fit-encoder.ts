/**
 * Trains the encoder by self-training, in stages. The first has only the labels. After each, the encoder reads the
 * clips and a Kalman smoother turns its estimates into the pseudo-labels of the next: first under a smoothness prior,
 * then under the dynamics.
 */
import type { Structure } from "../../../envs/core/description.ts";
import type { Random } from "../../../numerics/random.ts";
import type { Camera } from "../camera.ts";
import { type Clip, isExact } from "../clips.ts";
import { smoothUnderDynamics } from "../tracks/dynamics-from-poses.ts";
import { Trajectories } from "../tracks/trajectories.ts";
import { hiddenVariable } from "../visibility.ts";
import { type Branch, type EncoderTrainer, type Estimates, readClip, type Training } from "./branch.ts";
import { GroundReader } from "./ground.ts";
import { TrackerTrainer } from "./train-tracker.ts";

/** Where in the schedule each stage ends. */
const STAGE_ENDS = [0.2, 0.4, 0.65, 1];
/** The pseudo-labels agree with the dynamics from this stage on. */
const FIRST_WITH_DYNAMICS = 3;

export const TRAINING: Training = Object.freeze({ transforms: "pairs", weakSupervision: true, steps: 3000 });

/** The branches that `camera` calls for: one for each part that is followed, and one for the ground. */
export function trainersFor(
  camera: Camera,
  clips: readonly Clip[],
  training: Training,
  random: Random,
): EncoderTrainer[] {
  const trainers: EncoderTrainer[] = camera.tracked.map(
    (part) => new TrackerTrainer(camera, part, clips, training, random),
  );
  if (camera.groundPlaces.length === 0) return trainers;
  const labelled = clips.filter(({ labels }) => camera.groundPlaces.every((place) => !Number.isNaN(labels[place])));
  const stills = random
    .shuffle(labelled)
    .slice(0, 200)
    .map((clip) => ({ clip, index: 0 }));
  return [...trainers, { branch: new GroundReader(camera).fit(stills), train() {} }];
}

export function trainEncoder(
  structure: Structure,
  camera: Camera,
  clips: readonly Clip[],
  trainers: readonly EncoderTrainer[],
  { weakSupervision }: Training,
  random: Random,
  onProgress: (done: number) => void,
): Branch[] {
  const branches = trainers.map(({ branch }) => branch);
  const placing = camera.tracked.flatMap(({ pose }) => pose.map(({ source }) => source));
  const needsPseudoLabels = !clips.every((clip) => isExact(clip, placing));
  const pseudoLabelsFor = (stage: number): Estimates[] => {
    const readings = clips.map((clip) => readClip(branches, clip));
    if (!weakSupervision) return readings;
    const paths = new Trajectories(camera, clips, readings, true);
    if (stage >= FIRST_WITH_DYNAMICS && !hiddenVariable(camera)) smoothUnderDynamics(structure, paths, random);
    return clips.map((_, i) => paths.pseudoLabelsOf(i));
  };
  for (const [stage, end] of STAGE_ENDS.entries()) {
    const pseudoLabels = stage > 0 && needsPseudoLabels ? pseudoLabelsFor(stage) : undefined;
    for (const trainer of trainers) trainer.train(STAGE_ENDS[stage - 1] ?? 0, end, pseudoLabels, random);
    onProgress(end);
  }
  return branches;
}
