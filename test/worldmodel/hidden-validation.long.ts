import { expect } from "chai";
import { describe as describePlugin } from "../../envs/core/real.ts";
import { Dream } from "../../worldmodel/runtime/dream.ts";
import { compareLive } from "../../worldmodel/validate/compare/compare.ts";
import { recordSpring, springModel, springPlugin, validated } from "../support/hidden-systems.ts";

/** The verdict on a model that believes the system to be as `truth` says, but for `errors`. */
function verdictOf(truth, errors, recording) {
  const episodes = recordSpring(truth, recording);
  const model = springModel({ ...truth, ...errors }, episodes);
  return validated(model, describePlugin(springPlugin(truth)), episodes).validation.verdict;
}

describe("the validation of hidden state", () => {
  for (const [truth, error, variable, cause = "missing term"] of [
    [{ delay: 3 }, { gain: 3.2 }, "v"],
    [{ lag: 5, delay: 2, jitter: 0.1 }, { lag: 6 }, "v", "delay"],
    [{ lag: 5, sensor: 0.01, jitter: 0.1 }, { gain: 3.6 }, "v"],
    [{ hidesRate: true }, { stiffness: 4.1 }, "x_dot"],
    [{ hidesRate: true, sensor: 0.01, jitter: 0.2 }, { gain: 3.6 }, "x_dot"],
    [{ wind: 1.5 }, { gain: 3.3 }, "v"],
  ]) {
    it(`passes the right model of ${JSON.stringify(truth)}, and not one with ${JSON.stringify(error)}`, () => {
      expect(verdictOf(truth, {}).status).to.equal("faithful");
      expect(verdictOf(truth, error)).to.include({ status: "wrong", variable, cause });
    });
  }

  it("names a delay of the wrong length", () => {
    expect(verdictOf({ delay: 3 }, { delay: 2 })).to.include({ status: "wrong", cause: "delay" });
  });

  it("does not hold the first steps of a long run's blocks against the model", () => {
    const truth = { hidesRate: true, lag: 5, delay: 4 };
    expect(verdictOf(truth, {}, { steps: 300 }).status).to.equal("faithful");
  });

  it("states a true disturbance's share", () => {
    expect(verdictOf({ wind: 0.5 }, {}).reasons.join()).to.match(
      /v_disturbance makes up 2\d% of the usual change in v/,
    );
  });

  for (const [what, truth, errors, recording] of [
    ["a missing term", { cubic: 3 }, { cubic: 0, wind: 0.5 }],
    ["the wrong gain of a slow input", { jitter: 0.3 }, { gain: 2.4, wind: 0.4 }, { hold: 50 }],
    ["a wrong coefficient beside true wind", { wind: 1.5 }, { stiffness: 6 }],
  ]) {
    it(`does not let a disturbance soak up ${what}`, () => {
      const verdict = verdictOf(truth, errors, recording);
      expect(verdict).to.include({ cause: "missing term", equationsFail: true });
      expect(verdict.reasons.join()).to.match(/v_disturbance makes up .* the state and the actions/);
    });
  }

  it("gives no verdict where the wind leaves a coefficient open", () => {
    const [truth, episodes] = [{ wind: 0.5 }, recordSpring({ wind: 0.5 })];
    const [model, other] = [4, 5].map((stiffness) => springModel({ ...truth, stiffness }, episodes));
    const open = { ...model, members: [...model.members, ...other.members] };
    const { verdict } = validated(open, describePlugin(springPlugin(truth)), episodes).validation;
    expect(verdict).to.include({ status: "undecided", cause: "too little data" });
  });

  it("compares such a dream with its real environment", () => {
    const truth = { hidesRate: true, delay: 2, jitter: 0.1 };
    const [plugin, episodes] = [springPlugin(truth), recordSpring(truth, { steps: 3000 })];
    const description = describePlugin(plugin);
    const dream = new Dream(
      "dream/Spring-v0",
      validated(springModel(truth, episodes), description, episodes),
      description,
    );
    const sizes = { episodes: 100, trialEpisodes: 3, longestEpisode: 60, trajectories: 40, laterForecasts: 300 };
    const { verdict, horizons } = compareLive(plugin, dream, { name: "spring", seed: 0, sizes });
    expect(verdict.status, verdict.reasons.join()).to.equal("faithful");
    expect(horizons[4].coverage.later.overall).to.be.within(0.82, 0.98);
  });
});
