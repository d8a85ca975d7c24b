import { setTimeout } from "node:timers/promises";
import { expect } from "chai";
import { connect } from "../../../clients/typescript/index.ts";
import cartPole from "../../../envs/builtin/cartpole.ts";
import { makeReal } from "../../../envs/core/real.ts";
import { mean } from "../../../numerics/moments.ts";
import { loadTensorFlow } from "../../../numerics/tensorflow.ts";
import { setThreads } from "../../../numerics/threads/pool.ts";
import { advantagesOf } from "../../../training/agent/advantages.ts";
import { distributionFor } from "../../../training/agent/distributions.ts";
import { Agent, evaluate, loadAgent, Ppo, saveAgent } from "../../../training/agent/index.ts";
import { scratchFolders } from "../../support/files.ts";
import { largestGap } from "../../support/models.ts";
import { rejectionOf, serversPerTest } from "../../support/server.ts";

const line = { type: "box", low: [-1], high: [1] };

/** Earns 1 a step. If `ends`, its episodes terminate where they would otherwise be cut off. */
const steady = (ends) => ({
  id: "Steady-v0",
  describe: () => ({ observationSpace: line, actionSpace: { type: "discrete", n: 2 }, maxEpisodeSteps: 1 }),
  simulate: () => ({ reset() {}, step: () => ({ reward: 1, ending: ends ? "terminated" : undefined }) }),
});

/** The best action is 12 + 1.5 × the observation, in a range that is not centred on zero. */
const aim = {
  id: "Aim-v0",
  describe: () => ({ observationSpace: line, actionSpace: { type: "box", low: [10], high: [14] }, maxEpisodeSteps: 9 }),
  simulate: ({ state, action, random }) => ({
    reset: () => state.fill(random.uniform(-1, 1)),
    step: () => ({ reward: -((action[0] - 12 - 1.5 * state[0]) ** 2), ending: "terminated" }),
  }),
};

async function trained(env, iterations, settings = {}, agent = Agent.create(env.spec, 0, [32])) {
  const ppo = await Ppo.start(agent, env, 0, settings);
  for (let i = 0; i < iterations; i++) await ppo.iterate();
  return agent;
}

