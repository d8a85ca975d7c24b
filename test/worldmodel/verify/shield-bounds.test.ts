import { expect } from "chai";
import { Layout, wrapAngle } from "../../../envs/core/layout.ts";
import { TapeBuilder } from "../../../numerics/bounds/tape.ts";
import { parse } from "../../../numerics/expression/parse.ts";
import { Random } from "../../../numerics/random.ts";
import { squaredRadius } from "../../../worldmodel/verify/ellipsoid.ts";
import { ProvedSet } from "../../../worldmodel/verify/shield/proved-set.ts";
import { stateReader } from "../../../worldmodel/verify/shield/readings.ts";

const boxOf = (width, end) => ({ type: "box", low: new Array(width).fill(-end), high: new Array(width).fill(end) });

describe("the shield's bounds", () => {
  it("hold the state behind an observation, whether it is scaled, a cosine and sine, wrapped or clipped", () => {
    const variables = [
      { name: "scaled", scale: -3 },
      { name: "turning", observedAs: "cos-sin", at: [4, 0], amplitudes: [2, -0.5] },
      { name: "wrapped", scale: 0.1 },
      { name: "clipped", scale: 2, clip: [-0.3, null] },
    ];
    const derived = [{ name: "tip", at: 2, value: "scaled * turning" }];
    const structure = { observationSpace: boxOf(6, Infinity), actionSpace: boxOf(1, 1), variables, derived };
    const [near, random, observation] = [[0, Math.PI, -7, 0], new Random(0), new Float32Array(6)];
    const [layout, read] = [
      new Layout(structure),
      stateReader({ structure, wraps: [{ name: "wrapped", from: 0 }] }, near),
    ];
    for (let k = 0; k < 1000; k++) {
      const state = near.map((centre) => centre + random.uniform(-3, 3));
      layout.observe(Float64Array.from(state.with(2, wrapAngle(state[2], 0))), observation, 0, 1);
      for (const [i, [low, high]] of read(observation).entries()) {
        expect(state[i]).to.be.within(low, high);
        expect(high - low < 1e-5).to.equal(i < 3 || state[i] > -0.6);
      }
    }
  });

  const ellipsoid = {
    centre: [0.1, 0],
    matrix: [
      [2, 0.5],
      [0, 1],
    ],
  };
  function provedSet(returns) {
    const names = ["x", "v", "u"];
    const step = new TapeBuilder(names, new Map([["g", [0.9, 1.1]]])).finish(
      ["x + 0.1 * v", "v + 0.1 * (g * sin(x) + u)"].map((text) => parse(text, [...names, "g"])),
    );
    const [actionSpace, limits] = [
      boxOf(1, 2),
      [
        [-1, 1],
        [-3, 3],
      ],
    ];
    const model = { structure: { observationSpace: boxOf(2, Infinity), actionSpace }, wraps: [] };
    return new ProvedSet(model, { step, limits, actions: [[-1, 2]], actionSpace }, { ellipsoid, returns });
  }

  it("hold each next state and its radius, for any parameter of its interval", () => {
    const [proved, random] = [provedSet(1), new Random(1)];
    for (let k = 0; k < 1000; k++) {
      const [x, v, u, g] = [
        [-0.9, 0.9],
        [-2, 2],
        [-1, 2],
        [0.9, 1.1],
      ].map((range) => random.uniform(...range));
      const next = [x + 0.1 * v, v + 0.1 * (g * Math.sin(x) + Math.fround(u))];
      const bounds = proved.successors(proved.standingAt(Float32Array.of(x, v)).states, [u]);
      for (const [i, value] of next.entries()) expect(value).to.be.within(...bounds[i]);
      expect(squaredRadius(ellipsoid, next)).to.be.within(...proved.squaredRadii(bounds));
    }
  });

  it("do not exist for a state or an action at which the model is not credible", () => {
    const proved = provedSet(1);
    const from = (x, u) => proved.successors(proved.standingAt(Float32Array.of(x, 0)).states, [u]);
    expect([from(0, -1.5), from(1.5, 0)]).to.eql([undefined, undefined]);
    expect(from(0, -1)).to.have.length(2);
  });

  it("cover a state outside the ellipsoid only while the agent has steps left to return in", () => {
    const statuses = (...xs) => {
      const standings = [];
      for (const x of xs) standings.push(provedSet(3).standingAt(Float32Array.of(x, 0), standings.at(-1)));
      return standings.map(({ status }) => status);
    };
    const [covered, outside, contradicted] = ["covered", "outside", "contradicted"];
    expect(statuses(0.8, 0, 0.8, 0.8, 0, 0.8)).to.eql([outside, covered, covered, covered, covered, covered]);
    expect(statuses(0, 0.8, 0.8, 0.8, 0)).to.eql([covered, covered, covered, contradicted, contradicted]);
    expect(statuses(0, 1.1)).to.eql([covered, contradicted]);
    expect(statuses(0, Number.NaN)).to.eql([covered, contradicted]);
  });
});
