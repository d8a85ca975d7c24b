/**
 * Gymnasium's Pendulum-v1: swing a rod upright, and hold it there, with a motor too weak to lift it directly.
 *
 *   lucidgym learn Pendulum-v1 --plugin examples/pendulum.mjs --real-steps 1000 --out runs/pendulum
 *   lucidgym explain runs/pendulum --plugin examples/pendulum.mjs
 */
const DT = 0.05;
const [MAX_SPEED, MAX_TORQUE] = [8, 2];
const [MASS, LENGTH] = [1, 1];

export default {
  id: "Pendulum-v1",
  physics: { g: { default: 10 } },
  // An episode starts with the angle within ±x_init, and its rate within ±y_init.
  resetOptions: { x_init: { default: Math.PI, min: 0 }, y_init: { default: 1, min: 0 } },
  memory: "none",

  describe: () => ({
    observationSpace: { type: "box", low: [-1, -1, -MAX_SPEED], high: [1, 1, MAX_SPEED] },
    actionSpace: { type: "box", low: [-MAX_TORQUE], high: [MAX_TORQUE] },
    actions: ["torque"],
    maxEpisodeSteps: 200,
    dt: DT,
    // The angle is anticlockwise from upright. Being observed as a cosine and a sine, it is kept within ±π.
    variables: [
      { name: "theta", unit: "rad", kind: "angle", observedAs: "cos-sin" },
      { name: "theta_dot", unit: "rad/s", kind: "rate", of: "theta" },
    ],
    symmetries: { mirror: { negate: ["theta", "theta_dot"], action: [-1] } },
    view: { left: -1.8, bottom: -1.2, width: 3.6, parts: [{ name: "rod", angle: "theta" }, { name: "axle" }] },
    task: { reward: ([theta, thetaDot], [torque]) => -(theta ** 2 + 0.1 * thetaDot ** 2 + 0.001 * torque ** 2) },
    // The motion shows only gravity over length, so this takes the rod's length as known.
    constants: [
      {
        name: "gravity",
        unit: "m/s^2",
        from: (coefficient) => (2 / 3) * LENGTH * coefficient("theta_dot", "sin(theta)"),
      },
    ],
  }),

  simulate: ({ state, action, random }, { g }) => ({
    reset({ x_init, y_init }) {
      state.set([random.uniform(-x_init, x_init), random.uniform(-y_init, y_init)]);
    },
    step() {
      const [theta, thetaDot] = state;
      const acceleration = ((3 * g) / (2 * LENGTH)) * Math.sin(theta) + (3 / (MASS * LENGTH ** 2)) * action[0];
      state[1] = Math.min(Math.max(thetaDot + acceleration * DT, -MAX_SPEED), MAX_SPEED);
      state[0] = theta + state[1] * DT;
    },
    draw() {
      const tip = [-LENGTH * Math.sin(state[0]), LENGTH * Math.cos(state[0])];
      return {
        background: "#ffffff",
        parts: {
          rod: [{ type: "line", points: [[0, 0], tip], stroke: "#cc4d4d", strokeWidth: 0.2 }],
          axle: [{ type: "circle", centre: [0, 0], radius: 0.05, fill: "#000000" }],
        },
      };
    },
  }),
};
