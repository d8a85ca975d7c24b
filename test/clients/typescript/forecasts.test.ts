import { expect } from "chai";
import { createCatalogue } from "../../../cli/catalogue.ts";
import { type Client, connect } from "../../../clients/typescript/index.ts";
import { ENCODINGS, openPeer, rejectionOf, serversPerTest } from "../../support/server.ts";

const catalogue = await createCatalogue();
const [CARTPOLE, LANDER] = ["dream/CartPole-v1", "dream/LunarLanderContinuous-v3"];

for (const encoding of ENCODINGS) {
  describe(`forecasts, what-ifs and agents through the TypeScript client, in ${encoding}`, () => {
    const serve = serversPerTest();
    const open = async (limits?) => connect((await serve({ catalogue, limits })).url, { encoding });

    it("forecast and score as in process", async () => {
      const [remote, local] = [await (await open()).make(LANDER, { rows: 2 }), catalogue.make(LANDER, { rows: 2 })];
      for (const env of [remote, local]) await env.reset({ seed: 3 });
      const actions = Array.from({ length: 2 * 2 * 3 * 2 }, (_, i) => Math.cos(i));
      const options = { plans: 3, level: 0.8, latent: true };
      const expected = local.forecast(actions, options);
      expect(await remote.forecast(actions, options)).to.deep.equal(expected);
      expect(await remote.score(actions, { plans: 3 })).to.deep.equal({
        reward: expected.reward,
        survival: expected.survival,
      });
    });

    it("change a constant or a variable for one dream alone", async () => {
      const client = await open();
      const dream = await client.make(CARTPOLE, { whatIf: { gravity: 5 }, outputs: ["latent"] });
      await dream.reset({ state: [0, 0, 0, 0] });
      const tilted = await dream.imagine({ latent: { theta: 0.1 } });
      const fitted = await tilted.imagine({ whatIf: {} });
      expect([tilted.spec.whatIf, fitted.spec.whatIf]).to.deep.equal([{ gravity: 5 }, undefined]);
      expect(Array.from(tilted.start.info.latent)).to.deep.equal([0, 0, 0.1, 0]);

      const real = await client.make("CartPole-v1", { settings: { gravity: 5 } });
      await real.reset({ state: tilted.start.observation });
      const spinOf = async (env) => (await env.step([1])).observation[3];
      const spin = await spinOf(real);
      expect(await spinOf(tilted)).to.be.closeTo(spin, 1e-4);
      expect(await spinOf(fitted)).not.to.be.closeTo(spin, 1e-2);
      expect(await rejectionOf(dream.imagine({ latent: { tilt: 1 } }))).to.include({ field: "latent.tilt" });
      expect(await rejectionOf(client.make(CARTPOLE, { whatIf: { wind: 1 } }))).to.include({ field: "whatIf.wind" });
    });

    it("act as in process, or say why not", async () => {
      const client = await open({ rows: 2 });
      const observations = Float32Array.from({ length: 16 }, (_, i) => Math.sin(i) / 4);
      expect(await client.act(LANDER, observations)).to.deep.equal(catalogue.act(LANDER, observations));
      for (const [id, given, code, field] of [
        ["CartPole-v1", [0, 0, 0, 0], "unsupported", "name"],
        ["dream/None", [0, 0, 0, 0], "unknown_env", "name"],
        [CARTPOLE, [0, 0, 0], "invalid_argument", "observations"],
        [CARTPOLE, [0, 0, 0, NaN], "invalid_argument", "observations"],
        [CARTPOLE, observations, "limit_exceeded", "observations"],
      ]) {
        expect(await rejectionOf(client.act(id, given))).to.include({ code, field });
      }
    });

    it("bound the work and the reply before anything else is looked at", async () => {
      const replyBytes = 12 * 2 * (encoding === "json" ? 26 : 8);
      const dream = await (await open({ forecastWork: 12, forecastSteps: 3, replyBytes })).make(CARTPOLE, { rows: 2 });
      const zeros = (steps) => new Uint8Array(steps * 2 * 3);
      expect((await rejectionOf(dream.score(zeros(2)))).message).to.include("limit forecastSteps ");
      expect((await rejectionOf(dream.score(zeros(3), { plans: 3 }))).message).to.include("limit forecastWork ");
      expect((await rejectionOf(dream.forecast(zeros(2), { plans: 3 }))).message).to.include("limit replyBytes ");
      expect(await rejectionOf(dream.score(zeros(2), { plans: 3 }))).to.include({ code: "reset_needed" });
      await dream.reset();
      expect((await dream.score(zeros(2), { plans: 3 })).reward).to.have.length(12);
    });

    it("state each array's shape, and refuse actions whose axes are in another order", async () => {
      const peer = await openPeer((await serve({ catalogue })).url, { encoding });
      const env = await peer.started(CARTPOLE);
      const actions = [
        [0, 1, 1],
        [1, 0, 1],
      ];
      const { mean, survival } = await peer.result("forecast", { env, actions, plans: 3 });
      expect([mean.shape, survival.shape]).to.deep.equal([
        [2, 1, 3, 4],
        [2, 1, 3],
      ]);
      expect((await peer.ask("forecast", { env, actions, plans: 2 })).error).to.include({ field: "actions" });
    });
  });
}

