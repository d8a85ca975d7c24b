/** Finds a bound on the reader's error over a box of poses, by branch and bound. */
import type { Random } from "../../../numerics/random.ts";
import { middleOf } from "../claim.ts";
import type { BoundedDecoder } from "./frame-bounds.ts";
import { type PoseBox, poseIn } from "./poses.ts";
import { poseReader, type ReaderWeights } from "./reader.ts";
import { ReaderBounds } from "./reader-bounds.ts";
import { READER_BOUND } from "./settings.ts";

export interface ReaderError {
  /** For each variable: no decoded frame of the box is misread by more. It is infinite if the search gave up. */
  readonly bound: number[];
  /** The worst error that was met at a single pose. The true worst lies between the two. */
  readonly sampled: number[];
  readonly cells: number;
}

export interface ReaderErrorOptions {
  readonly settings?: Partial<Record<keyof typeof READER_BOUND, number>>;
  /** Gets the share of the box that is done. */
  readonly onProgress?: (done: number) => void;
}

export function boundReaderError(
  decoder: BoundedDecoder,
  weights: ReaderWeights,
  box: PoseBox,
  random: Random,
  { settings, onProgress }: ReaderErrorOptions = {},
): ReaderError {
  const { samples, gap, finest, mostCells } = { ...READER_BOUND, ...settings };
  const read = poseReader(weights, decoder.backdrop);
  const [bound, sampled] = [box.map(() => 0), box.map(() => 0)];
  const sample = (pose: readonly number[]): void => {
    for (const [k, reading] of read(decoder.draw(pose)).entries())
      sampled[k] = Math.max(sampled[k], Number.isNaN(reading) ? Infinity : Math.abs(reading - pose[k]));
  };
  for (let i = 0; i < samples; i++) sample(poseIn(box, random));

  let cells = 0;
  const settles = (error: readonly number[], cell: PoseBox, pixels: number): boolean => {
    if (++cells >= mostCells) bound.fill(Infinity);
    if (!error.every((size, k) => size <= Math.max(bound[k], sampled[k] + gap / decoder.pixelsPerUnit[k]))) {
      if (pixels > finest) return false;
      sample(cell.map(middleOf));
    }
    for (const [k, size] of error.entries()) bound[k] = Math.max(bound[k], size);
    // An infinite bound settles every cell that is left.
    if (bound.includes(Infinity)) bound.fill(Infinity);
    return true;
  };
  new ReaderBounds(decoder, weights).subdivide(box, settles, onProgress);
  return { bound, sampled, cells };
}
