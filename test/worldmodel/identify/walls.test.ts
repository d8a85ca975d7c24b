import { expect } from "chai";
import { fitModel } from "../../../worldmodel/identify/fit.ts";
import { coordinate, logged } from "../../support/systems.ts";

function guardOf(system) {
  const { description, episodes } = logged({ variables: coordinate("x", "v"), terms: {}, ...system })();
  const { guards } = fitModel(description, episodes, { seed: 0 });
  expect(guards).to.have.length(1);
  return guards[0];
}

/** A ball under a thrust, above a floor at 0.2. The time of impact comes from bisection. */
const BALL = {
  ...{ dt: 0.04, episodes: 8, steps: 70 },
  start: (draws) => [draws.uniform(1, 2), draws.uniform(-1, 1)],
  step(state, [u]) {
    const push = 2 * u - 7;
    const flown = ([x, v], time) => [x + v * time + (push * time ** 2) / 2, v + push * time];
    if (flown(state, 0.04)[0] >= 0.2) return flown(state, 0.04);
    let time = 0;
    for (let stride = 0.02; stride > 1e-15; stride /= 2) if (flown(state, time + stride)[0] >= 0.2) time += stride;
    return flown([0.2, -0.85 * flown(state, time)[1]], 0.04 - time);
  },
};

/** A spring whose simulator puts it back on a wall at 0.4 after each step. */
const CLIPPED = {
  ...{ dt: 0.04, episodes: 14, steps: 50 },
  start: (draws) => [draws.uniform(-1.2, -0.3), draws.uniform(-2, 2)],
  step([x, v], [u]) {
    const speed = v + 0.04 * (1.5 * u - 6 * x - 0.3 * v);
    return x + 0.04 * speed > 0.4 ? [0.4, -0.7 * speed] : [x + 0.04 * speed, speed];
  },
};

describe("the identification of a rigid wall", () => {
  const POSITIONS = { variables: coordinate("x", "v").slice(0, 1) };
  const cases = [
    ["in continuous time", BALL, { kind: "impact", side: -1 }, 0.2, 0.85, 1e-4],
    ["that acts after each step", CLIPPED, { kind: "wall", side: 1 }, 0.4, 0.7, 1e-4],
    ["in continuous time, from positions alone", { ...BALL, ...POSITIONS }, { kind: "impact" }, 0.2, 0.85, 0.01],
    ["that acts after each step, from positions alone", { ...CLIPPED, ...POSITIONS }, { kind: "wall" }, 0.4, 0.7, 0.01],
  ];
  for (const [name, system, law, at, restitution, tolerance] of cases) {
    it(`finds the law, place and restitution of one ${name}`, () => {
      const guard = guardOf(system);
      expect(guard).to.include(law);
      expect(guard.at).to.be.closeTo(at, tolerance);
      expect(guard.restitution).to.be.closeTo(restitution, tolerance);
    });
  }
});
