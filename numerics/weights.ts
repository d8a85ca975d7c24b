/** The named weights of a network, as views of one flat array that an optimiser steps and a file stores. */
import type { Random } from "./random.ts";
import type { Tensors } from "./tensor-file.ts";

/** Each weight's shape, and the deviation of its first values. Without one it starts at zero. */
export type Plan = Readonly<Record<string, { readonly shape: readonly number[]; readonly deviation?: number }>>;

const sizeOf = (shape: readonly number[]): number => shape.reduce((product, length) => product * length, 1);

export const countOf = (plan: Plan): number => Object.values(plan).reduce((sum, { shape }) => sum + sizeOf(shape), 0);

function layerPlan(name: string, shape: readonly number[], outputs: number, deviation: number): Plan {
  return { [`${name}.weight`]: { shape, deviation }, [`${name}.bias`]: { shape: [outputs] } };
}

/** With a `gain` of 1 a layer keeps the size of its signal. One that a ReLU follows needs √2. */
export const densePlan = (name: string, inputs: number, outputs: number, gain = 1): Plan =>
  layerPlan(name, [inputs, outputs], outputs, gain / Math.sqrt(inputs));

/** Every convolution has a square kernel of this side, and a stride of 2. */
export const KERNEL = 4;

export const convolutionPlan = (name: string, inputs: number, outputs: number): Plan =>
  layerPlan(name, [KERNEL, KERNEL, inputs, outputs], outputs, Math.SQRT2 / KERNEL / Math.sqrt(inputs));

/** A quarter of a transposed convolution's kernel reaches each output. */
export const transposedPlan = (name: string, inputs: number, outputs: number, gain = Math.SQRT2): Plan =>
  layerPlan(name, [KERNEL, KERNEL, outputs, inputs], outputs, (2 * gain) / KERNEL / Math.sqrt(inputs));

/** The input and the last output go in side by side. The gates come out as input, candidate, forget and output. */
export const lstmPlan = (name: string, inputs: number, cells: number): Plan =>
  densePlan(name, inputs + cells, 4 * cells);

/** Added to the forget gate, so that a new LSTM remembers. */
export const FORGET_BIAS = 1;

export class Weights {
  readonly values: Float32Array;
  readonly named: Readonly<Record<string, { readonly shape: readonly number[]; readonly data: Float32Array }>>;
  private readonly plan: Plan;

  constructor(plan: Plan) {
    this.plan = plan;
    this.values = new Float32Array(countOf(plan));
    let end = 0;
    this.named = Object.fromEntries(
      Object.entries(plan).map(([name, { shape }]) => {
        end += sizeOf(shape);
        return [name, { shape, data: this.values.subarray(end - sizeOf(shape), end) }];
      }),
    ) satisfies Tensors;
  }

  initialise(random: Random): this {
    for (const [name, { deviation = 0 }] of Object.entries(this.plan)) {
      const { data } = this.named[name];
      for (let at = 0; at < data.length; at++) data[at] = deviation && deviation * random.gaussian();
    }
    return this;
  }
}
