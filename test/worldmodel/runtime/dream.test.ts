import { expect } from "chai";
import { createCatalogue } from "../../../cli/catalogue.ts";
import cartPole from "../../../envs/builtin/cartpole.ts";
import { wrapAngle } from "../../../envs/core/layout.ts";
import { makeReal } from "../../../envs/core/real.ts";
import { deviation, mean } from "../../../numerics/moments.ts";
import { Random } from "../../../numerics/random.ts";
import type { Catalogue } from "../../../protocol/batch-env.ts";
import { CHECKS } from "../../../protocol/conformance/index.ts";
import { columnOf } from "../../../worldmodel/data/transitions.ts";
import { Dream } from "../../../worldmodel/runtime/dream.ts";
import { fixture } from "../../support/files.ts";
import { fitDream, largestGap } from "../../support/models.ts";
import pendulum from "../../support/pendulum.mjs";
import { drift } from "../../support/server-catalogue.ts";

const repeat = (values, times) => Array.from({ length: times }, () => values).flat();
const column = (array, width, i) => columnOf(Float64Array.from(array), width, i);

describe("the CartPole dream", () => {
  let catalogue: Catalogue;
  before(async () => {
    catalogue = await createCatalogue();
  });

  it("stays within 1e-3 of Gymnasium for 30 open-loop steps, with its rewards and endings", async () => {
    const envs = [catalogue.make("dream/CartPole-v1"), fitDream(cartPole, 50).make()];
    const episodes = fixture("cartpole.json").episodes.filter(({ settings }) => Object.keys(settings).length === 0);
    expect(episodes).to.have.length(12);
    for (const env of envs) {
      for (const { start, steps } of episodes) {
        env.reset({ state: start });
        for (const [action, observation, reward, terminated] of steps.slice(0, 30)) {
          const step = env.step([action]);
          expect(largestGap(step.observation, observation)).to.be.below(1e-3);
          expect([step.reward[0], step.terminated[0] === 1]).to.deep.equal([reward, terminated]);
        }
      }
    }
  });

  it("has the real spaces, time limit and latent names", () => {
    const [real, dream] = ["CartPole-v1", "dream/CartPole-v1"].map((id) => catalogue.make(id).spec);
    const { id, kind, capabilities, outputs } = real;
    expect({ ...dream, id, kind, capabilities, outputs }).to.deep.equal(real);
    expect(dream.capabilities).to.include.members([...capabilities, "perceive"]);
    expect(dream.outputs).to.deep.include.members(outputs);
  });

  it("has learned where episodes start", () => {
    const { observation } = catalogue.make("dream/CartPole-v1", { rows: 4000 }).reset({ seed: 0 });
    expect(new Set(observation).size).to.be.above(15_000);
    for (let i = 0; i < 4; i++) {
      const values = column(observation, 4, i);
      expect(Math.max(...values.map(Math.abs))).to.be.within(0.045, 0.055);
      expect(deviation(values, 0)).to.be.closeTo(0.05 / Math.sqrt(3), 0.005);
    }
  });

  it("refuses physics that it was not fitted on, in make and in imagine", () => {
    const refusal = "settings.gravity is 5, but dream/CartPole-v1 was fitted with 9.8";
    expect(() => catalogue.make("dream/CartPole-v1", { settings: { gravity: 5 } })).to.throw(refusal);
    expect(catalogue.make("dream/CartPole-v1", { settings: { gravity: 9.8 } }).spec.kind).to.equal("dream");
    const real = catalogue.make("CartPole-v1", { settings: { gravity: 5 } });
    real.reset();
    expect(() => catalogue.imagine(real)).to.throw(refusal);
  });

  it("takes over a real episode with its clock, and leaves the real one alone", () => {
    const real = catalogue.make("CartPole-v1", { maxEpisodeSteps: 4 });
    real.reset({ seed: 1 });
    real.rollout([0, 1]);
    const { env } = catalogue.imagine(real);
    const [imagined, actual] = [env, real].map((each) => each.rollout([1, 0]));
    expect([...imagined.truncated]).to.deep.equal([0, 1]);
    expect(largestGap(imagined.observation, actual.observation)).to.be.below(1e-6);
  });

  it("is less sure with fewer steps, and far from them", async () => {
    const uncertainty = async (steps, state) => {
      const env = fitDream(cartPole, steps).make({ outputs: ["uncertainty"] });
      env.reset({ state });
      return env.step([1]).info.uncertainty[3];
    };
    const [near, far] = [
      [0, 0, 0.05, 0],
      [0, 5, 1.5, 8],
    ];
    const scarce = await uncertainty(4, near);
    expect(await uncertainty(200, near)).to.be.below(Math.min(1e-6, scarce / 100));
    expect(await uncertainty(4, far)).to.be.above(10 * scarce);
  });

  it("flags a step beyond its experience", () => {
    const env = catalogue.make("dream/CartPole-v1", { rows: 2, outputs: ["unfamiliar"] });
    env.reset({ state: [2, 0, 0.05, 0, 0, 9, 0.05, 0] });
    expect([...env.step([0, 0]).info.unfamiliar]).to.deep.equal([0, 1]);
  });

  it("stays finite from absurd states", () => {
    const env = catalogue.make("dream/CartPole-v1", { outputs: ["uncertainty"] });
    env.reset({ state: [0, 1e30, 0.1, -1e30] });
    const { observation, info } = env.step([1]);
    expect([...observation, ...info.uncertainty].every(Number.isFinite)).to.equal(true);
  });
});

