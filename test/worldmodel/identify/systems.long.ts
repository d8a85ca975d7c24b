import { expect } from "chai";
import { generateSystem } from "../../../benchmarks/identification/generate.ts";
import { matchTerms } from "../../../benchmarks/identification/match-terms.ts";
import { scoreModel, toleranceOf } from "../../../benchmarks/identification/score.ts";
import { explain } from "../../../worldmodel/explain/explain.ts";
import { fitModel } from "../../../worldmodel/identify/fit.ts";
import { SYSTEMS } from "../../support/systems.ts";

function identify({ description, episodes }, terms) {
  const origin = { env: "System-v0", settings: {}, seed: "0", agentSteps: 0 };
  const model = { origin, ...fitModel(description, episodes, { seed: 0 }) };
  const { equations, verdict } = explain(model, description);
  const printed = [...equations.map(({ text }) => text), verdict.headline, ""].join("\n");
  return { model, equations, verdict, printed, ...matchTerms(model, equations, terms) };
}

function expectTrueTerms({ found, missing, verdict, printed }, status = "faithful") {
  expect(missing, printed).to.deep.equal([]);
  for (const { variable, term, value, estimate } of found)
    expect(estimate, `${term} in ${variable}'`).to.be.closeTo(value, Math.abs(value) / 100);
  expect(verdict.status, printed).to.equal(status);
}

describe("identification", () => {
  for (const [name, record] of Object.entries(SYSTEMS)) {
    it(`finds the truth about the system "${name}"`, () => {
      const system = record();
      const result = identify(system, system.terms);
      const { model, extra, printed } = result;
      // A glitch in a log cannot be told from a real event that the dream lacks.
      expectTrueTerms(result, name === "outliers" ? "doubtful" : "faithful");
      if (system.hasMoreTerms) expect(model.hidden, printed).to.have.length(system.hidden.length);
      else {
        expect(extra, printed).to.deep.equal([]);
        expect(model.hidden.map((each) => each.name)).to.have.members(system.hidden);
      }
      expect(model.delays.map(({ component, steps }) => ({ component, steps }))).to.deep.equal(system.delays);
      for (const { initial } of model.delays) expect(initial).to.be.closeTo(system.initial, 0.01);
      expect(model.guards).to.have.length(system.guards.length);
      for (const [i, { at, ...guard }] of system.guards.entries()) {
        expect(model.guards[i]).to.include(guard);
        expect(model.guards[i].at).to.be.closeTo(at, Math.abs(at) / 100);
      }
    });
  }

  // The first seeds, as they come. Under sensor noise the data do not give every coefficient to 1%.
  for (const seed of [0, 1, 2, 3, 4, 5]) {
    it(`finds the truth about the generated system ${seed}`, () => {
      const system = generateSystem(seed);
      const result = identify(system, system.truth.terms);
      const score = scoreModel(result.model, result.equations, system.truth);
      const context = `${system.label}\n${result.printed}`;
      expect(score.miss, context).to.equal(undefined);
      expect(score.error, context).to.be.at.most(toleranceOf(system.traits.noise));
      expect([...score.missing, ...score.extra], context).to.deep.equal([]);
      expect(result.verdict.status, context).to.equal("faithful");
      if (system.traits.noise === 0) expectTrueTerms(result);
    });
  }
});
