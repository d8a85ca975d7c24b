/**
 * Small systems that each need one ability of identification, as logs with their truth. Each is a function of a seed, and gives:
 *
 * - `description` and `episodes`, as `fitModel` takes them;
 * - `terms`: the true `{ variable, term, value }`, but for a position's own rate, and `hasMoreTerms` where those are not all;
 * - `hidden`, `delays` and `guards`: the names, the `{ component, steps }` and the `{ kind, variable, side, at }` that are true of it.
 */
import { CHAINS } from "../../benchmarks/identification/chains.ts";
import { Draws } from "../../benchmarks/identification/draws.ts";
import { addFriction } from "../../benchmarks/identification/forces.ts";
import { Plant, rungeKutta } from "../../benchmarks/identification/simulate.ts";

export const coordinate = (name, rate, kind = "position") => {
  const unit = kind === "angle" ? "rad" : "m";
  return [
    { name, unit, kind },
    { name: rate, unit: `${unit}/s`, kind: "rate", of: name },
  ];
};

export const within =
  (...sizes) =>
  (draws) =>
    sizes.map((size) => draws.uniform(-size, size));

function finely(derivative, dt, substeps = 20) {
  return (start, input) => {
    let state = start;
    for (let k = 0; k < substeps; k++) state = rungeKutta((x) => derivative(x, input), state, dt / substeps);
    return state;
  };
}

/** The state may be longer than `variables`, and the rest is not logged. `terms` is { variable: { term: value } }. */
export function logged({ variables, dt, derivative, step = finely(derivative, dt), start, terms, ...options }) {
  const { inputs = ["u"], episodes = 10, steps = 200, hold = 1, read = (value) => value } = options;
  const { hidden = [], delays = [], guards = [], hasMoreTerms = false, initial = 0, declared } = options;
  const lateness = inputs.map((_, k) => delays.find(({ component }) => component === k)?.steps ?? 0);
  const record = (draws) => {
    const [sent, states] = [[], [start(draws)]];
    for (let t = 0; t < steps; t++) {
      sent.push(t % hold === 0 ? inputs.map(() => draws.uniform(-1, 1)) : sent[t - 1]);
      const arrived = lateness.map((late, k) => sent[t - late]?.[k] ?? initial);
      states.push(step(states[t], arrived));
    }
    return {
      observations: Float64Array.from(states.flatMap((state) => variables.map((_, i) => read(state[i], draws)))),
      actions: inputs.length > 0 ? Float64Array.from(sent.flat()) : new Float64Array(steps),
      rewards: new Float64Array(steps),
      scene: new Float64Array(0),
      ending: undefined,
      truncated: false,
    };
  };
  const box = (list, size) => ({ type: "box", low: list.map(() => -size), high: list.map(() => size) });
  return (seed = 0) => {
    const draws = new Draws(seed);
    return {
      description: {
        observationSpace: box(variables, Infinity),
        ...(inputs.length > 0
          ? { actionSpace: box(inputs, 1), actions: inputs }
          : { actionSpace: { type: "discrete", n: 1 } }),
        ...{ maxEpisodeSteps: steps, dt, variables, task: { reward: () => 0 } },
        ...(declared && { terms: declared }),
      },
      episodes: Array.from({ length: episodes }, () => record(draws)),
      terms: Object.entries(terms).flatMap(([variable, all]) =>
        Object.entries(all).map(([term, value]) => ({ variable, term, value })),
      ),
      ...{ hidden, delays, guards, hasMoreTerms, initial },
    };
  };
}

const SPRING = {
  variables: coordinate("x", "v"),
  dt: 0.04,
  derivative: ([x, v], [u]) => [v, -6 * x - 0.5 * v + 3 * u],
  start: within(1, 2),
  terms: { v: { x: -6, v: -0.5, u: 3 } },
};

