import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { descriptionOf, record, setupOf } from "../../benchmarks/verdicts/recording.ts";
import { lucidgym, resultOf } from "../support/cli.ts";
import { scratchFolders } from "../support/files.ts";
import { csvOf, tableOf } from "../support/logs.ts";

describe("commands on a log with an input that is late by part of a step, and no reward", () => {
  const scratch = scratchFolders();

  it("lead with the verdict and its cause, and say that there is no goal", async () => {
    const cwd = scratch();
    const clean = { dt: 0.05, hold: 1, sensorNoise: 0, processNoise: 0, episodes: 1, steps: 600 };
    const setup = { ...setupOf(0), ...clean, name: "spring", fault: "fractional delay" };
    const { variables, actionSpace, dt } = descriptionOf(setup);
    writeFileSync(
      join(cwd, "late.json"),
      JSON.stringify({ id: "Late-v0", maxEpisodeSteps: 600, variables, actionSpace, dt }),
    );
    writeFileSync(join(cwd, "late.csv"), csvOf(tableOf(record(setup, "fit"))));

    const printed = [
      await lucidgym(cwd, "fit", "late.json", "--data", "late.csv", "--out", "late"),
      await lucidgym(cwd, "explain", "late"),
      await lucidgym(cwd, "train", "late", "--imagined-steps", "1"),
    ].map(({ stdout }) => stdout);
    for (const text of printed)
      expect(text)
        .to.match(/^The model is wrong: .* acts late/)
        .and.contain("What to try");
    expect(printed[2]).to.contain("has no goal").and.contain("outside the data").and.contain("compare late --data");

    const { verdict, calibratedSteps, notes } = await resultOf(cwd, "compare", "late", "--data", "late.csv");
    expect(verdict).to.include({ status: "wrong", cause: "delay" });
    expect(calibratedSteps).to.be.at.least(20);
    expect(verdict.reasons.join()).not.to.contain("too few steps");
    expect(notes.join()).to.contain("from an episode's first step");
  });
});
