import { Command } from "commander";
import { findPeer } from "../../numerics/native.ts";
import { type EngineChoice, loadTensorFlow } from "../../numerics/tensorflow.ts";
import { convolutionPlan, Weights } from "../../numerics/weights.ts";
import { messageOf } from "../../protocol/errors.ts";
import { engineFlag, jsonFlag } from "../flags.ts";
import { report } from "../print.ts";

/** Starts a back end and takes a gradient on it, since one that loads can still fail at its first operation. */
async function tryOut(backend: EngineChoice): Promise<{ backend: string; description: string }> {
  const engine = await loadTensorFlow(backend);
  const weights = new Weights(convolutionPlan("trial", 1, 1));
  engine.gradient(
    weights,
    (layers) => layers.tf.sum(layers.convolution("trial", layers.tf.ones([1, 2, 2, 1]), { isFirst: true })),
    new Float32Array(weights.values.length),
  );
  return { backend: engine.name, description: engine.description };
}

function reasonFor(backend: EngineChoice): string {
  const peer = findPeer();
  if (backend !== "auto") return `--backend ${backend} was given`;
  if (peer) return `${peer.name} is installed, in ${peer.folder}`;
  return 'neither @tensorflow/tfjs-node-gpu nor @tensorflow/tfjs-node is installed. "npm run setup:native" installs a faster back end';
}

export const doctor = new Command("doctor")
  .summary("say which back end trains convolutions, and why")
  .description("Start the TensorFlow.js back end that the paper's networks would train on, and take a gradient on it.")
  .addOption(engineFlag("the back end to try"))
  .addOption(jsonFlag())
  .action(async ({ backend, json }: { backend: EngineChoice; json?: boolean }) => {
    const found = await tryOut(backend).catch((error) => ({ backend: null, description: messageOf(error) }));
    const result = {
      node: process.version,
      platform: `${process.platform} ${process.arch}`,
      reason: reasonFor(backend),
    };
    report(json, { ...found, ...result }, [
      `Node ${result.node}, on ${result.platform}`,
      "The structured model and the agent run on our SIMD kernels, and need no more.",
      ...(found.backend
        ? [`Convolutions train on the ${found.backend} back end: ${found.description}.`, `Why: ${result.reason}.`]
        : [`Convolutions cannot train: ${found.description}.`]),
    ]);
    if (!found.backend) process.exitCode = 1;
  });
