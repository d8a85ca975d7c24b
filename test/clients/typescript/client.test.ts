import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { WebSocket, WebSocketServer } from "ws";
import { ConnectionError, connect, LucidError } from "../../../clients/typescript/index.ts";
import { DEFAULT_LIMITS } from "../../../protocol/limits.ts";
import { ENCODINGS, rejectionOf, serversPerTest, until } from "../../support/server.ts";

describe("the TypeScript client", () => {
  const serve = serversPerTest();
  const cleanUps = [];
  afterEach(() => {
    for (const cleanUp of cleanUps.splice(0)) cleanUp();
  });

  /** Stands between a client and a real server. While `holding`, it keeps replies back until the next request. */
  async function relayTo(url) {
    const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
    await once(server, "listening");
    const relay = { url: `ws://127.0.0.1:${server.address().port}`, holding: false, held: [] };
    server.on("connection", (near) => {
      const far = new WebSocket(url);
      const opened = once(far, "open");
      relay.near = near;
      near.on("message", async (data) => {
        for (const reply of relay.held.splice(0)) near.send(reply);
        await opened;
        far.send(data);
      });
      far.on("message", (data) => (relay.holding ? relay.held.push(data) : near.send(data)));
      cleanUps.push(() => near.terminate());
    });
    cleanUps.push(() => server.close());
    return relay;
  }

  for (const encoding of ENCODINGS) {
    describe(`in ${encoding}`, () => {
      it("lists the catalogue's specs, infinite bounds included, and the limits", async () => {
        const { url, catalogue } = await serve();
        const client = await connect(url, { encoding });
        expect(await client.list()).to.deep.equal(catalogue.list());
        expect(client.limits).to.deep.equal(DEFAULT_LIMITS);
      });

      it("gets what the same calls give in process, in arrays that later calls leave alone", async () => {
        const { url, catalogue } = await serve();
        const options = { rows: 3, autoreset: "same-step", outputs: ["latent", "scene"], maxEpisodeSteps: 2 };
        const remote = await (await connect(url, { encoding })).make("Drift-v0", options);
        const local = catalogue.make("Drift-v0", options);
        const actions = Float32Array.of(0.1, -0.2, 0.3, 1, -1, 0);
        const calls = [
          (env) => env.reset({ seed: 2n ** 53n + 1n }),
          (env) => env.step(actions),
          (env) => env.step(actions),
          (env) => env.rollout([...actions, ...actions, ...actions]),
        ];
        const expected = calls.map((call) => structuredClone(call(local)));
        expect(await Promise.all(calls.map((call) => call(remote)))).to.deep.equal(expected);
        expect(remote.spec).to.deep.equal(local.spec);
      });

      it("throws a refusal as a LucidError with its code and field", async () => {
        const client = await connect((await serve()).url, { encoding });
        const error = await rejectionOf(client.make("CartPole-v1", { settings: { length: -1 } }));
        expect(error).to.be.instanceOf(LucidError).and.include({ code: "invalid_argument", field: "settings.length" });
        const env = await client.make("CartPole-v1");
        for (const actions of [["1"], [null], undefined]) {
          expect(await rejectionOf(env.step(actions))).to.include({ code: "invalid_argument", field: "actions" });
        }
      });

      it("refuses an oversized request itself, and keeps its connection", async () => {
        const client = await connect((await serve({ limits: { messageBytes: 500 } })).url, { encoding });
        const env = await client.make("CartPole-v1");
        expect(await rejectionOf(env.rollout(new Uint8Array(500)))).to.include({ code: "limit_exceeded" });
        expect((await env.reset()).observation).to.have.length(4);
      });
    });
  }

  it("matches a reply without an id to its call", async () => {
    const client = await connect((await serve({ limits: { messageValues: 30 } })).url, { encoding: "json" });
    const env = await client.make("CartPole-v1");
    const [error, specs] = await Promise.all([rejectionOf(env.rollout(new Uint8Array(30))), client.list()]);
    expect(error).to.include({ code: "limit_exceeded" });
    expect(specs).not.to.be.empty;
  });

  it("never takes a late reply for a new call", async () => {
    const relay = await relayTo((await serve()).url);
    const env = await (await connect(relay.url, { timeoutMs: 1000 })).make("Echo-v0");
    await env.reset();
    relay.holding = true;
    expect(await rejectionOf(env.step([1])))
      .to.be.instanceOf(ConnectionError)
      .and.include({ code: "timeout" });
    await until(() => relay.held.length === 1);
    relay.holding = false;
    expect((await env.step([2])).observation[0]).to.equal(2);
  });

  it("reports a lost server without waiting for a time-out, to calls under way and to later ones", async () => {
    const relay = await relayTo((await serve()).url);
    const client = await connect(relay.url, { timeoutMs: Infinity });
    const env = await client.make("CartPole-v1");
    relay.holding = true;
    const underWay = rejectionOf(env.reset());
    await until(() => relay.held.length === 1);
    relay.near.terminate();
    expect(await underWay).to.include({ code: "disconnected" });
    expect(await rejectionOf(client.list())).to.include({ code: "disconnected" });
    await env.close();
    await client.close();
  });

  it("gives up on a peer that does not speak the protocol", async () => {
    const relay = await relayTo((await serve()).url);
    relay.holding = true;
    const connecting = rejectionOf(connect(relay.url));
    await until(() => relay.held.length === 1);
    relay.near.send("welcome");
    expect((await connecting).message).to.include("does not speak the Lucid Gym protocol");
  });

  it("says how to start a server when none answers", async () => {
    const stopped = await serve();
    await stopped.close();
    const silent = createServer((socket) => socket.resume());
    await once(silent.listen(0, "127.0.0.1"), "listening");
    cleanUps.push(() => silent.close());
    for (const url of [stopped.url, `ws://127.0.0.1:${silent.address().port}`]) {
      const error = await rejectionOf(connect(url, { timeoutMs: 50 }));
      expect(error.code).to.equal("unreachable");
      expect(error.message).to.include(url).and.include("lucidgym serve");
    }
  });

  it("closes without waiting long for a server that has stopped answering", async () => {
    const relay = await relayTo((await serve()).url);
    const client = await connect(relay.url);
    relay.near.pause();
    // ws alone would wait for 30 s.
    expect(await Promise.race([client.close(), sleep(20_000, "still waiting", { ref: false })])).to.equal(undefined);
  });

  it("frees its environments when it closes", async () => {
    const { url, catalogue } = await serve();
    const client = await connect(url);
    const env = await client.make("CartPole-v1");
    await client.close();
    await until(() => catalogue.open.size === 0);
    expect((await rejectionOf(env.reset())).message).to.include("closed");
  });
});
