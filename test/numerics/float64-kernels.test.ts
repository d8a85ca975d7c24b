import { expect } from "chai";
import { innerProducts } from "../../numerics/inner-products.ts";
import { Kalman } from "../../numerics/kalman-series.ts";
import { dot } from "../../numerics/least-squares.ts";
import { Random } from "../../numerics/random.ts";
import { ReferenceKalman } from "../support/reference-kalman.ts";

const random = new Random(0);
const drawn = (length: number, draw = () => random.gaussian()): Float64Array => Float64Array.from({ length }, draw);

/** To the last bit, but for the sign of a zero. */
function expectSame(found: ArrayLike<number>, wanted: ArrayLike<number>): void {
  expect(Array.from(found, (value) => value + 0)).to.deep.equal(Array.from(wanted, (value) => value + 0));
}

describe("the kernel of inner products", () => {
  for (const [lefts, rights, rows] of [
    [0, 3, 5],
    [3, 0, 5],
    [2, 2, 0],
    [1, 1, 1],
    [9, 6, 33],
    [5, 13, 2500],
  ]) {
    it(`equals plain sums for ${lefts} and ${rights} columns of ${rows} rows`, () => {
      const [left, right] = [lefts, rights].map((length) => Array.from({ length }, () => drawn(rows)));
      for (const other of [left, right])
        expect(innerProducts(left, other)).to.deep.equal(left.map((a) => Float64Array.from(other, (b) => dot(a, b))));
    });
  }
});

/** A sparse system in several segments, with missing readings and outliers. */
function filters(n: number, m: number, frames: number): [Kalman, ReferenceKalman] {
  const sparse = (): number => (random.random() < 0.4 ? 0 : random.gaussian() / n);
  const system = {
    begins: Uint8Array.from({ length: frames }, (_, f) => +(f % 17 === 0)),
    prior: drawn(n, () => 1 + random.random()),
    transition: drawn(frames * n * n, sparse),
    directions: drawn(frames * n * n, sparse),
    measured: random.shuffle(Array.from({ length: n }, (_, i) => i)).slice(0, m),
    weight: 0.5,
  };
  const variances = {
    process: drawn(n * frames, () => random.random()),
    sensor: drawn(m * frames, () => random.random()),
  };
  const readings = drawn(m * frames).map((value, at) =>
    at % 11 === 3 ? Number.NaN : at % 7 === 0 ? 30 * value : value,
  );
  const drive = { forcing: drawn(n * frames), readings };
  return [new Kalman(system, variances, drive), new ReferenceKalman(system, variances, drive)];
}

describe("the Kalman kernels", () => {
  for (const [n, m, frames] of [
    [1, 1, 40],
    [4, 4, 60],
    [7, 3, 300],
    [12, 11, 50],
  ]) {
    it(`equal their reference for ${n} components, of which ${m} are measured`, () => {
      const [fast, plain] = filters(n, m, frames);
      expect([...plain.outliers]).to.include(1);
      expect(fast.deviance).to.equal(plain.deviance).and.to.be.below(Infinity);
      for (const field of ["innovations", "states", "weights", "outliers"] as const)
        expectSame(fast[field], plain[field]);

      // Another filter takes the workspace, so this one's matrices must be loaded again.
      filters(n + 1, m, frames);
      const drives = Array.from({ length: 11 }, (_, k) => ({
        ...(k % 3 !== 0 && { forcing: drawn(n * frames) }),
        ...(k % 3 !== 1 && { readings: drawn(m * frames) }),
      }));
      for (const some of [drives, drives.slice(0, 6)])
        for (const [k, column] of fast.whiten(some).entries()) expectSame(column, plain.whiten(some[k]));

      const variances = [0, 1].map(() => new Float64Array(frames * n));
      const [found, wanted] = [fast.smooth(variances[0]), plain.smooth(variances[1])];
      expectSame(variances[0], variances[1]);
      expectSame(found.states, wanted.states);
      for (const part of ["score", "expected"] as const)
        for (const kind of ["process", "sensor"] as const) expectSame(found[part][kind], wanted[part][kind]);
    });
  }
});
