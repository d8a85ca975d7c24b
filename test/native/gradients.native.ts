import { expect } from "chai";
import { loadTensorFlow } from "../../numerics/tensorflow.ts";
import { lossCases } from "../support/paper.ts";

describe(`the native back end, on Node ${process.version}`, () => {
  for (const [name, [weights, loss]] of Object.entries(lossCases())) {
    it(`gives ${name} the WASM back end's loss and gradient, and leaks no tensor`, async () => {
      const engines = [await loadTensorFlow("native"), await loadTensorFlow("wasm")];
      const alive = engines[0].tensors();
      const [native, wasm] = engines.map((engine) => {
        const gradient = new Float32Array(weights.values.length);
        let backend = "";
        const watched = (layers) => {
          backend = layers.tf.getBackend();
          return loss(layers);
        };
        return { value: engine.gradient(weights, watched, gradient), gradient, backend };
      });
      expect([native.backend, wasm.backend]).to.deep.equal(["tensorflow", "wasm"]);
      expect(native.value / wasm.value).to.be.closeTo(1, 1e-5);
      for (const [layer, { data }] of Object.entries(weights.named)) {
        const [ours, theirs] = [native, wasm].map(({ gradient }) =>
          gradient.subarray(data.byteOffset / 4).subarray(0, data.length),
        );
        const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
        expect(largest(ours.map((value, at) => value - theirs[at])), layer).to.be.below(1e-4 * largest(theirs));
      }
      expect(engines[0].tensors()).to.equal(alive);
    });
  }
});
