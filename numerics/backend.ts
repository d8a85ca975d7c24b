/** Where a network's gradients come from. */
import type { LossSlope, Network } from "./network.ts";
import { loadTensorFlow } from "./tensorflow.ts";

/** `simd` is our own kernels. `wasm` is TensorFlow.js on its WASM back end, which is slower on small networks. */
export const BACKENDS = ["simd", "wasm"] as const;

export type BackendName = (typeof BACKENDS)[number];

export interface Backend {
  readonly name: string;
  /** Writes the loss's derivative with respect to each of the network's parameters into `gradient`. */
  gradient(network: Network, input: Float32Array, rows: number, loss: LossSlope, gradient: Float32Array): void;
}

export async function loadBackend(name: BackendName = "simd"): Promise<Backend> {
  return name === "simd" ? { name, gradient: (network, ...rest) => network.gradient(...rest) } : loadTensorFlow();
}
