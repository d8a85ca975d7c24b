import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect } from "chai";
import { loadData } from "../../cli/data.ts";
import { continuousLander } from "../../envs/builtin/lander/index.ts";
import { loadAgent } from "../../training/agent/index.ts";
import { loadModel } from "../../worldmodel/model/model-file.ts";
import { lucidgym, refusalOf, resultOf } from "../support/cli.ts";
import { scratchFolders } from "../support/files.ts";

const BRIEF = ["--imagined-steps", "1"];
const LONGER = ["--imagined-steps", "30000", "--seed", "1"];

describe("recorded steps", () => {
  const scratch = scratchFolders();

  it("go with a model through fit, train and train --resume", async () => {
    const cwd = scratch();
    await resultOf(cwd, "collect", "CartPole-v1", "--steps", "200", "--out", "data");
    await resultOf(cwd, "fit", "CartPole-v1", "--data", "data", "--out", "a");
    expect(await resultOf(cwd, "train", "a", ...LONGER, "--out", "b")).to.include({ unchanged: false });
    await resultOf(cwd, "train", "b", "--resume", ...BRIEF, "--out", "c");
    await resultOf(cwd, "train", "c", ...LONGER, "--out", "d");
    const bytesOf = (path) => readFileSync(join(cwd, path));
    expect(bytesOf("d/data.parquet")).to.deep.equal(bytesOf("data"));
    expect(bytesOf("d/agent.safetensors")).to.deep.equal(bytesOf("b/agent.safetensors"));
  });

  it("give the same model as CSV, as Parquet, and from the folder of a fit to the CSV", async () => {
    const cwd = scratch();
    const fitted = async (data, out) => {
      await resultOf(cwd, "fit", "CartPole-v1", "--data", data, "--out", out);
      return loadModel(join(cwd, out));
    };
    for (const out of ["d.parquet", "d.csv"])
      await resultOf(cwd, "collect", "CartPole-v1", "--steps", "100", "--out", out);
    expect(readFileSync(join(cwd, "d.csv"), "utf8")).to.match(/^episode,.*,reward,terminated,truncated,ending\n0,/);
    const [parquet, csv] = await Promise.all([fitted("d.parquet", "a"), fitted("d.csv", "b")]);
    expect({ ...csv, origin: undefined }).to.deep.equal({ ...parquet, origin: undefined });
    expect(csv.origin.settings).not.to.have.property("gravity");
    expect(csv.origin.hyperparameters).to.include.keys("fit", "validation");
    expect(await fitted("b", "c")).to.deep.equal(csv);
  });

  it("keep their scenes, continuous actions and endings as CSV, to float32", async () => {
    const cwd = scratch();
    const read = async (out) => {
      await resultOf(cwd, "collect", continuousLander.id, "--steps", "600", "--out", out);
      return (await loadData(join(cwd, out), continuousLander)).episodes.map((episode) =>
        ["observations", "actions", "rewards", "scene", "ending", "truncated"].map((key) =>
          ArrayBuffer.isView(episode[key]) ? Float32Array.from(episode[key], (value) => value + 0) : episode[key],
        ),
      );
    };
    expect(await read("d.csv")).to.deep.equal(await read("d.parquet"));
  });

  it("of a described environment serve its training", async () => {
    const cwd = scratch();
    const variables = ["x", "v", "theta", "omega"].map((name) => ({ name }));
    const described = { id: "Pole-v0", maxEpisodeSteps: 50, actionSpace: { type: "discrete", n: 2 }, variables };
    writeFileSync(join(cwd, "pole.json"), JSON.stringify(described));
    await resultOf(cwd, "collect", "CartPole-v1", "--steps", "300", "--out", "d.csv");
    writeFileSync(join(cwd, "d.csv"), readFileSync(join(cwd, "d.csv"), "utf8").replace(",ending", ",note"));
    await resultOf(cwd, "fit", "pole.json", "--data", "d.csv", "--out", "a");
    expect(await resultOf(cwd, "train", "a", ...BRIEF, "--out", "b")).to.include({ realSteps: 300 });
    expect(existsSync(join(cwd, "b/data.parquet"))).to.equal(true);
  });

  it("are refused for a new fit where the folder holds only part of them", async () => {
    const cwd = scratch();
    await resultOf(cwd, "collect", "LunarLander-v3", "--steps", "400", "--out", "d.csv");
    writeFileSync(join(cwd, "d.csv"), readFileSync(join(cwd, "d.csv"), "utf8").replaceAll("scene_", "hidden_"));
    await resultOf(cwd, "fit", "LunarLander-v3", "--data", "d.csv", "--out", "a");
    expect(await refusalOf(cwd, "fit", "LunarLander-v3", "--data", "a")).to.contain("holds only part");
  });
});

describe("train --resume", () => {
  const scratch = scratchFolders();

  it("says when it has kept the weights that it began with", async () => {
    const cwd = scratch();
    const model = "dream/LunarLander-v3";
    const tensorsOf = async (folder) => (await loadAgent(folder)).agent.tensors();
    const before = await tensorsOf("worldmodel/shipped/LunarLander-v3");
    // One iteration improves on a trained agent about as often as not.
    let isKept = false;
    for (let seed = 1; seed <= 8 && !isKept; seed++) {
      const { stdout } = await lucidgym(
        cwd,
        "train",
        model,
        "--resume",
        ...BRIEF,
        "--seed",
        `${seed}`,
        "--out",
        `${seed}`,
      );
      isKept = isDeepStrictEqual(await tensorsOf(join(cwd, `${seed}`)), before);
      expect(stdout.includes(`has the same weights as the one in ${model}`)).to.equal(isKept);
    }
    expect(isKept).to.equal(true);
  });
});