function cartWithTwoLinks() {
  const draws = new Draws(1);
  const mechanism = CHAINS["cart and 2 links, relative"](draws);
  const { coordinates, frequency } = mechanism;
  addFriction(mechanism, "viscous", draws);
  mechanism.force(0, 20 * coordinates[0].inertia, { text: "u", at: ({ u }) => u[0] });
  const plant = new Plant(mechanism.equations(), [], false);
  const pairs = coordinates.map(({ name, rate, kind }) => coordinate(name, rate, kind));
  const terms = {};
  for (const { variable, term, value } of mechanism.terms()) terms[variable] = { ...terms[variable], [term]: value };
  return logged({
    variables: [0, 1].flatMap((k) => pairs.map((pair) => pair[k])),
    dt: Number((0.15 / frequency).toPrecision(1)),
    derivative: (state, input) => plant.derivative(state, input),
    start: within(0.5, 1, 1, 1, 2, 2),
    ...{ episodes: 25, steps: 40, terms },
  });
}

export const SYSTEMS = {
  "coarse pendulum": logged({
    variables: coordinate("theta", "omega", "angle"),
    dt: 0.12,
    inputs: [],
    derivative: ([theta, omega]) => [omega, -12.3 * Math.sin(theta) - 0.15 * omega],
    start: within(2.5, 2),
    steps: 100,
    terms: { omega: { "sin(theta)": -12.3, omega: -0.15 } },
  }),

  "stiff spring": logged({
    ...SPRING,
    dt: 1e-4,
    derivative: ([x, v], [u]) => [v, -2.2e6 * x - 35 * v + 16 * u],
    start: within(2e-5, 0.03),
    terms: { v: { x: -2.2e6, v: -35, u: 16 } },
  }),

  Duffing: logged({
    ...SPRING,
    dt: 0.025,
    derivative: ([x, v], [u]) => [v, -1.4 * x - 3.5 * x ** 3 - 0.3 * v + 1.5 * u],
    terms: { v: { x: -1.4, "x^3": -3.5, v: -0.3, u: 1.5 } },
  }),

  "delayed input": logged({ ...SPRING, delays: [{ component: 0, steps: 4 }] }),

  "lagged quadrotor": logged({
    variables: [...coordinate("x", "vx"), ...coordinate("z", "vz"), ...coordinate("phi", "w", "angle")],
    dt: 0.02,
    inputs: ["u0", "u1"],
    derivative([, vx, , vz, phi, w, m0, m1], [u0, u1]) {
      const [thrust, drag] = [9.81 + 4 * (m0 + m1), 0.22 * Math.hypot(vx, vz)];
      const [ax, az] = [-thrust * Math.sin(phi) - drag * vx, thrust * Math.cos(phi) - 9.81 - drag * vz];
      return [vx, ax, vz, az, w, 16 * (m1 - m0) - 0.7 * w, (u0 - m0) / 0.125, (u1 - m1) / 0.125];
    },
    start: within(1, 2, 1, 2, 0.6, 1, 0, 0),
    ...{ episodes: 25, steps: 100, hold: 5, hidden: ["u0_lagged", "u1_lagged"] },
    terms: {
      vx: { "sin(phi)": -9.81, "u0_lagged*sin(phi)": -4, "u1_lagged*sin(phi)": -4, "vx*sqrt(vx^2 + vz^2)": -0.22 },
      vz: {
        1: -9.81,
        "cos(phi)": 9.81,
        "u0_lagged*cos(phi)": 4,
        "u1_lagged*cos(phi)": 4,
        "vz*sqrt(vx^2 + vz^2)": -0.22,
      },
      w: { u0_lagged: -16, u1_lagged: 16, w: -0.7 },
      u0_lagged: { u0: 8, u0_lagged: -8 },
      u1_lagged: { u1: 8, u1_lagged: -8 },
    },
  }),

  "delayed car": logged({
    variables: [
      { name: "y", unit: "m", kind: "position" },
      { name: "psi", unit: "rad", kind: "angle" },
      { name: "v", unit: "m/s", kind: "other" },
    ],
    dt: 0.05,
    inputs: ["steer", "gas"],
    derivative: ([, psi, v], [steer, gas]) => [
      v * Math.sin(psi),
      (v * Math.tan(steer)) / 3.2,
      2.4 * gas - 0.015 * v ** 2,
    ],
    start: (draws) => [...within(2, 1)(draws), draws.uniform(6, 12)],
    ...{ episodes: 20, steps: 100, delays: [{ component: 0, steps: 3 }] },
    terms: { y: { "v*sin(psi)": 1 }, psi: { "v*tan(steer)": 1 / 3.2 }, v: { gas: 2.4, "v^2": -0.015 } },
  }),

  "mountain car": logged({
    variables: coordinate("x", "v"),
    dt: 1,
    step([x, v], [u]) {
      const speed = v + 0.0012 * u - 0.003 * Math.cos(2.6 * x);
      return x + speed < -1.3 ? [-1.3, 0] : [x + speed, speed];
    },
    start: (draws) => [draws.uniform(-1, 0.2), draws.uniform(-0.07, 0.05)],
    ...{ episodes: 30, steps: 100, hold: 10, guards: [{ kind: "wall", variable: "x", side: -1, at: -1.3 }] },
    terms: { v: { u: 0.0012, "cos(2.6*x)": -0.003 } },
  }),

  "double pendulum on a cart": cartWithTwoLinks(),

  // An encoder with 40,000 counts to the turn reads the angle, from the upright.
  "angle only": logged({
    variables: [{ name: "theta", unit: "rad", kind: "angle" }],
    dt: 0.01,
    inputs: [],
    derivative: ([theta, rate]) => [rate, 48 * Math.sin(theta) - 0.12 * rate],
    start: (draws) => [draws.uniform(0.8, 2), 0],
    read: (theta) => (Math.round((theta * 20_000) / Math.PI) * Math.PI) / 20_000,
    ...{ episodes: 3, steps: 1000, hidden: ["theta_dot"] },
    terms: { theta_dot: { "sin(theta)": 48, theta_dot: -0.12 } },
  }),

  "soft joint limit": logged({
    variables: coordinate("theta", "omega", "angle"),
    dt: 0.02,
    step: finely(
      ([theta, omega], [u]) => {
        const push = theta > 0.9 ? Math.max(900 * (theta - 0.9) + 25 * omega, 0) : 0;
        return [omega, -7 * Math.sin(theta) - 0.4 * omega + 9 * u - push];
      },
      0.02,
      100,
    ),
    start: within(0.8, 3),
    ...{ hold: 10, guards: [{ kind: "limit", variable: "theta", side: 1, at: 0.9 }] },
    terms: { omega: { "sin(theta)": -7, omega: -0.4, u: 9 } },
  }),

  // The term is u, clipped to ±0.6.
  "input saturation": logged({
    ...SPRING,
    derivative: (state, [u]) => SPRING.derivative(state, [Math.min(Math.max(u, -0.6), 0.6)]),
    terms: { v: { x: -6, v: -0.5, "(abs(u + 0.6) - abs(u - 0.6))/2": 3 } },
  }),

  // The upper tank's level can be written in many coordinates, so `terms` has only what is the same in all of them.
  "upper tank": logged({
    variables: [{ name: "level", unit: "m", kind: "other" }],
    dt: 2,
    derivative([level, upper], [u]) {
      const flow = 0.06 * Math.sqrt(upper);
      return [flow - 0.05 * Math.sqrt(level), 0.07 + 0.05 * u - flow];
    },
    start: (draws) => [draws.uniform(0.5, 4), draws.uniform(0.5, 3)],
    ...{ episodes: 6, steps: 400, hold: 20, hidden: ["level_hidden"], hasMoreTerms: true },
    terms: { level: { "sqrt(level)": -0.05 } },
  }),

  "delayed actuator that starts off centre": logged({
    ...SPRING,
    ...{ episodes: 12, steps: 40, delays: [{ component: 0, steps: 2 }], initial: -0.6 },
  }),

  "declared term behind a lag": logged({
    ...SPRING,
    derivative: ([x, v, lagged], [u]) => [v, -6 * x - 0.5 * v + 3 * lagged * Math.exp(-x * x), 4 * (u - lagged)],
    start: (draws) => [...SPRING.start(draws), 0],
    ...{ episodes: 6, steps: 80, hidden: ["u_lagged"], declared: ["u*exp(-x^2)"] },
    terms: { v: { x: -6, v: -0.5, "u_lagged*exp(-x^2)": 3 }, u_lagged: { u: 4, u_lagged: -4 } },
  }),

  // One reading in 200 is far off.
  outliers: logged({ ...SPRING, read: (value, draws) => (draws.chance(0.005) ? value + draws.uniform(-3, 3) : value) }),
};
