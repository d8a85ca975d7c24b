import { expect } from "chai";
import cartPole from "../../../envs/builtin/cartpole.ts";
import { actionScreen } from "../../../envs/core/action-screen.ts";
import { describedBy } from "../../../envs/core/declared-task.ts";
import { stepKernel } from "../../../envs/core/expression-step.ts";
import { Layout } from "../../../envs/core/layout.ts";
import { expressionReward, expressionStep } from "../../../envs/core/plugin.ts";
import { makeReal } from "../../../envs/core/real.ts";
import { TaskEvaluator } from "../../../envs/core/task-evaluator.ts";
import { Batch } from "../../../envs/core/world.ts";
import { Random } from "../../../numerics/random.ts";
import { checkActions } from "../../../protocol/arguments.ts";

const box = (width) => ({ type: "box", low: new Array(width).fill(-9), high: new Array(width).fill(9) });

const STRUCTURE = {
  observationSpace: box(5),
  actionSpace: box(1),
  actions: ["push"],
  dt: 0.1,
  variables: [
    { name: "theta", unit: "rad", kind: "angle", observedAs: "cos-sin", amplitudes: [2, 3], at: [4, 0] },
    { name: "omega", unit: "rad/s", kind: "rate", of: "theta", scale: 0.3, clip: [-2, null] },
    { name: "heat", unit: "", kind: "other" },
  ],
  derived: [{ name: "power", at: 2, value: "omega^2*sin(theta)" }],
  scene: [{ name: "load", unit: "" }],
};

const NEXT = { torque: "gain*push - load*sin(theta)", theta: "theta + 0.1*omega", omega: "omega + 0.1*torque" };

/** With `isPlain`, its step and its reward are wrapped in plain functions, which no kernel can stand for. */
function swing(isPlain, texts = NEXT) {
  const stepOf = expressionStep(STRUCTURE, texts);
  const wrapped = (call) => (isPlain ? (...given) => call(...given) : call);
  const reward = wrapped(expressionReward(STRUCTURE, "cos(theta) - before(power) - push^2 - 5*terminated"));
  return {
    id: "Swing-v0",
    physics: { gain: { default: 2 } },
    describe: () => ({ ...STRUCTURE, maxEpisodeSteps: 12, task: { reward, bounds: { omega: [-1.5, 1] } } }),
    simulate: (row, settings) => ({
      reset() {
        row.state.set([row.random.uniform(-3, 3), 0, row.random.random()]);
        row.scene[0] = row.random.random();
      },
      step: wrapped(stepOf(row, settings)),
    }),
  };
}

function played(plugin, options) {
  const [env, random] = [makeReal(plugin, { rows: 7, outputs: ["latent"], ...options }), new Random(0)];
  const draw = () => (env.spec.actionSpace.type === "box" ? random.uniform(-2, 2) : random.integer(0, 2));
  env.reset({ seed: 0 });
  return env.rollout(Array.from({ length: 7 * 60 }, draw));
}

function expectClose(found, expected, share = 1e-12) {
  expect(found).to.have.length(expected.length);
  for (const [i, value] of expected.entries()) expect(found[i]).to.be.closeTo(value, share * (1 + Math.abs(value)));
}

function expectSamePlay(found, expected) {
  expectClose(found.info.latent, expected.info.latent, 1e-10);
  expectClose(found.reward, expected.reward, 1e-10);
  expect([found.terminated, found.truncated]).to.deep.equal([expected.terminated, expected.truncated]);
  expect([...found.terminated]).to.include(1);
}

