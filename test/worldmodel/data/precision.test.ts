import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import { assumedFor, loadData } from "../../../cli/data.ts";
import cartPole from "../../../envs/builtin/cartpole.ts";
import { withoutSimulator } from "../../../envs/core/described.ts";
import { Layout } from "../../../envs/core/layout.ts";
import { structureOf } from "../../../envs/core/schema.ts";
import { Random } from "../../../numerics/random.ts";
import { digestOf } from "../../../worldmodel/data/dataset.ts";
import { loadDataSet, saveDataSet } from "../../../worldmodel/data/dataset-file.ts";
import { arePrintedFloat32, resolutionOf } from "../../../worldmodel/data/resolution.ts";
import { transitionsOf } from "../../../worldmodel/data/transitions.ts";
import { fitModel } from "../../../worldmodel/identify/fit.ts";
import { coefficientsOf } from "../../../worldmodel/model/dynamics/coefficients.ts";
import { Symbols } from "../../../worldmodel/model/dynamics/symbols.ts";
import { scratchFolders } from "../../support/files.ts";
import { csvOf, tableOf } from "../../support/logs.ts";
import { randomPlay } from "../../support/models.ts";

const DT = 0.04;
const unbounded = { type: "box", low: [-Infinity, -Infinity], high: [Infinity, Infinity] };
const cart = {
  observationSpace: unbounded,
  actionSpace: { type: "discrete", n: 3 },
  dt: DT,
  maxEpisodeSteps: 50,
  variables: [
    { name: "x", unit: "m", kind: "position" },
    { name: "v", unit: "m/s", kind: "rate", of: "x" },
  ],
  task: { reward: () => 0 },
};

/** x' = v and v' = 3 (action - 1) - 0.7 v - stiffness (x - centre), by Euler's method. */
function drives({ centre, spread = 1, stiffness = 0, stored = (value) => value }) {
  const random = new Random(3);
  return Array.from({ length: 12 }, () => {
    let [x, v] = [centre + spread * random.gaussian(), random.gaussian()];
    const actions = Float64Array.from({ length: 50 }, () => Math.floor(3 * random.random()));
    const observations = [x, v];
    for (const action of actions) {
      [x, v] = [x + DT * v, v + DT * (3 * (action - 1) - 0.7 * v - stiffness * (x - centre))];
      observations.push(x, v);
    }
    const rest = { rewards: new Float64Array(50), scene: new Float64Array(), ending: undefined, truncated: true };
    return { observations: Float64Array.from(observations, stored), actions, ...rest };
  });
}

/** As NumPy prints a float32. */
function shortest(value) {
  for (let digits = 1; ; digits++)
    if (Math.fround(Number(value.toPrecision(digits))) === Math.fround(value)) return Number(value.toPrecision(digits));
}

