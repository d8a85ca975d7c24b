/** A small dense network whose forward and backward passes run on the WASM SIMD kernels. */
import { createKernels, type Kernels } from "./kernels.ts";
import type { Random } from "./random.ts";

export interface Architecture {
  /** Inputs, hidden layers, outputs. */
  readonly sizes: readonly number[];
  /** Of the hidden layers. The last layer is linear. */
  readonly activation: "tanh" | "relu";
}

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

/**
 * Given a network's `output` for the rows from `first` on, writes the loss's derivative with respect to it into
 * `slope`. Both are [some rows, outputs].
 */
export type LossSlope = (output: Float32Array, slope: Float32Array, first: number) => void;

/** A matrix in the kernels' memory, in floats. */
interface Region {
  readonly at: number;
  readonly stride: number;
}

/** A layer's working space. The gradients are padded, unlike the parameters. */
type Workspace = Readonly<
  Record<"input" | "output" | "slope" | "transposed" | "weightGradient" | "biasGradient", Region>
>;

export class Network {
  readonly architecture: Architecture;
  readonly layers: readonly Layer[];
  readonly inputs: number;
  readonly outputs: number;
  /** Every weight and bias, in the kernels' own memory: a change takes effect at once. */
  readonly parameters: Float32Array;

  private readonly kernels: Kernels;
  private readonly heap: Float32Array;
  private readonly spaces: Workspace[] = [];
  private readonly inputSlope: Region;
  private readonly zeros: Region;

  constructor(architecture: Architecture) {
    const { sizes } = architecture;
    this.architecture = architecture;
    this.inputs = sizes[0];
    this.outputs = sizes[sizes.length - 1];

    let used = 0;
    const take = (rows: number, stride: number): Region => {
      used += rows * stride;
      return { at: used - rows * stride, stride };
    };
    this.layers = sizes.slice(1).map((outputs, i) => {
      return { inputs: sizes[i], outputs, weight: take(sizes[i], outputs).at, bias: take(1, outputs).at };
    });
    const count = used;
    used = padded(count + 8);
    for (const { inputs, outputs } of this.layers) {
      this.spaces.push({
        input: this.spaces.at(-1)?.output ?? take(CHUNK, inputs),
        output: take(CHUNK, padded(outputs)),
        slope: take(CHUNK, padded(outputs)),
        transposed: take(outputs, padded(inputs)),
        weightGradient: take(padded(inputs), padded(outputs)),
        biasGradient: take(1, padded(outputs)),
      });
    }
    this.inputSlope = take(CHUNK, padded(this.inputs));
    this.zeros = take(1, padded(Math.max(...sizes)));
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
    for (let first = 0; first < rows; first += CHUNK) {
      this.forwardChunk(input, first, Math.min(CHUNK, rows - first), output, first * this.outputs);
    }
  }

  /** Writes the loss's derivative with respect to each parameter into `gradient`, and to each input into `inputSlope`. */
  gradient(
    input: Float32Array,
    rows: number,
    loss: LossSlope,
    gradient: Float32Array,
    inputSlope?: Float32Array,
  ): void {
    const { heap, layers, spaces, outputs } = this;
    for (const [i, layer] of layers.entries()) {
      const { transposed, weightGradient, biasGradient } = spaces[i];
      heap.fill(0, weightGradient.at, biasGradient.at + biasGradient.stride);
      for (let from = 0, at = layer.weight; (i > 0 || inputSlope) && from < layer.inputs; from++) {
        for (let to = 0; to < layer.outputs; to++) heap[transposed.at + to * transposed.stride + from] = heap[at++];
      }
    }

    const last = spaces[layers.length - 1].slope;
    const [output, slope] = [new Float32Array(CHUNK * outputs), new Float32Array(CHUNK * outputs)];
    for (let first = 0; first < rows; first += CHUNK) {
      const count = Math.min(CHUNK, rows - first);
      this.forwardChunk(input, first, count, output, 0);
      loss(output.subarray(0, count * outputs), slope.subarray(0, count * outputs), first);
      for (let row = 0; row < count; row++) {
        for (let i = 0; i < outputs; i++) heap[last.at + row * last.stride + i] = slope[row * outputs + i];
      }
      this.backwardChunk(count, inputSlope !== undefined);
      for (let row = 0, { at, stride } = this.inputSlope; inputSlope && row < count; row++, at += stride) {
        inputSlope.set(heap.subarray(at, at + this.inputs), (first + row) * this.inputs);
      }
    }

    for (const [i, layer] of layers.entries()) {
      const { weightGradient: weights, biasGradient } = spaces[i];
      // The biases follow the weights, as one more row.
      for (let row = 0; row <= layer.inputs; row++) {
        const from = row < layer.inputs ? weights.at + row * weights.stride : biasGradient.at;
        for (let to = 0; to < layer.outputs; to++) gradient[layer.weight + row * layer.outputs + to] = heap[from + to];
      }
    }
  }

  private forwardChunk(input: Float32Array, first: number, rows: number, result: Float32Array, at: number): void {
    const { kernels, heap, layers, spaces } = this;
    heap.set(input.subarray(first * this.inputs, (first + rows) * this.inputs), spaces[0].input.at);
    for (let i = 0; i < layers.length; i++) {
      const { inputs, outputs, weight, bias } = layers[i];
      const { input: x, output: y } = spaces[i];
      // biome-ignore format: one line for each matrix
      kernels.multiply(
        4 * x.at, 4 * x.stride, 4,
        4 * weight, 4 * outputs,
        4 * bias, 0,
        4 * y.at, 4 * y.stride,
        rows, inputs, outputs,
      );
      if (i < layers.length - 1) kernels[this.architecture.activation](4 * y.at, 4 * rows * y.stride);
    }
    const last = spaces[layers.length - 1].output;
    for (let row = 0, to = at; row < rows; row++) {
      for (let i = 0; i < this.outputs; i++) result[to++] = heap[last.at + row * last.stride + i];
    }
  }

  /** From the last layer's slope, adds a chunk's share to each layer's gradients. */
  private backwardChunk(rows: number, toInput: boolean): void {
    const { kernels, layers, spaces } = this;
    const throughActivation = this.architecture.activation === "tanh" ? kernels.tanhSlope : kernels.reluSlope;
    for (let i = layers.length - 1; i >= 0; i--) {
      const { inputs, outputs } = layers[i];
      const { input: x, slope: dy, transposed, weightGradient: dw, biasGradient } = spaces[i];
      kernels.addRows(4 * biasGradient.at, 4 * dy.at, 4 * dy.stride, rows);
      // biome-ignore format: dw += xᵀ dy
      kernels.multiply(
        4 * x.at, 4, 4 * x.stride,
        4 * dy.at, 4 * dy.stride,
        4 * dw.at, 4 * dw.stride,
        4 * dw.at, 4 * dw.stride,
        inputs, rows, outputs,
      );
      if (i === 0 && !toInput) break;
      const dx = i === 0 ? this.inputSlope : spaces[i - 1].slope;
      // biome-ignore format: dx = dy wᵀ
      kernels.multiply(
        4 * dy.at, 4 * dy.stride, 4,
        4 * transposed.at, 4 * transposed.stride,
        4 * this.zeros.at, 0,
        4 * dx.at, 4 * dx.stride,
        rows, outputs, inputs,
      );
      if (i > 0) throughActivation(4 * dx.at, 4 * x.at, 4 * rows * dx.stride);
    }
  }
}
