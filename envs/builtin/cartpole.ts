/**
 * CartPole-v1, after Gymnasium: a pole hinged on a cart that is pushed left or right with a fixed force.
 * The task is from Barto, Sutton and Anderson (1983); the equations are Florian's (2007), without friction.
 */
import type { Settings } from "../../protocol/spec.ts";
import {
  type Drawing,
  definePlugin,
  expressionReward,
  expressionStep,
  type Random,
  type ResponseLookup,
  type Row,
  type Simulator,
  type Structure,
} from "../core/plugin.ts";
import { drawCartPole, VIEW } from "./cartpole-drawing.ts";

const DT = 0.02;
const X_LIMIT = 2.4;
const THETA_LIMIT = (12 * 2 * Math.PI) / 360;
const HIGH = [2 * X_LIMIT, Infinity, 2 * THETA_LIMIT, Infinity].map(Math.fround);

const STRUCTURE: Structure = {
  observationSpace: { type: "box", low: HIGH.map((bound) => -bound), high: HIGH },
  actionSpace: { type: "discrete", n: 2 },
  actions: ["left", "right"],
  dt: DT,
  variables: [
    { name: "x", unit: "m", kind: "position" },
    { name: "x_dot", unit: "m/s", kind: "rate", of: "x" },
    { name: "theta", unit: "rad", kind: "angle" },
    { name: "theta_dot", unit: "rad/s", kind: "rate", of: "theta" },
  ],
  symmetries: {
    mirror: { negate: ["x", "x_dot", "theta", "theta_dot"], action: [1, 0] },
    shift: ["x"],
  },
  view: VIEW,
};

/** `length` is from the hinge to the pole's centre: half its length. */
const stepOf = expressionStep(STRUCTURE, {
  mass: "masspole + masscart",
  // The cart's acceleration if the pole's rate of turn did not change.
  drive: "((2*action - 1)*force_mag + masspole*length*theta_dot^2*sin(theta)) / mass",
  theta_ddot: "(gravity*sin(theta) - cos(theta)*drive) / (length*(4/3 - masspole/mass*cos(theta)^2))",
  x_ddot: "drive - masspole*length/mass*cos(theta)*theta_ddot",
  // Explicit Euler: positions move with the old rates.
  x: `x + ${DT}*x_dot`,
  x_dot: `x_dot + ${DT}*x_ddot`,
  theta: `theta + ${DT}*theta_dot`,
  theta_dot: `theta_dot + ${DT}*theta_ddot`,
});

class CartPole implements Simulator<{ low: number; high: number }> {
  readonly step: () => void;
  private readonly state: Float64Array;
  private readonly random: Random;
  private readonly length: number;

  constructor(row: Row, physics: Settings & { readonly length: number }) {
    this.step = stepOf(row, physics);
    this.state = row.state;
    this.random = row.random;
    this.length = physics.length;
  }

  reset({ low, high }: { low: number; high: number }): void {
    for (let i = 0; i < 4; i++) this.state[i] = this.random.uniform(low, high);
  }

  draw(): Drawing {
    return drawCartPole(this.state[0], this.state[2], this.length);
  }
}

/**
 * Reads the constants off the accelerations, by the two laws above in their linked form:
 * θ″ = (3 / 4l) (g sin θ − x″ cos θ), and x″ = F / M − (m l / M) θ″ cos θ where ω is zero.
 */
function constantsFrom(response: ResponseLookup): Record<string, number> {
  const tilt = 0.1;
  const pushed = (variable: string): number => (response(variable, [1]) - response(variable, [0])) / 2;
  const tilted = (variable: string): number =>
    (response(variable, [1], { theta: tilt }) + response(variable, [0], { theta: tilt })) / 2;
  const length = (-0.75 * pushed("x_dot")) / pushed("theta_dot");
  const lever = -tilted("x_dot") / (tilted("theta_dot") * Math.cos(tilt));
  return {
    gravity: Math.abs((length * tilted("theta_dot")) / 0.75 + tilted("x_dot") * Math.cos(tilt)) / Math.sin(tilt),
    length,
    force_over_total_mass: pushed("x_dot") + lever * pushed("theta_dot"),
    pole_share_of_mass: lever / length,
  };
}

const UNITS = { gravity: "m/s^2", length: "m", force_over_total_mass: "m/s^2", pole_share_of_mass: "" };

export default definePlugin({
  id: "CartPole-v1",
  options: { sutton_barto_reward: { default: false } },
  physics: {
    gravity: { default: 9.8 },
    masscart: { default: 1, min: 0, exclusive: true },
    masspole: { default: 0.1, min: 0 },
    length: { default: 0.5, min: 0, exclusive: true },
    force_mag: { default: 10, min: 0 },
  },
  resetOptions: { low: { default: -0.05 }, high: { default: 0.05 } },
  checkResetOptions: ({ low, high }) => (low > high ? `low (${low}) is above high (${high})` : undefined),
  memory: "none",

  describe: ({ sutton_barto_reward }) => ({
    ...STRUCTURE,
    labels: {
      actions: { left: "push left", right: "push right" },
      endings: { "out-of-bounds": "fell or left the track" },
    },
    maxEpisodeSteps: 500,
    rewardThreshold: 475,
    task: {
      reward: expressionReward(STRUCTURE, sutton_barto_reward ? "-terminated" : "1"),
      bounds: { x: [-X_LIMIT, X_LIMIT], theta: [-THETA_LIMIT, THETA_LIMIT] },
    },
    // Motion reveals the force and the masses only as ratios.
    constants: Object.entries(UNITS).map(([name, unit]) => ({
      name,
      unit,
      from: (_, response) => constantsFrom(response)[name],
    })),
  }),

  simulate: (row, physics) => new CartPole(row, physics),
});
