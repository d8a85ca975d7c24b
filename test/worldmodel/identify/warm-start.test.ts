import { expect } from "chai";
import { Random } from "../../../numerics/random.ts";
import { fitModel } from "../../../worldmodel/identify/fit.ts";
import { warmStartFrom } from "../../../worldmodel/identify/warm-start.ts";
import { parametersOf } from "../../../worldmodel/model/dynamics/equations.ts";
import { fingerprintOf, loadModel, saveModel } from "../../../worldmodel/model/model-file.ts";
import { scratchFolders } from "../../support/files.ts";
import { coordinate, logged, within } from "../../support/systems.ts";

const ORIGIN = { env: "Spring-v0", settings: {}, seed: "0", agentSteps: 0 };

/** A spring with the given acceleration, and a wall at 0.9. */
const spring = (acceleration, reach, episodes) =>
  logged({
    ...{ variables: coordinate("x", "v"), terms: {}, dt: 0.04, episodes, steps: 50 },
    start: (draws) => [draws.uniform(-reach, 0), draws.uniform(-reach, reach)],
    step([x, v], [u]) {
      const speed = v + 0.04 * acceleration(x, v, u);
      return x + 0.04 * speed > 0.9 ? [0.9, -0.7 * speed] : [x + 0.04 * speed, speed];
    },
  })();

const hardening = (x, v, u) => 0.5 * u - 6 * x - 2 * x ** 3 - 0.3 * v;

describe("a fit that starts from an earlier model", () => {
  const scratch = scratchFolders();
  const fitted = ({ description, episodes }, earlier?) => ({
    origin: ORIGIN,
    ...fitModel(description, episodes, { seed: 0, calibrates: false, earlier }),
  });
  async function stored(model) {
    const folder = scratch();
    await saveModel(folder, model);
    return loadModel(folder);
  }
  function expectHardening({ members: [equations] }) {
    const found = Object.fromEntries([...parametersOf(equations)].map(([name, value]) => [name, +value.toFixed(3)]));
    expect(found).to.deep.equal({ "v'[u]": 0.5, "v'[x]": -6, "v'[x^3]": -2, "v'[v]": -0.3 });
  }

  it("leaves a wrong structure", async () => {
    const wrong = fitted(spring((x, v, u) => u * v - 3 * Math.sign(x) - v * Math.abs(v), 0.2, 4));
    const system = spring(hardening, 0.6, 8);
    expect(warmStartFrom(await stored(wrong), system.description)).to.not.equal(undefined);
    expectHardening(fitted(system, await stored(wrong)));
  });

  it("finds a wall that only the new steps show", async () => {
    const [gentle, wide] = [spring(hardening, 0.3, 3), spring(hardening, 1.6, 14)];
    const earlier = await stored(fitted(gentle));
    expect(earlier.guards).to.deep.equal([]);
    const model = fitted({ ...wide, episodes: [...gentle.episodes, ...wide.episodes] }, earlier);
    expect(model.guards.map(({ kind, at }) => [kind, +at.toFixed(3)])).to.deep.equal([["wall", 0.9]]);
    expectHardening(model);
  });

  it("keeps a disturbance that the steps still show", async () => {
    const random = new Random(0);
    const windy = logged({
      ...{ variables: coordinate("x", "v"), terms: {}, dt: 0.04, episodes: 8, steps: 100 },
      start: within(1, 1, 1),
      step([x, v, wind], [u]) {
        const speed = v + 0.04 * (2 * u - 6 * x + wind);
        return [x + 0.04 * speed, speed, 0.9 * wind + 0.3 * random.gaussian()];
      },
    })();
    const earlier = await stored(fitted({ ...windy, episodes: windy.episodes.slice(0, 4) }));
    for (const { hidden } of [earlier, fitted(windy, earlier)])
      expect(hidden.map(({ role, of }) => [role, of])).to.deep.equal([["disturbance", "v"]]);
  });

  it("gives the same model when it is repeated with its own stored result", async () => {
    const system = spring(hardening, 0.6, 6);
    const first = fitted(system, await stored(fitted({ ...system, episodes: system.episodes.slice(0, 2) })));
    expect(fingerprintOf(fitted(system, await stored(first)))).to.equal(fingerprintOf(first));
  });

  it("searches afresh where the description has changed", async () => {
    const system = spring(hardening, 0.6, 4);
    const renamed = { ...system, description: { ...system.description, variables: coordinate("y", "w") } };
    expect(fingerprintOf(fitted(renamed, await stored(fitted(system))))).to.equal(fingerprintOf(fitted(renamed)));
  });
});
