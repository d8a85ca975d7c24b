import { expect } from "chai";
import { pino } from "pino";
import { connect } from "../../clients/typescript/index.ts";
import { startServer } from "../../dist/server/server.js";
import { CHANGED, EXPLAINED, HELD, ON_MAIN } from "../support/gated-catalogue.mjs";
import { rejectionOf, until } from "../support/server.ts";

const id = "dream/CartPole-v1";

describe("a server's slow calls on a dream", () => {
  const shared = new Int32Array(new SharedArrayBuffer(16));
  let [server, client] = [];

  before(async () => {
    const catalogue = { module: new URL("../support/gated-catalogue.mjs", import.meta.url).href, options: shared };
    server = await startServer({ catalogue, port: 0, workers: 1, logger: pino({ level: "silent" }) });
    client = await connect(server.url);
  });
  after(() => server.close(0));
  afterEach(() => expect(shared[ON_MAIN], "slow calls on the main thread").to.equal(0));

  it("keep no other client waiting, however long a what-if takes", async () => {
    Atomics.store(shared, HELD, 1);
    const changed = client.make(id, { whatIf: { gravity: 5 } });
    await until(() => Atomics.load(shared, CHANGED) > 0);

    const other = await connect(server.url);
    for (const rows of [1, 60_000]) {
      const env = await other.make(id, { rows });
      await env.reset({ seed: 0 });
      expect((await env.step(new Uint8Array(rows))).reward).to.have.length(rows);
      if (rows === 1) expect((await env.forecast([0, 1])).reward).to.have.length(2);
    }
    Atomics.store(shared, HELD, 0);
    Atomics.notify(shared, HELD);
    expect((await changed).spec.whatIf).to.deep.equal({ gravity: 5 });
  });

  it("run in a worker for a what-if that is imagined, inherited or refused", async () => {
    const real = await client.make("CartPole-v1");
    await real.reset({ seed: 0 });
    const before = shared[CHANGED];
    const inherited = await (await real.imagine({ whatIf: { gravity: 3 } })).imagine();
    expect(inherited.spec.whatIf).to.deep.equal({ gravity: 3 });
    expect(await rejectionOf(real.imagine({ whatIf: { levity: 3 } }))).to.include({ field: "whatIf.levity" });
    expect(shared[CHANGED] - before).to.equal(3);
  });

  it("explain each dream once", async () => {
    expect(await client.explain(id)).to.deep.equal(await client.explain(id));
    expect(shared[EXPLAINED]).to.equal(1);
  });
});