describe("the compiled parts of an episode", () => {
  for (const autoreset of ["next-step", "same-step", "disabled"]) {
    it(`step and reward as the same expressions do one row at a time, with autoreset ${autoreset}`, () => {
      const options = { autoreset, settings: { gain: 3 } };
      expectSamePlay(played(swing(false), options), played(swing(true), options));
    });
  }

  it("step CartPole as its expressions do one row at a time", () => {
    const [steps, views] = [[], { state: [], scene: [], action: [] }];
    const simulate = (row, settings) => {
      const own = cartPole.simulate(row, settings);
      steps.push(own.step);
      for (const [part, rows] of Object.entries(views)) rows.push(row[part]);
      return { reset: (options) => own.reset(options), step: () => own.step(), draw: () => own.draw() };
    };
    expectSamePlay(played(cartPole), played({ ...cartPole, simulate }));
    expect(stepKernel(steps, { views })).to.be.an("object");
  });

  describe("follow a simulator", () => {
    const stepOf = expressionStep(STRUCTURE, { heat: "heat + gain*push" });
    const heatAfterStep = (simulate) => {
      const env = makeReal({ ...swing(false), simulate }, { outputs: ["latent"] });
      env.reset({ seed: 0 });
      return env.step([1]).info.latent[2];
    };

    it("that gives its step an array of its own", () => {
      const action = Float64Array.of(0.25);
      expect(heatAfterStep((row, settings) => ({ reset() {}, step: stepOf({ ...row, action }, settings) }))).to.equal(
        0.5,
      );
    });

    it("that takes another step at a reset", () => {
      const simulate = (row, settings) => ({
        reset() {
          this.step = stepOf(row, { gain: 7 });
        },
        step: stepOf(row, settings),
      });
      expect(heatAfterStep(simulate)).to.equal(7);
    });
  });

  it("observe as the layout does", () => {
    const { observation, info } = played(swing(false));
    const expected = new Float32Array(observation.length);
    new Layout(STRUCTURE).observe(info.latent, expected, 0, observation.length / 5);
    expectClose(observation, expected, 2e-7);
  });

  it("judge as the loops do", () => {
    const rules = { maxEpisodeSteps: 9, reward: "heat_dot*push - terminated", terminated: "power > before(heat)" };
    const task = { ...describedBy(STRUCTURE, rules).task, bounds: { heat: [-Infinity, 0.5] }, endings: ["other"] };
    const [compiled, interpreted] = [true, false].map((isCompiled) => {
      const [layout, random] = [new Layout(STRUCTURE), new Random(1)];
      const [batch, evaluator] = [new Batch(layout, 201), new TaskEvaluator(task, layout)];
      for (const array of [batch.state, batch.before, batch.action, batch.reward])
        array.set(array.map(() => random.uniform(-1, 1)));
      batch.moving.set(batch.moving.map(() => +(random.random() < 0.8)));
      batch.ending.set(batch.ending.map(() => (random.random() < 0.2 ? 2 : 0)));
      if (isCompiled) evaluator.judge(batch);
      else evaluator.judgeWith(batch, undefined);
      return batch;
    });
    expect(compiled.ending).to.deep.equal(interpreted.ending);
    expectClose(compiled.reward, interpreted.reward);
  });

  it("refuse just the actions that the loop does, in the same words", () => {
    const outcomeOf = (check) => {
      try {
        return check();
      } catch (error) {
        return error.message;
      }
    };
    const values = [0, -0, 1, 2, 3, -1, 0.5, -1e-9, 2 ** 32, 3.4e38, -3.5e38, Infinity, Number.NaN, "1", null];
    const spaces = [
      [box(3), 3],
      [{ type: "discrete", n: 3 }, 1],
      [{ type: "multi-discrete", nvec: [4, 2] }, 2],
    ];
    for (const [[space, width], value] of spaces.flatMap((each) => values.map((one) => [each, one]))) {
      for (const [Kind, at] of [
        [Array, 0],
        [Float64Array, 0],
        [Float32Array, 77],
        [Int32Array, 129 * width - 1],
      ]) {
        const actions = new Kind(129 * width).fill(1);
        actions[at] = value;
        const expected = outcomeOf(() => checkActions(actions, space, 129));
        expect(
          outcomeOf(() => actionScreen(space, 129)(actions)),
          `${value}`,
        ).to.equal(expected);
      }
    }
  });

  it("leave an observation that is too wide to the loops", () => {
    const wide = (width) => ({
      id: "Wide-v0",
      describe: () => ({
        observationSpace: box(width),
        actionSpace: box(1),
        maxEpisodeSteps: 5,
        task: { reward: (_, [push]) => push, bounds: { obs_0: [-2, 2] } },
      }),
      simulate: ({ state, action }) => ({ reset: () => state.fill(0), step: () => state.fill(state[0] + action[0]) }),
    });
    const [narrow, broad] = [1, 9000].map((width) => played(wide(width)));
    for (const name of ["reward", "terminated", "truncated"]) expect(broad[name]).to.deep.equal(narrow[name]);
    expect(narrow.observation.map((_, i) => broad.observation[9000 * i + 8999])).to.deep.equal(narrow.observation);
  });

  it("name the expression of a step that cannot be read", () => {
    expect(() => makeReal(swing(false, { omega: "omega + drag" }))).to.throw(
      /Swing-v0 failed: its step for omega: .*drag/,
    );
  });
});