describe("PPO", () => {
  const [serve, scratch] = [serversPerTest(), scratchFolders()];
  afterEach(() => setThreads(1));

  it("learns discrete actions", async () => {
    const agent = await trained(makeReal(cartPole, { rows: 64 }), 25, { rate: 3e-3 });
    expect(mean(await evaluate(makeReal(cartPole, { rows: 50 }), agent.policy.actor(), 1))).to.be.above(300);
  });

  it("learns continuous actions", async () => {
    const agent = await trained(makeReal(aim, { rows: 32 }), 40, { rate: 3e-3 });
    const actions = agent.policy.actor()(Float32Array.of(-0.8, 0, 0.8));
    for (const [i, best] of [10.8, 12, 13.2].entries()) expect(actions[i]).to.be.closeTo(best, 0.15);
  });

  it("bootstraps at truncation, and not at termination", async () => {
    for (const [ends, value] of [
      [false, 2],
      [true, 1],
    ]) {
      const env = makeReal(steady(ends), { rows: 4 });
      const agent = Agent.create(env.spec, 0, [8]);
      // A settled reward scale of 1, so that the critic's output is the value itself.
      agent.returnScale.count[0] = 1e12;
      await trained(env, 60, { gamma: 0.5, rate: 0.02, horizon: 4 }, agent);
      const output = new Float32Array(1);
      agent.critic.forward(Float32Array.of(0), 1, output);
      expect(output[0]).to.be.closeTo(value, 0.1);
    }
  });

  it("carries no advantage across the end of an episode", () => {
    const steps = {
      reward: [1, 1, 1, 1],
      value: [0, 0, 0, 0],
      nextValue: [0, 10, 0, 10],
      terminated: [0, 0, 0, 1],
      ended: [0, 1, 0, 1],
    };
    expect([...advantagesOf(steps, 1, 0.5, 1)]).to.deep.equal([4, 6, 1.5, 1]);
  });

  it("gives the same agent in every autoreset mode, here and over a socket", async () => {
    const client = await connect((await serve()).url);
    const expected = (await trained(makeReal(cartPole, { rows: 8, autoreset: "same-step" }), 3)).tensors();
    for (const autoreset of ["next-step", "same-step", "disabled"]) {
      for (const env of [
        makeReal(cartPole, { rows: 8, autoreset }),
        await client.make("CartPole-v1", { rows: 8, autoreset }),
      ]) {
        expect((await trained(env, 3)).tensors()).to.deep.equal(expected);
      }
    }
    await client.close();
  });

  it("trains the same agent on TensorFlow.js as on the SIMD kernels, and leaks no tensor", async () => {
    const alive = (await loadTensorFlow()).tensors();
    const [simd, wasm] = await Promise.all(
      ["simd", "wasm"].map((backend) => trained(makeReal(aim, { rows: 8 }), 3, { backend })),
    );
    expect(largestGap(simd.policy.network.parameters, wasm.policy.network.parameters)).to.be.within(1e-12, 1e-4);
    expect((await loadTensorFlow()).tensors()).to.equal(alive);
  });

  it("goes on from a file as it would have in memory", async () => {
    const [folder, env] = [scratch(), makeReal(aim, { rows: 4 })];
    const agent = await trained(env, 2);
    await saveAgent(folder, agent, { env: "Aim-v0", settings: {}, seed: "0", steps: 256, training: {} });
    const resumed = await trained(env, 2, {}, (await loadAgent(folder)).agent);
    expect(resumed.tensors()).to.deep.equal((await trained(env, 2, {}, agent)).tensors());
    // Four epochs in each iteration but the first, which standardises the inputs.
    expect(resumed.optimisers.actor.steps[0]).to.equal(12);
  });

  it("gives the same agent on any number of threads", async () => {
    const agents = [];
    for (const threads of [1, 2, 3]) {
      setThreads(threads);
      const [env, agent] = [makeReal(aim, { rows: 32 }), Agent.create(aim.describe(), 0, [8])];
      const ppo = await Ppo.start(agent, env, 0, { soap: true });
      // The pauses give the workers time to start, and to take the updates.
      for (let i = 0; i < 8; i++) await ppo.begin(1, () => setTimeout(threads > 1 ? 150 : 0));
      ppo.finish();
      agents.push(agent.tensors());
    }
    expect(agents[1]).to.deep.equal(agents[0]);
    expect(agents[2]).to.deep.equal(agents[0]);
  });

  it("keeps the policy as it was when the observations' scales change", async () => {
    const agent = await trained(makeReal(aim, { rows: 4 }), 4);
    const observations = Float32Array.of(-0.8, 0, 0.8);
    const [before, spread] = [agent.policy.actor()(observations), agent.policy.scaler.deviation[0]];
    await trained(makeReal(aim, { rows: 64 }), 2, { rate: 0 }, agent);
    expect(agent.policy.scaler.deviation[0]).not.to.be.closeTo(spread, 1e-3);
    expect(largestGap(agent.policy.actor()(observations), before)).to.be.below(1e-5);
  });

  it("refuses an agent that was made for other spaces", async () => {
    const error = await rejectionOf(Ppo.start(Agent.create(aim.describe(), 0), makeReal(cartPole), 0));
    expect(error.message).to.contain("other observations or actions than those of CartPole-v1");
  });
});

describe("action distributions", () => {
  const softmaxEntropy = (output) => {
    const total = output.reduce((sum, logit) => sum + Math.exp(logit), 0);
    return -output.reduce((sum, logit) => sum + (Math.exp(logit) / total) * (logit - Math.log(total)), 0);
  };
  for (const [space, choice, entropy] of [
    [{ type: "discrete", n: 3 }, [1], softmaxEntropy],
    [{ type: "multi-discrete", nvec: [1, 2] }, [0, 1], (output) => softmaxEntropy(output.subarray(1))],
    [
      { type: "box", low: [0, 0, 0], high: [1, 1, 1] },
      [0.2, -1, 2],
      (_output, own) => own.reduce((sum, each) => sum + each),
    ],
  ]) {
    it(`have the derivatives that finite differences give, for a ${space.type} space`, () => {
      const distribution = distributionFor(space);
      const [output, choices] = [Float32Array.of(0.3, -0.5, 1.2), Float64Array.from(choice)];
      const [slope, gradient] = [new Float32Array(3), new Float32Array(distribution.parameters.length)];
      distribution.logProbability(output, 0, choices);
      distribution.differentiate({ output, choices, row: 0 }, 2, 0.7, slope, gradient);
      const objective = () =>
        2 * distribution.logProbability(output, 0, choices) + 0.7 * entropy(output, distribution.parameters);
      for (const [values, derivatives] of [
        [output, slope],
        [distribution.parameters, gradient],
      ]) {
        for (const [i, value] of values.slice().entries()) {
          const [above, below] = [0.005, -0.005, 0].map((by) => {
            values[i] = value + by;
            return objective();
          });
          expect((above - below) / 0.01).to.be.closeTo(derivatives[i], 2e-3);
        }
      }
    });
  }
});