describe("comparing an episode in the TypeScript client", () => {
  const serve = serversPerTest();
  let client: Client;
  beforeEach(async () => {
    // With room for one pair, a second comparison shows that the first freed what it made.
    client = await connect((await serve({ catalogue, limits: { environments: 2 } })).url);
  });
  const spinOf = ({ variables }) => variables.find(({ name }) => name === "theta_dot");

  it("drives with the dream's agent, and finds a sound model right", async () => {
    const result = await client.compare("CartPole-v1", { seed: 4, steps: 40 });
    const { actions, start, real, imagined, forecast } = result;
    const local = catalogue.make("CartPole-v1");
    expect(start).to.deep.equal(local.reset({ seed: 4 }).observation);
    expect(real.observations).to.deep.equal(local.rollout(actions).observation);
    expect(actions).to.deep.equal(catalogue.act(CARTPOLE, [...start, ...real.observations.slice(0, -4)]));
    for (const played of [real, imagined]) expect(played).to.include({ length: 40, totalReward: 40, ending: null });
    for (const [i, value] of real.observations.entries()) {
      for (const expected of [imagined.observations[i], forecast.mean[i]]) expect(expected).to.be.closeTo(value, 1e-3);
    }
    expect(result).to.include({ dream: CARTPOLE, horizon: 30 });
    expect(spinOf(result)).to.include({ unit: "rad/s" });
    expect(spinOf(result).coverage).to.be.above(0.8);
  });

  it("shows a model to be wrong under other settings, and right again with a what-if", async () => {
    const options = { actions: Array(50).fill(1), settings: { gravity: 5 } };
    const wrong = await client.compare("CartPole-v1", options);
    const mended = await client.compare("CartPole-v1", { ...options, whatIf: { gravity: 5 } });
    expect(wrong.real.ending).to.equal("terminated");
    expect(wrong.actions).to.have.length(wrong.real.length).and.to.have.length.below(50);
    expect(spinOf(wrong).coverage).to.equal(0);
    expect(spinOf(wrong).error).to.be.above(100 * spinOf(mended).error);
  });

  it("takes a policy, and finds the dream of a variant", async () => {
    const settings = { continuous: true, gravity: -9 };
    const steered = await client.compare("LunarLander-v3", { settings, steps: 2, policy: async () => [1, 0] });
    expect([steered.dream, ...steered.actions]).to.deep.equal([LANDER, 1, 0, 1, 0]);
    const fallen = await client.compare("LunarLander-v3", { policy: "random" });
    expect(new Set(fallen.actions).size).to.equal(4);
    expect(fallen.real.ending).to.equal("crash");
  });

  it("refuses bad options by name, and frees what it made", async () => {
    for (const [field, options] of [
      ["dream", { dream: LANDER }],
      ["dream", { dream: "CartPole-v1" }],
      ["policy", { policy: "random", actions: [0] }],
      ["policy", { policy: "best" }],
      ["actions", { actions: [] }],
      ["actions", { policy: () => 2 }],
      ["steps", { steps: 0 }],
      ["level", { steps: 1, level: 90 }],
    ]) {
      expect(await rejectionOf(client.compare("CartPole-v1", options))).to.include({ field });
    }
    expect(await rejectionOf(client.compare(CARTPOLE))).to.include({ field: "id" });
    expect((await client.compare("CartPole-v1", { steps: 1 })).horizon).to.equal(1);
  });
});
