import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "chai";
import { simulatorFrames } from "../../../../cli/verify-pixels.ts";
import cartPole from "../../../../envs/builtin/cartpole.ts";
import lander from "../../../../envs/builtin/lander/index.ts";
import { describe as describePlugin, makeReal } from "../../../../envs/core/real.ts";
import { TapeBuilder } from "../../../../numerics/bounds/tape.ts";
import { parse } from "../../../../numerics/expression/parse.ts";
import { Random } from "../../../../numerics/random.ts";
import { loadAgent, saveAgent } from "../../../../training/agent/agent-file.ts";
import { shippedModels } from "../../../../worldmodel/shipped.ts";
import { cornersOf } from "../../../../worldmodel/verify/claim.ts";
import { observerProblem, readerProblem } from "../../../../worldmodel/verify/pixels/check-pipeline.ts";
import { PixelController } from "../../../../worldmodel/verify/pixels/controller.ts";
import { fitPipeline } from "../../../../worldmodel/verify/pixels/fit-pipeline.ts";
import { loadController } from "../../../../worldmodel/verify/pixels/index.ts";
import { claimThrough } from "../../../../worldmodel/verify/pixels/pipeline.ts";
import { saveReader } from "../../../../worldmodel/verify/pixels/pipeline-file.ts";
import { verifyFromPixels } from "../../../../worldmodel/verify/pixels/verify-pixels.ts";
import { checkProof, loadProof, type Proof, saveProof } from "../../../../worldmodel/verify/proof-file.ts";
import { scratchFolders } from "../../../support/files.ts";
import { shippedDream } from "../../../support/frames.ts";

const realFrames = { training: 150, calibration: 400 };
const about = (half) => [-half, half];
const failureOf = (promise) =>
  promise.then(
    () => "no failure",
    ({ message }) => message,
  );

describe("a proof from pixels", () => {
  const scratch = scratchFolders();
  const CLAIM = {
    start: { x: about(0.01), x_dot: about(0.05), theta: about(0.01), theta_dot: about(0.05) },
    safe: { x: about(0.06), theta: about(0.06) },
    avoids: [],
    steps: 3,
  };
  const answerTo = async (plugin, claim) => {
    const [dream, { agent, origin }] = [await shippedDream(plugin), await loadAgent(shippedModels().get(plugin.id))];
    const options = { seed: 0, threads: 1, frames: simulatorFrames(cartPole), realFrames };
    return { dream, agent, origin, ...(await verifyFromPixels(dream, agent, claim, options)) };
  };

  it("is saved, rechecked and run on real frames, and fails its check once a weight or a bound is changed", async () => {
    const { dream, agent, origin, verification, certificate, pipeline } = await answerTo(cartPole, CLAIM);
    expect(verification.status, verification.reason).to.equal("proved");
    expect(verification.pixels).to.deep.include({ poses: ["x", "theta"], realFrames });
    const folder = scratch();
    await dream.save(folder);
    await saveAgent(folder, agent, origin);
    await saveReader(folder, pipeline);
    await saveProof(folder, verification, certificate);
    const { premises }: Proof = await checkProof(folder);

    const [controller, env] = [await loadController(folder), makeReal(cartPole)];
    for (const [i, start] of cornersOf(Object.values(CLAIM.start)).entries()) {
      env.reset({ state: start });
      controller.reset();
      for (let t = 0; t < CLAIM.steps; t++) {
        const action = controller.act(env.render({ size: i % 2 ? "small" : "full" }).data);
        for (const [k, value] of env.situation().state.entries())
          expect(controller.estimate[k]).to.be.closeTo(value, pipeline.observer.errors[k]);
        env.step(action);
      }
    }
    expect(() => controller.act(new Uint8Array(5))).to.throw("bytes of RGB, not 5");
    expect(() => controller.act(new Uint8Array(80 * 120 * 3).fill(255))).to.throw("nowhere in the frame");

    // Each of these is saved with fresh digests, so only the bounds can refuse it.
    const { reader, readerError, observer, margin } = pipeline;
    const forged = async (changed, claim = verification.claim) => {
      const copy = join(scratch(), "copy");
      cpSync(folder, copy, { recursive: true });
      const { reader: weights = reader, ...figures } = changed;
      await saveReader(copy, { ...pipeline, reader: weights });
      await saveProof(copy, { ...verification, claim, pixels: { ...verification.pixels, ...figures } }, certificate);
      return failureOf(checkProof(copy));
    };
    const biased = reader.polynomial.map((row) => row.with(0, row[0] + 0.01));
    const halved = (sizes) => sizes.map((size) => size / 2);
    const READER = "the pose reader's error is not within its bound";
    expect(await forged({ reader: { ...reader, polynomial: biased } })).to.include(READER);
    expect(await forged({ readerError: { ...readerError, bound: halved(readerError.sampled) } })).to.include(READER);
    expect(await forged({ observer: { ...observer, errors: halved(observer.errors) } })).to.include(
      "observer's error is not",
    );
    expect(await forged({ margin: { ...margin, sizes: [0.1, 0.1] } })).to.include("observer's error is not");
    expect(await forged({ box: [about(0.01), about(0.06)] })).to.include("every safe value of x");
    expect(await forged({}, { ...verification.claim, misreading: undefined })).to.include(
      "does not hold the observer's",
    );
    expect(await forged({ box: [about(0.06)] })).to.include("do not fit the model's view");
    const crowded = { ...premises.loop, names: [...premises.loop.names, "wind"] };
    expect(fitPipeline(dream.model.structure, crowded, undefined, {})).to.include("without hidden variables");

    const file = join(folder, "reader.json");
    writeFileSync(file, readFileSync(file, "utf8").replace('"order":3', '"order":2'));
    expect(await failureOf(loadProof(folder))).to.include("reader.json has changed");
  });

  it("is unknown, with the cause, for an agent that fails on exact states and for a model with contact", async () => {
    const tight = await answerTo(cartPole, { ...CLAIM, safe: { theta_dot: about(0.1) } });
    expect(tight.verification).to.include({ status: "unknown" }).and.not.to.have.property("counterexample");
    expect(tight.verification.reason).to.include("fails even on exact states");
    expect((await answerTo(lander, { ...CLAIM, start: {}, safe: {} })).verification.reason).to.include("has contact");
  });
});

