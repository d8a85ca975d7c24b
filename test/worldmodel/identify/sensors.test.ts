import { expect } from "chai";
import cartPole from "../../../envs/builtin/cartpole.ts";
import { describe as describePlugin } from "../../../envs/core/real.ts";
import { Random } from "../../../numerics/random.ts";
import { collect } from "../../../training/collect/collect.ts";
import { countSteps } from "../../../worldmodel/data/dataset.ts";
import { sampleEpisodes } from "../../../worldmodel/data/sample.ts";
import { explain } from "../../../worldmodel/explain/explain.ts";
import { fitModel } from "../../../worldmodel/identify/fit.ts";
import { isSilent } from "../../../worldmodel/model/noise.ts";
import { randomPlay } from "../../support/models.ts";
import pendulum from "../../support/pendulum.mjs";

function fitted(plugin, episodes, read = (value) => value, description = describePlugin(plugin)) {
  const logged = episodes.map((episode) => ({ ...episode, observations: episode.observations.map(read) }));
  const origin = { env: plugin.id, settings: {}, seed: "0", agentSteps: 0 };
  const model = { origin, ...fitModel(description, logged, { seed: 0, calibrates: false }) };
  const told = explain(model, description);
  return { model, ...told, constants: Object.fromEntries(told.constants.map((each) => [each.name, each])) };
}

function noiseOf(size) {
  const random = new Random(7);
  return (value) => value + size * random.gaussian();
}

describe("sensor noise", () => {
  const settings = { gravity: 6, length: 0.7 };

  it("is measured and left out of the dream, and gravity comes back within its error", () => {
    const { model, constants, learned } = fitted(cartPole, randomPlay(cartPole, 1500, { settings }), noiseOf(0.01));
    expect(constants.gravity.stderr).to.be.below(0.12);
    expect(constants.gravity.value).to.be.closeTo(6, 3 * constants.gravity.stderr);
    for (const error of model.sensors.errors) expect(error).to.be.closeTo(0.01, 0.001);
    expect(isSilent(model.noise)).to.equal(true);
    expect(learned.join()).to.match(/sensor noise.*theta_dot 0\.0\d+ rad\/s/);
    for (const { range } of model.starts) expect(range[1]).to.be.within(0.04, 0.06);
  });

  it("includes a spreadsheet's rounding", () => {
    const rounded = (value) => Number(value.toFixed(4));
    const { model, constants } = fitted(cartPole, randomPlay(cartPole, 500, { settings }), rounded);
    expect(constants.gravity.value).to.be.closeTo(6, 1e-3);
    for (const error of model.sensors.errors) expect(error).to.be.closeTo(1e-4 / Math.sqrt(12), 5e-6);
    expect(isSilent(model.noise)).to.equal(true);
  });

  it("is told from the world's own noise, which the dream keeps", () => {
    const episodes = randomPlay(pendulum, 1000, { settings: { jitter: 2 } });
    const { model, equations } = fitted(pendulum, episodes, noiseOf(0.05));
    const sine = equations[1].terms.find(({ term }) => term === "sin(theta)");
    expect(sine.value).to.be.closeTo(15, 3 * sine.stderr);
    expect(model.errors[0]).to.equal(0);
    expect(model.errors[1]).to.be.closeTo(2, 0.3);
    for (const error of model.sensors.errors) expect(error).to.be.closeTo(0.05, 0.01);
    expect(fitted(pendulum, episodes).model.sensors).to.equal(undefined);
  });

  it("is left out of the dream however many variables there are", () => {
    const bounds = new Array(11).fill(9);
    const { actionSpace } = describePlugin(cartPole);
    const wide = {
      observationSpace: { type: "box", low: bounds.map((b) => -b), high: bounds },
      actionSpace,
      maxEpisodeSteps: 9,
      task: { reward: () => 0 },
    };
    const noise = noiseOf(1);
    const episodes = Array.from({ length: 20 }, () => {
      const levels = bounds.map(() => noise(0));
      const observations = Float32Array.from({ length: 11 * 10 }, (_, at) => levels[at % 11]);
      return { observations, actions: new Float64Array(9), rewards: new Float64Array(9), scene: new Float64Array(0) };
    });
    const { model } = fitted(cartPole, episodes, noiseOf(0.01), wide);
    for (const error of model.sensors.errors) expect(error).to.be.closeTo(0.01, 0.002);
    expect(isSilent(model.noise)).to.equal(true);
  });

  it("is not found in exact readings, which leave no candidate models either", () => {
    expect(fitted(cartPole, randomPlay(cartPole, 300)).model).not.to.have.any.keys("sensors", "rivals");
  });
});

