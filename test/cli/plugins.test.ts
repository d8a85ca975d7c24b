import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { loadPlugins } from "../../cli/plugins.ts";
import { lucidgym, refusalOf } from "../support/cli.ts";
import { scratchFolders } from "../support/files.ts";

describe("a plugin's file", () => {
  const scratch = scratchFolders();
  const written = (text) => {
    const file = join(scratch(), "mine.mjs");
    writeFileSync(file, text);
    return file;
  };

  for (const [text, message] of [
    ['import "an-absent-engine";', /cannot be loaded: .*`npm install an-absent-engine`/],
    ["throw undefined;", /cannot be loaded: undefined$/],
    ["export const id = 1;", /does not have a plugin as its default export/],
  ]) {
    it(`is refused with its cause: ${text}`, async () => {
      expect(await loadPlugins([written(text)]).catch((error) => error.message)).to.match(message);
    });
  }

  const pendulum = new URL("../support/pendulum.mjs", import.meta.url);
  const COLLECT = ["collect", "Swing-v0", "--steps", "1", "--out", "steps.parquet", "--json", "--plugin"];

  it("is named with the line where its simulator throws", async () => {
    const file = written(`import swing from "${pendulum}";\nexport default { ...swing, simulate: () => null.x };`);
    expect(await refusalOf(scratch(), ...COLLECT, file)).to.match(/Swing-v0 failed: .*mine\.mjs:2:/);
  });

  it("may print without spoiling the JSON on stdout", async () => {
    const file = written(`export { default } from "${pendulum}"; console.log("hello");`);
    const { stdout, stderr } = await lucidgym(scratch(), ...COLLECT, file);
    expect(JSON.parse(stdout).realSteps).to.equal(1);
    expect(stderr).to.contain("hello");
  });
});
