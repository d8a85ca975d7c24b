/**
 * A multilayer perceptron with its input features and their scaling. It predicts a mean for each output, and how the
 * deviation about that mean varies with the input. ../../identify/train-head.ts trains it.
 */
import { Scaler } from "../../../numerics/moments.ts";
import { Network } from "../../../numerics/network.ts";
import { networkTensors, type Tensors, vector } from "../../../numerics/tensor-file.ts";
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
   * also fills `factors`, of the same shape, with each deviation as a multiple of the usual one.
   */
  predictor(step: Transitions, factors?: Float32Array): () => Float32Array {
    const { network, offset, gain, usualDeviation, largestDeviation } = this;
    const width = gain.length;
    const input = new Float32Array(step.rows * network.inputs);
    const output = new Float32Array(step.rows * network.outputs);
    const means = new Float32Array(step.rows * width);
    factors?.fill(1);
    return () => {
      this.scaler.apply(writeFeatures(this.features, step, input), step.rows, input);
      network.forward(input, step.rows, output);
      for (let i = 0; i < width; i++) {
        const scalesNoise = factors && this.isProbabilistic && gain[i] !== 0;
        for (let at = i, from = i; at < means.length; at += width, from += network.outputs) {
          means[at] = offset[i] + gain[i] * output[from];
          if (!scalesNoise) continue;
          const deviation = Math.exp(logDeviationOf(output[from + width]));
          factors[at] = Math.min(deviation, largestDeviation[i]) / usualDeviation[i];
        }
      }
      return means;
    };
  }
}
