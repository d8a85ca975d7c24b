import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { lucidgym, resultOf } from "../support/cli.ts";
import { scratchFolders } from "../support/files.ts";

describe("verify --from pixels", () => {
  const scratch = scratchFolders();

  it("proves a short horizon, says what the margin rests on, and rechecks what it saved", async () => {
    const cwd = scratch();
    const claim = ["x", "theta"].flatMap((name) => ["--start", `${name}=-0.01:0.01`, "--safe", `${name}=-0.06:0.06`]);
    const flags = ["--from", "pixels", ...claim, "--steps", "3", "--out", "proof"];
    const { stdout } = await lucidgym(cwd, "verify", "dream/CartPole-v1", ...flags);
    expect(stdout).to.match(/^Proved\..*Pose reader.*Observer.*300 for training.*rests on.*2,000 held-out frames/s);
    expect(readFileSync(join(cwd, "proof", "report.html"), "utf8")).to.include("2,000 held-out frames");
    const { status, pixels } = await resultOf(cwd, "verify", "--check", "proof");
    expect([status, pixels.poses]).to.deep.equal(["proved", ["x", "theta"]]);
  });
});
