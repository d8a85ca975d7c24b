import { expect } from "chai";
import fc from "fast-check";
import { innerProducts } from "../../numerics/inner-products.ts";
import { dot, leastSquares } from "../../numerics/least-squares.ts";
import { mean } from "../../numerics/moments.ts";
import { Random } from "../../numerics/random.ts";
import { ebic, ebicPenalty, searchSubsets } from "../../numerics/subset-search.ts";
import { largestGap } from "../support/models.ts";

const noise = (random, rows) => Float64Array.from({ length: rows }, () => random.gaussian());

describe("least squares", () => {
  it("separates nearly equal columns, and gives a repeated one no weight", () => {
    const x = noise(new Random(0), 50).map((value) => 0.01 * value);
    const target = x.map((value) => 2 * value + 3 * Math.sin(value));
    const { coefficients } = leastSquares([x, x.map(Math.sin), x], target);
    expect(largestGap(coefficients, [2, 3, 0])).to.be.below(1e-8);
  });

  it("has 95% intervals that cover 95%, also where the noise grows with the input", () => {
    const random = new Random(1);
    const covered = Array.from({ length: 1000 }, () => {
      const x = noise(random, 100);
      const fit = leastSquares(
        [x],
        x.map((value) => 2 * value + value * random.gaussian()),
      );
      const [moves] = fit.influence();
      return +(Math.abs(fit.coefficients[0] - 2) < 1.96 * Math.sqrt(dot(moves, moves)));
    });
    expect(mean(covered)).to.be.within(0.92, 0.98);
  });
});

describe("the subset search", () => {
  const search = (columns, target, floor) =>
    searchSubsets({
      gram: innerProducts([...columns, target]),
      penalties: columns.map(() => ebicPenalty(columns.length, target.length)),
      criterion: ebic(target.length, floor),
    });

  it("finds the planted columns among many correlated ones", () => {
    const planted = fc.uniqueArray(fc.integer({ min: 0, max: 39 }), { minLength: 1, maxLength: 4 });
    const property = fc.property(planted, fc.nat(), (chosen, seed) => {
      const random = new Random(seed);
      const shared = noise(random, 60);
      const columns = Array.from({ length: 40 }, () => shared.map((value) => value + 0.3 * random.gaussian()));
      const target = shared.map((_, row) => chosen.reduce((sum, j, k) => sum + 10 ** -k * columns[j][row], 0));
      expect(search(columns, target, 1e-7)[0].chosen).to.have.members(chosen);
    });
    fc.assert(property, { seed: 1, numRuns: 25 });
  });

  it("seldom finds a term in pure noise", () => {
    const random = new Random(2);
    const found = Array.from({ length: 40 }, () => {
      const columns = Array.from({ length: 20 }, () => noise(random, 100));
      return search(columns, noise(random, 100), 0)[0].chosen.length;
    });
    expect(mean(found)).to.be.below(0.15);
  });
});
