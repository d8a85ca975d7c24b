import { expect } from "chai";
import { Adam } from "../../numerics/adam.ts";
import { deviation } from "../../numerics/moments.ts";
import { Network } from "../../numerics/network.ts";
import { Random } from "../../numerics/random.ts";
import { Soap } from "../../numerics/soap.ts";

describe("SOAP", () => {
  /** The error after 300 steps towards a linear map of nearly collinear inputs. */
  function errorWith(Optimiser, sizes, rate) {
    const [rows, inputs, outputs, random] = [64, sizes[0], sizes.at(-1), new Random(sizes[0])];
    const network = new Network({ sizes, activation: "tanh" }).initialise(random, 0.1);
    const optimiser = new Optimiser(Optimiser === Soap ? network : network.parameters);
    const common = Array.from({ length: rows }, () => random.gaussian());
    const own = new Float32Array(rows * inputs).map(() => random.gaussian());
    const input = own.map((value, at) => common[Math.floor(at / inputs)] + 0.02 * value);
    const missed = (value, at) => {
      const first = Math.floor(at / outputs) * inputs;
      return value - 2 * (input[first + 1 + (at % outputs)] - input[first]);
    };
    for (let step = 0; step < 300; step++) {
      network.gradient(input, rows, (output, slope) => slope.set(output.map(missed)), optimiser.gradient);
      optimiser.step(rate * (1 - step / 300), Infinity);
    }
    const output = new Float32Array(rows * outputs);
    network.forward(input, rows, output);
    return deviation(output.map(missed), 0);
  }

  for (const [sizes, rate] of [
    [[3, 1], 0.1],
    [[8, 5], 0.1],
    [[11, 13, 3], 0.02],
  ]) {
    it(`beats Adam on an ill-conditioned regression, with layers of ${sizes.join(", ")}`, () => {
      expect(errorWith(Soap, sizes, rate)).to.be.below(0.3 * errorWith(Adam, sizes, rate));
    });
  }

  it("leaves the weights alone without a gradient, and refuses one that is not finite", () => {
    const network = new Network({ sizes: [2, 4, 1], activation: "tanh" }).initialise(new Random(0), 1);
    const [before, optimiser] = [network.parameters.slice(), new Soap(network)];
    optimiser.step(1);
    expect(network.parameters).to.deep.equal(before);
    optimiser.gradient[3] = Number.NaN;
    expect(() => optimiser.step(1)).to.throw("training diverged");
  });
});
