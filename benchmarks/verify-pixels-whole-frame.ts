/**
 * The baseline for the parts' decoders: one tanh network from the pose to the whole frame, bounded in the same affine arithmetic.
 * It is spared the backdrop, and every pixel that never changes.
 */
import { Adam } from "../numerics/adam.ts";
import {
  blankForm,
  CENTRE,
  combination,
  FIRST_SYMBOL,
  REMAINDER,
  rangeOf,
  setInterval,
  setLinear,
  slack,
} from "../numerics/bounds/affine.ts";
import { tanhBound } from "../numerics/bounds/functions.ts";
import { type DenseLayer, denseLayersOf } from "../numerics/bounds/network-bounds.ts";
import { dot } from "../numerics/least-squares.ts";
import { Network } from "../numerics/network.ts";
import type { Random } from "../numerics/random.ts";
import { middleOf } from "../worldmodel/verify/claim.ts";
import type { BoundedDecoder, Filter, FrameBound } from "../worldmodel/verify/pixels/frame-bounds.ts";
import type { RealFrame } from "../worldmodel/verify/pixels/margin.ts";
import type { PoseBox } from "../worldmodel/verify/pixels/poses.ts";

export const WHOLE_FRAME = Object.freeze({
  hidden: [96, 96],
  steps: 8000,
  batch: 32,
  rate: 0.004,
  /** A unit of the network's input is so many pixels of movement, so that its first units have about the sharpness of an edge. */
  inputPixels: 3,
  /** A pixel changes if some frame differs from the backdrop there by more than this. */
  change: 0.02,
});

const rowsOf = ({ weights, biases }: DenseLayer): Float64Array[] => {
  const width = weights.length / biases.length;
  return Array.from(biases, (_, j) => weights.subarray(j * width, (j + 1) * width));
};

export class WholeFrameDecoder implements BoundedDecoder {
  readonly backdrop: Float64Array;
  readonly pixelsPerUnit: readonly number[];
  readonly parameters: number;
  private readonly pixels: Int32Array;
  private readonly middle: readonly number[];
  private readonly layers: readonly { rows: Float64Array[]; biases: Float64Array }[];

  /** It trains on `frames`, and takes only the backdrop and the scales from `like`. */
  constructor(
    like: BoundedDecoder,
    box: PoseBox,
    frames: readonly RealFrame[],
    random: Random,
    settings = WHOLE_FRAME,
  ) {
    const { backdrop, pixelsPerUnit } = like;
    const { hidden, steps, batch, rate, change } = settings;
    this.backdrop = backdrop;
    this.pixelsPerUnit = pixelsPerUnit;
    this.middle = box.map(middleOf);
    const placesOf = (pixel: number): number[] => [3 * pixel, 3 * pixel + 1, 3 * pixel + 2];
    this.pixels = Int32Array.from(Array(backdrop.length / 3).keys()).filter((pixel) =>
      placesOf(pixel).some((at) => frames.some(({ frame }) => Math.abs(frame[at] / 255 - backdrop[at]) > change)),
    );
    const places = [...this.pixels].flatMap(placesOf);
    const targets = frames.map(({ frame }) => Float32Array.from(places, (at) => frame[at] / 255 - backdrop[at]));

    const network = new Network({ sizes: [box.length, ...hidden, places.length], activation: "tanh" });
    network.initialise(random, 0.01);
    // Each first unit switches at a pose of the box.
    const [first] = network.layers;
    for (let j = 0; j < first.outputs; j++) {
      for (const [k, value] of this.inputsAt(frames[j % frames.length].pose).entries())
        network.parameters[first.bias + j] -= value * network.parameters[first.weight + k * first.outputs + j];
    }
    const adam = new Adam(network.parameters);
    for (let step = 0; step < steps; step++) {
      const drawn = Array.from({ length: batch }, () => random.integer(0, frames.length));
      const inputs = Float32Array.from(drawn.flatMap((i) => this.inputsAt(frames[i].pose)));
      const squares = (output: Float32Array, slope: Float32Array, from: number): void => {
        for (let row = from, at = 0; at < output.length; row++) {
          const target = targets[drawn[row]];
          for (let j = 0; j < target.length; j++, at++) slope[at] = (output[at] - target[j]) / batch;
        }
      };
      network.gradient(inputs, batch, squares, adam.gradient);
      adam.step(rate * (1 - step / steps), Infinity);
    }
    this.parameters = network.parameters.length;
    this.layers = denseLayersOf(network).map((layer) => ({ rows: rowsOf(layer), biases: layer.biases }));
  }

