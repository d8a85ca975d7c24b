/**
 * Bounds what a tanh network gives in float32, over a set of inputs. A forward pass bounds each unit by two parallel lines. A
 * backward pass then adds up how far each unit's gap can move the output, as in CROWN (Zhang and others, 2018).
 */
import type { Network } from "../network.ts";
import { CENTRE, combination, FIRST_SYMBOL, type Form, REMAINDER, sizeOf, slack } from "./affine.ts";
import { tanhBound } from "./functions.ts";

/** One rounding to float32 changes a number by at most this share. */
export const FLOAT32_ROUNDING = 2 ** -24;

/** The most that a deployed tanh is off by. That of the SIMD kernels is off by under 2e-6, and NumPy's and ONNX Runtime's by less. */
export const TANH_ERROR = 2 ** -17;

/** `weights` is [outputs, inputs]. */
export interface DenseLayer {
  readonly weights: Float64Array;
  readonly biases: Float64Array;
}

export function denseLayersOf({ layers, parameters, architecture }: Network): DenseLayer[] {
  if (architecture.activation !== "tanh") throw new Error("only a tanh network can be bounded");
  return layers.map(({ inputs, outputs, weight, bias }) => ({
    weights: Float64Array.from(
      { length: inputs * outputs },
      (_, at) => parameters[weight + (at % inputs) * outputs + Math.floor(at / inputs)],
    ),
    biases: Float64Array.from(parameters.subarray(bias, bias + outputs)),
  }));
}

/** Each unit's value is `centres` + `slopes` × (the inputs - their centres) ± `remainders`. */
interface Units {
  readonly centres: Float64Array;
  /** [inputs of the network, units] */
  readonly slopes: readonly Float64Array[];
  readonly remainders: Float64Array;
  /** The float32 error of the unit's sum, the slope of its tanh, and half the gap between that one's lines. */
  readonly sumErrors: Float64Array;
  readonly gains: Float64Array;
  readonly gaps: Float64Array;
  /** Scratch for the backward pass. */
  readonly effects: Float64Array;
}

/** `to` = `weights` × `from` */
function apply(to: Float64Array, weights: Float64Array, from: Float64Array): void {
  const width = from.length;
  for (let j = 0, at = 0; j < to.length; j++, at += width) {
    let [even, odd, i] = [0, 0, 0];
    for (; i + 1 < width; i += 2) {
      even += weights[at + i] * from[i];
      odd += weights[at + i + 1] * from[i + 1];
    }
    to[j] = even + odd + (i < width ? weights[at + i] * from[i] : 0);
  }
}

export class NetworkBounds {
  private readonly layers: readonly DenseLayer[];
  private readonly sizes: readonly Float64Array[];
  /** Those of the inputs, and then of each layer. */
  private readonly units: readonly Units[];
  private inputs: readonly Form[] = [];

  constructor(layers: readonly DenseLayer[]) {
    const inputs = layers[0].weights.length / layers[0].biases.length;
    this.layers = layers;
    this.sizes = layers.map(({ weights }) => weights.map(Math.abs));
    this.units = [inputs, ...layers.map(({ biases }) => biases.length)].map((width) => {
      const [centres, remainders, sumErrors, gains, gaps, effects, ...slopes] = Array.from(
        { length: 6 + inputs },
        () => new Float64Array(width),
      );
      return { centres, slopes, remainders, sumErrors, gains, gaps, effects };
    });
    for (const [i, slope] of this.units[0].slopes.entries()) slope[i] = 1;
    for (let l = 1; l < layers.length; l++)
      this.boundSums(
        l,
        this.units[l].centres.map(() => 1 + TANH_ERROR),
      );
  }

  /** The forward pass, for every later `output`. */
  enter(inputs: readonly Form[]): void {
    const { layers, units } = this;
    this.inputs = inputs;
    units[0].centres.set(inputs.map((form) => form[CENTRE]));
    this.boundSums(0, Float64Array.from(inputs, sizeOf));
    const used = [...inputs[0].keys()].filter((k) => k >= FIRST_SYMBOL && inputs.some((form) => form[k] !== 0));
    for (const [l, { weights, biases }] of layers.entries()) {
      const [from, { centres, slopes, remainders, sumErrors, gains, gaps }] = [units[l], units[l + 1]];
      apply(centres, weights, from.centres);
      apply(remainders, this.sizes[l], from.remainders);
      for (let i = 0; i < slopes.length; i++) apply(slopes[i], weights, from.slopes[i]);
      for (let j = 0; j < centres.length; j++) {
        centres[j] += biases[j];
        if (l === layers.length - 1) continue;
        const remainder = remainders[j] + sumErrors[j];
        let radius = remainder;
        for (let i = 0; i < slopes.length; i++) radius += Math.abs(slopes[i][j]) * inputs[i][REMAINDER];
        for (const k of used) {
          let coefficient = 0;
          for (let i = 0; i < slopes.length; i++) coefficient += slopes[i][j] * inputs[i][k];
          radius += Math.abs(coefficient);
        }
        radius += slack(radius);
        const [gain, low, high] = tanhBound(centres[j] - radius, centres[j] + radius);
        gains[j] = gain;
        gaps[j] = (high - low) / 2 + TANH_ERROR;
        centres[j] = gain * centres[j] + (low + high) / 2;
        remainders[j] = Math.abs(gain) * remainder + gaps[j];
        for (let i = 0; i < slopes.length; i++) slopes[i][j] *= gain;
      }
    }
  }

  /** Output `j`, less output `less` if that is given. */
  output(j: number, less?: number): Form {
    const { layers, units, inputs } = this;
    const last = units[layers.length];
    last.effects.fill(0)[j] = 1;
    if (less !== undefined) last.effects[less] = -1;
    let remainder = 0;
    for (let l = layers.length; l > 0; l--) {
      const [{ effects, sumErrors }, below, { weights }] = [units[l], units[l - 1], layers[l - 1]];
      const width = l > 1 ? below.effects.length : 0;
      below.effects.fill(0);
      for (let unit = 0; unit < effects.length; unit++) {
        const effect = effects[unit];
        remainder += Math.abs(effect) * sumErrors[unit];
        for (let i = 0, at = unit * width; i < width; i++) below.effects[i] += effect * weights[at + i];
      }
      for (let i = 0; i < width; i++) {
        remainder += Math.abs(below.effects[i]) * below.gaps[i];
        below.effects[i] *= below.gains[i];
      }
    }
    const of = (values: Float64Array): number => values[j] - (less === undefined ? 0 : values[less]);
    const form = combination(last.slopes.map(of), inputs);
    form[CENTRE] = of(last.centres);
    form[REMAINDER] += remainder + slack(remainder);
    return form;
  }

  /**
   * A float32 sum of n products and a bias, in any order, is off by at most about n + 1 roundings of its terms' sizes (Higham,
   * 2002, section 3.1). The allowance has two more, which far outweigh the float64 rounding of both passes.
   */
  private boundSums(l: number, inputSizes: Float64Array): void {
    const { sumErrors } = this.units[l + 1];
    const share = (inputSizes.length + 3) * FLOAT32_ROUNDING * (1 + 2 * inputSizes.length * FLOAT32_ROUNDING);
    apply(sumErrors, this.sizes[l], inputSizes);
    // Below this, float32 may be flushed to zero.
    const underflow = inputSizes.length * 2 ** -125;
    for (let j = 0; j < sumErrors.length; j++)
      sumErrors[j] = share * (sumErrors[j] + Math.abs(this.layers[l].biases[j])) + underflow;
  }
}
