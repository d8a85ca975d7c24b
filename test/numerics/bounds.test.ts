import { expect } from "chai";
import fc from "fast-check";
import { binomialUpperBound } from "../../numerics/binomial.ts";
import { blankForm, radiusOf, rangeOf, setInterval } from "../../numerics/bounds/affine.ts";
import { Enclosure } from "../../numerics/bounds/enclosure.ts";
import { denseLayersOf, NetworkBounds, TANH_ERROR } from "../../numerics/bounds/network-bounds.ts";
import { reduced } from "../../numerics/bounds/reduction.ts";
import { pointEvaluator, TapeBuilder } from "../../numerics/bounds/tape.ts";
import { evaluate, FUNCTIONS } from "../../numerics/expression/expression.ts";
import { parse } from "../../numerics/expression/parse.ts";
import { minimaxStep } from "../../numerics/minimax.ts";
import { Network } from "../../numerics/network.ts";
import { Random } from "../../numerics/random.ts";

function expressions(depth) {
  const leaf = fc.constantFrom("x", "y", "x", "y", "k", -2, 0.1, 1, 3);
  if (depth === 0) return leaf;
  const operand = expressions(depth - 1);
  return fc.oneof(
    leaf,
    ...["+", "*"].map((operator) => fc.array(operand, { minLength: 2, maxLength: 3 }).map((all) => [operator, ...all])),
    fc.tuple(fc.constant("^"), operand, fc.constantFrom(-2, -1, -0.5, 0.5, 1.5, 2, 3, 4)),
    fc.tuple(fc.constantFrom(...Object.keys(FUNCTIONS)), operand),
    fc.tuple(fc.constantFrom(...Object.keys(FUNCTIONS)), operand),
  );
}

/** Forms in two symbols, of any size from a point up. */
function randomForms(count, random) {
  const size = random.random() < 0.1 ? 0 : 10 ** random.uniform(-5, 0.7);
  return Array.from({ length: count }, () =>
    Float64Array.of(
      random.random() < 0.2 ? 0 : 2 * random.gaussian(),
      size * random.random() ** 4,
      size * random.gaussian(),
      size * random.gaussian(),
    ),
  );
}

/** From -1 to 1, and often at an end. */
const draw = (random) => Math.min(Math.max(random.uniform(-1.6, 1.6), -1), 1);
const linearPart = (form, symbols) => symbols.reduce((sum, value, k) => sum + form[2 + k] * value, form[0]);
const pointOf = (form, symbols, random) => linearPart(form, symbols) + form[1] * draw(random);

describe("bounds on expressions", () => {
  it("hold every sampled point, at that point's own noise symbols", () => {
    let tested = 0;
    const property = fc.property(expressions(3), fc.nat(), (expression, seed) => {
      const random = new Random(seed);
      const [inputs, k] = [randomForms(2, random), [0.7, 0.7 + 0.1 * random.random()]];
      const tape = new TapeBuilder(["x", "y"], new Map([["k", k]])).finish([expression]);
      const [form] = new Enclosure(tape, 2).of(inputs);
      for (let sample = 0; sample < 20 && form.every(Number.isFinite); sample++) {
        const symbols = [draw(random), draw(random)];
        const [x, y] = inputs.map((input) => pointOf(input, symbols, random));
        const point = { x, y, k: random.uniform(...k) };
        const value = evaluate(expression, (name) => point[name]);
        const ownRounding = 1e-14 * (Math.abs(form[0]) + radiusOf(form));
        expect(Math.abs(value - linearPart(form, symbols))).to.be.at.most(form[1] + ownRounding);
        tested++;
      }
    });
    fc.assert(property, { seed: 1, numRuns: 4000 });
    expect(tested).to.be.above(60_000);
  });

  it("round outward, where plain arithmetic loses the answer", () => {
    const tape = new TapeBuilder(["x"]).finish([["+", ["+", "x", 1e17], -1e17]]);
    expect(pointEvaluator(tape)([1])[0]).to.equal(0);
    const [low, high] = rangeOf(new Enclosure(tape, 0).of([setInterval(blankForm(0), [1, 1])])[0]);
    expect(1).to.be.within(low, high);
  });

  it("shrink with the set across a kink, and say nothing across a pole", () => {
    const over = (text, interval) =>
      new Enclosure(new TapeBuilder(["x"]).finish([parse(text, ["x"])]), 1).of([
        setInterval(blankForm(1), interval, 0),
      ])[0];
    expect(radiusOf(over("max(x, 2)", [1.999, 2.001]))).to.be.below(0.002);
    expect(rangeOf(over("1/x", [-1, 1])).some(Number.isFinite)).to.equal(false);
  });

  it("keep their set through an order reduction", () => {
    const random = new Random(0);
    for (let run = 0; run < 200; run++) {
      const forms = [0, 1, 2].map(() =>
        Float64Array.from({ length: 12 }, (_, k) => (k === 1 ? 0.1 : random.gaussian())),
      );
      const direction = forms.map(() => random.gaussian());
      const support = (some) =>
        some[0].reduce((total, _, k) => {
          if (k === 1) return total + some.reduce((sum, form, i) => sum + Math.abs(direction[i]) * form[1], 0);
          const along = some.reduce((sum, form, i) => sum + direction[i] * form[k], 0);
          return total + (k === 0 ? along : Math.abs(along));
        }, 0);
      const fewer = reduced(forms, 2, 8);
      expect(support(fewer)).to.be.at.least(support(forms));
      for (const form of fewer) expect([form[1], ...form.subarray(10)]).to.deep.equal([0, 0, 0]);
    }
  });
});

