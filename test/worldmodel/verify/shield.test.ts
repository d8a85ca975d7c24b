import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { shippedDream } from "../../../benchmarks/shipped-play.ts";
import { connect } from "../../../clients/typescript/index.ts";
import cartPole from "../../../envs/builtin/cartpole.ts";
import lander from "../../../envs/builtin/lander/index.ts";
import { makeReal } from "../../../envs/core/real.ts";
import { Random } from "../../../numerics/random.ts";
import { AUTORESET_MODES } from "../../../protocol/batch-env.ts";
import { loadAgent, saveAgent } from "../../../training/agent/agent-file.ts";
import { randomActor } from "../../../training/agent/policy.ts";
import { shippedModels } from "../../../worldmodel/shipped.ts";
import { claimOf } from "../../../worldmodel/verify/default-claim.ts";
import { loadInvariant } from "../../../worldmodel/verify/invariant-file.ts";
import { saveProof } from "../../../worldmodel/verify/proof-file.ts";
import { Shield } from "../../../worldmodel/verify/shield/index.ts";
import { verify } from "../../../worldmodel/verify/verify.ts";
import { scratchFolders } from "../../support/files.ts";
import { serversPerTest } from "../../support/server.ts";

const ROWS = 4;
const filled = (value) => new Array(ROWS).fill(value);
const hostile = (seen) => filled(0).map((_, row) => +(seen[4 * row + 2] + 0.5 * seen[4 * row + 3] < 0));
const failureOf = (promise) =>
  promise.then(
    () => "no failure",
    ({ message }) => message,
  );

describe("the shield", () => {
  const [scratch, serve] = [scratchFolders(), serversPerTest()];
  let [proof, agent, answer] = [];
  const shielded = (options = {}) => Shield.open(makeReal(cartPole, { rows: ROWS, ...options }), proof);

  before(async () => {
    const [dream, shipped] = [await shippedDream(cartPole), shippedModels().get(cartPole.id)];
    const loaded = await loadAgent(shipped);
    agent = loaded.agent;
    answer = async (wishes) => {
      const [folder, claim] = [scratch(), claimOf(dream, wishes)];
      const found = await verify(dream, agent, claim, { seed: 0, threads: 1, invariant: await loadInvariant(shipped) });
      await dream.save(folder);
      await saveAgent(folder, agent, loaded.origin);
      await saveProof(folder, found.verification, found.certificate);
      return folder;
    };
    proof = await answer({});
  });

  it("keeps a random policy, a constant one and a hostile one from falling, and never changes the agent", async () => {
    const safe = await shielded();
    const own = agent.policy.actor();
    for (const policy of [randomActor(safe.env.spec, new Random(0)), () => filled(1), hostile, own]) {
      let [{ observation }, changed] = [safe.reset({ seed: 0 }), 0];
      for (let t = 0; t < 300; t++) {
        const [wanted, agents] = [[...policy(observation)], [...own(observation)]];
        const allowed = [...safe.allows(wanted)];
        const { terminated, shield, ...step } = safe.step(wanted);
        expect([[...terminated], [...shield.covered]]).to.eql([filled(0), filled(1)]);
        expect([...shield.action]).to.eql(allowed.map((is, row) => (is ? wanted : agents)[row]));
        expect([...shield.intervened]).to.eql(wanted.map((each, row) => +(each !== shield.action[row])));
        changed += allowed.filter((is) => !is).length;
        ({ observation } = step);
      }
      if (policy === own) expect(changed).to.equal(0);
      else expect(changed).to.be.within(1, 0.8 * 300 * ROWS);
    }
  });

  for (const autoreset of AUTORESET_MODES) {
    it(`follows each row through its resets, with autoreset ${autoreset}`, async () => {
      const safe = await shielded({ autoreset, maxEpisodeSteps: 15 });
      safe.reset({ seed: 0 });
      for (let t = 0; t < 60; t++) {
        const { shield, truncated } = safe.step(filled(1));
        expect([...shield.covered]).to.eql(filled(1));
        if (t === 5) safe.reset({ mask: [0, 1, 0, 0] });
        if (autoreset === "disabled" && truncated.includes(1)) safe.reset({ mask: truncated });
      }
    });
  }

  it("replaces an action that is no choice, and hands a row outside the set to the agent", async () => {
    const safe = await shielded();
    const { observation, shield } = safe.reset({ state: [...new Array(12).fill(0), 0, 0, 0.2, 2] });
    const own = [...agent.policy.actor()(observation)];
    expect([...shield.covered]).to.eql([1, 1, 1, 0]);
    const step = safe.step([2, Number.NaN, 0.5, 1 - own[3]]).shield;
    expect([[...step.action], [...step.intervened], [...step.covered]]).to.eql([own, filled(1), [1, 1, 1, 0]]);
  });

  it("notices other physics", async () => {
    const safe = await shielded({ settings: { force_mag: 10.1 } });
    expect([...safe.reset({ seed: 0 }).shield.covered]).to.eql(filled(1));
    expect([...safe.step(filled(1)).shield.covered]).to.eql(filled(0));
  });

  it("decides alike for a remote batch, whose steps must be awaited", async () => {
    const client = await connect((await serve()).url);
    const [local, remote] = [
      await shielded(),
      await Shield.open(await client.make(cartPole.id, { rows: ROWS }), proof),
    ];
    expect((await remote.reset({ seed: 3 })).shield).to.eql(local.reset({ seed: 3 }).shield);
    for (let t = 0; t < 30; t++) expect((await remote.step(filled(0))).shield).to.eql(local.step(filled(0)).shield);
    const pending = remote.step(filled(0));
    expect(() => remote.step(filled(0))).to.throw("await that first");
    await pending;
    await client.close();
  });

  it("refuses a step before a reset, or with too few actions", async () => {
    const safe = await shielded();
    expect(() => safe.step(filled(0))).to.throw("call its reset first");
    safe.reset();
    expect(() => safe.step([0])).to.throw("must hold 1 for each of 4 rows");
  });

  it("refuses other spaces, a refuted claim, a finite horizon, a changed file and a later version", async () => {
    const refusal = (folder, plugin = cartPole) => failureOf(Shield.open(makeReal(plugin, {}), folder));
    const edited = (from, to) => {
      const folder = scratch();
      cpSync(proof, folder, { recursive: true });
      writeFileSync(join(folder, "proof.json"), readFileSync(join(proof, "proof.json"), "utf8").replace(from, to));
      return folder;
    };
    expect(await refusal(proof, lander)).to.match(/^observationSpace is a box .* was made for/);
    expect(await refusal(await answer({ safe: { theta: [-0.01, 0.01] }, steps: 1 }))).to.include("there is refuted");
    expect(await refusal(await answer({ steps: 1 }))).to.include("needs an invariant set");
    expect(await refusal(edited('"returns": 1', '"returns": 2'))).to.include("has changed since the proof was made");
    expect(await refusal(edited('"version": 1', '"version": 2'))).to.include("upgrade lucidgym");
  });
});
