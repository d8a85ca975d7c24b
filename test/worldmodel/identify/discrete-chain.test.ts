import { expect } from "chai";
import { fitModel } from "../../../worldmodel/identify/fit.ts";
import { logged, within } from "../../support/systems.ts";

const variables = [
  ...["a", "b"].map((name) => ({ name, unit: "rad", kind: "angle" })),
  ...["a", "b"].map((of) => ({ name: `${of}_dot`, unit: "rad/s", kind: "rate", of })),
];

/** Two hanging links, with a torque of -0.8, 0 or 0.8 at the elbow. */
function derivative([a, b, p, q], [u]) {
  const [m11, m12, m22, h] = [3.1 + 1.2 * Math.cos(b), 1.1 + 0.6 * Math.cos(b), 1.1, 0.6 * Math.sin(b)];
  const shoulder = h * (2 * p * q + q * q) - 13 * Math.sin(a) - 5.5 * Math.sin(a + b);
  const elbow = 0.8 * Math.round(u) - h * p * p - 5.5 * Math.sin(a + b);
  const determinant = m11 * m22 - m12 ** 2;
  return [p, q, (m22 * shoulder - m12 * elbow) / determinant, (m11 * elbow - m12 * shoulder) / determinant];
}

describe("a chain under discrete actions, of which the first pushes too", () => {
  const record = logged({
    variables,
    dt: 0.15,
    derivative,
    start: within(0.1, 0.1, 0.1, 0.1),
    episodes: 1,
    steps: 100,
    terms: {},
  });

  for (const seed of [0, 1, 2, 3]) {
    it(`gets its mass matrix from 100 steps of small swings, on seed ${seed}`, () => {
      const { description, episodes } = record(seed);
      const { members } = fitModel(
        { ...description, actionSpace: { type: "discrete", n: 3 }, actions: undefined },
        episodes.map((each) => ({ ...each, actions: each.actions.map((u) => Math.round(u) + 1) })),
        { seed: 0, calibrates: false },
      );
      const energies = members[0].terms.filter(({ kind }) => kind !== "force").map(({ value }) => 3.1 * value);
      expect(energies).to.have.length(7);
      const sorted = energies.sort((x, y) => x - y);
      for (const [k, truth] of [-13, -5.5, 0.6, 1.1, 1.1, 1.2, 3.1].entries())
        expect(sorted[k]).to.be.closeTo(truth, 0.01);
    });
  }
});