describe("data that cannot identify a term", () => {
  it("give no constant from a few inexact steps, or from readings that are mostly noise", () => {
    for (const [steps, noise, why] of [
      [3, 0, "3 steps are too few"],
      [10, 0.01, "10 steps are too few"],
      [300, 0.5, "noise is too large a share"],
    ]) {
      const { constants, warnings } = fitted(cartPole, randomPlay(cartPole, steps), noiseOf(noise));
      expect(constants).to.deep.equal({});
      expect(warnings.find((each) => each.startsWith("No term is identified"))).to.contain(why);
    }
  });

  it("give no constant that needs an action which was never taken", () => {
    const episodes = collect(cartPole, { settings: {}, steps: 100, seed: 0, actor: () => [1] });
    const unmirrored = { ...describePlugin(cartPole), symmetries: undefined };
    const { constants, warnings } = fitted(cartPole, episodes, undefined, unmirrored);
    expect(constants).to.deep.equal({});
    expect(warnings).to.include("gravity is not identified: it depends on an action that the data never show.");
  });

  it("give no constant that hinges on a term which they cannot measure", () => {
    const settings = { masspole: 0.3 };
    const unlinked = [0, 1, 2, 3, 4, 5]
      .map((seed) => fitted(cartPole, randomPlay(cartPole, 25, { settings, seed }), noiseOf(0.01)))
      .filter(({ warnings }) =>
        warnings.join().includes("pole_share_of_mass is not identified: the data show no term"),
      );
    expect(unlinked).not.to.have.length(0);
    for (const { constants, warnings } of unlinked) {
      expect(constants).not.to.have.property("force_over_total_mass");
      expect(warnings.join()).to.match(
        /force_over_total_mass is not identified: (it hinges on a term|the data show no term)/,
      );
    }
  });

  it("name a term that another could replace", () => {
    const episodes = collect(pendulum, { settings: {}, steps: 600, seed: 0, actor: () => [1] });
    const unmirrored = { ...describePlugin(pendulum), symmetries: undefined };
    const { warnings, equations } = fitted(pendulum, episodes, undefined, unmirrored);
    expect(warnings.join()).to.contain("The terms of omega' are not identified");
    expect(equations[1].terms.find(({ term }) => term === "1").stderr).to.be.above(0.5);
  });
});

describe("sampling a long recording", () => {
  const description = describePlugin(cartPole);
  const episodes = randomPlay(cartPole, 20_000);

  it("leaves a short one whole", () => {
    expect(sampleEpisodes(description, episodes, new Random(0))).to.equal(episodes);
  });

  it("keeps to its size, and keeps a rare ending", () => {
    const rare = { ...episodes[0], ending: "rare" };
    const sample = sampleEpisodes(description, [...episodes, rare], new Random(0), 2000);
    expect(countSteps(sample)).to.be.within(2000, 2300);
    expect(sample).to.include(rare);
  });

  it("cuts one endless episode into pieces, of which only the last ends", () => {
    const steps = 50_001;
    const observations = Float32Array.from({ length: 4 * (steps + 1) }, (_, at) => at >> 2);
    const [actions, rewards] = [new Float64Array(steps), Float64Array.from({ length: steps }, (_, t) => t)];
    const sample = sampleEpisodes(
      description,
      [{ ...episodes[0], observations, actions, rewards }],
      new Random(0),
      20_000,
    );
    expect(countSteps(sample)).to.be.within(20_000, 32_000);
    for (const piece of sample) {
      expect(piece.observations.at(-1)).to.equal(piece.rewards.at(-1) + 1);
      expect(piece.ending !== undefined).to.equal(piece.rewards.at(-1) === steps - 1);
    }
  });
});
