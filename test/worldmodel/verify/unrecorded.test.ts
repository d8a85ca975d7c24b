import { expect } from "chai";
import { describe as describePlugin, makeReal } from "../../../envs/core/real.ts";
import { Agent } from "../../../training/agent/agent.ts";
import { errorBoundOf } from "../../../worldmodel/validate/error-bound.ts";
import { trajectoriesOf } from "../../../worldmodel/validate/trajectories.ts";
import { claimOf } from "../../../worldmodel/verify/default-claim.ts";
import { verify } from "../../../worldmodel/verify/verify.ts";
import { fitDream, randomPlay } from "../../support/models.ts";

/** A leaky store, which random play keeps near 0 and a steady action drives to 1. Past 0.8 it crashes, or meets a wall. */
function store({ noise = 0, crashes = false, wall = Infinity, bounds }) {
  return {
    id: "Store-v0",
    memory: "none",
    describe: () => ({
      observationSpace: { type: "box", low: [-9], high: [9] },
      actionSpace: { type: "box", low: [-1], high: [1] },
      dt: 0.02,
      maxEpisodeSteps: 200,
      variables: [{ name: "x", unit: "m", kind: "other" }],
      task: { reward: () => 1, bounds, endings: crashes ? ["crash"] : [] },
    }),
    simulate: ({ state, action, random }) => ({
      reset: () => state.set([random.uniform(-0.05, 0.05)]),
      step() {
        state[0] = Math.min(state[0] + 0.02 * (action[0] - state[0]) + noise * random.gaussian(), wall);
        return crashes && state[0] > 0.8 ? { ending: "crash" } : undefined;
      },
    }),
  };
}

async function answerOf(plugin, wishes, hasSimulator = true) {
  const dream = fitDream(plugin, 600);
  const agent = Agent.create(dream.spec, 0, []);
  agent.policy.network.parameters.set([0, 1]);
  const real = hasSimulator
    ? { make: (options) => makeReal(plugin, options), episodes: 50, startsAnywhere: true }
    : undefined;
  return (await verify(dream, agent, claimOf(dream, wishes), { seed: 0, threads: 1, real })).verification;
}

describe("verify, where the real system does what was never recorded", () => {
  it("counts real episodes that end in a way that the data never showed", async () => {
    const { failureChance } = await answerOf(store({ noise: 0.002, crashes: true }), { safe: { x: [-3, 3] } });
    expect([failureChance.imagined.failures, failureChance.real.failures, failureChance.bound]).to.deep.equal([
      0, 50, 1,
    ]);
  });

  it("counts real episodes that the task's bounds cut short of a wider safe range", async () => {
    const { failureChance } = await answerOf(store({ noise: 0.002, bounds: { x: [-0.5, 0.5] } }), {
      safe: { x: [-0.6, 0.6] },
    });
    expect(failureChance.real.failures).to.equal(50);
  });

  it("keeps a proof to the recorded range if a declared ending never came", async () => {
    const answers = [false, true].map((crashes) => answerOf(store({ crashes }), { safe: { x: [-3, 3] }, steps: 2 }));
    const [plain, crashing] = (await Promise.all(answers)).map(({ limits }) => limits.x[1] - limits.x[0]);
    expect(crashing).to.be.closeTo(plain / 2, 1e-9);
  });

  it("does not take a counterexample from outside the credible range on trust", async () => {
    const wishes = { safe: { x: [-0.9, 0.9] } };
    expect((await answerOf(store({ wall: 0.8 }), wishes)).status).to.equal("unknown");
    expect((await answerOf(store({}), wishes)).reason).to.include("fails in the simulator too");
    expect((await answerOf(store({ wall: 0.8 }), wishes, false)).reason).to.include(
      "leaves the range in which the model is credible",
    );
  });

  it("bounds the error of a recorded step that was not held out", () => {
    const plugin = store({});
    const { model } = fitDream(plugin, 600);
    const [tapped, ...clean] = randomPlay(plugin, 600);
    tapped.observations[200] += 0.01;
    const [all, heldOut] = [[tapped, ...clean], clean].map((episodes) =>
      trajectoriesOf(model, describePlugin(plugin), episodes),
    );
    const { largest, level } = errorBoundOf(model, all, { model, trajectories: heldOut });
    expect(largest[0]).to.be.closeTo(0.01, 1e-6);
    expect(level).not.to.equal("rounding");
  });
});
