import { fileURLToPath } from "node:url";
import { expect } from "chai";
import { createCatalogue } from "../../cli/catalogue.ts";
import { type Client, connect } from "../../clients/typescript/index.ts";
import type { Catalogue } from "../../protocol/batch-env.ts";
import { CHECKS } from "../../protocol/conformance/index.ts";
import { scratchFolders } from "../support/files.ts";
import { springDream } from "../support/hidden-systems.ts";
import { largestGap } from "../support/models.ts";
import { rejectionOf, serversPerTest } from "../support/server.ts";
import { LATE_SPRING } from "../support/spring-plugin.ts";

const PLUGIN = fileURLToPath(new URL("../support/spring-plugin.ts", import.meta.url));
const [REAL, DREAM, OTHER] = ["Spring-v0", "dream/Spring-v0", "dream/other"];
/** More than one piece of either environment holds. */
const ROWS = 70;

const actionsFor = (steps, rows = ROWS) => Float64Array.from({ length: steps * rows }, (_, at) => Math.sin(at * at));

describe("a served dream with hidden state", () => {
  const [scratch, serve] = [scratchFolders(), serversPerTest()];
  let catalogue: Catalogue;
  let client: Client;

  before(async () => {
    const folder = scratch();
    await springDream(LATE_SPRING).save(folder);
    catalogue = await createCatalogue({
      plugins: [PLUGIN],
      models: [
        [REAL, folder],
        ["other", folder],
      ],
    });
  });
  beforeEach(async () => {
    client = await connect((await serve({ catalogue })).url);
  });
  afterEach(() => client.close());

  async function played(steps) {
    const real = await client.make(REAL, { rows: ROWS, maxEpisodeSteps: 70 });
    await real.reset({ seed: 0 });
    return [real, await real.rollout(actionsFor(steps))];
  }

  for (const steps of [3, 60, 75]) {
    it(`takes over from the real environment after ${steps} steps, and hands on to another dream`, async () => {
      const [real] = await played(steps);
      const snapshot = await real.snapshot();
      await real.rollout(actionsFor(2));
      await real.restore(snapshot);
      const dream = await real.imagine();
      const envs = [dream, await dream.imagine(), await dream.imagine({ dream: OTHER })];
      const { mean } = await dream.forecast(actionsFor(8));
      const { observation } = await real.rollout(actionsFor(8));
      expect(largestGap(mean, observation)).to.be.below(1e-4);
      for (const env of envs)
        expect(largestGap((await env.rollout(actionsFor(8))).observation, observation)).to.be.below(1e-4);
    });
  }

  it("estimates the rate before a variable is changed, and lets the rate be set too", async () => {
    const [real] = await played(10);
    const latentWith = async (latent) => (await real.imagine({ outputs: ["latent"], latent })).start.info.latent;
    const [plain, moved, pushed] = [await latentWith({}), await latentWith({ x: 3 }), await latentWith({ x_dot: 2 })];
    expect(moved).to.deep.equal(plain.map((value, at) => (at % 2 === 0 ? 3 : value)));
    expect(pushed).to.deep.equal(plain.map((value, at) => (at % 2 === 1 ? 2 : value)));
  });

  it("is reset with each row's own past, and refuses a bad one in any piece before a row moves", async () => {
    const [real, { observation }] = await played(9);
    const byRow = (all, from, steps) =>
      Array.from({ length: ROWS * steps }, (_, at) => all[(from + (at % steps)) * ROWS + Math.floor(at / steps)]);
    const past = { pastObservations: byRow(observation, 0, 8), pastActions: byRow(actionsFor(9), 1, 8) };
    const [dream, state] = [await client.make(DREAM, { rows: ROWS }), byRow(observation, 8, 1)];
    await dream.reset({ state, ...past });
    const pastActions = past.pastActions.with(-1, 1e39);
    const refusal = await rejectionOf(dream.reset({ state: state.map(() => 0), ...past, pastActions }));
    expect(refusal).to.include({ code: "invalid_argument", field: "pastActions" });
    const [imagined, expected] = [await dream.rollout(actionsFor(8)), await real.rollout(actionsFor(8))];
    expect(largestGap(imagined.observation, expected.observation)).to.be.below(1e-4);
  });

  it("is compared with its real environment by the declared variables", async () => {
    const { variables } = await client.compare(REAL, { policy: "random", steps: 10 });
    expect(variables.map(({ name }) => name)).to.deep.equal(["x"]);
  });

  it("costs a history only to the environments that it can take over from", () => {
    expect([REAL, "CartPole-v1"].map((id) => catalogue.costOf(id).historyBytes)).to.deep.equal([52 * 2 * 8, undefined]);
    const env = catalogue.make("CartPole-v1");
    env.reset();
    expect(env.situation(true)).not.to.have.property("history");
  });

  it("keeps the contract of every environment, as does the real one with its history", async () => {
    for (const id of [DREAM, REAL]) for (const { run } of CHECKS) await run((options) => catalogue.make(id, options));
  });
});
