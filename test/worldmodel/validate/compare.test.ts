import { expect } from "chai";
import { folderOf, openDream } from "../../../cli/models.ts";
import { loadPlugins } from "../../../cli/plugins.ts";
import { comparisonLines } from "../../../cli/print-comparison.ts";
import cartPole from "../../../envs/builtin/cartpole.ts";
import lander from "../../../envs/builtin/lander/index.ts";
import { describe as describePlugin, makeReal, settingsOf } from "../../../envs/core/real.ts";
import { Random } from "../../../numerics/random.ts";
import { loadAgent } from "../../../training/agent/agent-file.ts";
import { randomActor } from "../../../training/agent/policy.ts";
import { collect } from "../../../training/collect/collect.ts";
import { Dream } from "../../../worldmodel/runtime/dream.ts";
import { COMPARISON } from "../../../worldmodel/settings/comparison.ts";
import { compareLive, compareRecorded } from "../../../worldmodel/validate/compare/compare.ts";
import type { Comparison } from "../../../worldmodel/validate/compare/comparison.ts";
import { spreadShares } from "../../../worldmodel/validate/compare/policies.ts";
import { reportOf } from "../../../worldmodel/validate/compare/report/page.ts";
import { rankCorrelation } from "../../../worldmodel/validate/statistics.ts";
import { fitDream, largestGap, randomPlay } from "../../support/models.ts";
import pendulum from "../../support/pendulum.mjs";

const sizes = { episodes: 5, trialEpisodes: 2, longestEpisode: 100, trajectories: 60, laterForecasts: 50 };
const small = { name: "model", seed: 0, sizes };

async function shipped(plugin) {
  const { folder } = folderOf(`dream/${plugin.id}`);
  const agent = { name: "agent", actor: (await loadAgent(folder)).agent.policy.actor() };
  return { dream: await openDream(await loadPlugins(), folder), agent };
}

function against(plugin, dream, episodes, { settings = {}, ...options } = {}) {
  const data = { env: plugin.id, settings: settingsOf(plugin, settings), seed: "9", episodes };
  return compareRecorded(plugin, dream, data, { ...small, path: "data", ...options });
}

/** Neither form may show a figure that could not be had. */
function expectPresentable(comparison) {
  expect(JSON.parse(JSON.stringify(comparison))).to.deep.equal(comparison);
  expect([reportOf(comparison), ...comparisonLines(comparison)].join("\n")).not.to.match(/NaN|undefined|Infinity|null/);
}