describe("the precision of recorded numbers", () => {
  const folder = scratchFolders();
  const plugin = withoutSimulator("Cart", cart);
  function logged(episodes, of = plugin) {
    const path = join(folder(), "log.csv");
    writeFileSync(path, csvOf(tableOf(episodes)));
    return loadData(path, of);
  }
  function fitted(episodes) {
    const model = fitModel(cart, episodes, { seed: 0, calibrates: false });
    const { x, v } = coefficientsOf(model.members[0], new Symbols(model));
    const byTerm = (terms) => Object.fromEntries(terms.map(({ term, value }) => [term, value]));
    return { x: byTerm(x), v: byTerm(v) };
  }

  for (const [name, place] of Object.entries({
    "near zero": { centre: 0 },
    "far from zero": { centre: -7.3e6 },
    "spread over a wide range": { centre: 0, spread: 2e6 },
  })) {
    it(`finds the equations of a variable ${name}`, async () => {
      const { episodes } = await logged(drives(place));
      expect(episodes).to.deep.equal(drives(place));
      const { x, v } = fitted(episodes);
      expect(x).to.have.all.keys("v");
      expect(x.v).to.be.closeTo(1, 1e-6);
      expect(v.v).to.be.closeTo(-0.7, 1e-6);
      expect(v).not.to.have.property("x");
    });
  }

  it("finds a spring whose rest position is far from zero", async () => {
    const { v } = fitted((await logged(drives({ centre: 8e5, stiffness: 5 }))).episodes);
    expect(v.x).to.be.closeTo(-5, 1e-5);
    expect(v.v).to.be.closeTo(-0.7, 1e-5);
  });

  for (const [name, stored] of Object.entries({
    float32: Math.fround,
    "three decimals": (value) => Number(value.toFixed(3)),
  })) {
    it(`finds the motion far from zero through rounding to ${name}`, async () => {
      const { x, v } = fitted((await logged(drives({ centre: 8e5, stored }))).episodes);
      expect(x.v).to.be.closeTo(1, 0.05);
      expect(v.v).to.be.closeTo(-0.7, 0.01);
    });
  }

  it("gives float32 observations back exactly, and the same digests, from their shortest print", async () => {
    const played = randomPlay(cartPole, 200);
    const printed = played.map((each) => ({ ...each, observations: Float64Array.from(each.observations, shortest) }));
    const { episodes } = await logged(printed, cartPole);
    expect(episodes.map(({ observations }) => [...observations])).to.deep.equal(
      played.map(({ observations }) => [...observations]),
    );
    expect(episodes.map(digestOf)).to.deep.equal(played.map(digestOf));
  });

  it("tells printed float32 from other numbers", () => {
    const columns = fc.tuple(fc.nat(1000), fc.integer({ min: -6, max: 6 })).map(([seed, power]) => {
      const random = new Random(seed);
      return Array.from({ length: 50 }, () => 10 ** power * random.gaussian());
    });
    const holds = fc.property(columns, (values) => {
      const printed = (digits, all) => all.map((value) => Number(value.toPrecision(digits)));
      const singles = values.map(Math.fround);
      const forms = [singles.map(shortest), printed(9, singles), values, printed(9, values), printed(4, values)];
      expect(forms.map(arePrintedFloat32)).to.deep.equal([true, true, false, false, false]);
    });
    fc.assert(holds, { seed: 1, numRuns: 50 });
    expect(arePrintedFloat32([800000.1, 800000.2, 800000.3])).to.equal(false);
  });

  it("keeps the digits of an action whose range is far from zero", async () => {
    const steered = withoutSimulator("Steered", { ...cart, actionSpace: { type: "box", low: [8e5], high: [8e5 + 1] } });
    const given = drives({ centre: 0 }).map((each) => ({ ...each, actions: each.actions.map((a) => 8e5 + a / 7) }));
    expect((await logged(given, steered)).episodes).to.deep.equal(given);
  });

  it("gives each variable's resolution, from episodes and from transitions", () => {
    const scaled = { ...cart, variables: [{ ...cart.variables[0], scale: 0.3 }, cart.variables[1]] };
    for (const [stored, step] of [
      [(value) => value, 2 ** -52 * 300],
      [Math.fround, 2 ** -23 * 300],
      [(value) => Number(value.toFixed(2)), 0.01],
      [(value) => Math.fround(Number(value.toFixed(2))), 0.01],
      [(value) => Number(value.toPrecision(6)), 0.001],
      [Math.round, 2 ** -23 * 300],
    ]) {
      const episodes = drives({ centre: 300, stored });
      for (const data of [episodes, transitionsOf(episodes, scaled)])
        expect(resolutionOf(data, new Layout(scaled))[0] / (0.3 * step)).to.be.closeTo(1, 0.01);
    }
    const turning = { ...cart, variables: [{ name: "a", unit: "rad", kind: "angle", observedAs: "cos-sin" }] };
    const observations = Float64Array.from({ length: 100 }, (_, i) =>
      Math.cos((i >> 1) - (i % 2) * (Math.PI / 2)).toFixed(3),
    );
    expect(resolutionOf([{ observations }], new Layout(turning))).to.deep.equal([0.001]);
  });

  it("saves float64 observations exactly, also beside float32 ones", async () => {
    const [first, ...rest] = drives({ centre: 8e5 });
    const single = { ...first, observations: Float32Array.from(first.observations) };
    const origin = { env: "Cart", settings: {}, seed: "0", agentSteps: 0, structure: structureOf(cart) };
    const path = join(folder(), "data.parquet");
    await saveDataSet(path, { ...origin, episodes: [single, ...rest] });
    const widened = { ...first, observations: Float64Array.from(single.observations) };
    expect(await loadDataSet(path)).to.deep.equal({ ...origin, episodes: [widened, ...rest] });
  });

  it("says when the dream's observations are too coarse for a variable", async () => {
    const [note, ...others] = assumedFor(plugin, await logged(drives({ centre: 8e5 })));
    expect(note).to.contain("x is about 800,000 in size").and.contain("are 0.063 apart");
    expect(others).to.deep.equal([]);
    expect(assumedFor(cartPole, await logged(randomPlay(cartPole, 100), cartPole)).join()).not.to.contain("float32");
  });
});
