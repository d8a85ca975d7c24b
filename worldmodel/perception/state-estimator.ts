/** A model as a state estimator. The encoder reads each frame, the decoders check and correct the reading, and the filter takes it in. */

import { wrapAngle } from "../../envs/core/layout.ts";
import { quantitiesOutput } from "../../envs/core/spec.ts";
import { shrink } from "../../envs/render/shrink.ts";
import { checkActions, checkMakeOptions, checkMask } from "../../protocol/arguments.ts";
import type { Observed } from "../../protocol/batch-env.ts";
import { LucidError } from "../../protocol/errors.ts";
import { type FrameSizeName, sizeOf } from "../../protocol/frames.ts";
import type { PerceiveOptions, Perceiver } from "../../protocol/perceiver.ts";
import { clipped, type EnvSpec } from "../../protocol/spec.ts";
import { concatenate } from "../data/transitions.ts";
import type { WorldModel } from "../model/model.ts";
import { Aligner } from "./align.ts";
import { type Camera, FRAME_BYTES } from "./camera.ts";
import { blankEstimates, type Estimates, SCENE_READINGS } from "./encoder/branch.ts";
import { Filter, type FilterState } from "./filter.ts";
import { FlagReader } from "./flags.ts";
import type { Perception } from "./perception.ts";
import { readingFloors } from "./precision.ts";
import { RESIDUAL_WIDTH, ResidualEncoder } from "./residual-encoder.ts";

/** A gap to the ground may be off by this many small pixels. */
const GAP_SLACK = 0.15;

export class StateEstimator implements Perceiver {
  readonly spec: EnvSpec;
  readonly rows: number;
  private readonly model: WorldModel;
  private readonly perception: Perception;
  private readonly camera: Camera;
  private readonly filter: Filter;
  private readonly flags: FlagReader;
  private readonly residualEncoder: ResidualEncoder;
  private readonly aligner: Aligner;
  /** For each quantity, the variance that is added to its reading's. */
  private readonly floors: Float64Array;
  /** The state variables that frames show. */
  private readonly posed: readonly number[];
  private readonly beliefs: FilterState[];
  /** [rows, scene]: how many readings each row's scene is the mean of. */
  private readonly sceneCounts: Uint8Array;
  private readonly reading: Estimates;
  private readonly small = new Uint8Array(FRAME_BYTES);
  private readonly observation: Float32Array;
  private readonly info: Readonly<
    Record<"latent" | "scene" | "uncertainty" | "residual", Float64Array> & Record<"visible" | "unfamiliar", Uint8Array>
  >;
  private readonly observed: Observed;
  private phase: "unstarted" | "running" | "closed" = "unstarted";

  /** `dream` is the spec of the model's dream. */
  constructor(dream: EnvSpec, model: WorldModel, perception: Perception, { rows = 1 }: PerceiveOptions = {}) {
    checkMakeOptions({ rows }, dream);
    const { decoder, residual } = perception.networks;
    const { layout, width } = decoder.camera;
    const { variables, scene, stateWidth, sceneWidth } = layout;
    const outputs: EnvSpec["outputs"] = [
      quantitiesOutput("latent", variables),
      ...(sceneWidth > 0 ? [quantitiesOutput("scene", scene)] : []),
      quantitiesOutput("uncertainty", variables),
      { name: "residual", dtype: "float64", shape: [RESIDUAL_WIDTH] },
      { name: "visible", dtype: "uint8", shape: [] },
      { name: "unfamiliar", dtype: "uint8", shape: [] },
    ];
    this.spec = { ...dream, outputs };
    this.rows = rows;
    this.model = model;
    this.perception = perception;
    this.camera = decoder.camera;
    this.filter = new Filter(model);
    this.flags = new FlagReader(model.structure, this.camera);
    this.residualEncoder = new ResidualEncoder(decoder, residual);
    this.aligner = new Aligner(decoder);
    this.floors = readingFloors(this.camera);
    this.posed = [...variables.keys()].filter((i) => this.floors[i] > 0);
    this.beliefs = Array.from({ length: rows }, () => this.filter.begin());
    this.sceneCounts = new Uint8Array(rows * sceneWidth);
    this.reading = blankEstimates(width);
    this.observation = new Float32Array(rows * layout.observationWidth);
    this.info = {
      latent: new Float64Array(rows * stateWidth),
      scene: new Float64Array(rows * sceneWidth),
      uncertainty: new Float64Array(rows * stateWidth),
      residual: new Float64Array(rows * RESIDUAL_WIDTH),
      visible: new Uint8Array(rows),
      unfamiliar: new Uint8Array(rows),
    };
    const offered = Object.entries(this.info).filter(([name]) => outputs.some((output) => output.name === name));
    this.observed = { observation: this.observation, info: Object.fromEntries(offered) };
  }

  reset(frames: Uint8Array): Observed {
    this.requireOpen();
    const size = sizeOf(frames, this.rows);
    for (let row = 0; row < this.rows; row++) this.begin(row);
    this.phase = "running";
    return this.see(frames, size);
  }

