import { expect } from "chai";
import { Layout } from "../../../envs/core/layout.ts";
import { rangeOf } from "../../../numerics/bounds/affine.ts";
import { pointEvaluator, TapeBuilder } from "../../../numerics/bounds/tape.ts";
import { Random } from "../../../numerics/random.ts";
import { choiceCounts } from "../../../protocol/spec.ts";
import { neededMemory } from "../../../training/needed-memory.ts";
import { parametersOf } from "../../../worldmodel/model/dynamics/equations.ts";
import { actionSymbols, encodeAction, recordStep } from "../../../worldmodel/model/dynamics/step-tape.ts";
import { Symbols } from "../../../worldmodel/model/dynamics/symbols.ts";
import { controlsFor, controlsPast } from "../../../worldmodel/model/equations/controls.ts";
import { Obligation } from "../../../worldmodel/verify/obligation.ts";
import { premisesOf } from "../../../worldmodel/verify/premises.ts";
import { reach } from "../../../worldmodel/verify/reach.ts";
import { runTrials, startNames, unboundedMaker } from "../../../worldmodel/verify/trials.ts";
import {
  acrobotModel,
  cartPoleModel,
  force,
  GUARDS,
  hiddenVariable,
  laggedModel,
  modelOf,
  stepOf,
  structureWith,
} from "../../support/equations.ts";
import { randomAgent } from "../../support/hidden-state.ts";
import { boxOf, trustedDream } from "../../support/proofs.ts";

const cart = structureWith([["x", "position", "m"]]);
const spring = [force("x_dot", "x", -4), force("x_dot", "x_dot", -1)];

function thresholdModel(more) {
  const [push] = controlsFor(cart);
  const controls = [push, ...controlsPast(push, 0, { at: 0.3, bothSides: true })];
  return modelOf(cart, [...spring, ...controls.map(({ name }, k) => force("x_dot", name, 1 + k))], {
    controls,
    ...more,
  });
}

function switchesModel(more) {
  const structure = { ...cart, actions: ["a", "b"], actionSpace: { type: "multi-discrete", nvec: [2, 3] } };
  return modelOf(
    structure,
    [...spring, ...controlsFor(structure).map(({ name }, k) => force("x_dot", name, 0.5 - k))],
    more,
  );
}

/** Its angle is seen as a cosine and a sine, and its rate is scaled and clipped. */
function pendulumModel(more) {
  const structure = {
    ...structureWith([["q", "angle", "rad"]]),
    observationSpace: { type: "box", low: [-9, -9, -9], high: [9, 9, 9] },
    variables: [
      { name: "q", unit: "rad", kind: "angle", observedAs: "cos-sin" },
      { name: "q_dot", unit: "rad/s", kind: "rate", of: "q", scale: 2, clip: [-0.05, 0.1] },
    ],
  };
  return modelOf(structure, [force("q_dot", "sin(q)", -9), force("q_dot", "push", 2)], more);
}

const lag = {
  hidden: [hiddenVariable("push_lagged", "lag", "push", { start: [0, 0] })],
  delays: [{ component: 0, steps: 2, initial: 0.25 }],
};

describe("a step on a tape", () => {
  it("is the dream's step, with every integrator, control and guard", () => {
    const random = new Random(0);
    const guarded = (more) => thresholdModel({ ...more, guards: GUARDS });
    const rubbing = (more) => modelOf(cart, [...spring, force("x_dot", "sign(x_dot)", -2)], more);
    for (const make of [
      (more) => cartPoleModel({}, more),
      acrobotModel,
      laggedModel,
      guarded,
      switchesModel,
      rubbing,
    ]) {
      for (const integrator of ["euler", "semi-implicit", "rk4"].flatMap((method) =>
        [1, 3].map((substeps) => ({ method, substeps })),
      )) {
        const model = make(integrator);
        const space = model.structure.actionSpace;
        const symbols = new Symbols(model);
        const names = symbols.variables.map(({ name }) => name);
        const tape = new TapeBuilder([...names, ...actionSymbols(space)]).assign([...parametersOf(model.members[0])]);
        recordStep(tape, symbols, model.members[0]);
        const [taped, reference] = [pointEvaluator(tape.finish(names)), stepOf(model)];
        for (let sample = 0; sample < 60; sample++) {
          const state = names.map(() => random.uniform(-0.6, 0.6));
          const action =
            space.type === "box"
              ? [random.uniform(-1, 1)]
              : choiceCounts(space).map((count) => random.integer(0, count));
          const found = taped([...state, ...encodeAction(space, action)]);
          for (const [i, value] of reference(state, action).entries()) expect(found[i]).to.be.closeTo(value, 1e-11);
        }
      }
    }
  });
});

