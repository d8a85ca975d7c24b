/** A plugin as a user would write it: a swing-up with continuous torque, observed as a cosine and a sine. */
export default {
  id: "Swing-v0",
  physics: { gravity: { default: 10 }, friction: { default: 0 }, jitter: { default: 0 } },
  memory: "none",
  describe: () => ({
    observationSpace: { type: "box", low: [-1, -1, -Infinity], high: [1, 1, Infinity] },
    actionSpace: { type: "box", low: [-2], high: [2] },
    actions: ["torque"],
    dt: 0.05,
    maxEpisodeSteps: 100,
    variables: [
      { name: "theta", unit: "rad", kind: "angle", observedAs: "cos-sin" },
      { name: "omega", unit: "rad/s", kind: "rate", of: "theta" },
    ],
    symmetries: { mirror: { negate: ["theta", "omega"], action: [-1] } },
    view: { left: -1.8, bottom: -1.2, width: 3.6, parts: [{ name: "rod", angle: "theta" }] },
    task: { reward: (_before, _action, [theta, omega]) => Math.cos(theta) - 0.01 * omega * omega },
  }),
  simulate: ({ state, action, random }, { gravity, friction, jitter }) => ({
    reset: () => state.set([random.uniform(-Math.PI, Math.PI), random.uniform(-1, 1)]),
    step() {
      // This friction comes from bumps that travel with the speed, and the feature library has nothing of that shape.
      const dry = friction * Math.tanh(4 * state[1]) * Math.sin(2 * state[0] + state[1]) ** 2;
      state[1] += 0.05 * (1.5 * gravity * Math.sin(state[0]) + 3 * action[0] - dry + jitter * random.gaussian());
      state[0] += 0.05 * state[1];
    },
    draw() {
      const tip = [-Math.sin(state[0]), Math.cos(state[0])];
      const rod = { type: "line", points: [[0, 0], tip], stroke: "#cc4d4d", strokeWidth: 0.15 };
      return { background: "#f0f4f8", parts: { rod: [rod] } };
    },
  }),
};
