/** What the lander declares about itself: its variables, shape, symmetries and task. There is no physics here. */
import type { Constant, Description, Part, RewardFunction, View } from "../../core/description.ts";
import { type Throttle, throttleOf } from "./throttle.ts";

/** Places in the state. */
export const [X, Y, VX, VY, ANGLE, SPIN, LEG0, LEG1] = [0, 1, 2, 3, 4, 5, 6, 7];

/** Seconds per step. */
export const DT = 1 / 50;
/** The number of terrain heights in the scene. They are evenly spaced from one bound of x to the other. */
export const GROUND_POINTS = 11;

/** SI units per observed unit. Positions are observed in halves of the field, which is 20 m by 13⅓ m. */
const X_SCALE = 10;
const Y_SCALE = 20 / 3;
const VX_SCALE = 1 / (X_SCALE * DT);
const VY_SCALE = 1 / (Y_SCALE * DT);
const SPIN_SCALE = 1 / (20 * DT);

const HIGH = [2.5, 2.5, 10, 10, 2 * Math.PI, 10, 1, 1].map(Math.fround);
const LOW = HIGH.map((bound, i) => (i < LEG0 ? -bound : 0));

/** Reward lost in a step at full throttle. */
const MAIN_FUEL = 0.3;
const SIDE_FUEL = 0.03;

/** Higher when nearer the pad, slower, more upright and on its legs. Distances are in observed units. */
function potential(state: Float64Array): number {
  const x = state[X] / X_SCALE;
  const y = state[Y] / Y_SCALE;
  const vx = state[VX] / VX_SCALE;
  const vy = state[VY] / VY_SCALE;
  const penalty = Math.sqrt(x * x + y * y) + Math.sqrt(vx * vx + vy * vy) + Math.abs(state[ANGLE]);
  return 10 * (state[LEG0] + state[LEG1]) - 100 * penalty;
}

function rewardWith(throttle: Throttle): RewardFunction {
  return (before, action, after, ending) => {
    if (ending !== undefined) return ending === "rest" ? 100 : -100;
    const fuel = MAIN_FUEL * throttle.main(action) + SIDE_FUEL * Math.abs(throttle.side(action));
    return potential(after) - potential(before) - fuel;
  };
}

/** The lander as it looks in mid-air. The hull is given in thirtieths of a metre. */
// biome-ignore format: a point is a pair
const [HULL, RIGHT_LEG] = [
  [[17, -10], [17, 0], [14, 17], [-14, 17], [-17, 0], [-17, -10]].map(([x, y]) => [x / 30, y / 30] as const),
  [[0.859, -0.61], [0.985, -0.565], [0.803, -0.064], [0.678, -0.109]] as const,
];
const PARTS: readonly Part[] = [
  { name: "hull", outline: HULL },
  { name: "leg0", outline: RIGHT_LEG },
  { name: "leg1", outline: RIGHT_LEG.map(([x, y]) => [-x, y] as const).reverse() },
];

/** The whole field. y is 0 at the height of a leg's reach, 0.6 m, above a quarter of the field's height. */
export const VIEW: View = {
  left: -X_SCALE,
  bottom: -(Y_SCALE / 2 + 0.6),
  width: 2 * X_SCALE,
  parts: [{ name: "terrain", ground: true }, { name: "lander", x: "x", y: "y", angle: "angle" }, { name: "flags" }],
};

/** What falling and each engine at full throttle do to an upright lander. */
function constantsFor(continuous: boolean): Constant[] {
  const [off, main, right] = continuous
    ? [
        [-1, 0],
        [1, 0],
        [-1, 1],
      ]
    : [[0], [2], [3]];
  const effect = (name: string, unit: string, variable: string, action: number[]): Constant => {
    return { name, unit, from: (_, response) => Math.abs(response(variable, action) - response(variable, off)) };
  };
  return [
    { name: "gravity", unit: "m/s^2", from: (_, response) => Math.abs(response("vy", off)) },
    effect("main_engine_acceleration", "m/s^2", "vy", main),
    effect("side_engine_acceleration", "m/s^2", "vx", right),
    effect("side_engine_angular_acceleration", "rad/s^2", "angular_velocity", right),
  ];
}

export function describeLander({ continuous }: { readonly continuous: boolean }): Description {
  const ground = Array.from({ length: GROUND_POINTS }, (_, i) => `ground_${i}`);
  const oppositeGround = ground
    .slice(0, GROUND_POINTS >> 1)
    .map((name, i) => [name, ground[GROUND_POINTS - 1 - i]] as const);
  return {
    observationSpace: { type: "box", low: LOW, high: HIGH },
    actionSpace: continuous ? { type: "box", low: [-1, -1], high: [1, 1] } : { type: "discrete", n: 4 },
    actions: continuous ? ["main", "side"] : ["nothing", "left", "main", "right"],
    labels: {
      actions: continuous
        ? { main: "engine", side: "steer" }
        : { nothing: "engines off", left: "steer left", main: "main engine", right: "steer right" },
      endings: { crash: "crashed", rest: "landed", "out-of-bounds": "flew off the side" },
    },
    dt: DT,
    maxEpisodeSteps: 1000,
    rewardThreshold: 200,
    variables: [
      { name: "x", unit: "m", kind: "position", scale: X_SCALE },
      { name: "y", unit: "m", kind: "position", scale: Y_SCALE },
      { name: "vx", unit: "m/s", kind: "rate", of: "x", scale: VX_SCALE },
      { name: "vy", unit: "m/s", kind: "rate", of: "y", scale: VY_SCALE },
      { name: "angle", unit: "rad", kind: "angle" },
      { name: "angular_velocity", unit: "rad/s", kind: "rate", of: "angle", scale: SPIN_SCALE },
      { name: "leg0_contact", unit: "", kind: "flag" },
      { name: "leg1_contact", unit: "", kind: "flag" },
    ],
    scene: ground.map((name) => ({ name, unit: "m" })),
    symmetries: {
      mirror: {
        negate: ["x", "vx", "angle", "angular_velocity"],
        swap: [["leg0_contact", "leg1_contact"], ...oppositeGround],
        action: continuous ? [1, -1] : [0, 3, 2, 1],
      },
      shift: ["x", "y"],
    },
    body: {
      x: "x",
      y: "y",
      angle: "angle",
      parts: PARTS,
      ground: ground.map((name, i) => [X_SCALE * ((2 * i) / (GROUND_POINTS - 1) - 1), name]),
    },
    view: VIEW,
    constants: constantsFor(continuous),
    task: {
      reward: rewardWith(throttleOf(continuous)),
      bounds: { x: [-X_SCALE, X_SCALE] },
      endings: ["crash", "rest"],
      goals: ["rest"],
    },
  };
}
