import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { lucidgym } from "../support/cli.ts";
import { scratchFolders } from "../support/files.ts";

describe("lucidgym check", () => {
  const scratch = scratchFolders();
  const plugin = (dt) => `export default {
    id: "Glide-v0",
    describe: () => ({
      observationSpace: { type: "box", low: [-Infinity, -1], high: [Infinity, 1] },
      actionSpace: { type: "discrete", n: 2 },
      maxEpisodeSteps: 10,
      dt: ${dt},
      variables: [{ name: "x", unit: "m", kind: "position" }, { name: "v", unit: "m/s", kind: "rate", of: "x" }],
      task: { reward: () => 0 },
    }),
    simulate: ({ state, random }) => ({
      reset: () => state.set([0, random.uniform(-1, 1)]),
      step() { state[0] += 0.1 * state[1]; },
    }),
  };`;
  const checked = (source, ...flags) => {
    const folder = scratch();
    writeFileSync(join(folder, "glide.mjs"), source);
    return lucidgym(folder, "check", "glide.mjs", ...flags);
  };

  it("prints a line for each check, or JSON, and exits with 1 on a wrong declaration", async () => {
    const [sound, { status, stdout }] = await Promise.all([checked(plugin(0.1)), checked(plugin(0.2), "--json")]);
    expect(sound.status, sound.stdout).to.equal(0);
    expect(sound.stdout).to.include("ok    Glide-v0, declarations: v is the rate of x\n").and.include(" 0 failed");
    const { ok, checks } = JSON.parse(stdout);
    expect([status, ok]).to.deep.equal([1, false]);
    expect(checks.filter((each) => each.status === "failed").map(({ name }) => name)).to.deep.equal([
      "v is the rate of x",
    ]);
  });
});