  draw(pose: ArrayLike<number>): Float64Array {
    const changes = this.layers.reduce(
      (values, { rows, biases }, l) => {
        const sums = biases.map((bias, j) => bias + dot(rows[j], values));
        return l < this.layers.length - 1 ? sums.map(Math.tanh) : sums;
      },
      Float64Array.from(this.inputsAt(pose)),
    );
    const frame = this.backdrop.slice();
    for (let j = 0; j < changes.length; j++) frame[3 * this.pixels[Math.floor(j / 3)] + (j % 3)] += changes[j];
    return frame;
  }

  bounds(filters: readonly Filter[]): (cell: PoseBox) => FrameBound {
    const { pixels, layers, middle } = this;
    const { rows, biases } = layers[layers.length - 1];
    // The filters are folded into the last layer, as they are into a part's texels.
    const folded = Array.from(pixels).flatMap((_, n) =>
      filters.map((filter) => {
        const mix = (of: (j: number) => number): number =>
          filter.reduce((total, each, c) => total + each * of(3 * n + c), 0);
        const size = filter.reduce(
          (total, each, c) =>
            total + Math.abs(each) * rows[3 * n + c].reduce((a, b) => a + Math.abs(b), Math.abs(biases[3 * n + c])),
          0,
        );
        return { weights: rows[0].map((_, i) => mix((j) => rows[j][i])), bias: mix((j) => biases[j]), size };
      }),
    );
    const stride = FIRST_SYMBOL + middle.length;
    const forms = new Float64Array(folded.length * stride);

    return (cell) => {
      let units = cell.map((interval, k) => {
        const scale = this.scaleOf(k);
        return combination([scale], [setInterval(blankForm(cell.length), interval, k)], -scale * middle[k]);
      });
      for (const layer of layers.slice(0, -1)) {
        const below = units;
        units = layer.rows.map((row, j) => {
          const [total, unit] = [combination(row, below, layer.biases[j]), blankForm(cell.length)];
          setLinear(unit, total, ...tanhBound(...rangeOf(total)));
          return unit;
        });
      }
      const columns = Array.from({ length: stride }, (_, k) => Float64Array.from(units, (unit) => unit[k]));
      const reach = Math.max(1, ...units.flatMap(rangeOf).map(Math.abs));
      for (let j = 0, at = 0; j < folded.length; j++, at += stride) {
        const { weights, bias, size } = folded[j];
        let remainder = slack(size * reach);
        for (let i = 0; i < weights.length; i++) remainder += Math.abs(weights[i]) * columns[REMAINDER][i];
        forms[at + CENTRE] = bias + dot(weights, columns[CENTRE]);
        forms[at + REMAINDER] = remainder;
        for (let k = FIRST_SYMBOL; k < stride; k++) forms[at + k] = dot(weights, columns[k]);
      }
      return { count: pixels.length, pixels, forms };
    };
  }

  private scaleOf(k: number): number {
    return this.pixelsPerUnit[k] / WHOLE_FRAME.inputPixels;
  }

  private inputsAt(pose: ArrayLike<number>): number[] {
    return this.middle.map((middle, k) => this.scaleOf(k) * (pose[k] - middle));
  }
}
