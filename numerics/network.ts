/** A small dense network whose forward pass runs on the WASM SIMD kernels. */
import { z } from "zod";
import { createKernels, type Kernels } from "./kernels.ts";
import type { Random } from "./random.ts";

export const architectureSchema = z.object({
  /** Inputs, hidden layers, outputs. */
  sizes: z.array(z.int().min(1).max(4096)).min(2).max(16),
  /** Of the hidden layers. The last layer is linear. */
  activation: z.enum(["tanh", "relu"]),
});

export type Architecture = z.infer<typeof architectureSchema>;

/** `weight` and `bias` are offsets into `parameters`, of an [inputs, outputs] matrix and an [outputs] vector. */
export interface Layer {
  readonly inputs: number;
  readonly outputs: number;
  readonly weight: number;
  readonly bias: number;
}

/** Rows go through in chunks that keep every layer's values in cache. */
const CHUNK = 64;

/** The kernels write whole blocks of up to 8 columns. */
const padded = (width: number): number => Math.ceil(width / 8) * 8;

export class Network {
  readonly architecture: Architecture;
  readonly layers: readonly Layer[];
  readonly inputs: number;
  readonly outputs: number;
  /** Every weight and bias, in the kernels' own memory: a change takes effect at once. */
  readonly parameters: Float32Array;

  private readonly kernels: Kernels;
  private readonly heap: Float32Array;
  /** Where a chunk's inputs, and then each layer's outputs, lie in `heap`. */
  private readonly values: readonly { at: number; stride: number }[];

  constructor(architecture: Architecture) {
    const { sizes } = architecture;
    this.architecture = architecture;
    this.inputs = sizes[0];
    this.outputs = sizes[sizes.length - 1];

    let used = 0;
    const take = (floats: number): number => {
      used += floats;
      return used - floats;
    };
    this.layers = sizes.slice(1).map((outputs, i) => {
      return { inputs: sizes[i], outputs, weight: take(sizes[i] * outputs), bias: take(outputs) };
    });
    const count = used;
    used = padded(count + 8);
    this.values = sizes.map((size, i) => {
      const stride = i === 0 ? size : padded(size);
      return { at: take(CHUNK * stride), stride };
    });
    ({ kernels: this.kernels, heap: this.heap } = createKernels(used));
    this.parameters = this.heap.subarray(0, count);
  }

  /** Random weights that keep the signal's size from layer to layer; the last layer's are scaled by `outputGain`. */
  initialise(random: Random, outputGain: number): this {
    this.parameters.fill(0);
    for (const [i, { inputs, weight, bias }] of this.layers.entries()) {
      const gain = i === this.layers.length - 1 ? outputGain : Math.SQRT2;
      for (let at = weight; at < bias; at++) this.parameters[at] = (gain / Math.sqrt(inputs)) * random.gaussian();
    }
    return this;
  }

  /** `input` is [rows, inputs] and `output` [rows, outputs]. A row's result does not depend on the other rows. */
  forward(input: Float32Array, rows: number, output: Float32Array): void {
    const { heap, inputs, outputs } = this;
    const last = this.values[this.layers.length];
    for (let first = 0; first < rows; first += CHUNK) {
      const count = Math.min(CHUNK, rows - first);
      heap.set(input.subarray(first * inputs, (first + count) * inputs), this.values[0].at);
      this.forwardChunk(count);
      for (let row = 0; row < count; row++) {
        for (let i = 0; i < outputs; i++) output[(first + row) * outputs + i] = heap[last.at + row * last.stride + i];
      }
    }
  }

  private forwardChunk(rows: number): void {
    const { kernels, layers, values } = this;
    for (let i = 0; i < layers.length; i++) {
      const { inputs, outputs, weight, bias } = layers[i];
      const [from, to] = [values[i], values[i + 1]];
      // biome-ignore format: one line for each matrix
      kernels.multiply(
        4 * from.at, 4 * from.stride, 4,
        4 * weight, 4 * outputs, 4 * bias,
        4 * to.at, 4 * to.stride,
        rows, inputs, outputs,
      );
      if (i < layers.length - 1) kernels[this.architecture.activation](4 * to.at, 4 * rows * to.stride);
    }
  }
}
