import { expect } from "chai";
import { createCatalogue } from "../../cli/catalogue.ts";
import { readLink, writeLink } from "../../clients/web/link.ts";
import { readOffers } from "../../clients/web/offers.ts";

const CARTPOLE = "#env=CartPole-v1&model=dream/CartPole-v1";

describe("the page's links", () => {
  let offers = [];
  before(async () => {
    offers = await readOffers(await createCatalogue({ models: [["a&b=%2F #+", "dream/CartPole-v1"]] }), expect.fail);
  });

  it("hold every part of a scenario exactly", () => {
    const scenario = {
      env: "CartPole-v1",
      model: "dream/a&b=%2F #+",
      seed: 2n ** 64n - 1n,
      script: ["agent", "agent", "random", "1", "1", "0"],
      driver: "keyboard",
      branch: 2,
      steering: "agent",
      changes: { whatIf: { gravity: 1e21 }, latent: { theta: -0.1 - 0.2 } },
      moment: 5,
      view: "overlay",
    };
    expect(readLink(writeLink(scenario), offers)).to.deep.equal(scenario);
  });

  for (const [link, message] of [
    ["#top", 'unknown field "top"'],
    ["#seed=1", "names no environment"],
    ["#env=Nothing-v0", "no environment named Nothing-v0"],
    ["#env=CartPole-v1&model=dream/LunarLander-v3", "no model of CartPole-v1"],
    ["#env=CartPole-v1&drive=agent", "asks for an agent"],
    ["#env=CartPole-v1&actions=agent*3", "is not a run of actions"],
    ["#env=LunarLanderContinuous-v3&actions=1*3", "is not a run of actions"],
    [`${CARTPOLE}&seed=18446744073709551616`, "the seed must be"],
    [`${CARTPOLE}&step=-1`, "step must be a whole number"],
    [`${CARTPOLE}&view=top`, "view must be one of"],
    [`${CARTPOLE}&actions=2*1`, "is not a run of actions"],
    [`${CARTPOLE}&actions=1*99999999999`, "more than 5000 actions"],
    [`${CARTPOLE}&if.gravity=`, "gravity must be a number"],
    [`${CARTPOLE}&set.__proto__=1`, "has no __proto__"],
  ]) {
    it(`refuse ${link}`, () => {
      expect(() => readLink(link, offers)).to.throw(message);
    });
  }
});
