import { expect } from "chai";
import { explain } from "../../../worldmodel/explain/explain.ts";
import { fitModel } from "../../../worldmodel/identify/fit.ts";
import { coordinate, logged } from "../../support/systems.ts";

function reasonsOf(system) {
  const { description, episodes } = logged({ dt: 0.1, episodes: 4, steps: 60, terms: {}, ...system })();
  const origin = { env: "System-v0", settings: {}, seed: "0", agentSteps: 0 };
  return explain({ origin, ...fitModel(description, episodes, { seed: 0 }) }, description).verdict.reasons;
}

describe("the validation of variables that do not move smoothly", () => {
  it("runs free for whole episodes beside a variable that never changes", () => {
    const reasons = reasonsOf({
      variables: [...coordinate("x", "v"), { name: "c", unit: "", kind: "other" }],
      derivative: ([x, v], [u]) => [v, u - 3 * x - 0.5 * v, 0],
      start: (draws) => [draws.uniform(-1, 1), draws.uniform(-1, 1), 2.3],
    });
    expect(reasons).to.include("Free runs of up to 60 steps stay in range.");
  });

  it("tests the bands on the flags where there is nothing else", () => {
    const reasons = reasonsOf({
      variables: ["a", "b"].map((name) => ({ name, unit: "", kind: "flag" })),
      step: ([a, b]) => [b, a],
      start: () => [0, 1],
    });
    expect(reasons).to.include("Its 90% bands hold 100% of the real values, at their worst horizon.");
  });
});
