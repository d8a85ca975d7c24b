/** NumPy's default generator (PCG64), on 32-bit limbs: BigInt would be ten times slower. */
import { seedWords } from "./seed-sequence.ts";

export const MULTIPLIER = 0x2360ed051fc65da44385df649fccf645n;
const [M0, M1, M2, M3] = [0n, 32n, 64n, 96n].map((shift) => Number((MULTIPLIER >> shift) & 0xffffffffn));

const LIMB = 2 ** 32;

// Layout of `words`: the 128-bit state and increment, lowest limb first; then the last 64-bit output; then whether
// its high half is still waiting to be used as a 32-bit draw, and that half.
const [STATE, INCREMENT, LOW, HIGH, HAS_SPARE, SPARE] = [0, 4, 8, 9, 10, 11];

export const WORD = Object.freeze({ state: STATE, increment: INCREMENT, output: LOW });

/**
 * What a column of a long multiplication carries into the next. `sum` is the column's total as a rounded double and
 * `low` is its exact low limb. The rounding error is far below 2^32, so the nearest whole quotient is exact.
 */
function carryOf(sum: number, low: number): number {
  return Math.floor((sum - low) / LIMB + 0.5);
}

/** The most words that one call for entropy may ask for. */
const MOST_ENTROPY = 2 ** 14;

/** Gives each of the generators whose words lie side by side in `words` a start of its own. */
export function fillWithEntropy(words: Uint32Array): void {
  for (let at = 0; at < words.length; at += MOST_ENTROPY)
    crypto.getRandomValues(words.subarray(at, at + MOST_ENTROPY) as Uint32Array<ArrayBuffer>);
  for (let at = 0; at < words.length; at += Random.WORDS) {
    words[at + INCREMENT] |= 1;
    words.fill(0, at + LOW, at + Random.WORDS);
  }
}

/** `random`, `uniform` and `integer` give the same stream as `numpy.random.default_rng(seed)`. */
export class Random {
  static readonly WORDS = 12;

  /** The whole state. Copy it out and back in to save and restore the generator. */
  readonly words: Uint32Array;

  /** Without a seed, it starts from the operating system's entropy. With null, it goes on from what `storage` holds. */
  constructor(seed?: number | bigint | null, storage: Uint32Array = new Uint32Array(Random.WORDS)) {
    this.words = storage;
    if (seed === undefined) fillWithEntropy(storage);
    else if (seed !== null) this.seed(seed);
  }

  seed(seed: number | bigint): void {
    const seeded = seedWords([BigInt(seed)], 8);
    // Two 64-bit halves make each 128-bit number, the high half first.
    const wide = (at: number): bigint => [1, 0, 3, 2].reduce((sum, i) => (sum << 32n) | BigInt(seeded[at + i]), 0n);
    const increment = (wide(4) << 1n) | 1n;
    const state = (increment + wide(0)) * MULTIPLIER + increment;
    this.words.fill(0);
    for (let limb = 0; limb < 4; limb++) {
      this.words[STATE + limb] = Number((state >> BigInt(32 * limb)) & 0xffffffffn);
      this.words[INCREMENT + limb] = Number((increment >> BigInt(32 * limb)) & 0xffffffffn);
    }
  }

  /** In [0, 1). */
  random(): number {
    this.advance();
    return (this.words[HIGH] * 2 ** 21 + (this.words[LOW] >>> 11)) / 2 ** 53;
  }

  uniform(low: number, high: number): number {
    return low + (high - low) * this.random();
  }

  /** An integer in [low, high), by Lemire's method. The range may hold up to 2^32 values. */
  integer(low: number, high: number): number {
    const range = high - low;
    if (!(Number.isInteger(range) && range >= 1 && range <= LIMB)) {
      throw new RangeError(`integer(${low}, ${high}) needs a whole range of 1 to 2^32 values`);
    }
    if (range === 1) return low;
    const biased = LIMB % range;
    for (;;) {
      const draw = this.next32();
      const fraction = Math.imul(draw, range) >>> 0;
      if (fraction >= biased) return low + carryOf(draw * range, fraction);
    }
  }

  /** A standard normal value, by Marsaglia's polar method. NumPy's own normal stream is a different one. */
  gaussian(): number {
    for (;;) {
      this.advance();
      const u = (this.words[LOW] | 0) / 2 ** 31;
      const v = (this.words[HIGH] | 0) / 2 ** 31;
      const square = u * u + v * v;
      if (square > 0 && square < 1) return u * Math.sqrt((-2 * Math.log(square)) / square);
    }
  }

  /** Puts `items` in a random order, in place. */
  shuffle<Items extends { length: number; [index: number]: unknown }>(items: Items): Items {
    for (let i = items.length - 1; i > 0; i--) {
      const j = this.integer(0, i + 1);
      const item = items[i];
      items[i] = items[j];
      items[j] = item;
    }
    return items;
  }

  private next32(): number {
    const words = this.words;
    if (words[HAS_SPARE] === 1) {
      words[HAS_SPARE] = 0;
      return words[SPARE];
    }
    this.advance();
    words[HAS_SPARE] = 1;
    words[SPARE] = words[HIGH];
    return words[LOW];
  }

  /** state ← state × MULTIPLIER + increment (mod 2^128); the output is its two halves XORed, then rotated. */
  private advance(): void {
    const words = this.words;
    const { imul } = Math;
    const s0 = words[0];
    const s1 = words[1];
    const s2 = words[2];

    // The columns are summed side by side, and their carries are then passed on.
    const n0 = (imul(s0, M0) + words[4]) >>> 0;
    const low1 = (imul(s0, M1) + imul(s1, M0) + words[5]) >>> 0;
    const low2 = (imul(s0, M2) + imul(s1, M1) + imul(s2, M0) + words[6]) >>> 0;
    const low3 = (imul(s0, M3) + imul(s1, M2) + imul(s2, M1) + imul(words[3], M0) + words[7]) >>> 0;
    const sum1 = low1 + carryOf(s0 * M0 + words[4], n0);
    const sum2 = low2 + carryOf(s0 * M1 + s1 * M0 + words[5], low1) + Math.floor(sum1 / LIMB);
    const sum3 = low3 + carryOf(s0 * M2 + s1 * M1 + s2 * M0 + words[6], low2) + Math.floor(sum2 / LIMB);
    const n1 = sum1 >>> 0;
    const n2 = sum2 >>> 0;
    const n3 = sum3 >>> 0;
    words[0] = n0;
    words[1] = n1;
    words[2] = n2;
    words[3] = n3;

    // The top bit swaps the halves. A branch on it would be mispredicted half of the time.
    const swap = (n0 ^ n1 ^ n2 ^ n3) & (n3 >> 31);
    const low = n0 ^ n2 ^ swap;
    const high = n1 ^ n3 ^ swap;
    const turn = (n3 >>> 26) & 31;
    words[LOW] = (low >>> turn) | ((high << 1) << (31 - turn));
    words[HIGH] = (high >>> turn) | ((low << 1) << (31 - turn));
  }
}
