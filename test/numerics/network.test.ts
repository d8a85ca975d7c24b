import { expect } from "chai";
import fc from "fast-check";
import { Adam } from "../../numerics/adam.ts";
import { loadBackend } from "../../numerics/backend.ts";
import { Scaler } from "../../numerics/moments.ts";
import { Network } from "../../numerics/network.ts";
import { Random } from "../../numerics/random.ts";
import { loadTensorFlow } from "../../numerics/tensorflow.ts";
import { largestGap } from "../support/models.ts";

const cases = fc.record({
  sizes: fc.array(fc.integer({ min: 1, max: 70 }), { minLength: 2, maxLength: 4 }),
  activation: fc.constantFrom("tanh", "relu"),
  rows: fc.integer({ min: 1, max: 150 }),
  seed: fc.nat(),
});

function build({ sizes, activation, rows, seed }) {
  const random = new Random(seed);
  const network = new Network({ sizes, activation }).initialise(random, 1);
  network.parameters.set(network.parameters.map((weight) => weight || 0.3 * random.gaussian()));
  const input = Float32Array.from({ length: rows * sizes[0] }, () => random.gaussian());
  const output = new Float32Array(rows * network.outputs);
  network.forward(input, rows, output);
  return { network, input, output, gradient: new Float32Array(network.parameters.length) };
}

describe("networks", () => {
  it("give the same outputs and gradients on the SIMD kernel as on TensorFlow.js's WASM back end", async () => {
    const backend = await loadBackend("wasm");
    expect(backend.name).to.equal("wasm");
    const property = fc.property(cases, (each) => {
      const { network, input, output, gradient } = build(each);
      let theirs = [];
      backend.gradient(network, input, each.rows, (seen) => (theirs = seen.slice()), gradient);
      expect(largestGap(output, theirs)).to.be.below(3e-5);

      const loss = (seen, slope, first) =>
        slope.set(seen.map((_, at) => Math.sin(first * network.outputs + at) / each.rows));
      const ours = gradient.map(() => Number.NaN);
      backend.gradient(network, input, each.rows, loss, gradient);
      // Twice, since the kernels' working space is reused.
      for (const _ of [0, 1]) network.gradient(input, each.rows, loss, ours);
      expect(largestGap(ours, gradient)).to.be.below(1e-4);
    });
    fc.assert(property, { seed: 1, numRuns: 80 });
  });

  it("give a row the same bits in any batch", () => {
    const property = fc.property(cases, (each) => {
      const { network, input, output } = build(each);
      const alone = new Float32Array(network.outputs);
      network.forward(input.subarray(-network.inputs), 1, alone);
      expect(alone).to.deep.equal(output.slice(-network.outputs));
    });
    fc.assert(property, { seed: 2, numRuns: 50 });
  });

  it("saturate tanh for inputs of any size", () => {
    const network = new Network({ sizes: [1, 1, 1], activation: "tanh" });
    network.parameters.set([1, 0, 1, 0]);
    const input = Float32Array.of(-1e38, -50, -3, -1e-3, 0, 0.4, 9, 1e38);
    const output = new Float32Array(input.length);
    network.forward(input, input.length, output);
    expect(largestGap(output, input.map(Math.tanh))).to.be.below(3e-6);
  });

  it("get the gradient that finite differences give, and leak no tensor", async () => {
    const backend = await loadBackend("wasm");
    const { network, input, output, gradient } = build({ sizes: [3, 9, 5, 2], activation: "tanh", rows: 7, seed: 4 });
    const engine = await loadTensorFlow();
    const alive = engine.tensors();
    backend.gradient(network, input, 7, (seen, slope) => slope.set(seen), gradient);
    expect(engine.tensors()).to.equal(alive);
    const lossWith = (i, value) => {
      network.parameters[i] = value;
      network.forward(input, 7, output);
      return output.reduce((sum, each) => sum + (each * each) / 2, 0);
    };
    for (const [i, value] of network.parameters.slice().entries()) {
      expect((lossWith(i, value + 0.01) - lossWith(i, value - 0.01)) / 0.02).to.be.closeTo(gradient[i], 0.01);
      lossWith(i, value);
    }
  });

  it("get the slope at each input that finite differences give, and the same gradient with it as without", () => {
    const property = fc.property(cases, (each) => {
      const { network, input, output, gradient } = build(each);
      const weightAt = (at) => Math.sin(1 + at);
      const loss = (seen, slope, first) => slope.set(seen.map((_, at) => weightAt(first * network.outputs + at)));
      const [inputSlope, without] = [input.map(() => Number.NaN), gradient.slice()];
      network.gradient(input, each.rows, loss, without);
      network.gradient(input, each.rows, loss, gradient, inputSlope);
      expect(largestGap(gradient, without)).to.equal(0);

      /** Each row's loss, with one input of every row moved. */
      const lossesWith = (column, nudge) => {
        const moved = input.map((value, at) => (at % network.inputs === column ? value + nudge : value));
        network.forward(moved, each.rows, output);
        const losses = new Float64Array(each.rows);
        for (const [at, value] of output.entries()) losses[Math.floor(at / network.outputs)] += weightAt(at) * value;
        return losses;
      };
      for (const column of [0, network.inputs >> 1, network.inputs - 1]) {
        const [below, here, above] = [-0.005, 0, 0.005].map((nudge) => lossesWith(column, nudge));
        for (let row = 0; row < each.rows; row++) {
          const [left, right] = [(here[row] - below[row]) / 0.005, (above[row] - here[row]) / 0.005];
          // The two sides differ where the nudge crosses a kink.
          expect(inputSlope[row * network.inputs + column]).to.be.closeTo(
            (left + right) / 2,
            0.01 + Math.abs(right - left),
          );
        }
      }
    });
    fc.assert(property, { seed: 3, numRuns: 30 });
  });
});

describe("Adam", () => {
  it("finds a minimum, and refuses a gradient that is not finite before it changes anything", () => {
    const adam = new Adam(Float32Array.of(3, -2));
    for (let step = 0; step < 500; step++) {
      adam.gradient.set([adam.parameters[0] - 1, 100 * (adam.parameters[1] - 2)]);
      adam.step(0.05, Infinity);
    }
    adam.gradient[0] = Number.NaN;
    expect(() => adam.step(0.05, 1)).to.throw("diverged");
    expect(largestGap(adam.parameters, [1, 2])).to.be.below(1e-3);
  });
});

describe("a scaler", () => {
  it("gives the same moments in parts as at once", () => {
    const rows = [1, 10, 2, 30, 4, 20, 9, 0];
    const [parts, whole] = [
      new Scaler(2).include(rows.slice(0, 4)).include(rows.slice(4)),
      new Scaler(2).include(rows),
    ];
    expect([...whole.mean]).to.deep.equal([4, 15]);
    expect(largestGap(whole.deviation, [Math.sqrt(9.5), Math.sqrt(125)])).to.be.below(1e-12);
    expect(largestGap([...parts.mean, ...parts.deviation], [...whole.mean, ...whole.deviation])).to.be.below(1e-12);
  });
});
