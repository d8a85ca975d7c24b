/** Models whose equations are written by hand, so that tests of the model layer need no fit. */
import cartPole from "../../envs/builtin/cartpole.ts";
import { Layout } from "../../envs/core/layout.ts";
import { structureOf } from "../../envs/core/schema.ts";
import { parse } from "../../numerics/expression/parse.ts";
import { parametersOf } from "../../worldmodel/model/dynamics/equations.ts";
import { Motion } from "../../worldmodel/model/dynamics/motion.ts";
import { Symbols } from "../../worldmodel/model/dynamics/symbols.ts";
import { controlsFor } from "../../worldmodel/model/equations/controls.ts";
import { Regimes } from "../../worldmodel/model/equations/regimes.ts";

export const force = (variable, basis, value) => ({ kind: "force", variable, basis, value });
export const inertia = (a, b, basis, value) => ({ kind: "inertia", rates: [a, b], basis, value });
export const potential = (basis, value) => ({ kind: "potential", basis, value });
export const dissipation = (basis, value) => ({ kind: "dissipation", basis, value });
export const fixed = (term) => ({ ...term, fixed: true });

export const hiddenVariable = (name, role, of, more = {}) => ({
  ...{ name, unit: "", role, of, noise: 0, start: [0, 0], overall: [0, 1] },
  ...more,
});

const box = (width) => ({ type: "box", low: new Array(width).fill(-9), high: new Array(width).fill(9) });

/** Each coordinate is [name, kind, unit], and gets the rate NAME_dot. */
export function structureWith(coordinates, actions = ["push"], dt = 0.05) {
  const variables = coordinates.flatMap(([name, kind, unit]) => [
    { name, kind, unit },
    { name: `${name}_dot`, kind: "rate", of: name, unit: `${unit}/s` },
  ]);
  return { observationSpace: box(variables.length), actionSpace: box(actions.length), actions, dt, variables };
}

/** Bases are text. Every rate's own term is added, and each parameter has the standard error `stderr`. */
export function modelOf(structure, terms, { inner = {}, method = "rk4", substeps = 1, stderr = 0.001, ...rest } = {}) {
  const form = { structure, controls: controlsFor(structure), hidden: [], delays: [], guards: [], ...rest };
  const symbols = new Symbols(form);
  const { variables, kinematic, rates, order } = symbols;
  const { stateWidth, sceneWidth } = new Layout(structure);
  const written = [...kinematic.map((i) => fixed(force(variables[i].name, variables[rates[i]].name, 1))), ...terms];
  const equations = {
    terms: written.map((term) => ({ ...term, basis: parse(term.basis, [...order, ...Object.keys(inner)]) })),
    inner,
    integrator: { method, substeps },
  };
  const names = [...parametersOf(equations).keys()];
  const regimes = new Regimes(structure.actionSpace, form.controls).count;
  return {
    origin: { env: "ByHand-v0", settings: {}, seed: "0", agentSteps: 0, described: { maxEpisodeSteps: 50 } },
    ...{ realSteps: 100, episodes: 10, digests: [], hasEquations: true, wraps: [] },
    members: [equations],
    covariance: names.map((a) => names.map((b) => (a === b ? stderr ** 2 : 0))),
    errors: new Array(stateWidth).fill(0),
    limits: new Array(stateWidth).fill(1e6),
    noise: new Array(regimes).fill({ sources: [] }),
    residuals: [undefined],
    events: { cues: [], flags: [], endings: [] },
    experience: { speeds: [], actions: new Array(regimes).fill(true) },
    starts: new Array(stateWidth + sceneWidth).fill({ relation: [], quantiles: [-0.05, 0.05], range: [-0.05, 0.05] }),
    ...form,
  };
}

/** The state after one step, hidden variables included. */
export function stepOf(model) {
  const symbols = new Symbols(model);
  const motion = new Motion(symbols, model.members[0], 1);
  const { stateWidth, dt } = symbols.layout;
  return (all, action, scene = []) => {
    const [state, hidden] = [all.slice(0, stateWidth), all.slice(stateWidth)].map((each) => Float64Array.from(each));
    const derivative = motion.step({
      state,
      hidden,
      action: Float64Array.from(action),
      scene: Float64Array.from(scene),
    });
    return all.map((value, i) => value + dt * derivative[i][0]);
  };
}

/** A pole of half-length `length` on a cart, divided through by the total mass. */
export function cartPoleModel({ gravity = 9.8, length = 0.5, share = 1 / 11, push = 10 / 1.1 } = {}, more = {}) {
  const terms = [
    fixed(inertia("x_dot", "x_dot", "1", 1)),
    inertia("x_dot", "theta_dot", "cos(theta)", share * length),
    inertia("theta_dot", "theta_dot", "1", (4 / 3) * share * length ** 2),
    potential("cos(theta)", share * length * gravity),
    force("x_dot", "u", push),
  ];
  return modelOf(structureOf(cartPole.describe({})), terms, { method: "euler", ...more });
}

/** Two links of mass 1, length 1 and moment of inertia 1, divided through by the second's moment about its joint. */
export function acrobotModel(more = {}) {
  const angles = ["a", "b"].map((name) => [name, "angle", "rad"]);
  const terms = [
    fixed(inertia("b_dot", "b_dot", "1", 1)),
    ...[
      inertia("a_dot", "a_dot", "1", 3.5),
      inertia("a_dot", "a_dot", "cos(b)", 1),
      inertia("a_dot", "b_dot", "1", 1.25),
      inertia("a_dot", "b_dot", "cos(b)", 0.5),
      potential("cos(a)", -14.7),
      potential("cos(a + b)", -4.9),
      force("b_dot", "torque", 1),
    ].map((term) => ({ ...term, value: term.value / 1.25 })),
  ];
  return modelOf(structureWith(angles, ["torque"], 0.2), terms, more);
}

/** A cart on a wavy track, in wind. Its motor has a dead zone, a delay and a lag. */
export function laggedModel(more = {}) {
  const structure = structureWith([["x", "position", "m"]]);
  const [push] = controlsFor(structure);
  const terms = [
    force("x_dot", "push_lagged", 3),
    force("x_dot", "cos(k*x)", -2),
    force("x_dot", "x_dot*|x_dot|", -0.4),
    fixed(force("x_dot", "x_dot_disturbance", 1)),
    force("push_lagged", "level[push] - push_lagged", 5),
    force("x_dot_disturbance", "x_dot_disturbance", -0.5),
  ];
  return modelOf(structure, terms, {
    inner: { k: 3.02 },
    controls: [
      push,
      {
        ...push,
        name: "level[push]",
        meaning: "push where |push| > 0.25, else 0",
        threshold: { at: 0.25, bothSides: true },
      },
    ],
    hidden: [
      hiddenVariable("push_lagged", "lag", "push"),
      hiddenVariable("x_dot_disturbance", "disturbance", "x_dot", { unit: "m/s^2", noise: 0.3 }),
    ],
    delays: [{ component: 0, steps: 2, initial: 0 }],
    ...more,
  });
}

export const GUARDS = [
  { kind: "saturation", variable: "x_dot", side: 1, at: 0.5 },
  { kind: "wall", variable: "x", side: -1, at: -0.4, restitution: 0.6, rebound: 0.3 },
  { kind: "limit", variable: "x", side: 1, at: 0.3, stiffness: 40, damping: 2, load: 0.5 },
];
