import { expect } from "chai";
import fc from "fast-check";
import { deviation, mean } from "../../numerics/moments.ts";
import { Random } from "../../numerics/random.ts";
import { deriveSeed } from "../../numerics/seed-sequence.ts";
import { fixture } from "../support/files.ts";

describe("random numbers", () => {
  for (const { seed, rounds } of fixture("numpy-random.json").streams) {
    it(`are exactly NumPy's for seed ${seed}`, () => {
      const random = new Random(BigInt(seed));
      const ours = rounds.map(({ range }) => ({
        integer: random.integer(...range),
        random: random.random(),
        range,
        uniform: random.uniform(...range),
      }));
      expect(ours).to.deep.equal(rounds);
    });
  }

  it("advance on limbs as PCG64 does on whole numbers, from any state", () => {
    const limb = fc.oneof(fc.constantFrom(0, 1, 2 ** 31, 2 ** 32 - 1), fc.integer({ min: 0, max: 2 ** 32 - 1 }));
    const whole = (limbs) => limbs.reduceRight((sum, each) => (sum << 32n) | BigInt(each), 0n);
    const property = fc.property(fc.array(limb, { minLength: 8, maxLength: 8 }), (limbs) => {
      const random = new Random(0);
      random.words.set(limbs);
      const product = whole(limbs.slice(0, 4)) * 0x2360ed051fc65da44385df649fccf645n;
      const state = BigInt.asUintN(128, product + whole(limbs.slice(4)));
      const [folded, turn] = [BigInt.asUintN(64, state ^ (state >> 64n)), state >> 122n];
      const output = BigInt.asUintN(64, (folded >> turn) | (folded << (64n - turn)));
      expect(random.random()).to.equal(Number(output >> 11n) / 2 ** 53);
      expect(whole([...random.words.subarray(0, 4)])).to.equal(state);
    });
    fc.assert(property, { seed: 1, numRuns: 3000 });
  });

  it("are standard normal when asked", () => {
    const random = new Random(3);
    const draws = Float64Array.from({ length: 50_000 }, () => random.gaussian());
    expect(mean(draws)).to.be.closeTo(0, 0.02);
    expect(deviation(draws)).to.be.closeTo(1, 0.02);
    expect(mean(draws.map((draw) => +(Math.abs(draw) > 1.96)))).to.be.closeTo(0.05, 0.005);
  });

  it("differ between unseeded generators, and between the uses of a seed", () => {
    expect(new Random().random()).not.to.equal(new Random().random());
    const seeds = [0, 1, 2n ** 32n].flatMap((seed) =>
      [["a"], ["b"], ["a", 0], ["a", 1]].map((use) => deriveSeed(seed, ...use)),
    );
    expect(new Set(seeds).size).to.equal(12);
  });
});
