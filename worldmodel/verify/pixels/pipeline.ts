/**
 * What a proof from pixels adds to one from states: a pose reader and an observer, with the bounds on their errors. The agent acts
 * on the observer's estimate, so those errors are the claim's misreading.
 */
import { z } from "zod";
import type { Structure } from "../../../envs/core/description.ts";
import { Camera } from "../../perception/camera.ts";
import { Decoder } from "../../perception/decoder/decoder.ts";
import { layerSchema } from "../../perception/decoder/layer.ts";
import type { Claim } from "../claim.ts";
import { intersection, intervalIn } from "../claim.ts";
import type { Loop } from "../loop.ts";
import { PartDecoders } from "./frame-bounds.ts";
import type { ObserverProblem } from "./observer-bounds.ts";
import { posePlaces } from "./poses.ts";
import { readerSchema } from "./reader.ts";

const sizesSchema = z.array(z.number().min(0));

export const pipelineSchema = z.object({
  /** The decoders through which the reader is bounded, as `Decoder` holds them. */
  decoder: z.object({ layers: z.array(layerSchema), parameters: z.array(z.number().min(0).max(1)) }),
  reader: readerSchema,
  /** The poses for which the reader's errors are bounded. */
  box: z.array(z.tuple([z.number(), z.number()])),
  /** Proved for every decoded frame of the box, in at most so many cells. `sampled` is the worst that was met. */
  readerError: z.object({ bound: sizesSchema, sampled: sizesSchema, cells: z.int().min(1) }),
  /** Assumed of every real frame of the box. */
  margin: z.object({ sizes: sizesSchema, confidence: z.number(), coverage: z.number() }),
  realFrames: z.object({ training: z.int().min(0), calibration: z.int().min(0) }),
  /** `gain` is [state, pose], and `errors` bounds the estimate's error at every step. */
  observer: z.object({ gain: z.array(z.array(z.number())), errors: sizesSchema }),
});

export type Pipeline = z.infer<typeof pipelineSchema>;

/** A pipeline without its weights, and the names of a pose's variables. */
export const figuresSchema = pipelineSchema
  .omit({ decoder: true, reader: true })
  .extend({ poses: z.array(z.string()) });

export type PixelFigures = z.infer<typeof figuresSchema>;

function poseNames(structure: Structure): string[] {
  const camera = new Camera(structure);
  return posePlaces(camera).map((place) => camera.layout.variables[place].name);
}

export function figuresOf(
  { box, readerError, margin, realFrames, observer }: Pipeline,
  structure: Structure,
): PixelFigures {
  return { poses: poseNames(structure), box, readerError, margin, realFrames, observer };
}

export function storedDecoder({ layers, parameters }: Decoder): Pipeline["decoder"] {
  return { layers: layers.map(({ shape }) => shape), parameters: [...parameters] };
}

/** It throws if the pipeline does not fit the structure. */
export function decodersOf(structure: Structure, pipeline: Pipeline): PartDecoders {
  const { decoder: stored, reader, box, readerError, margin, observer } = pipeline;
  const camera = new Camera(structure);
  const [poses, states] = [posePlaces(camera).length, camera.layout.stateWidth];
  const texels = stored.layers.reduce((total, { rows, columns }) => total + rows * columns, 0);
  const fits =
    stored.layers.length === camera.parts.length &&
    stored.parameters.length === 3 + 4 * texels &&
    [reader.linear, box, readerError.bound, margin.sizes, ...observer.gain].every(({ length }) => length === poses) &&
    [observer.gain, observer.errors].every(({ length }) => length === states);
  if (!fits) throw new Error("the pose reader, its decoders or the observer do not fit the model's view and variables");
  const decoder = new Decoder(camera, stored.layers);
  decoder.parameters.set(stored.parameters);
  return new PartDecoders(decoder);
}

export function observerProblemOf(
  { step, start, limits, actions }: Loop,
  places: readonly number[],
  { readerError, margin }: Pick<Pipeline, "readerError" | "margin">,
): ObserverProblem {
  const readingErrors = readerError.bound.map((bound, k) => (bound + margin.sizes[k]) * (1 + 2 * Number.EPSILON));
  return { step, start, limits, actions, places, readingErrors };
}

/** The claim about states from which the one about frames follows: the pose also keeps to the box, and the agent misreads. */
export function claimThrough({ box, observer }: Pipeline, structure: Structure, claim: Claim): Claim {
  const narrowed = poseNames(structure).map((name, k) => [name, intersection(intervalIn(claim.safe, name), box[k])]);
  return {
    ...claim,
    safe: { ...claim.safe, ...Object.fromEntries(narrowed) },
    misreading: observer.errors.map((size, j) => observer.errors.map((_, i) => (i === j ? size : 0))),
  };
}
