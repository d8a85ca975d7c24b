import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "chai";
import cartPole from "../../envs/builtin/cartpole.ts";
import { describe as descriptionOf } from "../../envs/core/real.ts";
import { Random } from "../../numerics/random.ts";
import { encodeTensorFile } from "../../numerics/tensor-file.ts";
import { Agent } from "../../training/agent/agent.ts";
import { CHECKPOINT_FILE } from "../../training/checkpoint.ts";
import { trainInImagination } from "../../training/imagination.ts";
import { loadModel, saveModel } from "../../worldmodel/model/model-file.ts";
import { Dream } from "../../worldmodel/runtime/dream.ts";
import { shippedModels } from "../../worldmodel/shipped.ts";
import { killRepeatedly } from "../rigs/kills/kills.ts";
import { refusalOf, resultOf, startLucidgym } from "../support/cli.ts";
import { contentsOf, scratchFolders } from "../support/files.ts";
import { fitDream } from "../support/models.ts";
import { until } from "../support/server.ts";

const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

describe("work that is stopped", () => {
  const scratch = scratchFolders();

  it("learn, killed at random moments, leaves no damaged file and ends in the same bytes", async () => {
    const command = [MAIN, "learn", "CartPole-v1", "--real-steps", "300", "--imagined-steps", "1"];
    const aims = [];
    for await (const { aim } of killRepeatedly(command, scratch(), 4, new Random(0))) aims.push(aim);
    expect(aims).to.include.members(["start-up", "write", "any time"]);
  });

  it("a training goes on from its checkpoint, to the same agent and optimiser state", async () => {
    const shipped = await loadModel(shippedModels().get(cartPole.id));
    // Such an agent trains on noisy observations, which take one more generator.
    const model = { ...shipped, perception: { ...shipped.perception, taughtDynamics: true } };
    const dream = new Dream("dream/pole", model, descriptionOf(cartPole));
    const train = async (options) => {
      const agent = Agent.create(dream.spec, 0, [8]);
      return [await trainInImagination(agent, dream, { seed: 3, steps: 10 * 8192, ...options }), agent.tensors()];
    };
    const folder = scratch();
    const stop = (done) => expect(done, "stopped").to.be.below(0.9);
    expect(await train({ folder, onProgress: stop }).catch(({ message }) => message)).to.contain("stopped");
    const shares = [];
    expect(await train({ folder, onProgress: (done) => shares.push(done) })).to.deep.equal(await train({}));
    expect(shares).to.deep.equal([0.85, 0.9, 0.95, 1]);
  });

  it("a training begins again where its checkpoint is of the first version", async () => {
    const [folder, dream] = [scratch(), fitDream(cartPole, 100)];
    const progress = { done: 8, best: 0, ties: 0 };
    const old = { format: "lucidgym-checkpoint", version: 1, training: "", progress, generators: [], snapshot: "" };
    writeFileSync(join(folder, CHECKPOINT_FILE), encodeTensorFile(old, {}));
    const train = (options) =>
      trainInImagination(Agent.create(dream.spec, 0), dream, { seed: 3, steps: 1, ...options });
    expect(await train({ folder })).to.deep.equal(await train({}));
  });

  it("train resumes in a model's own folder, and refuses other flags there", async () => {
    const cwd = scratch();
    const { model } = fitDream(cartPole, 100);
    for (const name of ["model", "whole"]) {
      mkdirSync(join(cwd, name));
      await saveModel(join(cwd, name), model);
    }
    const flags = ["--imagined-steps", "30000"];
    const whole = await resultOf(cwd, "train", "whole", ...flags);

    const child = startLucidgym(cwd, "train", "model", ...flags);
    const exited = once(child, "exit");
    await until(() => existsSync(join(cwd, "model", CHECKPOINT_FILE)));
    child.kill("SIGKILL");
    await exited;
    expect(await refusalOf(cwd, "train", "model", ...flags, "--seed", "1")).to.contain("holds a stopped training");
    expect(await resultOf(cwd, "train", "model", ...flags)).to.deep.equal({ ...whole, out: "model" });
    expect(contentsOf(join(cwd, "model"))).to.deep.equal(contentsOf(join(cwd, "whole")));
  });
});
