/** Random models that between them have every part of a dream's step. No fit would give them, and they need only be valid. */
import { Layout } from "../../envs/core/layout.ts";
import { Random } from "../../numerics/random.ts";
import { mapTransitions } from "../../worldmodel/data/transitions.ts";
import { Geometry } from "../../worldmodel/model/contact/geometry.ts";
import { LiveSurroundings } from "../../worldmodel/model/contact/surroundings.ts";
import { METHODS } from "../../worldmodel/model/dynamics/integrator.ts";
import { controlsFor, controlsPast } from "../../worldmodel/model/equations/controls.ts";
import { Regimes } from "../../worldmodel/model/equations/regimes.ts";
import { experienceFeatures } from "../../worldmodel/model/events/experience.ts";
import { eventFeatures } from "../../worldmodel/model/events/features.ts";
import { ResidualHead } from "../../worldmodel/model/networks/residual.ts";
import { fixed, force, hiddenVariable, inertia, modelOf, potential, structureWith } from "./equations.ts";

const times = (length, make) => Array.from({ length }, (_, i) => make(i));

class Dice extends Random {
  chance = (share) => this.random() < share;
  oneOf = (items) => items[this.integer(0, items.length)];
  some = (items, share = 0.5) => items.filter(() => this.chance(share));
  maybe = (make) => (this.chance(0.5) ? make() : undefined);
}

function bodyOf(dice) {
  const outline = () => {
    const [corners, x, y, turn] = [dice.integer(3, 6), dice.uniform(-0.4, 0.4), dice.uniform(-0.3, 0.3), dice.random()];
    return times(corners, (i) => turn + (2 * Math.PI * i) / corners).map((to) => [
      x + 0.5 * Math.cos(to),
      y + 0.3 * Math.sin(to),
    ]);
  };
  const parts = times(dice.integer(1, 4), (i) => ({ name: `part${i}`, outline: outline() }));
  const points = dice.integer(2, 9);
  const ground = times(points, (i) => [
    4 * (i / (points - 1)) - 2,
    dice.chance(0.3) ? "level" : dice.uniform(-1.2, -0.7),
  ]);
  return { x: "x", y: "y", angle: "a", parts, ground };
}

function structureOf(dice) {
  const plain = structureWith(
    [
      ["x", "position", "m"],
      ["y", "position", "m"],
      ["a", "angle", "rad"],
    ],
    ["push", "turn"],
  );
  const variables = [
    ...plain.variables,
    { name: "heat", kind: "other", unit: "" },
    { name: "lit", kind: "flag", unit: "" },
  ];
  const actions = dice.oneOf([
    {},
    { actionSpace: { type: "discrete", n: 3 }, actions: undefined },
    { actionSpace: { type: "multi-discrete", nvec: [3, 2, 7] }, actions: undefined },
  ]);
  return {
    ...plain,
    ...actions,
    observationSpace: { type: "box", low: variables.map(() => -9), high: variables.map(() => 9) },
    variables,
    scene: [{ name: "level", unit: "m" }],
    symmetries: { shift: dice.some(["x"]) },
    body: dice.maybe(() => bodyOf(dice)),
  };
}

function controlsOf(dice, structure) {
  const past = (control, i) => controlsPast(control, i, { at: dice.uniform(0, 3), bothSides: dice.chance(0.5) });
  return controlsFor(structure).flatMap((control, i) => [
    control,
    ...("form" in control && dice.chance(0.6) ? past(control, i) : []),
  ]);
}

const BASES = [
  "1",
  "sin(a)",
  "cos(k*x)*y",
  "x_dot*|x_dot|",
  "sign(a_dot)",
  "tanh(3*y_dot)",
  "exp(-heat^2)",
  "log(1 + x^2)",
  "sqrt(y)",
  "tan(sin(a))",
  "x^3",
  "(2 + y^2)^-2",
  "|heat|^1.5",
  "step(x)",
  "wrap(a)",
  "level*lit",
];

function termsOf(dice, controls, hidden) {
  const chain = [
    fixed(inertia("x_dot", "x_dot", "1", 1)),
    inertia("x_dot", "a_dot", "cos(a)", dice.uniform(0, 0.5)),
    inertia("a_dot", "a_dot", "1", dice.uniform(0.5, 2)),
    potential("cos(a)", dice.uniform(-3, 3)),
  ];
  const bases = [...BASES, ...[...controls, ...hidden].map(({ name }) => name)];
  const driven = ["x_dot", "y_dot", "a_dot", "heat", ...hidden.map(({ name }) => name)];
  return [
    ...(dice.chance(0.5) ? chain : []),
    ...driven.flatMap((name) => dice.some(bases, 0.15).map((basis) => force(name, basis, dice.uniform(-1, 1)))),
    ...dice.some([force("x", "a_dot*cos(a)", 0.1), force("y", "x_dot'", 0.01), force("a_dot", "sign(a_dot)*1.5", -4)]),
    force("y_dot", "2", -3),
  ];
}

function guardsOf(dice) {
  const at = (variable, side = dice.oneOf([1, -1])) => ({ variable, side, at: side * dice.uniform(0.3, 1) });
  return dice.some(
    [
      { kind: "saturation", ...at("x_dot") },
      { kind: "saturation", ...at("heat") },
      { kind: "wall", ...at("a"), restitution: dice.random(), rebound: dice.random() },
      { kind: "impact", ...at("y", -1), restitution: dice.oneOf([0, 0.3, 0.9]) },
      { kind: "limit", ...at("x"), stiffness: 40, damping: dice.random(), load: dice.random() },
    ],
    0.4,
  );
}

