/** Identifies the smooth dynamics from the poses alone, and smooths the trajectories under them. */
import type { Structure } from "../../../envs/core/description.ts";
import type { Random } from "../../../numerics/random.ts";
import { fitSmoothDynamics, type SmoothFit } from "../../identify/fit-smooth-dynamics.ts";
import { PoseRecording } from "./pose-recording.ts";
import type { Trajectories } from "./trajectories.ts";

/** It leaves `paths` smoothed under the equations. Undefined if too little of the motion is in view. */
export function dynamicsFromPoses(structure: Structure, paths: Trajectories, random: Random): SmoothFit | undefined {
  const poses = new PoseRecording(structure, paths);
  if (poses.recording.rows.length === 0) return undefined;
  const { smoothDynamics, smoother } = fitSmoothDynamics(poses.recording, random);
  poses.smoothUnder(smoother);
  // The noise was the encoder's. The smoothed states no longer have it, and neither have the states that a dream is given.
  const { sensors: _, ...withoutSensors } = smoothDynamics;
  return { smoothDynamics: withoutSensors, smoother: { ...smoother, isNoisy: false } };
}
