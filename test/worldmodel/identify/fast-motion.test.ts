import { expect } from "chai";
import { matchTerms } from "../../../benchmarks/identification/match-terms.ts";
import { explain } from "../../../worldmodel/explain/explain.ts";
import { fitModel } from "../../../worldmodel/identify/fit.ts";
import { logged, within } from "../../support/systems.ts";

const dt = 0.02;
const plain = (...names) => names.map((name) => ({ name, unit: "", kind: "other" }));
const motor = (rate) => ({
  variables: plain("current", "speed"),
  derivative: ([current, speed], [u]) => [rate * (1.5 * u - current - 0.3 * speed), 7 * current - 2 * speed],
  terms: { current: { u: 1.5 * rate, current: -rate, speed: -0.3 * rate }, speed: { current: 7, speed: -2 } },
});

function expectFound(system) {
  const { description, episodes, terms } = logged({ dt, start: within(1, 1), episodes: 4, steps: 60, ...system })();
  const origin = { env: "System-v0", settings: {}, seed: "0", agentSteps: 0 };
  const model = { origin, ...fitModel(description, episodes, { seed: 0, calibrates: false }) };
  const { found, missing, extra } = matchTerms(model, explain(model, description).equations, terms);
  expect([...missing, ...extra]).to.deep.equal([]);
  for (const { term, value, estimate } of found) expect(estimate, term).to.be.closeTo(value, Math.abs(value) / 1000);
  expect(model.sensors).to.equal(undefined);
  return model.members[0].integrator;
}

describe("identifying a variable that is fast beside the step", () => {
  for (const span of [0.6, 1.2, 1.8, 3.5]) {
    it(`finds a motor's own terms where a step spans ${span} time constants`, () => {
      expect(expectFound(motor(span / dt)).method).to.equal("rk4");
    });
  }

  it("gives the rate in continuous time where a coarse integrator would fit as well with another", () => {
    expectFound({
      variables: plain("x"),
      derivative: ([x], [u]) => [65 * (2 * u - x)],
      start: within(1),
      terms: { x: { u: 130, x: -65 } },
    });
  });

  it("keeps a simulator's coarse Euler step where that needs fewer terms", () => {
    const system = motor(0.7 / dt);
    const step = (state, input) => system.derivative(state, input).map((slope, i) => state[i] + dt * slope);
    expect(expectFound({ ...system, step })).to.deep.equal({ method: "euler", substeps: 1 });
  });
});
