import { expect } from "chai";
import { pointEvaluator, TapeBuilder } from "../../../../numerics/bounds/tape.ts";
import { parse } from "../../../../numerics/expression/parse.ts";
import { Random } from "../../../../numerics/random.ts";
import { type FittedObserver, fitObserver } from "../../../../worldmodel/verify/pixels/fit-observer.ts";
import { linearise } from "../../../../worldmodel/verify/pixels/linearise.ts";
import { Observer } from "../../../../worldmodel/verify/pixels/observer.ts";
import { boundsObserver } from "../../../../worldmodel/verify/pixels/observer-bounds.ts";
import { poseIn } from "../../../../worldmodel/verify/pixels/poses.ts";

const PENDULUM = ["q + 0.05 * v", "v + 0.05 * (g * sin(q) - 0.3 * v * abs(v) + 3 * u * cos(q)) + w"];
const CONSTANTS = { g: [14.9, 15.1], w: [-0.001, 0.001] };

function stepOf(equations, constants = CONSTANTS) {
  const expressions = equations.map((text) => parse(text, ["q", "v", "u", "g", "w"]));
  return new TapeBuilder(["q", "v", "u"], new Map(Object.entries(constants))).finish(expressions);
}

/** The step for constants at ends of their intervals. */
function trueStep(random) {
  const ends = Object.entries(CONSTANTS).map(([name, interval]) => [
    name,
    Array(2).fill(interval[random.integer(0, 2)]),
  ]);
  return pointEvaluator(stepOf(PENDULUM, Object.fromEntries(ends)));
}

const PROBLEM = {
  step: stepOf(PENDULUM),
  start: [
    [-0.1, 0.1],
    [-0.05, 0.15],
  ],
  limits: [
    [-0.4, 0.4],
    [-1.5, 1.5],
  ],
  actions: [[-3, 3]],
  places: [0],
  readingErrors: [0.01],
};

describe("the linearised step", () => {
  const { step, limits, actions } = PROBLEM;

  it("holds the difference between a prediction and every true step", () => {
    const [random, predict] = [new Random(0), pointEvaluator(step)];
    const { transition, spread, disturbance } = linearise(step, limits, actions);
    for (let trial = 0; trial < 1000; trial++) {
      const [state, far, action] = [limits, limits, actions].map((box) => poseIn(box, random));
      const error = state.map((value, i) => (far[i] - value) * 10 ** -(trial % 4));
      const [predicted, next] = [
        predict([...state.map((value, i) => value + error[i]), ...action]),
        trueStep(random)([...state, ...action]),
      ];
      for (const i of [0, 1]) {
        const linear = transition[i][0] * error[0] + transition[i][1] * error[1];
        const allowed = spread[i][0] * Math.abs(error[0]) + spread[i][1] * Math.abs(error[1]) + disturbance[i];
        expect(Math.abs(predicted[i] - next[i] - linear)).to.be.at.most(allowed);
      }
    }
    expect(disturbance[1]).to.be.closeTo(0.001 + 0.05 * 0.1 * Math.sin(0.4), 2e-4);
  });

  it("does not exist across a jump in the state, but does beside one, and across one in the action", () => {
    const withTerm = (term) => linearise(stepOf(["q + v", `v + ${term}`]), limits, actions);
    for (const term of ["sign(v)", "sqrt(q)", "1 / q"]) expect(withTerm(term), term).to.equal(undefined);
    for (const term of ["sign(v - 2)", "sign(u)"]) expect(withTerm(term).spread[1][1], term).to.be.below(1e-9);
  });
});

describe("the observer", () => {
  let fitted: FittedObserver;
  before(() => {
    fitted = fitObserver(PROBLEM, new Random(0));
  });

  it("keeps within its bound from the first step on, and the worst readings come near that bound", () => {
    const [random, worst] = [new Random(1), [0, 0]];
    const observer = new Observer(PROBLEM.step, PROBLEM.start, PROBLEM.places, fitted.gain);
    for (let run = 0; run < 100; run++) {
      const step = trueStep(random);
      let side = 1;
      const read = ([q]) => {
        if (random.random() < (run % 10) / 10) side = -side;
        return [q + side * PROBLEM.readingErrors[0]];
      };
      let state = PROBLEM.start.map((ends) => ends[random.integer(0, 2)]);
      for (let t = 0, estimate = observer.begin(read(state)); t < 60; t++) {
        for (const i of [0, 1]) worst[i] = Math.max(worst[i], Math.abs(estimate[i] - state[i]) / fitted.errors[i]);
        const action = [Math.min(Math.max(-12 * estimate[0] - 2 * estimate[1], -3), 3)];
        state = [...step([...state, ...action])];
        expect(Math.abs(state[0])).to.be.below(0.4);
        estimate = observer.update(action, read(state));
      }
    }
    for (const share of worst) expect(share).to.be.within(0.7, 1);
  });

  it("is accepted with its own bound, and refused with a smaller one, worse readings or no gain", () => {
    const { gain, errors } = fitted;
    expect(boundsObserver(PROBLEM, gain, errors)).to.equal(true);
    for (const i of [0, 1]) expect(boundsObserver(PROBLEM, gain, errors.with(i, 0.9 * errors[i]))).to.equal(false);
    expect(boundsObserver({ ...PROBLEM, readingErrors: [0.012] }, gain, errors)).to.equal(false);
    expect(boundsObserver(PROBLEM, [[0], [0]], errors)).to.equal(false);
    expect(boundsObserver({ ...PROBLEM, limits: [PROBLEM.limits[0], [-Infinity, Infinity]] }, gain, errors)).to.equal(
      false,
    );
  });

  it("is not found where the poses do not reveal a variable, or the equations jump", () => {
    const observerOf = (equations) => fitObserver({ ...PROBLEM, step: stepOf(equations) }, new Random(0));
    expect(observerOf(["0.5 * q + u", "1.01 * v + w"])).to.include("No observer was found");
    expect(observerOf(["q + 0.05 * v", "v - 0.1 * sign(v)"])).to.include("The equations jump");
  });
});