  step(actions: ArrayLike<number>, frames: Uint8Array, starts?: ArrayLike<number>): Observed {
    const { rows, spec } = this;
    this.requireOpen();
    if (this.phase === "unstarted")
      throw new LucidError("reset_needed", "reset the perceiver with a first frame", "env");
    const size = sizeOf(frames, rows);
    checkActions(actions, spec.actionSpace, rows);
    if (starts !== undefined) checkMask(starts, rows, "starts");
    const action = new Float64Array(actions.length / rows);
    for (let row = 0; row < rows; row++) {
      for (let i = 0; i < action.length; i++)
        action[i] = clipped(spec.actionSpace, i, actions[row * action.length + i]);
      if (starts?.[row]) this.begin(row);
      else this.filter.predict(this.beliefs[row], action, GAP_SLACK / this.camera.pixelsPerMetre);
    }
    return this.see(frames, size);
  }

  close(): void {
    this.phase = "closed";
  }

  private requireOpen(): void {
    if (this.phase === "closed") throw new LucidError("unknown_handle", "this perceiver is closed", "env");
  }

  private begin(row: number): void {
    const { sceneWidth } = this.camera.layout;
    this.beliefs[row] = this.filter.begin();
    this.sceneCounts.fill(0, row * sceneWidth, (row + 1) * sceneWidth);
  }

  private see(frames: Uint8Array, size: FrameSizeName): Observed {
    const bytes = frames.length / this.rows;
    for (let row = 0; row < this.rows; row++) {
      const frame = frames.subarray(row * bytes, (row + 1) * bytes);
      if (size === "full") shrink(frame, this.small);
      this.takeIn(row, size === "full" ? this.small : frame);
      this.report(row);
    }
    this.camera.layout.observe(this.info.latent, this.observation, 0, this.rows);
    return this.observed;
  }

  /** An unfamiliar frame changes nothing, and neither does a part that is not surely seen: the belief coasts. */
  private takeIn(row: number, frame: Uint8Array): void {
    const { info, camera, filter } = this;
    const { value, variance } = this.reading;
    const { stateWidth, sceneWidth } = camera.layout;
    const belief = this.beliefs[row];
    const counts = this.sceneCounts.subarray(row * sceneWidth, (row + 1) * sceneWidth);
    const isSettled = (place: number): boolean => counts[place - stateWidth] >= SCENE_READINGS;
    const expected = this.quantitiesOf(belief);
    value.set(expected);
    variance.fill(Infinity);
    for (const branch of this.perception.networks.branches) {
      if (!branch.steady?.every(isSettled)) branch.read(frame, this.reading, 0);
    }

    // A part that is half hidden may be read badly, and still be where it was believed to be.
    const isSeen = this.posed.every((i) => variance[i] < Infinity);
    const believed = (): Float64Array => value.map((each, i) => (variance[i] < Infinity ? each : expected[i]));
    const isFamiliar =
      this.residualEncoder.isFamiliar(frame, value, row) ||
      (!isSeen && this.residualEncoder.isFamiliar(frame, believed(), row));
    info.unfamiliar[row] = +!isFamiliar;
    info.visible[row] = +(isFamiliar && isSeen);
    info.residual.set(this.residualEncoder.code, row * RESIDUAL_WIDTH);
    if (!isFamiliar) return;

    this.aligner.align(frame, this.reading);
    if (isSeen && filter.isLost(belief, this.posed)) filter.forget(belief);
    for (let i = 0; i < camera.width; i++) {
      if (variance[i] === Infinity) continue;
      if (i < stateWidth) filter.update(belief, i, value[i], variance[i] + this.floors[i]);
      else if (!isSettled(i)) belief.scene[i - stateWidth] += (value[i] - expected[i]) / ++counts[i - stateWidth];
    }
  }

  private report(row: number): void {
    const { layout } = this.camera;
    const { stateWidth, sceneWidth } = layout;
    const { latent, scene, uncertainty } = this.info;
    const estimate = this.beliefs[row];
    const { mean } = estimate.belief;
    layout.wrap(mean.subarray(0, stateWidth));
    for (const { name, from } of this.model.wraps)
      mean[layout.indexOf(name)] = wrapAngle(mean[layout.indexOf(name)], from);
    for (let i = 0; i < stateWidth; i++) uncertainty[row * stateWidth + i] = Math.sqrt(estimate.variance(i));
    const quantities = this.quantitiesOf(estimate);
    for (const [i, chance] of this.flags.apply(this.perception.flags, quantities).entries()) {
      uncertainty[row * stateWidth + this.flags.places[i]] = Math.sqrt(chance * (1 - chance));
    }
    mean.set(quantities.subarray(0, stateWidth));
    latent.set(quantities.subarray(0, stateWidth), row * stateWidth);
    scene.set(estimate.scene, row * sceneWidth);
  }

  /** A copy of the declared variables, and then the scene. */
  private quantitiesOf({ belief, scene }: FilterState): Float64Array {
    return concatenate([belief.mean.subarray(0, this.camera.layout.stateWidth), scene]);
  }
}
