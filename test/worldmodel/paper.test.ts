import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import cartPole from "../../envs/builtin/cartpole.ts";
import { continuousLander } from "../../envs/builtin/lander/index.ts";
import { Layout } from "../../envs/layout.ts";
import { describe as descriptionOf } from "../../envs/real.ts";
import { mean } from "../../numerics/moments.ts";
import { type Engine, loadTensorFlow } from "../../numerics/tensorflow.ts";
import { CHECKS } from "../../protocol/conformance.ts";
import type { Episode } from "../../worldmodel/data/dataset.ts";
import { unpack } from "../../worldmodel/data/packing.ts";
import { PaperDream } from "../../worldmodel/paper/dream.ts";
import { labelsUnder } from "../../worldmodel/paper/labels.ts";
import {
  loadPaperModel,
  PAPER_MODEL_FILE,
  type PaperModel,
  paperFingerprint,
  savePaperModel,
} from "../../worldmodel/paper/model.ts";
import { resampler } from "../../worldmodel/paper/resample.ts";
import { imagine } from "../../worldmodel/paper/stepper.ts";
import { scratchFolders } from "../support/files.ts";
import { fitSmall, framesOf, lossCases } from "../support/paper.ts";

const failureOf = (promise) => promise.then(() => "it did not fail", String);

