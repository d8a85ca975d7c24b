import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { loadPlugins, pluginOrDescribed } from "../../../cli/plugins.ts";
import { staleness } from "../../../envs/core/schema.ts";
import { declaredTerms } from "../../../worldmodel/model/dynamics/declared-terms.ts";
import { Symbols } from "../../../worldmodel/model/dynamics/symbols.ts";
import { controlsFor } from "../../../worldmodel/model/equations/controls.ts";
import { hiddenVariable } from "../../support/equations.ts";
import { scratchFolders } from "../../support/files.ts";

describe("a description's candidate terms", () => {
  const scratch = scratchFolders();
  const written = (name, text) => {
    const file = join(scratch(), name);
    writeFileSync(file, text);
    return file;
  };
  async function described(terms) {
    const json = {
      ...{ id: "Hill", maxEpisodeSteps: 9, terms },
      variables: [{ name: "x", kind: "position" }, { name: "fit1" }],
      actionSpace: { type: "discrete", n: 2 },
      actions: ["off", "on"],
    };
    return (await pluginOrDescribed(new Map(), written("hill.json", JSON.stringify(json)))).describe();
  }
  const termsOf = (structure, hidden = []) =>
    declaredTerms(new Symbols({ structure, controls: controlsFor(structure), hidden, guards: [] }));

  it("become expressions, with a free name for each number to fit, and without constant factors", async () => {
    expect(termsOf(await described(["cos(fit(3)*x)", "-2*[on]*fit1", "fit(5)*tanh(x - fit(-1))"]))).to.deep.equal([
      { basis: ["cos", ["*", "fit2", "x"]], inner: { fit2: 3 } },
      { basis: ["*", "[on]", "fit1"], inner: {} },
      { basis: ["tanh", ["+", "x", ["*", -1, "fit4"]]], inner: { fit4: -1 } },
    ]);
  });

  it("may hold a derived rate, and then wait until the model has it", async () => {
    const structure = await described(["x_dot^3"]);
    expect(termsOf(structure)).to.deep.equal([]);
    expect(termsOf(structure, [hiddenVariable("x_dot", "rate", "x")])).to.have.length(1);
  });

  it("make no model or data set stale", async () => {
    expect(staleness(await described(undefined), await described(["x^3"]))).to.equal(undefined);
  });

  for (const [terms, message] of [
    [["x", "y^2"], 'terms[1]: the expression "y^2" names y, which is not one of x, fit1, [on]'],
    [["process.exit(1)"], "names process"],
    [["erf(x)"], "calls erf"],
    [["x'"], "needs an operator"],
    [["sin(x"], 'needs ")"'],
    [["fit(x)"], "needs a number in fit()"],
    [["x^fit(2)"], "needs a number as each exponent"],
    [["sin(fit(2))"], "is a constant"],
    [[`sin(x${"+fit(1)".repeat(5)})`], "at most 4 numbers to fit"],
    [[`${"(".repeat(30)}x${")".repeat(30)}`], "nested too deeply"],
    [[`x${"*(x+1)".repeat(70)}`], "multiplies out to more than"],
    [["x+".repeat(300)], "longer than 500"],
    [new Array(33).fill("x"), "at most 32 terms"],
    ["x^2", "terms: Invalid input"],
  ]) {
    it(`are refused with: ${message}`, async () => {
      const refusal = await described(terms).catch((error) => error.message);
      expect(refusal).to.contain("hill.json is not a valid description").and.contain(message);
    });
  }

  it("are checked when a plugin is loaded", async () => {
    const pendulum = new URL("../../support/pendulum.mjs", import.meta.url);
    const plugin = (term) =>
      written(
        "mine.mjs",
        `import swing from "${pendulum}";
        export default { ...swing, describe: () => ({ ...swing.describe(), terms: ["${term}"] }) };`,
      );
    expect((await loadPlugins([plugin("torque*omega")])).has("Swing-v0")).to.equal(true);
    expect(await loadPlugins([plugin("phi")]).catch((error) => error.message)).to.match(/terms\[0\].*names phi/);
  });
});