describe("a pipeline for a pendulum", () => {
  it("bounds the errors of a controller that holds it upright from frames", async () => {
    const { default: pendulum } = await import(
      fileURLToPath(new URL("../../../../examples/pendulum.mjs", import.meta.url))
    );
    const [structure, names] = [describePlugin(pendulum), ["q", "v", "u"]];
    const rate = "v + 0.05 * (15 * sin(q) + 3 * u)";
    const loop = {
      names: ["theta", "theta_dot"],
      step: new TapeBuilder(names).finish([`q + 0.05 * (${rate})`, rate].map((text) => parse(text, names))),
      start: [about(0.1), about(0.1)],
      limits: [about(0.5), about(2)],
      actions: [about(2)],
    };
    const pipeline = fitPipeline(structure, loop, simulatorFrames(pendulum), { random: new Random(0), realFrames });
    expect(pipeline.readerError.bound[0] + pipeline.margin.sizes[0]).to.be.below(0.01);
    expect(readerProblem(structure, pipeline)).to.equal(undefined);
    expect(observerProblem(structure, loop, claimThrough(pipeline, structure, { safe: {} }), pipeline)).to.equal(
      undefined,
    );

    const actor = ([, sin, speed]) => [Math.min(Math.max(-12 * sin - 2 * speed, -2), 2)];
    const [controller, env] = [new PixelController(structure, loop, pipeline, actor), makeReal(pendulum)];
    for (const [theta, speed] of cornersOf(loop.start)) {
      env.reset({ state: [Math.cos(theta), Math.sin(theta), speed] });
      controller.reset();
      for (let t = 0; t < 100; t++) {
        const action = controller.act(env.render({ size: "small" }).data);
        for (const [k, value] of env.situation().state.entries())
          expect(controller.estimate[k]).to.be.closeTo(value, pipeline.observer.errors[k]);
        env.step(action);
      }
      expect(env.situation().state[0]).to.be.closeTo(0, 0.02);
    }
  });
});
