import { expect } from "chai";
import { Random } from "../../../numerics/random.ts";
import { mapTransitions } from "../../../worldmodel/data/transitions.ts";
import { Predictor } from "../../../worldmodel/runtime/predictor.ts";
import {
  acrobotModel,
  cartPoleModel,
  dissipation,
  fixed,
  force,
  hiddenVariable,
  inertia,
  laggedModel,
  modelOf,
  potential,
  stepOf,
  structureWith,
} from "../../support/equations.ts";
import { largestGap } from "../../support/models.ts";

const { sin, cos } = Math;
const plus = (state, by, slope) => state.map((value, i) => value + by * slope[i]);

/** States are [position, rate, position, rate, …]. */
const METHODS = {
  euler: (f, state, h) => plus(state, h, f(state)),
  "semi-implicit"(f, state, h) {
    const moved = plus(state, h, f(state));
    return moved.map((value, i) => (i % 2 ? value : state[i] + h * moved[i + 1]));
  },
  rk4(f, state, h) {
    const k1 = f(state);
    const k2 = f(plus(state, h / 2, k1));
    const k3 = f(plus(state, h / 2, k2));
    const k4 = f(plus(state, h, k3));
    return state.map((value, i) => value + (h / 6) * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]));
  },
};

/** Barto, Sutton and Anderson's equations, without friction. */
function cartPole([, v, theta, omega], action) {
  const free = ((action ? 10 : -10) + 0.05 * omega ** 2 * sin(theta)) / 1.1;
  const alpha = (9.8 * sin(theta) - cos(theta) * free) / (0.5 * (4 / 3 - (0.1 * cos(theta) ** 2) / 1.1));
  return [v, free - (0.05 * alpha * cos(theta)) / 1.1, omega, alpha];
}

/** Sutton and Barto's equations. */
function acrobot([a, da, b, db], torque) {
  const [d1, d2] = [3.5 + cos(b), 1.25 + 0.5 * cos(b)];
  const phi2 = 4.9 * sin(a + b);
  const phi1 = -0.5 * db ** 2 * sin(b) - da * db * sin(b) + 14.7 * sin(a) + phi2;
  const ddb = (torque + (d2 / d1) * phi1 - 0.5 * da ** 2 * sin(b) - phi2) / (1.25 - d2 ** 2 / d1);
  return [da, -(d2 * ddb + phi1) / d1, db, ddb];
}

const LINE = structureWith([["x", "position", "m"]], ["push"], 0.1);
const pushed = (more) => stepOf(modelOf(LINE, [force("x_dot", "push", 1)], more));
const expectNear = (found, expected) => expect(largestGap(found, expected), `${found}`).to.be.below(1e-11);

