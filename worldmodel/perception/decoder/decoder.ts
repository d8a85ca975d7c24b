/** One decoder for each part, laid over each other and a plain background. */
import type { Tensors } from "../../../numerics/tensor-file.ts";
import { FRAME_SIZES, type FrameSizeName } from "../../../protocol/frames.ts";
import { type Camera, WIDTH } from "../camera.ts";
import { type Box, FRAME_BOX, Layer, type LayerShape } from "./layer.ts";

export class Decoder {
  readonly camera: Camera;
  /** From back to front. */
  readonly layers: readonly Layer[];
  /** Red, green and blue of the background, and then every layer's texels. */
  readonly parameters: Float32Array;
  /** What the last `shade` gave. */
  readonly colour = new Float64Array(3);

  constructor(camera: Camera, shapes: readonly LayerShape[]) {
    this.camera = camera;
    this.parameters = new Float32Array(shapes.reduce((sum, { rows, columns }) => sum + 4 * rows * columns, 3));
    let used = 3;
    this.layers = shapes.map((shape, i) => {
      const texels = this.parameters.subarray(used, used + 4 * shape.rows * shape.columns);
      used += texels.length;
      return new Layer(camera, camera.parts[i], shape, texels);
    });
  }

  tensors(name: string): Tensors {
    const images = this.layers.map(({ shape, texels }, i) => [
      `${name}.${i}`,
      { shape: [shape.rows, shape.columns, 4], data: texels },
    ]);
    return {
      [`${name}.background`]: { shape: [3], data: this.parameters.subarray(0, 3) },
      ...Object.fromEntries(images),
    };
  }

  place(quantities: ArrayLike<number>, at = 0): void {
    for (const layer of this.layers) layer.place(quantities, at);
  }

  /** Sets `colour` to that of `layers` over the background, at a point of the frame. */
  shade(x: number, y: number, layers: readonly Layer[]): void {
    const { colour, parameters } = this;
    for (let c = 0; c < 3; c++) colour[c] = parameters[c];
    for (let i = 0; i < layers.length; i++) {
      if (!layers[i].look(x, y)) continue;
      const over = layers[i].colour;
      for (let c = 0; c < 3; c++) colour[c] = over[c] + (1 - over[3]) * colour[c];
    }
  }

  /** Paints the placed `layers` in one box of a frame. */
  paint(size: FrameSizeName, into: Uint8Array, box: Box = FRAME_BOX, layers = this.layers): void {
    const { colour } = this;
    eachPixel(size, box, (x, y, at) => {
      this.shade(x, y, layers);
      for (let c = 0; c < 3; c++) into[3 * at + c] = byteOf(colour[c]);
    });
  }
}

export const byteOf = (level: number): number => Math.min(255 * level + 0.5, 255);

/** Visits the pixels of a frame that lie in `box`, with each one's centre in small pixels and its place in the frame. */
export function eachPixel(size: FrameSizeName, box: Box, visit: (x: number, y: number, at: number) => void): void {
  const { width, height } = FRAME_SIZES[size];
  const scale = width / WIDTH;
  for (let up = scale * box.bottom; up < scale * box.top; up++) {
    for (let column = scale * box.left; column < scale * box.right; column++) {
      visit((column + 0.5) / scale, (up + 0.5) / scale, (height - 1 - up) * width + column);
    }
  }
}
