import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "chai";
import { explain } from "../../../worldmodel/explain/explain.ts";
import { fingerprintOf, loadModel, saveModel } from "../../../worldmodel/model/model-file.ts";
import { withConstants } from "../../../worldmodel/runtime/what-if.ts";
import { force, GUARDS, hiddenVariable, inertia, laggedModel, potential } from "../../support/equations.ts";
import { scratchFolders } from "../../support/files.ts";

describe("stored equations", () => {
  const scratch = scratchFolders();
  const model = laggedModel({ guards: GUARDS });
  const loaded = (json) => {
    const folder = scratch();
    writeFileSync(join(folder, "model.json"), JSON.stringify(json));
    return loadModel(folder);
  };
  const refusalOf = (json) =>
    loaded(json).then(
      () => "it opened",
      ({ message }) => message,
    );
  const stored = { format: "lucidgym-model", version: 2, ...model };

  it("are read back whole", async () => {
    const folder = scratch();
    await saveModel(folder, model);
    const { members, hidden, delays, guards } = await loadModel(folder);
    expect(model).to.deep.include({ members, hidden, delays, guards });
  });

  const [equations] = model.members;
  const withTerm = (term) => ({ members: [{ ...equations, terms: [...equations.terms, term] }] });
  const withBasis = (basis) => withTerm(force("x_dot", basis, 1));
  const withHidden = (...more) => ({ hidden: [...model.hidden, ...more.map((each) => hiddenVariable(...each))] });
  const deep = Array.from({ length: 40 }).reduce((inner) => ["sin", inner], "x");
  for (const [message, change] of [
    ["has the unknown symbol y", withBasis("y")],
    ["has the unknown symbol toString", withBasis("toString")],
    ["basis: is not an expression", withBasis(["eval", "x"])],
    ["terms[7].basis: is not an expression", withBasis(deep)],
    ["multiplies out to more than", withBasis(["*", ...new Array(60).fill(["+", "x", "x_dot"])])],
    ["x_dot'[push_lagged'^2] is not linear in the derivatives", withBasis(["^", "push_lagged'", 2])],
    ["x_dot'[sign(x_dot')] is not linear", withBasis(["sign", "x_dot'"])],
    ["x_dot'*push_lagged'] is not linear", withBasis(["*", "x_dot'", "push_lagged'"])],
    ["may not hold the derivative x'", withBasis("x'")],
    ["V[x_dot'] may not hold the derivative", withTerm(potential("x_dot'", 1))],
    ["acts on y", withTerm(force("y", "x", 1))],
    ["names x, which is not a rate", withTerm(inertia("x", "x", 1, 1))],
    ["couples x_dot, which has no inertia", withTerm(inertia("x_dot", "push_lagged", 1, 1))],
    ["x_dot'[push_lagged] stands for two things", withBasis("push_lagged")],
    ["the name x stands for two things", { members: [{ ...equations, inner: { k: 1, x: 2 } }] }],
    ['"covariance" does not fit', withBasis("x")],
    ['"rivals" does not fit', { rivals: [{ weight: 0.1, equations: withBasis("y").members[0] }] }],
    ["integrator.substeps", { members: [{ ...equations, integrator: { method: "rk4", substeps: 0 } }] }],
    ["the name push is taken", withHidden(["push", "state", "x"])],
    ["which is not an input", withHidden(["late", "lag", "x"])],
    ["which is not a variable", withHidden(["wind", "disturbance", "y"])],
    ["x has two rates", withHidden(["speed", "rate", "x"])],
    ["a derivative of itself", withHidden(["a", "rate", "b"], ["b", "rate", "a"])],
    ["has no component 1", { delays: [{ component: 1, steps: 1, initial: 0 }] }],
    ["has two delays", { delays: [...model.delays, ...model.delays] }],
    ["a saturation needs a variable without a rate", { guards: [{ ...GUARDS[0], variable: "x" }] }],
    ["a wall needs a variable with a rate", { guards: [{ ...GUARDS[1], variable: "x_dot" }] }],
    ["which y is not", { guards: [{ ...GUARDS[2], variable: "y" }] }],
  ]) {
    it(`are refused with: ${message}`, async () => {
      expect(await refusalOf({ ...stored, ...change }))
        .to.contain("model.json is damaged")
        .and.contain(message);
    });
  }

  describe("of version 1", () => {
    const folder = fileURLToPath(new URL("../../fixtures/releases/1e48471/models/plain", import.meta.url));
    const text = readFileSync(join(folder, "model.json"), "utf8");

    it("keep their fingerprint, also when saved again, until they are changed", async () => {
      const [old, copy] = [await loadModel(folder), scratch()];
      await saveModel(copy, old);
      const released = createHash("sha256").update(text).digest("hex");
      expect([old, await loadModel(copy)].map(fingerprintOf)).to.deep.equal([released, released]);
      const [{ name }] = explain(old, old.structure).parameters;
      expect(fingerprintOf(withConstants(old, [], { [name]: 2 }))).not.to.equal(released);
    });

    it("are explained as one-step maps, and their stops become guards", async () => {
      const json = JSON.parse(text);
      const { name } = json.structure.variables[1];
      const old = await loaded({ ...json, stops: [{ name, side: 1, at: 8 }] });
      expect(old.guards).to.deep.equal([{ kind: "saturation", variable: name, side: 1, at: 8 }]);
      const { integrator } = explain(old, old.structure);
      expect(integrator).to.include({ method: "euler", oneStep: true });
      expect(integrator.text).to.contain("the change in one step");
    });

    it("are refused by the place of their damage", async () => {
      const json = { ...JSON.parse(text), members: [{ x: [{ factors: "x", coefficient: 1 }] }] };
      expect(await refusalOf(json)).to.contain("is damaged: members[0].x[0].factors");
    });
  });
});
