/**
 * A split conformal margin for real frames (Vovk, Gammerman and Shafer, 2005). A frame's score is how far its reading lies from
 * that of the decoded frame of the same pose, and the margin is at least the greatest score.
 */
import type { BoundedDecoder } from "./frame-bounds.ts";
import { levelsOf, poseReader, type ReaderWeights } from "./reader.ts";
import { REAL_FRAMES } from "./settings.ts";

export interface RealFrame {
  readonly pose: readonly number[];
  /** A small frame's bytes. */
  readonly frame: Uint8Array;
}

export interface Margin {
  /** For each variable of a pose. */
  readonly sizes: number[];
  /** With this confidence, they hold for at least the share `coverage` of frames that are drawn like the calibration's. */
  readonly confidence: number;
  readonly coverage: number;
}

/**
 * The greatest of n independent scores is exceeded with a chance above ε only with probability (1 - ε)ⁿ (Wilks, 1941). A union
 * bound joins the variables.
 */
export function coverageOf(frames: number, variables: number, confidence: number): number {
  return Math.max(1 - variables * (1 - ((1 - confidence) / variables) ** (1 / frames)), 0);
}

/** The `frames` must be independent of each other, and have trained neither the reader nor the decoder. */
export function conformalMargin(decoder: BoundedDecoder, weights: ReaderWeights, frames: Iterable<RealFrame>): Margin {
  const { fewest, confidence, widening } = REAL_FRAMES;
  const read = poseReader(weights, decoder.backdrop);
  const sizes = weights.linear.map(() => 0);
  let count = 0;
  for (const { pose, frame } of frames) {
    const [real, decoded] = [read(levelsOf(frame)), read(decoder.draw(pose))];
    for (const k of sizes.keys()) sizes[k] = Math.max(sizes[k], widening * Math.abs(real[k] - decoded[k]));
    count++;
  }
  if (count < fewest)
    throw new Error(`a margin for real frames needs at least ${fewest} of them, and there are ${count}`);
  if (!sizes.every(Number.isFinite))
    throw new Error("in a real frame, a moving part cannot be told from the backdrop by its colour");
  return { sizes, confidence, coverage: coverageOf(count, sizes.length, confidence) };
}
