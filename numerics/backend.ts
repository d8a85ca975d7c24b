/** Where a small dense network's gradients come from. */
import type { Layers } from "./layers.ts";
import type { LossSlope, Network } from "./network.ts";
import { type Engine, loadTensorFlow, type Tensor } from "./tensorflow.ts";

/** `simd` is our own kernels. The others are TensorFlow.js's back ends, which are slower on small networks. */
export const BACKENDS = ["simd", "wasm", "native"] as const;

export type BackendName = (typeof BACKENDS)[number];

export interface Backend {
  readonly name: string;
  /** Writes the loss's derivative with respect to each of the network's parameters into `gradient`. */
  gradient(network: Network, input: Float32Array, rows: number, loss: LossSlope, gradient: Float32Array): void;
}

function backendOn(engine: Engine): Backend {
  const gradient: Backend["gradient"] = (network, input, rows, loss, result) => {
    const { parameters, architecture } = network;
    const named = Object.fromEntries(
      network.layers.flatMap(({ inputs, outputs, weight, bias }, i) => [
        [`${i}.weight`, { shape: [inputs, outputs], data: parameters.subarray(weight, bias) }],
        [`${i}.bias`, { shape: [outputs], data: parameters.subarray(bias, bias + outputs) }],
      ]),
    );
    // The surrogate loss Σ y · ∂L/∂y, with ∂L/∂y held constant, has the same gradient as the loss L.
    const surrogate = (layers: Layers): Tensor => {
      const { tf } = layers;
      let x = tf.tensor(input.slice(0, rows * network.inputs), [rows, network.inputs]);
      for (const i of network.layers.keys()) {
        x = layers.dense(`${i}`, i === 0 ? x : tf[architecture.activation](x), { isFirst: i === 0 });
      }
      const outputGradient = new Float32Array(x.size);
      loss(x.dataSync<"float32">(), outputGradient, 0);
      return tf.sum(tf.mul(x, tf.tensor(outputGradient, x.shape)));
    };
    engine.gradient({ named }, surrogate, result);
  };
  return { name: engine.name, gradient };
}

export const SIMD: Backend = { name: "simd", gradient: (network, ...rest) => network.gradient(...rest) };

export async function loadBackend(name: BackendName = "simd"): Promise<Backend> {
  return name === "simd" ? SIMD : backendOn(await loadTensorFlow(name));
}