describe("the equations of motion", () => {
  for (const [method, advance] of Object.entries(METHODS)) {
    for (const substeps of [1, 3]) {
      it(`move CartPole and Acrobot as the textbook does, by ${method} in ${substeps}`, () => {
        const random = new Random(substeps);
        for (const [model, field] of [
          [cartPoleModel({}, { method, substeps }), cartPole],
          [acrobotModel({ method, substeps }), acrobot],
        ]) {
          const step = stepOf(model);
          for (let trial = 0; trial < 20; trial++) {
            const [start, action] = [[0, 1, 2, 3].map(() => random.uniform(-3, 3)), trial % 2];
            let state = start;
            for (let k = 0; k < substeps; k++)
              state = advance((each) => field(each, action), state, model.structure.dt / substeps);
            expectNear(step(start, [action]), state);
          }
        }
      });
    }
  }

  it("take friction from the dissipation function", () => {
    const terms = [fixed(inertia("x_dot", "x_dot", "1", 2)), potential("x^2", 3), dissipation("x_dot^2", 0.5)];
    expectNear(stepOf(modelOf(LINE, terms, { method: "euler" }))([1, 2], [0]), [1.2, 2 - 0.1 * (6 + 2) * 0.5]);
  });

  it("move a lag before the forces that it drives, under semi-implicit Euler", () => {
    const terms = [force("x_dot", "lag", 1), force("lag", "push - lag", 4)];
    const step = stepOf(
      modelOf(LINE, terms, { method: "semi-implicit", hidden: [hiddenVariable("lag", "lag", "push")] }),
    );
    expectNear(step([0, 0, 0], [1]), [0.004, 0.04, 0.4]);
  });

  it("clip a saturated rate, before a semi-implicit step moves its position", () => {
    const guards = [{ kind: "saturation", variable: "x_dot", side: -1, at: -1 }];
    expectNear(pushed({ guards, method: "semi-implicit" })([0, -0.9], [-5]), [-0.1, -1]);
    expectNear(pushed({ guards, method: "rk4" })([0, -0.9], [-5]), [-0.115, -1]);
    expectNear(pushed({ guards, method: "rk4" })([0, -0.9], [5]), [-0.065, -0.4]);
  });

  it("stop or bounce at a wall", () => {
    const wall = { kind: "wall", variable: "x", side: 1, at: 1, restitution: 0, rebound: 0 };
    expectNear(pushed({ guards: [wall] })([0.9, 3], [0]), [1, 0]);
    expectNear(pushed({ guards: [{ ...wall, restitution: 0.5, rebound: 0.5 }] })([0.9, 3], [0]), [0.9, -1.5]);
    expectNear(pushed({ guards: [wall] })([1, -3], [0]), [0.7, -3]);
  });

  it("bounce at the time of impact, as often as the step has room for", () => {
    for (const side of [1, -1]) {
      const guards = [{ kind: "impact", variable: "x", side, at: side, restitution: 0.5 }];
      const step = pushed({ guards, method: "rk4" });
      const expectStep = (from, push, to) =>
        expectNear(
          step([side * from[0], side * from[1]], [side * push]),
          to.map((each) => side * each),
        );
      // It arrives after 0.05 s at 4 m/s, and leaves at 2 m/s.
      expectStep([0.825, 3], 20, [0.925, -1]);
      expectStep([0.775, 5], -20, [0.875, -3]);
      // Impacts after 0 and 0.08 s.
      expectStep([1, 1.6], 20, [0.996, 0]);
      expectStep([1, 0.1], 20, [1, 0]);
      expectStep([1, 0], 20, [1, 0]);
      expectStep([1, -3], 0, [0.7, -3]);
      // A start past the wall keeps the speed at which it is leaving.
      expectStep([1.5, -1], 0, [0.9, -1]);
    }
  });

  it("are pushed back past a compliant limit, and never pulled", () => {
    const guards = [{ kind: "limit", variable: "x", side: -1, at: -1, stiffness: 50, damping: 4, load: 0.5 }];
    const step = pushed({ guards, method: "euler" });
    expectNear(step([-1.2, -1], [-2]), [-1.3, -1 + 0.1 * (-2 + 10 + 4 + 1)]);
    expectNear(step([-1.2, 9], [0]), [-0.3, 9]);
    expectNear(step([-0.9, -1], [0]), [-1, -1]);
  });

  it("take a joint limit's push as a torque at that joint alone", () => {
    const guards = [{ kind: "limit", variable: "b", side: 1, at: 0.5, stiffness: 30, damping: 0, load: 0 }];
    const [limited, free] = [guards, []].map((each) => stepOf(acrobotModel({ guards: each, method: "euler" })));
    const state = [0.3, 0.2, 0.7, -0.1];
    const [none, unit, found] = [free(state, [0]), free(state, [1]), limited(state, [0])];
    expect((found[3] - none[3]) / 0.2).to.be.closeTo(-6, 1e-9);
    expectNear(found, free(state, [(found[3] - none[3]) / (unit[3] - none[3])]));
  });

  it("give a predictor the hidden variables' derivatives after the others, always finite", () => {
    const model = laggedModel();
    const step = {
      ...mapTransitions(2, () => new Float64Array(0)),
      state: Float64Array.of(0.1, 0.2, 0, 0),
      action: Float64Array.of(0.8, 0),
      hidden: Float64Array.of(0.3, -0.4, Number.NaN, 1e308),
    };
    const derivatives = new Predictor(model, 0, step).derivatives();
    const start = [0.1, 0.2, 0.3, -0.4];
    expectNear(
      plus(
        start,
        0.05,
        derivatives.map(([first]) => first),
      ),
      stepOf(model)(start, [0.8]),
    );
    expect(derivatives.map(([, second]) => Number.isFinite(second))).to.deep.equal([true, true, true, true]);
  });
});
