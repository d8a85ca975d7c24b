import { expect } from "chai";
import { CHAINS } from "../../benchmarks/identification/chains.ts";
import { Draws } from "../../benchmarks/identification/draws.ts";
import { Mechanism } from "../../benchmarks/identification/mechanism.ts";
import { OSCILLATORS } from "../../benchmarks/identification/oscillators.ts";
import { Plant, slidingDirection } from "../../benchmarks/identification/simulate.ts";

describe("the generated mechanisms", () => {
  const conservative = Object.entries({ ...CHAINS, ...OSCILLATORS }).filter(([name]) => !/Pol|Rayleigh/.test(name));

  it("obey Lagrange's equations: a symmetric mass matrix, its own Coriolis forces, and a potential", () => {
    for (const [name, build] of conservative) {
      const draws = new Draws(3);
      const mechanism = build(draws);
      const places = [...mechanism.coordinates.keys()];
      const [q, v] = [0, 1].map(() => places.map(() => draws.uniform(-2, 2)));
      const rest = places.map(() => 0);
      const total = (i, accelerates, q, v) =>
        mechanism
          .balances()
          [i].filter((each) => each.accelerates === accelerates)
          .reduce((sum, { value, factors }) => sum + factors.reduce((p, f) => p * f.at({ q, v, u: [] }), value), 0);
      const slope = (f, k) => (f(q.with(k, q[k] + 1e-5)) - f(q.with(k, q[k] - 1e-5))) / 2e-5;
      const mass = (i, j) => (at) => -total(i, j, at, rest);
      const still = (i) => (at) => total(i, undefined, at, rest);
      const same = (a, b) => expect(a, name).to.be.closeTo(b, 1e-6 * (1 + Math.abs(b)));
      for (const i of places) {
        let coriolis = 0;
        for (const j of places) {
          same(mass(i, j)(q), mass(j, i)(q));
          same(slope(still(i), j), slope(still(j), i));
          for (const k of places) coriolis += (slope(mass(i, j), k) - slope(mass(j, k), i) / 2) * v[j] * v[k];
        }
        same(still(i)(q) - total(i, undefined, q, v), coriolis);
      }
    }
  });

  it("lose amplitude to dry friction as Coulomb's oscillator does, and then stick", () => {
    const mechanism = new Mechanism([{ name: "x", rate: "v", kind: "position", inertia: 1, size: 1 }], 1);
    mechanism.mass(0, 0, 1).force(0, -1, mechanism.q(0)).force(0, -0.15, slidingDirection("v"));
    // Each half period takes 0.3 off the amplitude: 1, -0.7, 0.4, and -0.1, which the friction holds.
    const [x, v] = new Plant(mechanism.equations(), [], true).step([1, 0], [], 12, 600);
    expect(x).to.be.closeTo(-0.1, 1e-7);
    expect(v).to.equal(0);
  });
});