describe("the paper's model", () => {
  const scratch = scratchFolders();
  let engine: Engine;
  let episodes: Episode[];
  let model: PaperModel;
  const dreamOf = (fitted, plugin = cartPole) => new PaperDream("dream/paper", fitted, descriptionOf(plugin));
  before(async () => {
    engine = await loadTensorFlow("wasm");
    episodes = framesOf(cartPole, 60);
    model = await fitSmall(cartPole, episodes, { engine });
  });

  for (const [name, [weights, loss]] of Object.entries(lossCases())) {
    it(`gives ${name} the gradient that finite differences give`, () => {
      const gradient = new Float32Array(weights.values.length);
      engine.gradient(weights, loss, gradient);
      const start = weights.values.slice();
      // The decoder's loss is kept from the split VAE's state branch on purpose.
      for (const [layer, { data }] of Object.entries(weights.named).filter(([each]) =>
        /^(?!state).*weight$/.test(each),
      )) {
        const slope = gradient.subarray(data.byteOffset / 4, data.byteOffset / 4 + data.length);
        const length = Math.sqrt(slope.reduce((sum, each) => sum + each * each, 0));
        const [above, below] = [0.01, -0.01].map((step) => {
          for (let at = 0; at < data.length; at++) data[at] += (step * slope[at]) / length;
          const [value] = engine.evaluate(weights, loss);
          weights.values.set(start);
          return value;
        });
        expect((above - below) / 0.02 / length, layer).to.be.closeTo(1, 0.03);
      }
    });
  }

  it("steps on the SIMD kernels as it was trained on TensorFlow.js", () => {
    const latents = Float32Array.from({ length: 3 * 64 }, (_, at) => Math.sin(at));
    const actions = Float64Array.of(1, 0, 1);
    const inputs = [0, 1, 2].map((t) => [[...latents.subarray(64 * t, 64 * t + 64), 1 - actions[t], actions[t]]]);
    const trained = engine.evaluate(model.predictor, (layers) => {
      const hidden = layers.lstm("lstm.1", layers.lstm("lstm.0", layers.tf.tensor(inputs)));
      return layers.dense("output", layers.tf.reshape(hidden, [3, 64]));
    });
    const gaps = [];
    imagine(model, [{ latents, actions }], (step, stepper) => {
      const latent = stepper.latentOf(0);
      gaps.push(...latent.map((value, i) => Math.abs(value - trained[(step * trained.length) / 3 + i])));
    });
    expect(gaps).to.have.length(192);
    expect(Math.max(...gaps)).to.be.below(1e-5);
  });

  it("goes on from a checkpoint to the model that it would have been, and leaks no tensor", async () => {
    const [checkpoints, alive] = [scratch(), engine.tensors()];
    const stopInLstm = (done) => {
      if (done > 0.8) throw new Error("stopped");
    };
    expect(await failureOf(fitSmall(cartPole, episodes, { engine, checkpoints, onProgress: stopInLstm }))).to.match(
      /stopped/,
    );
    const shares = [];
    const resumed = await fitSmall(cartPole, episodes, {
      engine,
      checkpoints,
      onProgress: (done) => shares.push(done),
    });
    expect(shares[0]).to.be.above(0.75);
    expect(paperFingerprint(resumed)).to.equal(paperFingerprint(model));
    expect(engine.tensors()).to.equal(alive);
  });

  it("is the same after saving, and refuses a damaged or newer file", async () => {
    const folder = scratch();
    await savePaperModel(folder, model);
    expect(paperFingerprint(await loadPaperModel(folder))).to.equal(paperFingerprint(model));
    const path = join(folder, PAPER_MODEL_FILE);
    const bytes = readFileSync(path, "latin1");
    writeFileSync(path, bytes.slice(0, -4), "latin1");
    expect(await failureOf(loadPaperModel(folder))).to.match(/is damaged/);
    writeFileSync(path, bytes.replace('version\\":1', 'version\\":2'), "latin1");
    expect(await failureOf(loadPaperModel(folder))).to.match(/upgrade lucidgym/);
  });

  it("needs frames", async () => {
    const bare = episodes.map((episode) => ({ ...episode, pictures: undefined }));
    expect(await failureOf(fitSmall(cartPole, bare, { engine }))).to.match(/collect with --frames/);
  });

  describe("as a dream", () => {
    for (const { name, run } of CHECKS) it(name, () => run((options) => dreamOf(model).make(options)));

    it("starts from given frames, and refuses a state, other settings and another environment", () => {
      const frame = unpack(episodes[1].pictures.frames[0]);
      const given = dreamOf(model).startingFrom(engine, [frame]).make();
      const { mean: centre, deviation } = model.scales[0];
      expect(given.reset({ seed: 0 }).observation[0]).to.be.closeTo(centre + deviation * model.starts[64], 1e-6);
      expect(() => given.reset({ state: [0, 0, 0, 0] })).to.throw(/cannot start from a given state/);
      expect(() => dreamOf(model).make({ settings: { gravity: 5 } })).to.throw(/gravity/);
      expect(() => dreamOf(model, continuousLander)).to.throw(/fit it again/);
    });

    it("takes continuous actions, and gives flags as 0 or 1", async () => {
      const fitted = await fitSmall(continuousLander, framesOf(continuousLander, 20), { engine });
      const [left, right] = [-1, 1].map((side) => {
        const env = dreamOf(fitted, continuousLander).make();
        env.reset({ seed: 0 });
        return [...env.step([0, side]).observation];
      });
      expect(left).not.to.deep.equal(right);
      expect([0, 1]).to.include.members(left.slice(6));
    });
  });

  it("estimates rates from the static labels and the time step, and never reads the true ones", () => {
    const layout = new Layout(descriptionOf(cartPole));
    const states = Float64Array.of(0, 9, 3.14, 9, 0.02, 9, -3.14, 9);
    expect([...labelsUnder("static", states, layout)].map(Number.isNaN).join()).to.equal(
      "false,true,".repeat(4).slice(0, -1),
    );
    const estimated = labelsUnder("differences", states, layout);
    expect(estimated[1]).to.be.NaN;
    expect(estimated[5]).to.be.closeTo(1, 1e-9);
    expect(estimated[7]).to.be.closeTo((2 * Math.PI - 6.28) / 0.02, 1e-9);
  });

  it("keeps a frame's mean brightness at any size", () => {
    const frame = Uint8Array.from({ length: 28_800 }, (_, at) => (at * at) % 251);
    const side = fc.integer({ min: 8, max: 130 });
    const property = fc.property(side, side, (height, width) => {
      expect(mean(resampler({ height, width })(frame))).to.be.closeTo(mean(frame), 0.3);
    });
    fc.assert(property, { seed: 1, numRuns: 30 });
  });
});