describe("dreams of other environments", () => {
  it("add a residual network where the equations fall short, and predict better for it", async () => {
    const wavy = {
      ...pendulum,
      simulate(row, settings) {
        const inner = pendulum.simulate(row, settings);
        const step = () => {
          // No term of the library has the shape of this force.
          row.state[1] += 0.15 * Math.sin(2 * row.action[0] * Math.cos(row.state[0]) + row.state[1]);
          inner.step();
        };
        return { ...inner, step };
      },
    };
    const dream = fitDream(wavy, 1500, { calibrates: false });
    expect(dream.explain().learned).to.include("A network for what the equations miss in omega'.");
    const random = new Random(5);
    const state = Array.from({ length: 500 }, () => random.uniform(0, 7)).flatMap((angle) => [
      Math.cos(angle),
      Math.sin(angle),
      random.uniform(-2, 2),
    ]);
    const next = (env) => {
      env.reset({ state });
      return column(env.step(repeat([0], 500)).observation, 3, 2);
    };
    const truth = next(makeReal(wavy, { rows: 500 }));
    const errorOf = (changes) => {
      const model = { ...dream.model, noise: [{ sources: [] }], ...changes };
      const env = new Dream("dream/x", model, pendulum.describe()).make({ rows: 500 });
      return deviation(
        next(env).map((value, row) => value - truth[row]),
        0,
      );
    };
    expect(errorOf({})).to.be.below(0.5 * errorOf({ residuals: [] }));
  });

  for (const [observedAs, from] of [
    ["cos-sin", -Math.PI],
    [undefined, -Math.PI],
    [undefined, 0],
  ]) {
    it(`wrap an angle that is observed as ${observedAs ?? "itself"} from ${from.toFixed(2)}, as the real one does`, () => {
      const [theta, omega] = pendulum.describe().variables;
      const bounds = observedAs ? [1, 1, 99] : [7, 99];
      const wrapping = {
        ...pendulum,
        describe: () => ({
          ...pendulum.describe(),
          observationSpace: { type: "box", low: bounds.map((bound) => -bound), high: bounds },
          variables: [{ ...theta, observedAs }, omega],
          symmetries: undefined,
          task: { reward: (_before, _action, [angle]) => -angle * angle },
        }),
        simulate(row, settings) {
          const inner = pendulum.simulate(row, settings);
          const wrapped = (call) => () => void [call(), row.state.set([wrapAngle(row.state[0], from)])];
          return { ...inner, reset: wrapped(inner.reset), step: wrapped(inner.step) };
        },
      };
      const [real, imagined] = [makeReal(wrapping), fitDream(wrapping, 600).make()].map((env) => {
        env.reset({ state: observedAs ? [1, 0, 6] : [0.1, 6] });
        return env.rollout(repeat([1], 60)).reward;
      });
      expect(largestGap(real, imagined)).to.be.below(0.01);
    });
  }

  it("keep noise as noise, with no network for it", async () => {
    const dream = fitDream(pendulum, 1000, { settings: { jitter: 2 } });
    expect(dream.model.residuals.filter(Boolean)).to.have.length(0);
    const env = dream.make({ rows: 2000, outputs: ["latent"] });
    env.reset({ seed: 0, state: repeat([1, 0, 0], 2000) });
    const { latent } = env.step(repeat([0], 2000)).info;
    const [theta, omega] = [0, 1].map((i) => column(latent, 2, i));
    expect(deviation(omega)).to.be.closeTo(0.05 * 2, 0.01);
    // The angle moves with the noisy rate, as it does in the simulator.
    expect(
      largestGap(
        theta,
        omega.map((rate) => 0.05 * rate),
      ),
    ).to.be.below(1e-6);
  });

  it("learn the reward and the ending of an environment that declares only its spaces", async () => {
    const { observationSpace, actionSpace } = cartPole.describe({});
    const bare = {
      id: "Bare-v0",
      describe: () => ({ observationSpace, actionSpace, maxEpisodeSteps: 500 }),
      simulate(row) {
        const pole = cartPole.simulate(row, { gravity: 9.8, masscart: 1, masspole: 0.1, length: 0.5, force_mag: 10 });
        return {
          reset: () => pole.reset({ low: -0.05, high: 0.05 }),
          step() {
            pole.step();
            return { reward: 1 + row.state[1], ending: Math.abs(row.state[2]) > 0.2 ? "terminated" : undefined };
          },
        };
      },
    };
    const random = new Random(0);
    const actions = Array.from({ length: 100 * 1000 }, () => random.integer(0, 2));
    const [real, imagined] = [makeReal.bind(null, bare), ((dream) => dream.make.bind(dream))(fitDream(bare, 3000))].map(
      (make) => {
        const env = make({ rows: 1000, autoreset: "disabled" });
        env.reset({ seed: 0 });
        return env.rollout(actions);
      },
    );
    expect(mean(imagined.length) / mean(real.length)).to.be.closeTo(1, 0.1);
    const misses = imagined.reward.slice(0, 5000).map((reward, at) => reward - 1 - imagined.observation[4 * at + 1]);
    expect(deviation(misses, 0)).to.be.below(0.05);
  });

  it("tell two endings apart by name, and learn what each pays", () => {
    const fork = {
      id: "Fork-v0",
      describe: () => ({
        observationSpace: { type: "box", low: [-9], high: [9] },
        actionSpace: { type: "discrete", n: 2 },
        maxEpisodeSteps: 50,
        task: { endings: ["lost", "won"] },
      }),
      simulate: ({ state, action, random }) => ({
        reset: () => state.fill(random.uniform(-1, 1)),
        step() {
          state[0] += 2 * action[0] - 1;
          return Math.abs(state[0]) < 3
            ? { reward: 0 }
            : { reward: 10 * Math.sign(state[0]), ending: state[0] > 0 ? "won" : "lost" };
        },
      }),
    };
    const env = fitDream(fork, 1500).make({ rows: 2, autoreset: "disabled", outputs: ["ending"] });
    env.reset({ seed: 0, state: [-1.5, 1.5] });
    const { reward, info } = env.rollout([0, 1, 0, 1]);
    const { choices } = env.spec.outputs.find(({ name }) => name === "ending");
    expect([...info.ending].map((code) => choices[code])).to.deep.equal(["none", "none", "lost", "won"]);
    expect(largestGap(reward, [0, 0, -10, 10])).to.be.below(0.5);
  });

  it("learn relations among start variables, and a flag", async () => {
    const tied = {
      id: "Tied-v0",
      describe: () => ({
        observationSpace: { type: "box", low: [-9, -9, 0], high: [9, 9, 1] },
        actionSpace: { type: "discrete", n: 2 },
        maxEpisodeSteps: 10,
        variables: ["a", "b", "lit"].map((name) => ({ name, unit: "", kind: name === "lit" ? "flag" : "other" })),
        task: { reward: () => 0 },
      }),
      simulate: ({ state, action, random }) => ({
        reset() {
          state[0] = random.uniform(1, 2);
          state.set([3 - 2 * state[0], 0], 1);
        },
        step: () => state.set([state[0] + 0.1, state[1], action[0]]),
      }),
    };
    const env = fitDream(tied, 400).make({ rows: 200 });
    const { observation } = env.reset({ seed: 0 });
    const [a, b, lit] = [0, 1, 2].map((i) => column(observation, 3, i));
    expect(
      largestGap(
        b,
        a.map((value) => 3 - 2 * value),
      ),
    ).to.be.below(1e-5);
    expect([mean(a), mean(lit)]).to.satisfy(([centre, on]) => Math.abs(centre - 1.5) < 0.15 && on === 0);
    const actions = repeat([0, 1], 100);
    expect([...column(env.step(actions).observation, 3, 2)]).to.deep.equal(actions);
  });

  describe("with noise, a scene and learned heads, keep the contract:", () => {
    let dream: Dream;
    before(async () => {
      dream = fitDream(drift, 600);
    });
    for (const { name, run } of CHECKS) it(name, () => run((options) => dream.make(options)));
  });
});
