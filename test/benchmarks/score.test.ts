import { expect } from "chai";
import { generateSystem } from "../../benchmarks/identification/generate.ts";
import { matchTerms } from "../../benchmarks/identification/match-terms.ts";
import { scoreModel } from "../../benchmarks/identification/score.ts";
import { caseOf, totalsOf } from "../../benchmarks/identification/totals.ts";
import { parse } from "../../numerics/expression/parse.ts";
import { coefficientsOf } from "../../worldmodel/model/dynamics/coefficients.ts";
import { Symbols } from "../../worldmodel/model/dynamics/symbols.ts";
import { controlsFor } from "../../worldmodel/model/equations/controls.ts";

/** A model with these terms, as plain forces, and its equations with standard errors of 1%. */
function modelOf({ description, truth }, terms = truth.terms, changes = {}) {
  const lag = (of) => ({ name: `${of}_lagged`, unit: "", role: "lag", of, noise: 0, start: [0, 0], overall: [0, 1] });
  const form = {
    structure: description,
    controls: controlsFor(description),
    hidden: truth.lags.map((_, k) => lag(description.actions[k])),
    delays: truth.delay
      ? description.actions.map((_, component) => ({ component, steps: truth.delay, initial: 0 }))
      : [],
    guards: [],
    ...changes,
  };
  const symbols = new Symbols(form);
  const rates = description.variables.flatMap(({ name, of }) => (of ? [{ variable: of, term: name, value: 1 }] : []));
  const best = {
    terms: [...rates, ...terms].map(({ variable, term, value }) => ({
      ...{ kind: "force", variable, value },
      basis: parse(term, symbols.order),
    })),
    inner: {},
    integrator: { method: "rk4", substeps: 1 },
  };
  const explained = Object.entries(coefficientsOf(best, symbols)).map(([variable, all]) => ({
    variable,
    terms: all.map(({ term, value }) => ({ term, stderr: Math.abs(value) / 100 })),
  }));
  return [{ ...form, members: [best] }, explained];
}

describe("the score of a model of a generated system", () => {
  const { truth, ...generated } = generateSystem(30);
  const samples = truth.samples().slice(0, 100);
  const system = { ...generated, truth: { ...truth, samples: () => samples } };
  const score = (terms, changes) => scoreModel(...modelOf(system, terms, changes), system.truth);
  const scaled = (factor) =>
    system.truth.terms.map((each) => ({
      ...each,
      value: each.value * (each.term === "u_lagged" && each.variable === "v" ? factor : 1),
    }));

  it("is perfect for the true equations", () => {
    expect(system.label).to.match(/^cart and pole; quadratic friction.*lag.*delay 4/);
    const { error, ...rest } = score();
    expect(error).to.be.below(1e-12);
    expect(rest).to.deep.equal({ coefficients: 9, covered: 9, missing: [], extra: [] });
  });

  it("covers a coefficient within 1.96 standard errors, and no further", () => {
    expect([1.019, 1.021].map((factor) => score(scaled(factor)).covered)).to.deep.equal([9, 8]);
  });

  it("has an error in proportion to that of the input's gain", () => {
    expect(score(scaled(1.2)).error / score(scaled(1.1)).error).to.be.closeTo(2, 1e-9);
  });

  it("scores the lag's own equation", () => {
    const terms = system.truth.terms.map((each) =>
      each.variable === "u_lagged" ? { ...each, value: 1.1 * each.value } : each,
    );
    expect(score(terms).error).to.be.closeTo(0.1, 1e-9);
  });

  it("counts a term that is left out as not covered, and names a false one", () => {
    const terms = system.truth.terms.map((each) => (each.term === "abs(v)*v" ? { ...each, term: "v^3" } : each));
    expect(score(terms)).to.deep.include({ covered: 8, missing: ["v': abs(v)*v"], extra: ["v': v^3"] });
  });

  it("calls a wrong delay or a missing lag a miss, which counts against a faithful verdict", () => {
    const late = score(undefined, { delays: [{ component: 0, steps: 3, initial: 0 }] });
    const direct = system.truth.terms.flatMap((each) =>
      each.variable === "u_lagged" ? [] : [{ ...each, term: each.term.replace("u_lagged", "u") }],
    );
    expect(late).to.include({ error: null, miss: "delay 3" });
    expect(score(direct, { hidden: [] })).to.include({ error: null, miss: "no u_lagged", covered: 6 });
    const outcomes = [late, score()].map((each) => ({ ...caseOf(system), ...each, status: "faithful", cpuSeconds: 1 }));
    expect(totalsOf(outcomes)[0]).to.include({ systems: 2, right: 1, exact: 1, wrongAndFaithful: 1 });
  });

  it("finds a term that is written as a multiple of the true one", () => {
    const model = modelOf(system, [{ variable: "omega", term: "cos(theta)*sin(theta)", value: 3 }]);
    const { found, extra } = matchTerms(...model, [{ variable: "omega", term: "sin(2*theta)", value: 1.5 }]);
    expect(found[0].estimate).to.be.closeTo(1.5, 1e-12);
    expect(found[0].stderr).to.be.closeTo(0.015, 1e-12);
    expect(extra).to.deep.equal([]);
  });
});
