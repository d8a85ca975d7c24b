import { expect } from "chai";
import { Layout } from "../../../envs/core/layout.ts";
import { Batch } from "../../../envs/core/world.ts";
import { Random } from "../../../numerics/random.ts";
import { choiceCounts } from "../../../protocol/spec.ts";
import { loadModel } from "../../../worldmodel/model/model-file.ts";
import { ResidualHead } from "../../../worldmodel/model/networks/residual.ts";
import { rewardHead } from "../../../worldmodel/model/networks/reward.ts";
import { ImaginedWorld, ServedWorld } from "../../../worldmodel/runtime/imagined-world.ts";
import { shippedModels } from "../../../worldmodel/shipped.ts";
import { cartPoleModel, force, modelOf, structureWith } from "../../support/equations.ts";
import { generatedModel } from "../../support/generated-models.ts";

const MODELS = 160;
const OUTPUTS = ["uncertainty", "unfamiliar"];

/** Row i has the seed `first` + i, which also decides its actions, and the steps in which it stands still. */
function started(model, rows, sampling = {}, first = 0) {
  const batch = new Batch(new Layout(model.structure), rows);
  const world = new ImaginedWorld(model, batch, OUTPUTS, sampling);
  const counts = choiceCounts(model.structure.actionSpace);
  const players = batch.random.map((random, row) => {
    random.seed(first + row);
    world.start(row);
    return new Random(1e6 + first + row);
  });
  const step = () => {
    for (const [row, player] of players.entries()) {
      const action = batch.views.action[row];
      action.set(action.map((_, i) => (counts[i] ? player.integer(0, counts[i]) : player.uniform(-1, 1) * 4)));
      batch.moving[row] = +(player.random() < 0.9);
    }
    batch.before.set(batch.state);
    batch.ending.fill(0);
    world.advance();
  };
  return { batch, world, step };
}

const saved = ({ world }) => world.save().map((values) => Float64Array.from(values));
const shown = (run) => [run.batch.state, run.batch.reward, run.batch.ending, ...saved(run)];

/**
 * Each step begins from the interpreter's state, so that chaos cannot build up. The contact solver can magnify rounding within one
 * step too, so a second interpreter, from a state that is off by 1e-13, measures that. It returns the modes that were met.
 */
function expectSameSteps(model, rows, steps, sampling, name) {
  const runs = [false, true, true].map((isInterpreted) => started(model, rows, { ...sampling, isInterpreted }));
  const [compiled, reference, nudged] = runs;
  expect([compiled.world.isCompiled, reference.world.isCompiled], name).to.deep.equal([true, false]);
  const modes = new Set();
  for (let step = 0; step < steps; step++) {
    nudged.batch.state.set(reference.batch.state.map((value) => (value === 1 ? 1 : value * (1 + 1e-13))));
    nudged.batch.randomWords.set(reference.batch.randomWords);
    nudged.world.load(saved(reference));
    for (const each of runs) each.step();
    const [found, expected, beside] = runs.map(shown);
    for (const [i, values] of expected.entries()) {
      const slack = (at) => 1e-10 * (1 + Math.abs(values[at])) + Math.min(Math.abs(beside[i][at] - values[at]), 1e-6);
      const at = values.findIndex((value, k) => !(Math.abs(found[i][k] - value) <= slack(k)));
      expect(found[i]).to.have.length(values.length);
      if (at >= 0) expect.fail(`${name}, step ${step}, array ${i}, value ${at}: ${found[i][at]} for ${values[at]}`);
    }
    expect(compiled.batch.randomWords.join(), name).to.equal(reference.batch.randomWords.join());
    for (const mode of reference.world.info.mode) modes.add(mode);
    compiled.batch.state.set(reference.batch.state);
    compiled.world.info.uncertainty.set(reference.world.info.uncertainty);
    compiled.world.hidden?.set(reference.world.hidden);
    if (step % 10 === 9) compiled.world.load(saved(reference));
  }
  return modes;
}