describe("bounds on a closed loop", () => {
  const exact = { stderr: 0 };
  const cases = {
    "a cart-pole": () => cartPoleModel({}, exact),
    "a double pendulum": () => acrobotModel(exact),
    "walls and a dead zone": () => thresholdModel({ ...exact, method: "semi-implicit", guards: GUARDS }),
    "multi-discrete actions": () => switchesModel(exact),
    "clipped readings of an angle": () => pendulumModel(exact),
    "a late discrete action, and memory": () =>
      switchesModel({ ...exact, delays: [{ component: 1, steps: 2, initial: 1 }] }),
    "a late action on an angle, and memory": () => pendulumModel({ ...exact, delays: lag.delays }),
    "a hidden lag, and memory": () =>
      modelOf(cart, [...spring, force("x_dot", "push_lagged", 3), force("push_lagged", "push - push_lagged", 5)], {
        ...exact,
        ...lag,
      }),
  };
  const STEPS = 6;

  for (const [name, make] of Object.entries(cases)) {
    it(`hold the dream's runs, and are tight about a point, with ${name}`, () => {
      const dream = trustedDream(make());
      const agent = randomAgent(dream.spec, neededMemory(dream));
      const names = startNames(new Layout(dream.model.structure));
      const random = new Random(1);
      for (const half of [1e-7, 0.003, 0.03, 0.1]) {
        const start = Object.fromEntries(
          names.map((each) => [each, random.uniform(-0.2, 0.2)]).map(([each, at]) => [each, [at - half, at + half]]),
        );
        const claim = { start, safe: boxOf([], 1), avoids: [], steps: STEPS };
        const place = (_, row) =>
          names.map((each, i) => (row < 16 ? start[each][(row >> i) & 1] : random.uniform(...start[each])));
        const runs = runTrials(dream, unboundedMaker(dream), agent.policy.actor(), claim, {
          rows: 64,
          steps: STEPS,
          seed: 0,
          place,
          keepsStates: true,
        });
        const { loop } = premisesOf(dream.model, agent, claim);
        const argument = { kind: "reachable sets", steps: STEPS };

        const obligation = new Obligation(loop, argument);
        let paths = [obligation.pathFrom(obligation.whole)];
        for (let step = 1; step <= 3; step++) {
          paths = paths.flatMap((path) => obligation.stepper.successors(path));
          const boxes = paths.map(({ state }) => state.map(rangeOf));
          for (const { states } of runs)
            expect(
              boxes.some((box) => states[step].every((value, i) => value >= box[i][0] && value <= box[i][1])),
            ).to.equal(true);
        }

        for (const [i] of names.entries()) {
          const reached = runs.flatMap(({ states }) => states.slice(1).map((state) => state[i]));
          const safeSteps = (limit) => {
            const { stepper } = new Obligation({ ...loop, limits: loop.limits.with(i, limit) }, argument);
            return reach(stepper, obligation.pathFrom(obligation.whole).state, STEPS).safeSteps;
          };
          const [least, most] = [Math.min(...reached), Math.max(...reached)];
          expect(safeSteps([least + 1e-12, 50])).to.be.below(STEPS);
          expect(safeSteps([-50, most - 1e-12])).to.be.below(STEPS);
          if (half < 1e-6) expect(safeSteps([least - 1e-3, most + 1e-3])).to.equal(STEPS);
        }
      }
    });
  }
});