function responseOf(dice, { parts }) {
  const within = (ranges) =>
    Object.fromEntries(Object.entries(ranges).map(([name, range]) => [name, dice.uniform(...range)]));
  const material = () => ({
    fitted: true,
    ...within({ friction: [0, 1], restitution: [0, 0.4], strength: [8, 40], preload: [2, 8], yieldSpeed: [0.1, 1] }),
    ...within({ give: [-0.6, 0.6], recovery: [0, 1], standoff: [0, 0.02] }),
    ...dice.maybe(() => within({ viscosity: [0, 2], drag: [0, 2] })),
  });
  return {
    ...within({ gyration: [0.3, 0.6], margin: [0, 0.02], play: [0, 0.02] }),
    ...dice.maybe(() => within({ foresight: [0, 1.5], bounceFrom: [0, 1] })),
    centre: [dice.uniform(-0.1, 0.1), dice.uniform(-0.1, 0.1)],
    materials: parts.map(material),
  };
}

function treeOf(dice, features, depth = 4) {
  if (depth === 0 || dice.chance(0.2)) return { chance: dice.oneOf([0, 0, 1, dice.random()]), rows: 1 };
  const [below, above] = times(2, () => treeOf(dice, features, depth - 1));
  return { feature: dice.integer(0, features), threshold: dice.oneOf([0.05, 1]) * dice.uniform(-0.5, 1), below, above };
}

function residualOf(dice, structure) {
  const head = new ResidualHead(structure);
  head.network.initialise(dice, 0.3);
  head.largestDeviation.fill(1.2);
  return head;
}

export function generatedModel(seed) {
  const dice = new Dice(seed);
  const structure = structureOf(dice);
  const { stateWidth, sceneWidth } = new Layout(structure);
  const controls = controlsOf(dice, structure);
  const hidden = dice.some(
    [
      hiddenVariable("lagged", "lag", controls[0].name),
      hiddenVariable("wind", "disturbance", "x_dot", { noise: 0.3, start: [0, 0.5] }),
    ],
    0.4,
  );
  const form = {
    controls,
    hidden,
    guards: guardsOf(dice),
    delays: dice.some([{ component: 0, steps: 2, initial: 0 }], 0.3),
  };
  const settings = { ...form, inner: { k: 3 }, method: dice.oneOf(METHODS), substeps: dice.oneOf([1, 1, 2, 5]) };
  const fits = times(dice.integer(1, 4), () => modelOf(structure, termsOf(dice, controls, hidden), settings));

  const regimes = new Regimes(structure.actionSpace, controls);
  const regime = () => ({
    sources: times(dice.integer(0, 4), () => times(stateWidth, (i) => (i === 6 ? 0 : dice.uniform(-0.1, 0.1)))),
    gains: dice.maybe(() => times(stateWidth, () => times(1 + regimes.levels, () => dice.random()))),
  });
  const contact = structure.body && {
    responses: fits.map(() => responseOf(dice, structure.body)),
    deepest: structure.body.parts.map(() => dice.uniform(-0.08, -0.01)),
    stillness: dice.uniform(0.05, 1),
  };
  const nothing = mapTransitions(1, () => new Float64Array(0));
  const around = contact && new LiveSurroundings(Geometry.of(structure), nothing, 0);
  const cues = eventFeatures(structure, nothing, around);
  const ranges = Object.entries(experienceFeatures(structure, nothing, around)).map(([where, features]) => [
    where,
    Object.fromEntries(dice.some(features, 0.3).map(({ name }) => [name, [dice.uniform(-3, 0), dice.uniform(0, 3)]])),
  ]);
  const hasResiduals = dice.chance(0.3);
  return {
    ...fits[0],
    members: fits.map(({ members }) => members[0]),
    residuals: fits.map(() => (hasResiduals ? residualOf(dice, structure) : undefined)),
    limits: times(stateWidth, () => dice.oneOf([5, 100])),
    noise: dice.chance(0.8) ? times(regimes.count, regime) : fits[0].noise,
    wraps: dice.some([{ name: "a", from: dice.uniform(-4, -2) }]),
    contact,
    events: {
      cues,
      flags: [{ name: "lit", tree: treeOf(dice, cues.length) }],
      endings: [
        { name: "drawn", tree: treeOf(dice, cues.length, 2) },
        { name: "met", condition: "x > before(y) and lit" },
      ],
    },
    experience: {
      ...Object.fromEntries(dice.some(ranges, 0.9)),
      speeds: times(dice.integer(0, 8), () => dice.oneOf([0, 100, 100])),
      actions: times(regimes.flags, () => dice.chance(0.9)),
    },
    rewardFormula: dice.maybe(() => ({ text: "cos(a) - |x - before(x)| + heat_dot - 5*terminated" })),
    starts: times(stateWidth + sceneWidth, (i) => (i < stateWidth ? [-1, 1] : [-1.2, -0.7])).map((range) => ({
      relation: [],
      quantiles: range,
      range,
    })),
  };
}
