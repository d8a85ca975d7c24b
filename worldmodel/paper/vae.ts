/** The paper's VAE: three convolutions of 16, 32 and 64 maps each way, and 64 latents, of which the first are the state. */
import type { Layers } from "../../numerics/layers.ts";
import type { Tensor } from "../../numerics/tensorflow.ts";
import { convolutionPlan, densePlan, type Plan, transposedPlan } from "../../numerics/weights.ts";
import type { FrameSize } from "../../protocol/frames.ts";

export const LATENTS = 64;
const MAPS = [3, 16, 32, 64];
/** Of a squared error in one standardised variable, against one in a colour of one pixel. The paper gives none. */
export const STATE_WEIGHT = 10;

export interface VaeShape extends FrameSize {
  /** How many of the latents are the state. */
  readonly variables: number;
  /** Principle 1: the state and the other latents each have an encoder of their own. */
  readonly split: boolean;
}

/** After so many convolutions. */
export const sizeAt = ({ height, width }: FrameSize, depth: number): FrameSize => ({
  height: Math.ceil(height / 2 ** depth),
  width: Math.ceil(width / 2 ** depth),
});

export function branchesOf({ variables, split }: VaeShape): [name: string, latents: number][] {
  return Object.entries(split ? { state: variables, image: LATENTS - variables } : { encoder: LATENTS });
}

export function vaePlan(shape: VaeShape): Plan {
  const { height, width } = sizeAt(shape, 3);
  const features = height * width * MAPS[3];
  return Object.assign(
    {},
    ...branchesOf(shape).flatMap(([name, latents]) => [
      ...[0, 1, 2].map((i) => convolutionPlan(`${name}.${i}`, MAPS[i], MAPS[i + 1])),
      // The paper's two layers, for the mean and for the logarithm of the variance, side by side.
      densePlan(`${name}.moments`, features, 2 * latents, 0.1),
    ]),
    densePlan("decoder.dense", LATENTS, features),
    ...[2, 1, 0].map((i) => transposedPlan(`decoder.${i}`, MAPS[i + 1], MAPS[i], i === 0 ? 0.1 : undefined)),
  );
}

/** The bias of the layer that gives the colours. */
export const COLOUR_BIAS = "decoder.0.bias";

/** `frames` is [rows, height, width, 3], from 0 to 1. Both results are [rows, latents]. */
export function encode(layers: Layers, shape: VaeShape, frames: Float32Array): { mean: Tensor; logVariance: Tensor } {
  const { tf } = layers;
  const rows = frames.length / (3 * shape.height * shape.width);
  const image = tf.tensor(frames, [rows, shape.height, shape.width, 3]);
  const moments = branchesOf(shape).map(([name]) => {
    let x = image;
    for (const i of [0, 1, 2]) x = layers.convolution(`${name}.${i}`, x, { relu: true, isFirst: i === 0 });
    return tf.split(layers.dense(`${name}.moments`, tf.reshape(x, [rows, -1])), 2, 1);
  });
  const joined = (which: number): Tensor =>
    tf.concat(
      moments.map((each) => each[which]),
      1,
    );
  return { mean: joined(0), logVariance: joined(1) };
}

export function decode(layers: Layers, shape: VaeShape, latents: Tensor): Tensor {
  const { height, width } = sizeAt(shape, 3);
  let x = layers.tf.reshape(layers.dense("decoder.dense", latents), [-1, height, width, MAPS[3]]);
  for (const i of [2, 1, 0]) x = layers.transposed(`decoder.${i}`, x, sizeAt(shape, i), { relu: i > 0 });
  return layers.tf.sigmoid(x);
}

export interface VaeBatch {
  readonly frames: Float32Array;
  /** [rows, variables], standardised, and NaN where there is no label. */
  readonly labels: Float32Array;
  /** For each variable, whether any frame has a label of it. A latent without one is drawn to the prior instead. */
  readonly supervised: readonly boolean[];
  /** [rows, latents] of standard normal values. */
  readonly noise: Float32Array;
  /** Principle 2: each frame under a transformation f, and what g adds to the variables, [rows, variables]. */
  readonly transformed?: { readonly frames: Float32Array; readonly shifts: Float32Array };
}

/** For each frame: its squared error, the divergence from the prior, the labels' squared error and the pair's. */
export function vaeLoss(layers: Layers, shape: VaeShape, batch: VaeBatch): Tensor {
  const { tf } = layers;
  const { frames, labels, supervised, noise, transformed } = batch;
  const { variables } = shape;
  const rows = noise.length / LATENTS;
  const byLatent = (value: (i: number, at: number) => number): Tensor => {
    const values = noise.map((_, at) => value(at % LATENTS, Math.floor(at / LATENTS) * variables + (at % LATENTS)));
    return tf.tensor(values, [rows, LATENTS]);
  };
  const isKnown = (i: number, at: number): boolean => i < variables && !Number.isNaN(labels[at]);

  const { mean, logVariance } = encode(layers, shape, frames);
  const spread = tf.exp(tf.mul(logVariance, 0.5));
  let latents = tf.add(mean, tf.mul(spread, tf.tensor(noise, [rows, LATENTS])));
  if (shape.split) {
    // Each branch has its own loss: the decoder reads the state, but does not train its encoder.
    const [state, rest] = tf.split(latents, [variables, LATENTS - variables], 1);
    latents = tf.concat([layers.constant(state), rest], 1);
  }
  const drawn = decode(layers, shape, latents);
  const divergence = tf.sub(tf.add(tf.square(mean), tf.square(spread)), tf.add(logVariance, 1));
  const targets = byLatent((i, at) => (isKnown(i, at) ? labels[at] : 0));
  const priorWeights = byLatent((i) => (supervised[i] ? 0 : 0.5));
  const labelWeights = byLatent((i, at) => (isKnown(i, at) ? STATE_WEIGHT : 0));
  const terms = [
    layers.squares(tf.sub(drawn, tf.tensor(frames, drawn.shape))),
    tf.sum(tf.mul(divergence, priorWeights)),
    layers.squares(tf.sub(mean, targets), labelWeights),
  ];
  if (transformed) {
    const shifts = byLatent((i, at) => (i < variables ? transformed.shifts[at] : 0));
    const pairWeights = byLatent((i) => (i < variables ? STATE_WEIGHT : 1));
    const miss = tf.sub(encode(layers, shape, transformed.frames).mean, tf.add(mean, shifts));
    terms.push(layers.squares(miss, pairWeights));
  }
  return tf.div(tf.addN(terms), rows);
}
