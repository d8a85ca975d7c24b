/**
 * Minimal polynomial extrapolation (Cabay and Jackson, 1976) of the hinges' velocity iterations in flight.
 *
 * While no impulse reaches or leaves a bound, a pass is an affine map, so its changes to the impulses obey
 * d(k+1) = M d(k). M has at most two slow modes, one for each motor. Once the others have died away, Δ = M − 1
 * satisfies Δ² d = p d + q Δ d, and any polynomial in M comes down to a + b Δ. Three passes give p and q, and repeated
 * squaring gives the sum of the remaining changes: not the iterations' limit, but the point at which Box2D stops.
 */
import { type Hinge, IMPULSES } from "./hinge.ts";

const SIZE = 2 * IMPULSES;
/** The passes that show the recurrence. */
const OBSERVED = 3;

/** The last pass must do what was predicted to within this, in N·s. The error is at most this times the passes skipped. */
const MISMATCH_ALLOWED = 1e-12;
/** Differences below this, in N·s, are rounding. */
const ROUNDING = 1e-15;

// Scratch space, shared by all landers. `seen` holds the impulses before and after each observed pass.
const seen = Array.from({ length: OBSERVED + 1 }, () => new Float64Array(SIZE));
const [change, difference, reached, last] = Array.from({ length: 4 }, () => new Float64Array(SIZE));
const recurrence = { p: 0.5, q: 0.5 };
/** The coefficients of 1 and Δ in Mⁿ, and in 1 + M + … + Mⁿ⁻¹. */
const powers = { a: 0.5, b: 0.5, sumA: 0.5, sumB: 0.5 };

function read(first: Hinge, second: Hinge, into: Float64Array): void {
  first.readImpulses(into, 0);
  second.readImpulses(into, IMPULSES);
}

function write(first: Hinge, second: Hinge, from: Float64Array): void {
  first.setImpulses(from, 0);
  second.setImpulses(from, IMPULSES);
}

/** Finds d and Δ d of the first observed pass, and then p and q by least squares. */
function fitRecurrence(): void {
  const z0 = seen[0];
  const z1 = seen[1];
  const z2 = seen[2];
  const z3 = seen[3];
  let size = 0;
  let along = 0;
  for (let i = 0; i < SIZE; i++) {
    change[i] = z1[i] - z0[i];
    difference[i] = z2[i] - z1[i] - change[i];
    size += change[i] * change[i];
    along += change[i] * difference[i];
  }
  const rate = along / size;
  let sizeAcross = 0;
  let secondAlong = 0;
  let secondAcross = 0;
  for (let i = 0; i < SIZE; i++) {
    const across = difference[i] - rate * change[i];
    // What a single mode, with Δ = rate, leaves of Δ² d.
    const second = z3[i] - z2[i] - (z2[i] - z1[i]) - (1 + rate) * difference[i];
    sizeAcross += across * across;
    secondAlong += second * change[i];
    secondAcross += second * across;
  }
  const beyond = sizeAcross > ROUNDING * ROUNDING ? secondAcross / sizeAcross : 0;
  recurrence.p = secondAlong / size - beyond * rate;
  recurrence.q = rate + beyond;
}

/** Sets `powers` for n, from its highest bit down. */
function raise(n: number): void {
  const { p, q } = recurrence;
  let a = 1;
  let b = 0;
  let sumA = 0;
  let sumB = 0;
  for (let bit = 31 - Math.clz32(n); bit >= 0; bit--) {
    const doubledA = sumA * (1 + a) + p * sumB * b;
    sumB = sumA * b + sumB * (1 + a + q * b);
    sumA = doubledA;
    const squaredA = a * a + p * b * b;
    b *= 2 * a + q * b;
    a = squaredA;
    if (((n >> bit) & 1) === 0) continue;
    sumA += a;
    sumB += b;
    const nextA = a + p * b;
    b += a + q * b;
    a = nextA;
  }
  powers.a = a;
  powers.b = b;
  powers.sumA = sumA;
  powers.sumB = sumB;
}

/**
 * Tries to do the work of `passes` passes over two hinges, and returns whether it did. If a bound or a third mode
 * spoils the prediction, it leaves the hinges as they were.
 */
export function extrapolate(first: Hinge, second: Hinge, passes: number): boolean {
  read(first, second, seen[0]);
  for (let pass = 1; pass <= OBSERVED; pass++) {
    first.solveVelocity();
    second.solveVelocity();
    read(first, second, seen[pass]);
  }
  fitRecurrence();
  raise(passes - 1);
  const { a, b, sumA, sumB } = powers;
  // A mode that grows is an artefact of the fit, and going there and back would lose digits.
  if (Math.abs(sumA) + Math.abs(sumB) <= passes * passes) {
    for (let i = 0; i < SIZE; i++) reached[i] = seen[0][i] + sumA * change[i] + sumB * difference[i];
    write(first, second, reached);
    first.solveVelocity();
    second.solveVelocity();
    read(first, second, last);
    let mismatch = 0;
    for (let i = 0; i < SIZE; i++) mismatch += Math.abs(last[i] - reached[i] - a * change[i] - b * difference[i]);
    if (mismatch < MISMATCH_ALLOWED) return true;
  }
  write(first, second, seen[0]);
  return false;
}
