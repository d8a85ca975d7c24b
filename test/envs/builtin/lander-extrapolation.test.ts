import { expect } from "chai";
import fc from "fast-check";
import { extrapolate } from "../../../envs/builtin/lander/fast/extrapolation.ts";
import { FastSolver } from "../../../envs/builtin/lander/fast/solver.ts";
import { Push } from "../../../envs/builtin/lander/solver.ts";
import { drawTerrain } from "../../../envs/builtin/lander/world.ts";
import { Random } from "../../../numerics/random.ts";
import { largestGap } from "../../support/models.ts";

const [TAKEN, LEFT] = [9, 171];

/** A lander in flight, `TAKEN` passes into the velocity iterations of the step after `steps`, in which it is spun. */
function midStep(steps, spin) {
  const solver = new FastSolver(-10, { touch() {} });
  solver.reset(drawTerrain(new Random(0)));
  for (let step = 0; step < steps; step++) solver.step(new Push());
  const { bodies, hinges } = solver.mechanism;
  const [second, first] = hinges;
  const iterate = (passes) => {
    for (let pass = 0; pass < passes; pass++) for (const hinge of [first, second]) hinge.solveVelocity();
  };
  bodies[0].spin += spin;
  for (const hinge of [first, second]) hinge.prepare();
  iterate(TAKEN);
  return {
    iterate,
    extrapolate: () => extrapolate(first, second, LEFT),
    velocities: () => bodies.flatMap((body) => [body.vx, body.vy, body.spin]),
  };
}

describe("the extrapolation of the lander's velocity iterations", () => {
  it("ends where the passes would, or else leaves them to be taken", () => {
    const outcomes = { extrapolated: 0, refused: 0 };
    const spin = fc.integer({ min: -100, max: 100 }).map((value) => value ** 3 / 5e4);
    const property = fc.property(fc.integer({ min: 0, max: 40 }), spin, (...given) => {
      const [plain, fast] = [midStep(...given), midStep(...given)];
      plain.iterate(LEFT);
      const isDone = fast.extrapolate();
      if (!isDone) fast.iterate(LEFT);
      outcomes[isDone ? "extrapolated" : "refused"]++;
      expect(largestGap(fast.velocities(), plain.velocities())).to.be.below(1e-7);
    });
    fc.assert(property, { seed: 1, numRuns: 400 });
    expect(outcomes.extrapolated).to.be.above(150);
    expect(outcomes.refused).to.be.above(10);
  });
});
