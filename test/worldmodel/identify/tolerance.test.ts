import { expect } from "chai";
import { Random } from "../../../numerics/random.ts";
import { fitModel } from "../../../worldmodel/identify/fit.ts";
import { parametersOf } from "../../../worldmodel/model/dynamics/equations.ts";
import { coordinate, logged } from "../../support/systems.ts";

/** The height of a point that lies `offset` from a body's centre, under a noisy thrust. The body spins fast in one episode of 12. */
function namesFor(offset) {
  const random = new Random(0);
  let episode = 0;
  const { description, episodes } = logged({
    ...{ variables: [...coordinate("y", "v"), ...coordinate("a", "w", "angle")], terms: {} },
    ...{ dt: 0.02, episodes: 12, steps: 50 },
    start: (draws) => [
      0,
      draws.uniform(-1, 1),
      draws.uniform(-0.1, 0.1),
      episode++ === 5 ? 4 : draws.uniform(-0.1, 0.1),
    ],
    step([y, v, a, w], [u]) {
      const [speed, spin] = [v + 0.02 * (10 * u + 3 * random.gaussian()), w + 0.02 * u];
      return [
        y + 0.02 * (speed + offset * spin * Math.sin(a + 0.01 * spin) + 1e-4 * random.gaussian()),
        speed,
        a + 0.02 * spin,
        spin,
      ];
    },
  })();
  return [...parametersOf(fitModel(description, episodes, { seed: 0, calibrates: false }).members[0]).keys()];
}

describe("a position's own terms, beside noise on its rate", () => {
  it("include one that is large in only a few steps", () => {
    expect(namesFor(0.1)).to.have.members(["y'[w*sin(a)]", "v'[u]", "w'[u]"]);
  });

  it("leave out one that is always far below what the noise does in a step", () => {
    expect(namesFor(1e-4)).to.have.members(["v'[u]", "w'[u]"]);
  });
});
