import { expect } from "chai";
import fc from "fast-check";
import { Layout } from "../../../envs/core/layout.ts";
import { describe as describePlugin, makeReal } from "../../../envs/core/real.ts";
import { deviation, mean } from "../../../numerics/moments.ts";
import { Random } from "../../../numerics/random.ts";
import { recordedSteps, trainingDream } from "../../../training/training-dream.ts";
import { pieceOf } from "../../../worldmodel/data/sample.ts";
import { Dream } from "../../../worldmodel/runtime/dream.ts";
import { drawKnown } from "../../../worldmodel/runtime/hidden-estimate.ts";
import { filterRuns } from "../../../worldmodel/runtime/hidden-filter.ts";
import { DT, recordSpring, springDream, springPlugin, windyLander } from "../../support/hidden-systems.ts";
import { largestGap, randomPlay } from "../../support/models.ts";

const LATE = { hidesRate: true, lag: 5, delay: 2 };
const PLAN = Array.from({ length: 12 }, (_, step) => Math.sin(step));

const runOf = (episode) => ({ ...episode, states: Float64Array.from(episode.observations) });

describe("a dream with hidden state", () => {
  it("delays the action in the motion, and not in the reward", () => {
    const real = makeReal(springPlugin({ delay: 3, lag: 5 }));
    const env = springDream({ delay: 3, lag: 5 }).make();
    real.reset({ seed: 1 });
    env.enter(real.situation());
    const [expected, imagined] = [real, env].map((each) => each.rollout(PLAN));
    expect(largestGap(imagined.observation, expected.observation)).to.be.below(1e-6);
    expect(largestGap(imagined.reward, expected.reward)).to.be.below(1e-6);
  });

  it("names its hidden variables in latent, draws them at each start, and gives them their noise", () => {
    const env = springDream({ wind: 0.5 }).make({ rows: 2000, outputs: ["latent"] });
    const { labels } = env.spec.outputs[0];
    expect(labels.at(-1)).to.deep.equal({ name: "v_disturbance", unit: "m/s^2", hidden: true });
    const windOf = ({ info }) => info.latent.filter((_, at) => at % 3 === 2);
    const first = windOf(env.reset({ seed: 0 }));
    const changes = windOf(env.step(new Float64Array(2000))).map((value, row) => value - (1 - 0.5 * DT) * first[row]);
    expect(deviation(first)).to.be.closeTo(0.5, 0.03);
    expect(deviation(changes)).to.be.closeTo(0.5 * Math.sqrt(DT), 0.006);
    expect(env.forecast(new Float64Array(2000), { latent: true }).mean).to.have.length(2 * 2000);
  });

  it("holds all of it in a snapshot, and forgets it at an autoreset", () => {
    const dream = springDream({ ...LATE, wind: 0.5 });
    const [env, other] = [0, 1].map(() => dream.make({ outputs: ["latent"], maxEpisodeSteps: 20 }));
    env.reset({ seed: 0 });
    env.rollout(PLAN);
    other.restore(env.snapshot());
    const [own, restored] = [env, other].map((each) => each.rollout(PLAN));
    expect(restored).to.deep.equal(own);
    // The ninth step is the reset. The lag then stays at rest until the first action arrives.
    const lagged = own.info.latent.filter((_, at) => at % 4 === 2);
    expect([...lagged.subarray(7)].map((value) => value !== 0)).to.deep.equal([true, false, false, false, true]);
  });

  it("goes on as the real episode does when it is reset with the past, and owns up to not knowing without it", () => {
    const episodes = recordSpring(LATE, { steps: 300 });
    const { observations, actions } = episodes[0];
    const env = springDream(LATE, episodes).make();
    const [state, ahead, truth] = [[observations[80]], actions.subarray(80, 90), observations.subarray(81, 91)];
    for (const from of [0, 70]) {
      env.reset({ state, pastObservations: observations.subarray(from, 80), pastActions: actions.subarray(from, 80) });
      const { low, high } = env.forecast(ahead);
      expect(largestGap(low, high)).to.be.below(1e-3);
      expect(largestGap(env.rollout(ahead).observation, truth)).to.be.below(1e-4);
    }
    env.reset({ state, seed: 0 });
    const { low, high } = env.forecast([0]);
    expect(high[0] - low[0]).to.be.closeTo(2 * 1.645 * 0.5 * DT, 0.04);
    env.step([0]);
    const known = env.forecast([0]);
    expect(known.high[0] - known.low[0]).to.be.below(1e-6);
  });

  it("refuses a past that does not fit, and changes nothing", () => {
    const env = springDream({ delay: 2 }).make({ rows: 2 });
    env.reset({ seed: 0 });
    const [before, zeros] = [env.snapshot(), (length) => new Array(length).fill(0)];
    const good = { state: zeros(4), pastObservations: zeros(12), pastActions: zeros(6) };
    for (const [change, message] of [
      [{ state: undefined }, "state is missing"],
      [{ pastActions: undefined }, "pastActions is missing"],
      [{ pastObservations: zeros(6) }, "pastObservations must hold 4 values (2 rows of 2) for each step"],
      [{ pastActions: zeros(4) }, "an action for each of the 3 steps"],
      [{ pastActions: zeros(6).with(5, Number.NaN) }, "pastActions must be finite"],
      [{ pastObservations: zeros(4004), pastActions: zeros(2002) }, "at most 1000 steps"],
    ])
      expect(() => env.reset({ ...good, ...change })).to.throw(message);
    expect(env.snapshot()).to.deep.equal(before);
  });

  it("restarts training at recorded steps with their own hidden state", () => {
    const episodes = recordSpring({ hidesRate: true }, { steps: 300 });
    const served = springDream({ hidesRate: true }, episodes);
    const dream = trainingDream(served, { recorded: { steps: recordedSteps(served, episodes), share: 0.3 } });
    const { latent } = dream.make({ rows: 200, outputs: ["latent"] }).reset({ seed: 0 }).info;
    const gaps = episodes.flatMap(({ observations }) =>
      Array.from({ length: 200 }, (_, row) => [observations.indexOf(latent[2 * row]), latent[2 * row + 1]])
        .filter(([step]) => step > 0)
        .map(([step, rate]) => Math.abs(rate - (observations[step + 1] - observations[step]) / DT)),
    );
    expect(gaps.length).to.be.above(20);
    expect(Math.max(...gaps)).to.be.below(1e-4);
  });

  it("lets a body come to rest in wind", async () => {
    const { model, plugin, settings } = await windyLander();
    const env = new Dream("dream/windy", model, describePlugin(plugin, settings)).make({
      rows: 20,
      outputs: ["latent", "mode"],
    });
    const standing = Array.from({ length: 20 }, () => [0, 0.005, 0, 0, 0, 0, 0, 0]).flat();
    env.reset({ seed: 0, state: standing });
    const { mode } = env.rollout(new Float64Array(20 * 60)).info;
    expect(
      new Set(
        Array.from(mode.keys())
          .filter((at) => mode[at] === 2)
          .map((at) => at % 20),
      ).size,
    ).to.be.above(15);
  });
});

