/** Makes a pipeline from real frames: decoders, a reader, its proved error, its margin, and then an observer. */
import type { Structure } from "../../../envs/core/description.ts";
import type { Random } from "../../../numerics/random.ts";
import { Camera } from "../../perception/camera.ts";
import { fitDecoder } from "../../perception/decoder/train-decoder.ts";
import { middleOf } from "../claim.ts";
import type { Loop } from "../loop.ts";
import { fitObserver } from "./fit-observer.ts";
import { fitFilters, fitReader } from "./fit-reader.ts";
import { PartDecoders } from "./frame-bounds.ts";
import { conformalMargin, type RealFrame } from "./margin.ts";
import { observerProblemOf, type Pipeline, storedDecoder } from "./pipeline.ts";
import { inFrame, type PoseBox, poseIn, posePlaces } from "./poses.ts";
import { boundReaderError } from "./reader-error.ts";
import { REAL_FRAMES } from "./settings.ts";

/** Draws a state, in SI units, as the real system shows it: a small frame, and its parts' masks if they are asked for. */
export type FrameSource = (state: Float64Array, withMasks: boolean) => { frame: Uint8Array; masks?: Uint8Array };

export interface PipelineOptions {
  readonly random: Random;
  readonly realFrames?: Pipeline["realFrames"];
  /** Gets the share of the box of poses over which the reader has been bounded. */
  readonly onProgress?: (done: number) => void;
}

/** Real frames at independent, uniform poses of the box. The other variables are at the middle of their starts. */
export function* framesIn(
  source: FrameSource,
  { start }: Pick<Loop, "start">,
  places: readonly number[],
  { box, count, withMasks = false }: { box: PoseBox; count: number; withMasks?: boolean },
  random: Random,
): Generator<RealFrame & { quantities: Float64Array; masks: Uint8Array | undefined }> {
  for (let i = 0; i < count; i++) {
    const pose = poseIn(box, random);
    const quantities = Float64Array.from(start, (interval, place) => pose[places.indexOf(place)] ?? middleOf(interval));
    const { frame, masks } = source(quantities, withMasks);
    yield { pose, quantities, frame, masks };
  }
}

/**
 * Decoders for the poses that the loop's limits allow. A model's own have seen few of those that are far from its episodes, and
 * draw them less exactly. `box` is where the parts lie wholly in the frame, and `frames` are the training frames within it.
 */
export function fitDecoders(
  structure: Structure,
  loop: Pick<Loop, "start" | "limits">,
  source: FrameSource,
  count: number,
  random: Random,
): { decoders: PartDecoders; box: PoseBox; frames: RealFrame[] } {
  const camera = new Camera(structure);
  const places = posePlaces(camera);
  const limits = places.map((place) => loop.limits[place]);
  const samples = [...framesIn(source, loop, places, { box: inFrame(camera, limits), count, withMasks: true }, random)];
  const decoder = fitDecoder(camera, samples, REAL_FRAMES.decoderSteps, random);
  const box = inFrame(camera, limits, storedDecoder(decoder).layers);
  const frames = samples.filter(({ pose }) => box.every(([low, high], k) => pose[k] >= low && pose[k] <= high));
  return { decoders: new PartDecoders(decoder), box, frames };
}

/** `loop` is that of the claim about states. The result is a sentence where no pipeline with bounded errors is found. */
export function fitPipeline(
  structure: Structure,
  loop: Loop,
  source: FrameSource,
  { random, onProgress, realFrames = REAL_FRAMES }: PipelineOptions,
): Pipeline | string {
  const { training, calibration } = realFrames;
  if (loop.names.length > new Camera(structure).layout.stateWidth)
    return "A proof from pixels needs a model without hidden variables, delays or a scene, and an agent without memory.";
  const { decoders, box, frames } = fitDecoders(structure, loop, source, training, random);
  const { places } = decoders;
  const unseen = places.find((place, k) => !(box[k][0] <= loop.start[place][0] && loop.start[place][1] <= box[k][1]));
  if (unseen !== undefined) return `At some starts of ${loop.names[unseen]}, a part is not wholly in the frame.`;

  const reader = fitReader(decoders, fitFilters(decoders, box, random), box, frames, random);
  const margin = conformalMargin(decoders, reader, framesIn(source, loop, places, { box, count: calibration }, random));
  const readerError = boundReaderError(decoders, reader, box, random, { onProgress });
  if (!readerError.bound.every(Number.isFinite))
    return "No bound was found on the pose reader's error. A narrower --safe leaves fewer poses to read.";

  const limits = loop.limits.map((interval, place) => box[places.indexOf(place)] ?? interval);
  const observer = fitObserver(observerProblemOf({ ...loop, limits }, places, { readerError, margin }), random);
  if (typeof observer === "string") return observer;
  return {
    decoder: storedDecoder(decoders.decoder),
    reader,
    box: box.map(([low, high]) => [low, high]),
    readerError,
    margin,
    realFrames: { training, calibration },
    observer,
  };
}
