import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { structureOf } from "../../../envs/core/schema.ts";
import { Random } from "../../../numerics/random.ts";
import { setThreads } from "../../../numerics/threads/pool.ts";
import { transitionsOf } from "../../../worldmodel/data/transitions.ts";
import { estimateOf, portableEstimate } from "../../../worldmodel/identify/estimator/portable.ts";
import { fitModel } from "../../../worldmodel/identify/fit.ts";
import { edited } from "../../../worldmodel/identify/search/edits.ts";
import { Neighbourhood } from "../../../worldmodel/identify/search/neighbourhood.ts";
import { Search } from "../../../worldmodel/identify/search/search.ts";
import { countWork } from "../../../worldmodel/identify/shared-work.ts";
import { saveModel } from "../../../worldmodel/model/model-file.ts";
import { scratchFolders } from "../../support/files.ts";
import { coordinate, logged, within } from "../../support/systems.ts";

const ORIGIN = { env: "Spring-v0", settings: {}, seed: "0", agentSteps: 0 };
const SPRING = { variables: coordinate("x", "v"), terms: {}, dt: 0.05, episodes: 5, steps: 80 };

/** An unmeasured state drives it, and its readings are noisy. */
const hidden = logged({
  ...SPRING,
  start: within(1, 1, 1),
  derivative: ([x, v, z], [u]) => [v, -4 * x - 0.3 * v + 2 * z + u, -0.8 * z + x],
  read: (value, draws) => value + draws.uniform(-1e-3, 1e-3),
});

/** No term of the library gives its force, so it needs networks. */
const bumpy = logged({
  ...SPRING,
  start: within(1, 2),
  derivative: ([x, v], [u]) => [v, -4 * x + u + 3 * Math.exp(-8 * (x - 0.3 * v) ** 2) * Math.sin(3 * v + u)],
});

describe("a fit on several threads", () => {
  const scratch = scratchFolders();
  before(() => countWork(Infinity));
  afterEach(() => setThreads(1));

  it("rebuilds an estimate from its plain data to the last bit", () => {
    const { description, episodes } = hidden();
    const steps = transitionsOf(episodes, description);
    const recording = { structure: structureOf(description), steps, rows: [...steps.elapsed.keys()] };
    const original = new Search(recording, new Random(0)).run(() => {});
    expect(original.model.hidden).to.not.deep.equal([]);
    const rebuilt = estimateOf(structuredClone(portableEstimate(original)));
    expect(rebuilt).to.not.equal(original);
    const [found, wanted] = [rebuilt, original].map((estimate) => ({
      record: estimate.record,
      innovations: estimate.kalman.innovations,
      states: estimate.states,
      gram: Neighbourhood.of(estimate).problem.gram,
      next: edited(estimate.refit(estimate.model)).record,
    }));
    expect(found).to.deep.equal(wanted);
  });

  for (const [name, system, has] of [
    ["a hidden state", hidden, (model) => model.hidden.length > 0],
    ["networks", bumpy, (model) => model.residuals.every(Boolean)],
  ]) {
    it(`gives the same bytes on 1, 2 and 3 for a model with ${name}`, async () => {
      const { description, episodes } = system();
      const files = [];
      for (const threads of [1, 2, 3]) {
        setThreads(threads);
        const model = { origin: ORIGIN, ...fitModel(description, episodes, { seed: 0, calibrates: false }) };
        expect(has(model)).to.equal(true);
        const folder = scratch();
        await saveModel(folder, model);
        // It names the file of weights by their hash.
        files.push(readFileSync(join(folder, "model.json"), "utf8"));
      }
      expect(new Set(files).size).to.equal(1);
    }).timeout(300_000);
  }
});
