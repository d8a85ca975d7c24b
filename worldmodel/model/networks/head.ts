/**
 * A multilayer perceptron with its input features and their scaling. It predicts a mean for each output, and how the
 * deviation about that mean varies with the input. ../../identify/train-head.ts trains it.
 */
import { CLIP, Scaler } from "../../../numerics/moments.ts";
import { Network } from "../../../numerics/network.ts";
import { networkTensors, type Tensors, vector } from "../../../numerics/tensor-file.ts";
import { exponential, sinCos } from "../../../numerics/wasm/elementary.ts";
import { compile, type Kernel } from "../../../numerics/wasm/kernel.ts";
import type { Transitions } from "../../data/transitions.ts";
import { NETWORKS } from "../../settings/fit.ts";
import { type Feature, writeFeatures } from "./inputs.ts";

/** The logarithm of the relative deviation that one of the network's outputs stands for. It is softly bounded. */
export const logDeviationOf = (output: number): number => output / Math.sqrt(1 + (output / NETWORKS.logBound) ** 2);

export class Head {
  /** Its outputs are the means, and then the relative deviations. */
  readonly network: Network;
  readonly scaler: Scaler;
  /** Mean i stands for `offset[i] + gain[i] ×` the network's. Training sees the network's own. */
  readonly offset: Float64Array;
  readonly gain: Float64Array;
  /** Of each relative deviation on the training data: its root mean square, and its largest value. */
  readonly usualDeviation: Float64Array;
  readonly largestDeviation: Float64Array;
  readonly features: readonly Feature[];
  /** False for a model of version 1, whose networks predict means alone, through ReLU units. */
  readonly isProbabilistic: boolean;

  constructor(features: readonly Feature[], outputs: number, isProbabilistic: boolean) {
    this.features = features;
    this.isProbabilistic = isProbabilistic;
    this.network = new Network({
      sizes: [features.length, ...NETWORKS.hidden, isProbabilistic ? 2 * outputs : outputs],
      activation: isProbabilistic ? "tanh" : "relu",
    });
    this.scaler = new Scaler(features.length);
    this.offset = new Float64Array(outputs);
    [this.gain, this.usualDeviation, this.largestDeviation] = [0, 1, 2].map(() => new Float64Array(outputs).fill(1));
  }

  /** Live views of everything that was learned. */
  tensors(name: string): Tensors {
    return {
      ...networkTensors(name, this.network),
      [`${name}.input.mean`]: vector(this.scaler.mean),
      [`${name}.input.deviation`]: vector(this.scaler.deviation),
      [`${name}.output.offset`]: vector(this.offset),
      [`${name}.output.gain`]: vector(this.gain),
      ...(this.isProbabilistic && {
        [`${name}.deviation.usual`]: vector(this.usualDeviation),
        [`${name}.deviation.largest`]: vector(this.largestDeviation),
      }),
    };
  }

  /**
   * A function that gives the [rows, outputs] means for the rows that `step` holds at the time, in an array it reuses. It
   * also fills `factors`, of the same shape, with each deviation as a multiple of the usual one. What comes before and after the
   * network is compiled, with the scales as they now stand. `isInterpreted` takes the reference implementation instead.
   */
  predictor(step: Transitions, factors?: Float32Array, isInterpreted = false): () => Float32Array {
    const { network } = this;
    const { rows, state, next, action, scene, ending } = step;
    const input = new Float32Array(rows * network.inputs);
    const output = new Float32Array(rows * network.outputs);
    const means = new Float32Array(rows * this.gain.length);
    const kernels = isInterpreted ? [] : [this.inputKernel(), this.outputKernel(!!factors)];
    const arrays = { state, next, action, scene, ending, input, output, means, factors };
    const [
      writeInput = () => this.scaler.apply(writeFeatures(this.features, step, input), rows, input),
      readOutput = () => this.read(output, means, factors),
    ] = kernels.map((kernel) => kernel?.bind(arrays, 0, rows));
    factors?.fill(1);
    return () => {
      writeInput();
      network.forward(input, rows, output);
      readOutput();
      return means;
    };
  }

  private read(output: Float32Array, means: Float32Array, factors: Float32Array | undefined): void {
    const { network, offset, gain, usualDeviation, largestDeviation } = this;
    const width = gain.length;
    for (let i = 0; i < width; i++) {
      const scalesNoise = factors && this.isProbabilistic && gain[i] !== 0;
      for (let at = i, from = i; at < means.length; at += width, from += network.outputs) {
        means[at] = offset[i] + gain[i] * output[from];
        if (!scalesNoise) continue;
        const deviation = Math.exp(logDeviationOf(output[from + width]));
        factors[at] = Math.min(deviation, largestDeviation[i]) / usualDeviation[i];
      }
    }
  }

  private inputKernel(): Kernel | undefined {
    const { features } = this;
    const { mean, deviation } = this.scaler;
    return compile([this.inputKernel, features, `${[mean, deviation]}`], (writer) => {
      const inputs = features.map(({ from, column, width, wave, equals }, i) => {
        const value = writer.once(`${from} ${column}`, () => writer.port(from, width).read(column));
        const feature = wave ? sinCos(writer, value)[wave] : equals === undefined ? value : value.eq(equals).and(1);
        return feature
          .fround()
          .sub(mean[i])
          .mul(1 / deviation[i])
          .max(-CLIP)
          .min(CLIP);
      });
      writer.port("input", features.length, "f32").writeAll(inputs);
    });
  }

  private outputKernel(hasFactors: boolean): Kernel | undefined {
    const { network, offset, gain, usualDeviation, largestDeviation, isProbabilistic } = this;
    const scales = `${[offset, gain, usualDeviation, largestDeviation]}`;
    return compile([this.outputKernel, scales, isProbabilistic, hasFactors], (writer) => {
      const [output, width] = [writer.port("output", network.outputs, "f32"), gain.length];
      writer.port("means", width, "f32").writeAll([...gain].map((each, i) => output.read(i).mul(each).add(offset[i])));
      if (!hasFactors || !isProbabilistic) return;
      const factors = [...gain].map((each, i) => {
        if (each === 0) return 1;
        const raw = output.read(width + i);
        const share = raw.div(NETWORKS.logBound);
        return exponential(writer, raw.div(share.mul(share).add(1).sqrt()))
          .min(largestDeviation[i])
          .div(usualDeviation[i]);
      });
      writer.port("factors", width, "f32").writeAll(factors);
    });
  }
}