describe("bounds on a network", () => {
  it("hold what the float32 kernels give at every sampled point", () => {
    const random = new Random(0);
    for (let run = 0; run < 150; run++) {
      const sizes = [3, ...[[], [7], [16, 16], [9, 8, 5]][run % 4], 3];
      const network = new Network({ sizes, activation: "tanh" }).initialise(random, 10 ** random.uniform(-1, 2));
      for (const at of network.parameters.keys()) network.parameters[at] += 0.3 * random.gaussian();
      const inputs = randomForms(3, random);
      for (const form of inputs) form[1] += 2 ** -23 * (Math.abs(form[0]) + radiusOf(form));
      const bounds = new NetworkBounds(denseLayersOf(network));
      bounds.enter(inputs);
      const [single, lead] = [bounds.output(0), bounds.output(2, 1)];
      const output = new Float32Array(3);
      for (let sample = 0; sample < 50; sample++) {
        const symbols = [draw(random), draw(random)];
        network.forward(
          Float32Array.from(inputs, (form) => linearPart(form, symbols) + 0.4 * form[1] * draw(random)),
          1,
          output,
        );
        expect(Math.abs(output[0] - linearPart(single, symbols))).to.be.at.most(single[1]);
        expect(Math.abs(output[2] - output[1] - linearPart(lead, symbols))).to.be.at.most(lead[1]);
      }
    }
  });

  it("allow for more than the error of the kernels' tanh", () => {
    const network = new Network({ sizes: [1, 1, 1], activation: "tanh" });
    network.parameters.set([1, 0, 1, 0]);
    const input = Float32Array.from({ length: 500_001 }, (_, i) => (i - 250_000) / 20_000);
    const output = new Float32Array(input.length);
    network.forward(input, input.length, output);
    expect(output.reduce((most, value, i) => Math.max(most, Math.abs(value - Math.tanh(input[i]))), 0)).to.be.below(
      TANH_ERROR / 2,
    );
  });
});

describe("the binomial bound", () => {
  it("has the values of the beta distribution's quantiles", () => {
    expect(binomialUpperBound(0, 300, 0.95)).to.be.closeTo(1 - 0.05 ** (1 / 300), 1e-9);
    expect(binomialUpperBound(9, 10, 0.95)).to.be.closeTo(0.95 ** 0.1, 1e-9);
    expect(binomialUpperBound(5, 100, 0.95)).to.be.closeTo(0.10225, 1e-5);
    expect(binomialUpperBound(5000, 10_000, 0.95)).to.be.closeTo(0.50827, 1e-4);
    expect(binomialUpperBound(3, 3, 0.95)).to.equal(1);
  });
});

describe("a minimax step", () => {
  it("goes to the kink between two lines, unless a constraint stops it", () => {
    const line = (value, slope) => ({ value, gradient: Float64Array.of(slope) });
    const problem = {
      functions: [line(1, -1), line(0, 1)],
      temperature: 0.01,
      penalty: 1000,
      tilt: Float64Array.of(0),
      stiffness: 0.1,
    };
    expect(minimaxStep({ ...problem, constraints: [] })[0]).to.be.closeTo(0.5, 0.01);
    expect(minimaxStep({ ...problem, constraints: [line(-0.2, 1)] })[0]).to.be.closeTo(0.2, 0.01);
  });
});
