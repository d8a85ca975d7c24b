import { expect } from "chai";
import { createCatalogue } from "../../cli/catalogue.ts";
import { AgentMemory, connect } from "../../clients/typescript/index.ts";
import { Random } from "../../numerics/random.ts";
import { scratchFolders } from "../support/files.ts";
import { saveRemembering } from "../support/hidden-state.ts";
import { ENCODINGS, openPeer, rejectionOf, serversPerTest } from "../support/server.ts";

const DREAM = "dream/remembering";

describe("a served agent with memory", () => {
  const [serve, scratch] = [serversPerTest(), scratchFolders()];
  let [agent, catalogue] = [];
  before(async () => {
    const folder = scratch();
    agent = await saveRemembering(folder, "CartPole-v1", 2);
    catalogue = await createCatalogue({ models: [["remembering", folder]] });
  });

  for (const encoding of ENCODINGS) {
    it(`acts as in process, over rows and resets, in ${encoding}`, async () => {
      const client = await connect((await serve({ catalogue })).url, { encoding });
      const listed = (await client.list()).find(({ id }) => id === DREAM);
      expect(listed.agentMemory).to.equal(2);
      // More rows than the server takes in one piece.
      const [rows, random, actor] = [600, new Random(0), agent.policy.actor()];
      const memory = AgentMemory.of(listed, rows);
      for (let step = 0; step < 5; step++) {
        const mask = Uint8Array.from({ length: rows }, () => (random.random() < 0.2 ? 1 : 0));
        for (const each of [memory, actor]) each.reset(mask);
        const observations = Float32Array.from({ length: 4 * rows }, () => random.gaussian());
        expect(await client.act(DREAM, observations, memory)).to.deep.equal(actor(observations));
      }
    });
  }

  it("plays a compared episode, as does a local actor that has been used before", async () => {
    const [client, policy] = [await connect((await serve({ catalogue })).url), agent.policy.actor()];
    policy(new Float32Array(8));
    const served = await client.compare("CartPole-v1", { dream: DREAM });
    expect(served.actions).to.deep.equal((await client.compare("CartPole-v1", { dream: DREAM, policy })).actions);
  });

  it("refuses to act without a sound memory, and says what to send", async () => {
    const { url } = await serve({ catalogue });
    const observations = [0, 0, 0, 0];
    const refusal = await rejectionOf((await connect(url)).act(DREAM, observations));
    expect(refusal).to.include({ code: "invalid_argument", field: "memory" });
    expect(refusal.message).to.contain("zeros of the shape [1,2,6]");
    expect(() => catalogue.act(DREAM, observations)).to.throw("remembers 2 steps");

    const peer = await openPeer(url);
    const [empty, step] = [new Array(6).fill(0), (first, value, action) => [first, value, 0, 0, 0, action]];
    for (const [name, memory, message] of [
      [DREAM, [empty], "must have the shape [1,2,6]"],
      [DREAM, new Array(6).fill([0, 0]), "must have the shape [1,2,6]"],
      [DREAM, [step(1, NaN, 0), empty], "step 0 of row 0 must be finite"],
      [DREAM, [step(1, 1e39, 0), empty], "must be finite"],
      [DREAM, [step(2, 0, 0), empty], "must begin with 0 or 1"],
      [DREAM, [step(1, 0, 2), empty], "an action from 0 to 1"],
      [DREAM, [empty, step(1, 0, 0)], "step 1 of row 0 follows an empty one"],
      ["dream/CartPole-v1", [empty], "whose agent has none"],
    ]) {
      const { error } = await peer.ask("act", { name, observations, memory });
      expect([error.field, error.message]).to.satisfy(([field, text]) => field === "memory" && text.includes(message));
    }
    expect(await peer.result("act", { name: "dream/CartPole-v1", observations })).to.have.keys("actions");
  });
});
