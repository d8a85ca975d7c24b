/** NumPy's SeedSequence: spreads a seed of any size over well-mixed 32-bit words. */

const POOL = 4;

/** The 32-bit words of a non-negative integer, lowest first. */
function wordsOf(value: bigint): number[] {
  const low = Number(value & 0xffffffffn);
  return value > 0xffffffffn ? [low, ...wordsOf(value >> 32n)] : [low];
}

/** A hash whose key moves on with each use. */
function rollingHash(firstKey: number, keyMultiplier: number): (word: number) => number {
  let key = firstKey;
  return (word) => {
    const keyed = word ^ key;
    key = Math.imul(key, keyMultiplier);
    const product = Math.imul(keyed, key);
    return product ^ (product >>> 16);
  };
}

function blend(a: number, b: number): number {
  const difference = (Math.imul(0xca01f9dd, a) - Math.imul(0x4973f715, b)) | 0;
  return difference ^ (difference >>> 16);
}

/** The words of `SeedSequence(entropy).generate_state(count)`. */
export function seedWords(entropy: readonly bigint[], count: number): Uint32Array {
  const words = entropy.flatMap(wordsOf);
  const absorb = rollingHash(0x43b0d7e5, 0x931e8875);
  const pool = Array.from({ length: POOL }, (_, i) => absorb(words[i] ?? 0));
  for (let from = 0; from < POOL; from++) {
    for (let to = 0; to < POOL; to++) if (to !== from) pool[to] = blend(pool[to], absorb(pool[from]));
  }
  for (const word of words.slice(POOL)) {
    for (let to = 0; to < POOL; to++) pool[to] = blend(pool[to], absorb(word));
  }
  const emit = rollingHash(0x8b51f9dd, 0x58f38ded);
  return Uint32Array.from({ length: count }, (_, i) => emit(pool[i % POOL]));
}

/** A seed below 2^48 for one named use of `seed`, independent of the seeds for its other uses. */
export function deriveSeed(seed: number | bigint, ...use: readonly (string | number)[]): number {
  const label = [...new TextEncoder().encode(use.join("/"))].map(BigInt);
  const [low, high] = seedWords([...label, 256n, BigInt(seed)], 2);
  return (high >>> 16) * 2 ** 32 + low;
}
