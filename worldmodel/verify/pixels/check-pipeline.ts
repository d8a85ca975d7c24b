/** Rechecks a pipeline's bounds. It fits nothing, and takes the margin for real frames as an assumption. */
import type { Structure } from "../../../envs/core/description.ts";
import { type Claim, contains } from "../claim.ts";
import type { Loop } from "../loop.ts";
import { boundsObserver } from "./observer-bounds.ts";
import { decodersOf, observerProblemOf, type Pipeline } from "./pipeline.ts";
import { ReaderBounds } from "./reader-bounds.ts";

/** Why the observer's error may leave the claim's misreading while the state keeps to the loop's limits, if it may. */
export function observerProblem(
  structure: Structure,
  loop: Loop,
  { misreading = [] }: Claim,
  pipeline: Pipeline,
): string | undefined {
  const { box, observer } = pipeline;
  const { places } = decodersOf(structure, pipeline);
  if (loop.names.length !== observer.errors.length) return "the model has a state that the observer does not estimate";
  const outside = places.find((place, k) => !contains(box[k], loop.limits[place]));
  if (outside !== undefined) return `the pose reader is not bounded for every safe value of ${loop.names[outside]}`;
  const isCovered = (size: number, j: number): boolean =>
    misreading.some((generator) => generator.every((each, i) => (i === j ? each >= size && each > 0 : each === 0)));
  if (!observer.errors.every(isCovered)) return "the claim's misreading does not hold the observer's errors";
  if (!boundsObserver(observerProblemOf(loop, places, pipeline), observer.gain, observer.errors))
    return "the observer's error is not within its bound";
  return undefined;
}

/** Why the reader's error on a decoded frame may exceed its bound, if it may. `onProgress` gets the share of the box that is done. */
export function readerProblem(
  structure: Structure,
  pipeline: Pipeline,
  onProgress?: (done: number) => void,
): string | undefined {
  const { reader, box, readerError } = pipeline;
  const decoders = decodersOf(structure, pipeline);
  const names = decoders.places.map((place) => decoders.decoder.camera.layout.variables[place].name);
  let [cells, problem]: [number, string?] = [0];
  new ReaderBounds(decoders, reader).subdivide(
    box,
    (error, cell) => {
      if (problem || error.every((size, k) => size <= readerError.bound[k])) return true;
      // Each split adds two cells, and the proof's own search made no fewer splits.
      if (1 + 2 * ++cells <= readerError.cells) return false;
      const where = cell.map(([low, high], k) => `${names[k]} = ${((low + high) / 2).toPrecision(3)}`);
      problem = `the pose reader's error is not within its bound about ${where.join(", ")}`;
      return true;
    },
    onProgress,
  );
  return problem;
}
