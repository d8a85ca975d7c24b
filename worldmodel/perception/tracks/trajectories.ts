/** The state in every frame of some clips, smoothed from the encoder's single-frame estimates and the labels. */
import { median } from "../../../numerics/moments.ts";
import type { Camera } from "../camera.ts";
import type { Clip } from "../clips.ts";
import { blankEstimates, type Estimates } from "../encoder/branch.ts";
import { measurementsOf } from "./measurements.ts";
import { smoothTrack, type Track } from "./track.ts";

export class Trajectories {
  readonly camera: Camera;
  readonly clips: readonly Clip[];
  /** For each variable that places a part: its place, that of its rate or -1, and its track under the smoothness prior. */
  readonly all: readonly { readonly variable: number; readonly rate: number; readonly track: Track }[];
  /** For each clip, the number of its first frame among all frames; and last, how many there are. */
  readonly firsts: number[] = [0];
  /** [clip, scene] */
  readonly scenes: readonly Float64Array[];
  /** For each clip: whether each frame has every placing variable measured. */
  readonly seen: readonly Uint8Array[];
  /** [frames, state]: the estimates, with flags at 0, and their variances. A fit of the dynamics improves them in place. */
  readonly states: Float64Array;
  readonly variances: Float64Array;

  /**
   * Readings err smoothly from frame to frame, so a stray label would put a kink in them. With `sparseLabels` false, a
   * pose's label counts only where there is no reading, or where every frame of the clip has an exact one.
   */
  constructor(camera: Camera, clips: readonly Clip[], readings: readonly Estimates[], sparseLabels: boolean) {
    const { variables, stateWidth, dt } = camera.layout;
    this.camera = camera;
    this.clips = clips;
    for (const [i, { length }] of clips.entries()) this.firsts.push(this.firsts[i] + length);
    const begins = new Uint8Array(this.firsts[clips.length]);
    for (const first of this.firsts.slice(0, -1)) begins[first] = 1;
    [this.states, this.variances] = [0, 1].map(() => new Float64Array(begins.length * stateWidth));
    const coordinates = camera.tracked
      .flatMap(({ pose }) => pose)
      .filter(({ source }) => source >= 0 && source < stateWidth);
    this.all = [...new Map(coordinates.map(({ source, gain }) => [source, gain]))].map(([variable, gain]) => {
      const rate = variables.findIndex(({ of }) => of === variables[variable].name);
      const measured = measurementsOf(camera, clips, readings, { variable, rate, gain }, sparseLabels);
      // A first guess at the roughness: a pixel a step, gained in ten steps.
      const track = smoothTrack(begins, dt, measured, (0.1 / (gain * dt * dt)) ** 2);
      for (const [k, i] of [variable, rate].entries()) {
        for (let f = 0; i >= 0 && f < begins.length; f++) {
          this.states[f * stateWidth + i] = track.states[2 * f + k];
          this.variances[f * stateWidth + i] = track.variances[2 * f + k];
        }
      }
      return { variable, rate, track };
    });
    this.scenes = clips.map((clip, i) => this.sceneOf(clip, readings[i]));
    const seen = begins.map((_, f) => +this.all.every(({ track }) => !Number.isNaN(track.readings[f])));
    this.seen = clips.map((_, i) => seen.subarray(this.firsts[i], this.firsts[i + 1]));
  }

  /** A clip's part of `all`, which is [frames, state]. */
  statesOf(clip: number, all = this.states): Float64Array {
    const { stateWidth } = this.camera.layout;
    return all.subarray(this.firsts[clip] * stateWidth, this.firsts[clip + 1] * stateWidth);
  }

  /** Pseudo-labels for a clip. They lean on the readings, so each is no surer than the reading that it will teach. */
  pseudoLabelsOf(clip: number): Estimates {
    const { width, layout, pixelsPerMetre } = this.camera;
    const { stateWidth } = layout;
    const [states, variances] = [this.statesOf(clip), this.statesOf(clip, this.variances)];
    const pseudoLabels = blankEstimates(this.clips[clip].length * width);
    for (let t = 0; t < this.clips[clip].length; t++) {
      pseudoLabels.value.set(this.scenes[clip], t * width + stateWidth);
      pseudoLabels.variance.fill(1e-2 / pixelsPerMetre ** 2, t * width + stateWidth, (t + 1) * width);
      for (const { variable } of this.all) {
        pseudoLabels.value[t * width + variable] = states[t * stateWidth + variable];
        pseudoLabels.variance[t * width + variable] = 2 * variances[t * stateWidth + variable];
      }
    }
    return pseudoLabels;
  }

  /** An exact label, or else the middle reading, or else a loose label. It is 0 where there is none of these. */
  private sceneOf({ labels, within, length }: Clip, { value, variance }: Estimates): Float64Array {
    const { width, layout } = this.camera;
    return Float64Array.from(layout.scene, (_, i) => {
      const place = layout.stateWidth + i;
      if (within[place] === 0 && !Number.isNaN(labels[place])) return labels[place];
      const places = Array.from({ length }, (_, t) => t * width + place).filter((at) => variance[at] < Infinity);
      return places.length > 0 ? median(places.map((at) => value[at])) : labels[place] || 0;
    });
  }
}