describe("a compiled dream", () => {
  it("steps as the interpreter does, on generated models", () => {
    const modes = new Set();
    for (let seed = 0; seed < MODELS; seed++) {
      const [random, rows] = [new Random(seed), 3 + (seed % 5)];
      const sampling = {
        ensemble: seed % 2 === 0,
        signs: seed % 3 === 0 ? new Int8Array(rows).map(() => random.integer(-1, 2)) : undefined,
        durations: seed % 7 === 0 ? new Float64Array(rows).map(() => random.uniform(0.02, 0.08)) : undefined,
      };
      for (const mode of expectSameSteps(generatedModel(seed), rows, 40, sampling, `seed ${seed}`)) modes.add(mode);
    }
    expect([...modes]).to.have.members([0, 1, 2]);
  });

  for (const [id, folder] of shippedModels()) {
    it(`steps as the interpreter does: ${id}`, async () => {
      expectSameSteps(await loadModel(folder), 15, 200, { ensemble: true }, id);
    });
  }

  it("gives a row the same bits in any batch, and at any place", () => {
    for (let seed = 0; seed < 12; seed++) {
      const model = generatedModel(seed);
      const last = 1002;
      const finals = [1, 2, 3, last + 1].map((rows) => {
        const { batch, step } = started(model, rows, {}, last + 1 - rows);
        for (let i = 0; i < 15; i++) step();
        return [...batch.views.state[rows - 1], batch.reward[rows - 1], ...batch.random[rows - 1].words];
      });
      for (const final of finals) expect(final, `seed ${seed}`).to.deep.equal(finals[0]);
    }
  });

  it("draws the same starts for many rows at once as for one at a time", async () => {
    const shipped = await Promise.all([...shippedModels().values()].map((folder) => loadModel(folder)));
    for (const model of [...shipped, generatedModel(0), generatedModel(1)]) {
      const rows = Int32Array.from({ length: 301 }, (_, i) => 2 * i);
      const [together, apart] = [true, false].map((isAtOnce) => {
        const batch = new Batch(new Layout(model.structure), 2 * rows.length);
        const world = new ServedWorld(model, batch, OUTPUTS);
        for (const [row, random] of batch.random.entries()) random.seed(row);
        if (isAtOnce) world.startEach(rows, rows.length);
        else for (const row of rows) world.start(row);
        return [batch.state, batch.scene, batch.randomWords, ...world.save()].join();
      });
      expect(together).to.equal(apart);
    }
  });

  it("feeds and reads its networks as the loops do", () => {
    for (let seed = 0; seed < 8; seed++) {
      const [model, random] = [generatedModel(seed), new Random(seed)];
      const { batch, step } = started(model, 33);
      step();
      const steps = { ...batch.ports(), rows: batch.rows, ending: Float64Array.from(batch.ending) };
      const isProbabilistic = seed % 4 > 0;
      for (const head of [
        new ResidualHead(model.structure, isProbabilistic),
        rewardHead(model.structure, 2, [[0, 1]], isProbabilistic),
      ]) {
        head.network.initialise(random, 1);
        const { scaler, offset, gain, usualDeviation, largestDeviation } = head;
        for (const scales of [scaler.mean, scaler.deviation, offset, gain, usualDeviation, largestDeviation])
          scales.set(scales.map(() => random.uniform(0.01, 2)));
        gain[1] = 0;
        const [found, expected] = [false, true].map((isInterpreted) => {
          const factors = new Float32Array(batch.rows * gain.length);
          return [...head.predictor(steps, factors, isInterpreted)(), ...factors];
        });
        for (const [i, value] of expected.entries()) expect(found[i]).to.be.closeTo(value, 2e-7 * Math.abs(value));
      }
    }
  });

  it("leaves a model that is too large to the interpreter", () => {
    const terms = Array.from({ length: 800 }, (_, i) => force("x_dot", `sin(${i + 2}*x)`, 1e-3));
    const deep = (depth) =>
      depth === 0 ? { chance: 0 } : { feature: 0, threshold: depth, below: deep(depth - 1), above: deep(0) };
    const events = { cues: [{ name: "x" }], flags: [], endings: [{ name: "end", tree: deep(200) }] };
    for (const model of [modelOf(structureWith([["x", "position", "m"]]), terms), { ...cartPoleModel(), events }]) {
      const { world, batch, step } = started(model, 3);
      step();
      expect(world.isCompiled).to.equal(false);
      expect(batch.state.every(Number.isFinite)).to.equal(true);
    }
  });

  it("shares one memory and its code among any number of worlds, whatever their parameters", () => {
    const { Memory, Module } = WebAssembly;
    const refuse = class {
      constructor() {
        expect.fail("it made another memory or module");
      }
    };
    const modelWith = (gravity) => cartPoleModel({ gravity });
    started(modelWith(9.7), 1);
    Object.assign(WebAssembly, { Memory: refuse, Module: refuse });
    try {
      const worlds = [9.6, 3.3, 20.1].map((gravity) => started(modelWith(gravity), 1));
      for (const { step } of [...worlds, ...worlds]) step();
      expect(new Set(worlds.map(({ batch }) => batch.state[3])).size).to.equal(3);
    } finally {
      Object.assign(WebAssembly, { Memory, Module });
    }
  });
});
