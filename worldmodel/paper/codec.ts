/** The fitted VAE on the SIMD kernels, a frame at a time, so that a server needs no TensorFlow. */
import { Network } from "../../numerics/network.ts";
import { KERNEL, type Weights } from "../../numerics/weights.ts";
import type { FrameSize } from "../../protocol/frames.ts";
import type { PaperModel } from "./model.ts";
import { levelsOf } from "./resample.ts";
import { branchesOf, LATENTS, sizeAt } from "./vae.ts";

type Layer = (input: Float32Array) => Float32Array;

/** Multiplies rows by `weight`, which is [inputs, outputs]. Its result is valid until its next call. */
function product(weight: Float32Array, bias: Float32Array, rows: number): Layer {
  const network = new Network({ sizes: [weight.length / bias.length, bias.length], activation: "relu" });
  network.parameters.set(weight);
  network.parameters.set(bias, weight.length);
  const output = new Float32Array(rows * bias.length);
  return (input) => {
    network.forward(input, rows, output);
    return output;
  };
}

/** For each coarse pixel and each place in its kernel: the fine pixel there, or -1 in TensorFlow's "same" padding. */
function tapsOf(fine: FrameSize): Int32Array {
  const { height, width } = sizeAt(fine, 1);
  const [top, left] = [2 * height - fine.height, 2 * width - fine.width].map((odd) => (KERNEL - 2 + odd) >> 1);
  return new Int32Array(height * width * KERNEL ** 2).map((_, at) => {
    const pixel = Math.floor(at / KERNEL ** 2);
    const y = 2 * Math.floor(pixel / width) - top + (Math.floor(at / KERNEL) % KERNEL);
    const x = 2 * (pixel % width) - left + (at % KERNEL);
    return y >= 0 && y < fine.height && x >= 0 && x < fine.width ? y * fine.width + x : -1;
  });
}

function relu(values: Float32Array): Float32Array {
  for (let at = 0; at < values.length; at++) values[at] = 0.5 * (values[at] + Math.abs(values[at]));
  return values;
}

const dense = ({ named }: Weights, name: string): Layer =>
  product(named[`${name}.weight`].data, named[`${name}.bias`].data, 1);

function convolution({ named }: Weights, name: string, fine: FrameSize): Layer {
  const [{ shape, data }, taps] = [named[`${name}.weight`], tapsOf(fine)];
  const [maps, multiply] = [shape[2], product(data, named[`${name}.bias`].data, taps.length / KERNEL ** 2)];
  const patches = new Float32Array(taps.length * maps);
  return (input) => {
    for (let tap = 0; tap < taps.length; tap++) {
      const [from, to] = [taps[tap] * maps, tap * maps];
      for (let map = 0; from >= 0 && map < maps; map++) patches[to + map] = input[from + map];
    }
    return relu(multiply(patches));
  };
}

function transposed({ named }: Weights, name: string, fine: FrameSize): Layer {
  const [{ shape, data }, bias, taps] = [named[`${name}.weight`], named[`${name}.bias`].data, tapsOf(fine)];
  const [maps, inputs, outputs] = [shape[2], shape[3], data.length / shape[3]];
  const turned = data.map((_, at) => data[(at % outputs) * inputs + Math.floor(at / outputs)]);
  const multiply = product(turned, new Float32Array(outputs), taps.length / KERNEL ** 2);
  const blank = new Float32Array(fine.height * fine.width * maps).map((_, at) => bias[at % maps]);
  const output = blank.slice();
  return (input) => {
    const patches = multiply(input);
    output.set(blank);
    for (let tap = 0; tap < taps.length; tap++) {
      const [from, to] = [tap * maps, taps[tap] * maps];
      for (let map = 0; to >= 0 && map < maps; map++) output[to + map] += patches[from + map];
    }
    return output;
  };
}

const through = (layers: readonly Layer[], input: Float32Array): Float32Array =>
  layers.reduce((values, layer) => layer(values), input);

/** Its frames have the model's size. */
export class Codec {
  private readonly branches: readonly { readonly layers: readonly Layer[]; readonly latents: number }[];
  private readonly decoder: readonly Layer[];

  constructor({ vae, shape }: PaperModel) {
    this.branches = branchesOf(shape).map(([name, latents]) => ({
      layers: [
        ...[0, 1, 2].map((i) => convolution(vae, `${name}.${i}`, sizeAt(shape, i))),
        dense(vae, `${name}.moments`),
      ],
      latents,
    }));
    const [coarse, middle, fine] = [2, 1, 0].map((i) => transposed(vae, `decoder.${i}`, sizeAt(shape, i)));
    this.decoder = [dense(vae, "decoder.dense"), coarse, relu, middle, relu, fine];
  }

  /** The means of the latents. */
  encode(frame: Uint8Array): Float32Array {
    const [levels, means] = [levelsOf([frame]), new Float32Array(LATENTS)];
    let at = 0;
    for (const { layers, latents } of this.branches) {
      means.set(through(layers, levels).subarray(0, latents), at);
      at += latents;
    }
    return means;
  }

  decode(latent: Float32Array): Uint8Array {
    const logits = through(this.decoder, latent);
    const frame = new Uint8Array(logits.length);
    for (let at = 0; at < frame.length; at++) frame[at] = 0.5 + 255 / (1 + Math.exp(-logits[at]));
    return frame;
  }
}
