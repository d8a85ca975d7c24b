/** Runs the loop that a proof from pixels is about: frame, pose reader, observer, agent. */

import type { Structure } from "../../../envs/core/description.ts";
import { Layout } from "../../../envs/core/layout.ts";
import { shrink } from "../../../envs/render/shrink.ts";
import { FRAME_SIZES } from "../../../protocol/frames.ts";
import type { Actor } from "../../../training/agent/policy.ts";
import { encodeAction } from "../../model/dynamics/step-tape.ts";
import { FRAME_BYTES } from "../../perception/camera.ts";
import type { Loop } from "../loop.ts";
import { Observer } from "./observer.ts";
import { decodersOf, type Pipeline } from "./pipeline.ts";
import { levelsOf, poseReader } from "./reader.ts";

const FULL_BYTES = 3 * FRAME_SIZES.full.width * FRAME_SIZES.full.height;

export class PixelController {
  /** Of the last frame: its pose, and the state on which the agent acted. Both are in SI units. */
  reading: readonly number[] = [];
  estimate: readonly number[] = [];
  private readonly structure: Structure;
  private readonly layout: Layout;
  private readonly actor: Actor;
  private readonly read: (frame: Float64Array) => number[];
  private readonly observer: Observer;
  private lastAction: readonly number[] | undefined;

  /** `actor` must be the greedy one of the agent that was proved. */
  constructor(structure: Structure, loop: Loop, pipeline: Pipeline, actor: Actor) {
    const { backdrop, places } = decodersOf(structure, pipeline);
    this.structure = structure;
    this.layout = new Layout(structure);
    this.actor = actor;
    this.read = poseReader(pipeline.reader, backdrop);
    this.observer = new Observer(loop.step, loop.start, places, pipeline.observer.gain);
  }

  /** The next frame begins an episode. */
  reset(): void {
    this.lastAction = undefined;
  }

  /** Takes each step's frame, as RGB bytes of either size, and gives the action that must then be taken. */
  act(frame: Uint8Array): number[] {
    const reading = this.read(levelsOf(smallFrame(frame)));
    if (!reading.every(Number.isFinite))
      throw new Error("a moving part's colour is nowhere in the frame, so the proof does not cover it");
    this.reading = reading;
    this.estimate = this.lastAction ? this.observer.update(this.lastAction, reading) : this.observer.begin(reading);
    const observation = new Float32Array(this.layout.observationWidth);
    this.layout.observe(Float64Array.from(this.estimate), observation, 0, 1);
    const action = [...this.actor(observation)];
    this.lastAction = encodeAction(this.structure.actionSpace, action);
    return action;
  }
}

function smallFrame(frame: Uint8Array): Uint8Array {
  if (frame.length === FRAME_BYTES) return frame;
  if (frame.length !== FULL_BYTES)
    throw new RangeError(`a frame must have ${FRAME_BYTES} or ${FULL_BYTES} bytes of RGB, not ${frame.length}`);
  const small = new Uint8Array(FRAME_BYTES);
  shrink(frame, small);
  return small;
}