describe("a comparison", () => {
  let pole: Awaited<ReturnType<typeof shipped>>;
  let right: Comparison;
  before(async () => {
    pole = await shipped(cartPole);
    right = compareLive(cartPole, pole.dream, { ...small, agent: pole.agent });
  });

  it("finds the shipped CartPole faithful, in motion, rewards, endings and returns", () => {
    expect(right.verdict).to.include({ status: "faithful", variable: null });
    for (const { error, unchanged, noise, coverage } of right.horizons) {
      expect(Math.max(...error)).to.be.below(1e-4);
      expect(Math.min(...unchanged)).to.be.above(1e-3);
      expect(noise).to.deep.equal([0, 0, 0, 0]);
      expect(Math.min(coverage.first.overall, coverage.later?.overall ?? 1)).to.be.above(0.85);
    }
    expect(right.rewards.error).to.equal(0);
    expect(right.endings).to.include({ agreement: 1, stepsOff: 0, falseEndings: 0 });
    expect(new Set(right.returns.policies.map(({ name }) => name)).size).to.equal(12);
    expect(right.returns.rankCorrelation).to.be.above(0.99);
    expectPresentable(right);
  });

  it("counts every real step, and repeats itself on the same seed alone", () => {
    let steps = 0;
    const counted = {
      ...cartPole,
      simulate(row, settings) {
        const simulator = cartPole.simulate(row, settings);
        return {
          reset: (options) => simulator.reset(options),
          step() {
            steps++;
            simulator.step();
          },
          draw() {},
        };
      },
    };
    // A wrapped step is not compiled, so its figures differ by rounding.
    expect(compareLive(counted, pole.dream, { ...small, agent: pole.agent }).realSteps).to.equal(right.realSteps);
    expect(steps).to.equal(right.realSteps);
    expect(compareLive(cartPole, pole.dream, { ...small, agent: pole.agent })).to.deep.equal(right);
    const other = compareLive(cartPole, pole.dream, { ...small, agent: pole.agent, seed: 1 });
    expect(other.verdict.status).to.equal("faithful");
    expect(other.worst[0].seed).not.to.equal(right.worst[0].seed);
  });

  for (const [settings, variable] of [
    [{ gravity: 10.78 }, "theta_dot"],
    [{ sutton_barto_reward: true }, "reward"],
  ]) {
    it(`blames ${variable} where the real CartPole has ${JSON.stringify(settings)}`, () => {
      const { verdict } = compareLive(cartPole, pole.dream, { ...small, agent: pole.agent, settings });
      expect(verdict).to.include({ status: "wrong", variable });
      expect(verdict.headline).to.contain("wrong").and.contain(variable);
    });
  }

  it("gives seeds and actions that repeat the worst episodes", () => {
    const settings = { gravity: 5 };
    const { worst, verdict } = compareLive(cartPole, pole.dream, { ...small, agent: pole.agent, settings });
    expect(verdict.variable).to.equal("theta_dot");
    expect(worst).to.have.length(3);
    for (const { seed, actions, first, step, variable, miss, real, mean } of worst) {
      const env = makeReal(cartPole, { settings });
      env.reset({ seed: BigInt(seed) });
      const last = env.rollout(actions).observation.slice(-4);
      expect(
        largestGap(
          last,
          real.map((series) => series.at(-1)),
        ),
      ).to.be.below(1e-6);
      const i = right.variables.findIndex(({ name }) => name === variable);
      expect(mean[i][step - first] - real[i][step - first]).to.be.closeTo(miss, 1e-9);
    }
  });

  it("measures a lander's gravity 10% off as a bias in vy, and scores flight apart from contact", async () => {
    const { dream } = await shipped(lander);
    const [same, lighter] = [-10, -9].map((gravity) =>
      against(lander, dream, randomPlay(lander, 500, { settings: { gravity } }), { settings: { gravity } }),
    );
    expect(same.verdict.status).not.to.equal("wrong");
    expect(lighter.verdict).to.include({ status: "wrong", variable: "vy" });
    expect(lighter.verdict.reasons.join()).not.to.contain(" y'");
    expect(lighter.bias.variables[3]).to.include({ variable: "vy", unit: "m/s^2" });
    expect(lighter.bias.variables[3].bias).to.be.closeTo(-1, 0.15);
    const [free, contact] = ["flight", "contact"].map((mode) =>
      same.modes.find((each) => each.mode === mode && each.horizon === 10),
    );
    expect(free.error[5]).to.be.below(contact.error[5]);
    expectPresentable(same);
  });

  it("measures the real noise without snapshots, for continuous actions and no agent", () => {
    const plugin = { ...pendulum, memory: undefined };
    const dream = fitDream(plugin, 300, { settings: { jitter: 2 } });
    const comparison = compareLive(plugin, dream, { ...small, sizes: { ...sizes, longestEpisode: 20 } });
    const [{ noise, error }] = comparison.horizons;
    // One step's jitter is 2 rad/s² for 0.05 s.
    expect(noise[1]).to.be.closeTo(0.1, 0.02);
    expect(error[1]).to.be.closeTo(0.1, 0.02);
    expect(comparison.verdict.status).not.to.equal("wrong");
    expect(comparison.returns.policies).to.have.length(14);
    expect(comparison.notes.join()).to.contain("no agent").and.contain("cut off after 20 steps");
    expectPresentable(comparison);
  });

  it("takes undeclared variables and one-step episodes, and leaves out noise that it cannot replay", () => {
    const unseeded = new Random(0);
    const plugin = {
      id: "Nudge-v0",
      physics: { push: { default: 1 } },
      describe: () => ({
        observationSpace: { type: "box", low: [-9], high: [9] },
        actionSpace: { type: "discrete", n: 2 },
        maxEpisodeSteps: 1,
        task: { reward: () => 1 },
      }),
      simulate: ({ state, action }, { push }) => ({
        reset: () => state.set([unseeded.uniform(-1, 1)]),
        step: () => state.set([state[0] + push * (2 * action[0] - 1)]),
      }),
    };
    const dream = fitDream(plugin, 100);
    const comparison = compareLive(plugin, dream, small);
    expect(comparison.verdict.status).not.to.equal("wrong");
    expect(comparison.horizons[0].error[0]).to.be.below(1e-5);
    expect(comparison.horizons.map(({ horizon, noise }) => [horizon, noise])).to.deep.equal([[1, null]]);
    expect(comparison.returns.rankCorrelation).to.equal(null);
    expect(comparison.notes.join()).to.contain("own noise is left out");
    expectPresentable(comparison);
    expect(compareLive(plugin, dream, { ...small, settings: { push: 1.1 } }).verdict.variable).to.equal("obs_0");
  });

  it("knows a model's own training data from others of the same size", () => {
    const dream = fitDream(pendulum, 200);
    const [own, other] = [0, 1].map((seed) => against(pendulum, dream, randomPlay(pendulum, 200, { seed })));
    expect([own, other].map(({ data }) => data.isTrainingData)).to.deep.equal([true, false]);
    expect(own.notes[0]).to.contain("own training data");
    expect(other).to.include({ realSteps: 0, returns: null });
  });

  it("knows part of the training data, and the same seed under other physics, for what they are", () => {
    const dream = fitDream(pendulum, 300);
    const recordings = [randomPlay(pendulum, 150), randomPlay(pendulum, 300, { settings: { gravity: 9 } })];
    expect(recordings.map((each) => against(pendulum, dream, each).data.isTrainingData)).to.deep.equal([true, false]);
  });

  it("allows a motion that was learned from frames a few percent, and an exact one none", () => {
    const { model } = pole.dream;
    const seen = { ...model, perception: { ...model.perception, taughtDynamics: true } };
    const fromFrames = new Dream("dream/seen", seen, describePlugin(cartPole));
    const statusAt = (dream, force_mag) =>
      against(cartPole, dream, randomPlay(cartPole, 200, { settings: { force_mag } })).verdict.status;
    expect([statusAt(pole.dream, 10.2), statusAt(fromFrames, 10.2), statusAt(fromFrames, 11)]).to.deep.equal([
      "wrong",
      "doubtful",
      "wrong",
    ]);
  });

  it("gives no verdict on a few steps, or on states that the model read from frames", () => {
    const few = against(cartPole, pole.dream, randomPlay(cartPole, 1));
    expect(few.verdict.status).to.equal("undecided");
    expectPresentable(few);
    const actor = randomActor(describePlugin(cartPole), new Random(0));
    const sparse = collect(cartPole, { settings: {}, steps: 50, seed: 0, actor, labels: { pose: 0.05 } });
    const perceived = against(cartPole, pole.dream, sparse);
    expect([perceived.data.states, perceived.verdict.status]).to.deep.equal(["perceived", "undecided"]);
    expect(perceived.horizons[0].error[0]).to.be.below(0.02);
    expect(() => against(cartPole, fitDream(cartPole, 30), sparse)).to.throw("data lacks the exact state");
  });

  it("writes a report that fetches nothing, and in which every name stays text", () => {
    const markup = '"><script src=x></script>&';
    const html = reportOf({
      ...right,
      model: markup,
      verdict: { ...right.verdict, headline: markup, reasons: [markup] },
      data: { path: markup, steps: 1 },
      variables: right.variables.map((each) => ({ ...each, unit: markup })),
      endings: { ...right.endings, outcomes: right.endings.outcomes.map(() => markup) },
      returns: { ...right.returns, policies: right.returns.policies.map((each) => ({ ...each, name: markup })) },
      worst: right.worst.map((each) => ({ ...each, policy: markup })),
    });
    expect(html).to.contain("<h1>&quot;>&lt;script src=x>&lt;/script>&amp;</h1>").and.contain("<svg");
    expect(html).not.to.match(/<script|href|url\(|@import|https?:/);
    expect(html.match(/<svg/g)).to.have.length(reportOf(right).match(/<svg/g).length);
  });
});

describe("a comparison's policies", () => {
  it("are distinct, and crowd where the return falls", () => {
    const cliff = spreadShares([9, 9, 9, 9, 0, 0, 0, 0, 0, 0, 0]);
    expect(cliff.filter((share) => share >= 0.3 && share <= 0.4)).to.have.length.of.at.least(9);
    for (const shares of [
      cliff,
      spreadShares(new Array(11).fill(3)),
      spreadShares([0, 5, -2, 9, 1, 1, 4, 0, 8, 2, 3]),
    ]) {
      expect([shares[0], shares.at(-1), new Set(shares).size]).to.deep.equal([0, 1, COMPARISON.policies.levels]);
    }
  });

  it("are ranked with ties shared", () => {
    expect(rankCorrelation([1, 2, 30], [9, 5, 4])).to.be.closeTo(-1, 1e-12);
    expect(rankCorrelation([1, 2, 2, 4], [1, 2, 3, 4])).to.be.closeTo(Math.sqrt(0.9), 1e-12);
    expect(rankCorrelation([1, 1, 1], [1, 2, 3])).to.equal(null);
  });
});