describe("the filter of hidden state", () => {
  it("errs by as much as it says, under sensor and process noise", () => {
    const system = { hidesRate: true, sensor: 0.01, jitter: 0.3, wind: 0.5 };
    const { model } = springDream(system);
    const real = makeReal(springPlugin(system), { rows: 400 });
    const random = new Random(0);
    const actions = Float64Array.from({ length: 400 * 30 }, () => random.uniform(-1, 1));
    const first = real.reset({ seed: 0 }).observation.slice();
    const { observation } = real.rollout(actions);
    const ofRow = (all, row) => Array.from(all).filter((_, at) => at % 400 === row);
    const runs = Array.from(first, (start, row) => ({
      states: Float64Array.of(start, ...ofRow(observation, row)),
      actions: Float64Array.from(ofRow(actions, row)),
      scene: new Float64Array(0),
    }));
    const truths = real.stepper.world.save();
    const estimates = filterRuns(model, runs).map((run) => run.estimateAt(30));
    for (const [i, saved] of [1, 3].entries()) {
      const scores = estimates.map((own, row) => (own[i] - truths[row][saved]) / Math.sqrt(own[2 + 3 * i]));
      expect(deviation(scores, 0)).to.be.closeTo(1, 0.12);
    }
  });

  it("rests on a run's own earlier steps alone, and gives the prior without any", () => {
    const episodes = recordSpring({ ...LATE, jitter: 0.1 }, { steps: 400 });
    const { model } = springDream({ ...LATE, jitter: 0.1 }, episodes);
    const together = filterRuns(model, episodes.map(runOf));
    const property = fc.property(fc.nat(2), fc.integer({ min: 1, max: 99 }), (i, steps) => {
      const [alone] = filterRuns(model, [runOf(pieceOf(episodes[i], 0, steps))]);
      expect(alone.estimateAt(steps)).to.deep.equal(together[i].estimateAt(steps));
    });
    fc.assert(property, { seed: 0, numRuns: 10 });
    const empty = { states: Float64Array.of(1), actions: new Float64Array(0), scene: new Float64Array(0) };
    const priors = filterRuns(model, [empty, { ...empty, continues: true }]).map((run) => run.estimateAt(0)[2]);
    expect(priors).to.deep.equal([0.5 ** 2, 0.7 ** 2]);
  });

  it("is not thrown by the ground", async () => {
    const { model, plugin, settings } = await windyLander();
    const episodes = randomPlay(plugin, 1000, { settings });
    const runs = episodes.map((each) => ({ ...each, states: new Layout(model.structure).statesOf(each.observations) }));
    const winds = filterRuns(model, runs).flatMap((run) => Array.from(run.isWarmUp, (_, step) => run.meanAt(step, 0)));
    // The true wind stays within 3 m/s^2, and a crash is a hundred times that.
    expect(episodes.filter(({ ending }) => ending).length).to.be.above(5);
    expect(Math.max(...winds.map(Math.abs))).to.be.within(2, 6);
  });

  it("draws from an estimate with its covariance", () => {
    const random = new Random(0);
    const draws = Array.from({ length: 5000 }, () => {
      const estimate = Float64Array.of(1, 0, -1, 4, 0, 1.8, 0, 0, 0, 1.8, 0, 1);
      drawKnown(estimate, 3, () => random.gaussian());
      return estimate;
    });
    expect(draws.every((each) => each[1] === 0 && each.subarray(3).every((value) => value === 0))).to.equal(true);
    expect(mean(draws.map(([a, , c]) => (a - 1) * (c + 1)))).to.be.closeTo(1.8, 0.15);
    expect(deviation(draws.map((each) => each[2]))).to.be.closeTo(1, 0.05);
  });
});
