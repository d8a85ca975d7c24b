import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "chai";
import { z } from "zod";
import cartPole from "../../envs/builtin/cartpole.ts";
import { makeReal } from "../../envs/core/real.ts";
import { readTensorFile } from "../../numerics/tensor-file.ts";
import { loadAgent, saveAgent } from "../../training/agent/agent-file.ts";
import { shippedModels } from "../../worldmodel/shipped.ts";
import { saveProof } from "../../worldmodel/verify/proof-file.ts";
import { lucidgym, refusalOf, resultOf } from "../support/cli.ts";
import { scratchFolders } from "../support/files.ts";

const PENDULUM = ["--plugin", fileURLToPath(new URL("../../examples/pendulum.mjs", import.meta.url))];

describe("verify", () => {
  const scratch = scratchFolders();

  it("proves the shipped agent for ever, alike on any number of threads, and rechecks only what it saved", async () => {
    const cwd = scratch();
    const { status, claim, assumptions } = await resultOf(
      cwd,
      "verify",
      "dream/CartPole-v1",
      "--threads",
      "2",
      "--out",
      "proof",
    );
    expect([status, claim.steps, claim.safe.x]).to.deep.equal(["proved", null, [-2.4, 2.4]]);
    expect(assumptions.credibleRange).to.have.all.keys("x_dot", "theta", "theta_dot");
    const { stdout } = await lucidgym(cwd, "verify", "dream/CartPole-v1", "--threads", "1", "--out", "alone");
    expect(stdout).to.match(/^Proved\..*rests on.*held-out steps.*95% confidence.*twice the recorded range/s);
    const [shared, alone] = ["proof", "alone"].map((name) => readFileSync(join(cwd, name, "certificate.safetensors")));
    expect(shared.equals(alone)).to.equal(true);

    let copies = 0;
    const changed = async (change) => {
      const copy = join(cwd, `copy${copies++}`);
      cpSync(join(cwd, "proof"), copy, { recursive: true });
      await change(copy, (file, edit) => writeFileSync(join(copy, file), edit(readFileSync(join(copy, file), "utf8"))));
      return [cwd, "verify", "--check", copy];
    };
    const withWeight = (by) => async (copy) => {
      const { agent, origin } = await loadAgent(copy);
      agent.policy.network.parameters[agent.policy.network.parameters.length - 1] += by;
      await saveAgent(copy, agent, origin);
    };
    /** As if the changed files had been saved by `verify`, so that only the bounds can tell. */
    const resealed =
      (change, edit = (proof) => proof) =>
      async (copy) => {
        await change(copy);
        const format = { format: "lucidgym-certificate", version: 1 };
        const { description, readInto } = await readTensorFile(join(copy, "certificate.safetensors"), format, z.any());
        const data = new Float32Array(description.length);
        readInto({ cells: { shape: [data.length], data } });
        await saveProof(copy, edit(JSON.parse(readFileSync(join(copy, "proof.json"), "utf8"))), data);
      };
    const savedOnWindows = (_, edit) => edit("proof.json", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`);
    expect((await resultOf(...(await changed(savedOnWindows)))).status).to.equal("proved");
    const refusals = [
      [withWeight(1e-5), /agent.safetensors has changed/],
      [
        (_, edit) => edit("proof.json", (text) => text.replace('"returns": 1', '"returns": 2')),
        /proof.json has changed/,
      ],
      [(_, edit) => edit("model.json", (text) => text.replace("9.0909", "9.0908")), /model.json has changed/],
      [(copy) => writeFileSync(join(copy, "certificate.safetensors"), shared.with(-9, 1)), /checksum/],
      [(_, edit) => edit("proof.json", (text) => text.replace('"version": 1', '"version": 2')), /upgrade lucidgym/],
      [resealed(withWeight(3)), /bounds do not hold in the cell/],
      [
        resealed(
          () => {},
          (proof) => ({ ...proof, claim: { ...claim, safe: { theta: [-0.1, 0.1] } } }),
        ),
        /not within the limits of theta/,
      ],
    ];
    for (const [change, cause] of refusals) expect(await refusalOf(...(await changed(change)))).to.match(cause);
  });

  it("refutes a bound that is too tight, with a start that replays in the simulator", async () => {
    const cwd = scratch();
    const { status, counterexample } = await resultOf(
      cwd,
      "verify",
      "dream/CartPole-v1",
      "--safe",
      "x=:0.1",
      "--out",
      "no",
    );
    expect(status).to.equal("refuted");
    const [env, act] = [makeReal(cartPole), (await loadAgent(shippedModels().get(cartPole.id))).agent.policy.actor()];
    let { observation } = env.reset({ state: Object.values(counterexample.state) });
    for (let step = 0; step < counterexample.steps; step++) ({ observation } = env.step(act(observation)));
    expect(observation[0]).to.be.above(0.1);
    expect(await refusalOf(cwd, "verify", "--check", "no")).to.include("the answer there is refuted");
  });

  it("gives the lander a statistical bound, and says that it is one", async () => {
    const { stdout } = await lucidgym(scratch(), "verify", "dream/LunarLander-v3", "--real-episodes", "100");
    expect(stdout).to.match(
      /^Unknown\. The model has contact.*no ending "crash"\n.*not a proof.* of 100 real episodes failed/s,
    );
    expect(Number(/at most ([\d.]+)%/.exec(stdout)[1])).to.be.within(2.9, 10);
  });

  it("names the cause of a bad claim", async () => {
    const cwd = scratch();
    const cases = [
      [["--safe", "angle=-1:1"], /no variable of the model: choose from x, x_dot/],
      [["--safe", "x=1:-1"], /low end must come first/],
      [["--start", "x=-0,1:0,1"], /decimal point/],
      [["--start", "x=0:"], /open end/],
      [["--check", "proof"], /either a MODEL/],
    ];
    for (const [flags, cause] of cases)
      expect(await refusalOf(cwd, "verify", "dream/CartPole-v1", ...flags)).to.match(cause);
    expect(await refusalOf(cwd, "train", "dream/LunarLander-v3", "--verifiable")).to.include("has contact");
    expect(await refusalOf(cwd, "train", "dream/CartPole-v1", "--safe", "x=-1:1")).to.include("need --verifiable");
  });
});

describe("train --verifiable", () => {
  const scratch = scratchFolders();

  it("makes a proved agent from 200 real steps under other gravity", async () => {
    const cwd = scratch();
    await resultOf(cwd, "collect", "CartPole-v1", "--steps", "200", "--set", "gravity=12", "--out", "steps.parquet");
    await resultOf(cwd, "fit", "CartPole-v1", "--data", "steps.parquet", "--out", "pole");
    expect(await refusalOf(cwd, "verify", "pole")).to.include("has no agent");
    const trained = await resultOf(cwd, "train", "pole", "--verifiable", "--imagined-steps", "20000");
    expect(trained).to.include({ verifiable: true, imaginedReturn: 500 });
    expect((await resultOf(cwd, "verify", "pole")).status).to.equal("proved");
  });

  it("teaches a continuous agent that has hardly been trained to hold the pendulum", async () => {
    const cwd = scratch();
    const claim = [
      "--start",
      "theta=-0.1:0.1",
      "--start",
      "theta_dot=-0.1:0.1",
      "--safe",
      "theta=-0.5:0.5",
      ...PENDULUM,
    ];
    await resultOf(cwd, "collect", "Pendulum-v1", "--steps", "2000", "--out", "steps.parquet", ...PENDULUM);
    await resultOf(cwd, "fit", "Pendulum-v1", "--data", "steps.parquet", "--out", "rod", ...PENDULUM);
    await resultOf(cwd, "train", "rod", "--imagined-steps", "1", ...PENDULUM);
    expect(await refusalOf(cwd, "verify", "rod", ...PENDULUM)).to.include("say what is safe");
    expect((await resultOf(cwd, "verify", "rod", ...claim)).status).to.equal("refuted");
    await resultOf(cwd, "train", "rod", "--verifiable", "--imagined-steps", "1", "--out", "held", ...claim);
    expect((await resultOf(cwd, "verify", "held", ...claim)).status).to.equal("proved");
  });
});
