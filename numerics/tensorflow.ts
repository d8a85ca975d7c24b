/**
 * The one place that loads TensorFlow.js and chooses its back end. No tensor leaves this file.
 * It is loaded on first use, so that serving never pays for it.
 */
import type { Tensor } from "@tensorflow/tfjs";
import type { Backend } from "./backend.ts";

type TensorFlow = typeof import("@tensorflow/tfjs");

export interface TensorFlowBackend extends Backend {
  /** How many tensors are alive. */
  tensors(): number;
}

function backendOn(tf: TensorFlow): TensorFlowBackend {
  // The WASM back end multiplies by a transposed matrix six times slower than it transposes and then multiplies.
  const dense = tf.customGrad((...args) => {
    const [x, weight, bias, save] = args as [Tensor, Tensor, Tensor, (tensors: Tensor[]) => void];
    save([x, weight]);
    return {
      value: tf.fused.matMul({ a: x, b: weight, bias }),
      gradFunc: (dy: Tensor, [savedX, savedWeight]: Tensor[]) => [
        tf.matMul(dy, tf.transpose(savedWeight)),
        tf.matMul(tf.transpose(savedX), dy),
        tf.reshape(tf.matMul(tf.ones([1, dy.shape[0]]), dy), [-1]),
      ],
    };
  });

  const gradient: Backend["gradient"] = (network, input, rows, loss, result) =>
    tf.tidy(() => {
      const { layers, parameters, architecture } = network;
      const weights = layers.flatMap(({ inputs, outputs, weight, bias }) => [
        tf.tensor(parameters.slice(weight, bias), [inputs, outputs]),
        tf.tensor(parameters.slice(bias, bias + outputs)),
      ]);
      // The output times the loss's slope, held constant, has the same gradient as the loss.
      const surrogate = (...tensors: Tensor[]): Tensor => {
        let x = tf.tensor(input.slice(0, rows * network.inputs), [rows, network.inputs]);
        for (let i = 0; i < layers.length; i++) {
          x = dense(i === 0 ? x : tf[architecture.activation](x), tensors[2 * i], tensors[2 * i + 1]);
        }
        const slope = new Float32Array(x.size);
        loss(x.dataSync<"float32">(), slope, 0);
        return tf.sum(tf.mul(x, tf.tensor(slope, x.shape)));
      };
      let at = 0;
      for (const part of tf.grads(surrogate)(weights)) {
        result.set(part.dataSync(), at);
        at += part.size;
      }
    });

  return { name: tf.getBackend(), gradient, tensors: () => tf.memory().numTensors };
}

async function start(): Promise<TensorFlowBackend> {
  const tf = await import("@tensorflow/tfjs");
  await import("@tensorflow/tfjs-backend-wasm");
  // The pure JavaScript back end is far too slow to fall back on.
  if (!(await tf.setBackend("wasm"))) throw new Error("TensorFlow.js could not start its WASM back end");
  return backendOn(tf);
}

let started: Promise<TensorFlowBackend> | undefined;

export function loadTensorFlow(): Promise<TensorFlowBackend> {
  started ??= start();
  return started;
}
