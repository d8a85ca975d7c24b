// WASM SIMD kernels for the Kalman filter over a series. numerics/kalman.ts gives each array's meaning and shape. Addresses are
// in bytes, and values are float64. Working vectors and the rows of working matrices are padded with a zero to whole pairs.

let frames: usize = 0;
let width: usize = 0;
let measuredCount: usize = 0;
let begins: usize = 0;
let measured: usize = 0;
let transition: usize = 0;
let directions: usize = 0;
let gains: usize = 0;
let weights: usize = 0;
let covariances: usize = 0;
let work: usize = 0;

/** Names the arrays that the other kernels share. `workAt` has room for 3 (n + 6)² values, where n is the state's width. */
export function selectSeries(
  frameCount: usize,
  n: usize,
  m: usize,
  beginsAt: usize,
  measuredAt: usize,
  transitionAt: usize,
  gainsAt: usize,
  weightsAt: usize,
  directionsAt: usize,
  covariancesAt: usize,
  workAt: usize,
): void {
  frames = frameCount;
  width = n;
  measuredCount = m;
  begins = beginsAt;
  measured = measuredAt;
  transition = transitionAt;
  gains = gainsAt;
  weights = weightsAt;
  directions = directionsAt;
  covariances = covariancesAt;
  work = workAt;
}

function get(array: usize, index: usize): f64 {
  return load<f64>(array + (index << 3));
}

function put(array: usize, index: usize, value: f64): void {
  store<f64>(array + (index << 3), value);
}

function clear(at: usize, bytes: usize): void {
  for (const end = at + bytes; at < end; at += 16) v128.store(at, f64x2.splat(0));
}

/** target += factor × source */
function addScaled(target: usize, factor: f64, source: usize, bytes: usize): void {
  const scale = f64x2.splat(factor);
  for (let at: usize = 0; at < bytes; at += 16)
    v128.store(target + at, f64x2.add(v128.load(target + at), f64x2.mul(scale, v128.load(source + at))));
}

function paddedBytes(): usize {
  return ((width + 1) >> 1) << 4;
}

/** product = L M. L's entries lie `down` and `across` values apart, and most are zero. */
function multiplySparse(product: usize, L: usize, down: usize, across: usize, M: usize): void {
  const n = width;
  const row = paddedBytes();
  clear(product, n * row);
  for (let i: usize = 0; i < n; i++) {
    for (let k: usize = 0; k < n; k++) {
      const entry = get(L, i * down + k * across);
      if (entry !== 0) inline.always(addScaled(product + i * row, entry, M + k * row, row));
    }
  }
}

/** M ← L M Lᵀ, for a symmetric M. */
function sandwich(M: usize, L: usize, down: usize, across: usize, spare: usize): void {
  const n = width;
  const row = paddedBytes();
  multiplySparse(spare, L, down, across, M);
  for (let i: usize = 0; i < n; i++) for (let j: usize = 0; j < n; j++) put(M + j * row, i, get(spare + i * row, j));
  multiplySparse(spare, L, down, across, M);
  for (let i: usize = 0; i < n; i++) {
    for (let j: usize = 0; j <= i; j++) {
      const entry = get(spare + j * row, i);
      put(M + i * row, j, entry);
      put(M + j * row, i, entry);
    }
  }
}

/** Inflates P, so that component k's variance grows by `factor`, and no other's beyond its ceiling. */
function inflate(P: usize, k: usize, factor: f64, ceilings: usize, scales: usize): void {
  const n = width;
  const row = paddedBytes();
  for (let i: usize = 0; i < n; i++) {
    const variance = get(P + i * row, i);
    const room = i === k ? factor : variance > 0 ? get(ceilings, i) / variance : 1;
    put(scales, i, sqrt(max(min(factor, room), 1)));
  }
  for (let i: usize = 0; i < n; i++)
    for (let j: usize = 0; j < n; j++) put(P + i * row, j, get(P + i * row, j) * (get(scales, i) * get(scales, j)));
}

/** `variances` and `inflations` get, for each reading, its innovation's variance and the factor by which an outlier raised that. */
export function filterSeries(
  prior: usize,
  process: usize,
  sensor: usize,
  forcing: usize,
  readings: usize,
  outlier: f64,
  innovations: usize,
  states: usize,
  variances: usize,
  inflations: usize,
): void {
  const count = frames;
  const n = width;
  const m = measuredCount;
  const row = paddedBytes();
  const P = work;
  const spare = P + n * row;
  const mean = spare + n * row;
  const gain = mean + row;
  clear(P, (2 * n + 2) * row);
  for (let f: usize = 0; f < count; f++) {
    const A = transition + 8 * f * n * n;
    const isFirst = get(begins, f) !== 0;
    for (let i: usize = 0; i < n; i++) {
      let sum = get(forcing, i * count + f);
      if (!isFirst) for (let j: usize = 0; j < n; j++) sum += get(A, i * n + j) * get(states, (f - 1) * n + j);
      put(mean, i, sum);
    }
    if (isFirst) {
      clear(P, n * row);
      for (let i: usize = 0; i < n; i++) put(P + i * row, i, get(prior, i));
    } else {
      sandwich(P, A, n, 1, spare);
      for (let j: usize = 0; j < n; j++) {
        const variance = get(process, j * count + f);
        for (let i: usize = 0; i < n; i++) put(gain, i, get(directions, (f * n + j) * n + i));
        for (let i: usize = 0; i < n; i++) {
          const scaled = variance * get(gain, i);
          if (scaled !== 0) inline.always(addScaled(P + i * row, scaled, gain, row));
        }
      }
    }
    for (let k: usize = 0, at = f * m; k < m; k++, at++) {
      const reading = get(readings, k * count + f);
      if (Number.isNaN(reading)) {
        put(weights, at, 0);
        put(innovations, at, 0);
        continue;
      }
      const own = usize(get(measured, k));
      const ownRow = P + own * row;
      const innovation = reading - get(mean, own);
      const noise = get(sensor, k * count + f);
      put(ownRow, own, max(get(ownRow, own), 1e-12 * noise));
      const expected = get(ownRow, own) + noise;
      const needed = (innovation / outlier) * (innovation / outlier);
      if (needed > expected) inflate(P, own, (needed - noise) / get(ownRow, own), prior, gain);
      const variance = get(ownRow, own) + noise;
      const divisor = f64x2.splat(variance);
      for (let pair: usize = 0; pair < row; pair += 16)
        v128.store(gain + pair, f64x2.div(v128.load(ownRow + pair), divisor));
      inline.always(addScaled(mean, innovation, gain, row));
      for (let i: usize = 0; i < n; i++) {
        const scaled = get(gain, i) * variance;
        if (scaled !== 0) inline.always(addScaled(P + i * row, -scaled, gain, row));
      }
      // Subtraction would lose what little is left of the measured component's own row.
      for (let i: usize = 0; i < n; i++) {
        const entry = get(gain, i);
        put(ownRow, i, entry * noise);
        put(P + i * row, own, entry * noise);
        put(gains, at * n + i, entry);
      }
      const weight = 1 / sqrt(variance);
      put(weights, at, weight);
      put(innovations, at, innovation * weight);
      put(variances, at, variance);
      put(inflations, at, variance / expected);
    }
    for (let i: usize = 0; i < n; i++) {
      put(states, f * n + i, get(mean, i));
      for (let j: usize = 0; j < n; j++) put(covariances, (f * n + i) * n + j, get(P + i * row, j));
    }
  }
}

/** Sets `product` to N v, and returns vᵀ N v. */
function weigh(product: usize, N: usize, v: usize): f64 {
  const n = width;
  const row = paddedBytes();
  clear(product, row);
  for (let j: usize = 0; j < n; j++) {
    const entry = get(v, j);
    if (entry !== 0) inline.always(addScaled(product, entry, N + j * row, row));
  }
  let square: f64 = 0;
  for (let i: usize = 0; i < n; i++) square += get(product, i) * get(v, i);
  return square;
}

/**
 * Runs backwards. r is the score of the later readings with respect to the state, and N its variance. `states` are changed in
 * place, the scores and their expected squares must start as zeros, and `variances` may be 0.
 */
export function smoothSeries(
  innovations: usize,
  weight: f64,
  states: usize,
  variances: usize,
  processScore: usize,
  processExpected: usize,
  sensorScore: usize,
  sensorExpected: usize,
): void {
  const count = frames;
  const n = width;
  const m = measuredCount;
  const row = paddedBytes();
  const N = work;
  const r = N + n * row;
  const spare = r + row;
  clear(N, (2 * n + 1) * row);
  for (let f = count; f-- > 0; ) {
    for (let i: usize = 0, at = f * n; i < n; i++, at++) {
      const own = covariances + 8 * at * n;
      let state = get(states, at);
      for (let j: usize = 0; j < n; j++) state += get(own, j) * get(r, j);
      put(states, at, state);
      if (variances !== 0) put(variances, at, max(get(own, i) - weigh(spare, N, own), 0));
    }
    for (let k = m; k-- > 0; ) {
      const at = f * m + k;
      const scale = get(weights, at);
      if (scale === 0) continue;
      const own = usize(get(measured, k));
      const gain = gains + 8 * at * n;
      let u = get(innovations, at) * scale;
      for (let i: usize = 0; i < n; i++) u -= get(gain, i) * get(r, i);
      const D = scale * scale + weigh(spare, N, gain);
      for (let i: usize = 0; i < n; i++) {
        put(N + own * row, i, get(N + own * row, i) - get(spare, i));
        put(N + i * row, own, get(N + i * row, own) - get(spare, i));
      }
      put(N + own * row, own, get(N + own * row, own) + D);
      put(r, own, get(r, own) + u);
      put(sensorScore, k * count + f, u);
      put(sensorExpected, k * count + f, weight * D);
    }
    if (get(begins, f) !== 0) {
      clear(N, (n + 1) * row);
      continue;
    }
    const A = transition + 8 * f * n * n;
    for (let j: usize = 0; j < n; j++) {
      const direction = directions + 8 * (f * n + j) * n;
      let score: f64 = 0;
      for (let i: usize = 0; i < n; i++) score += get(direction, i) * get(r, i);
      put(processScore, j * count + f, score);
      put(processExpected, j * count + f, weigh(spare, N, direction));
    }
    for (let j: usize = 0; j < n; j++) {
      let sum: f64 = 0;
      for (let i: usize = 0; i < n; i++) sum += get(A, i * n + j) * get(r, i);
      put(spare, j, sum);
    }
    for (let j: usize = 0; j < n; j++) put(r, j, get(spare, j));
    sandwich(N, A, 1, n, spare);
  }
}

/** The values at `at` and `stride` bytes on. */
function loadPair(at: usize, stride: usize): v128 {
  return v128.load64_lane(at + stride, v128.load64_zero(at), 1);
}

function storePair(at: usize, stride: usize, pair: v128): void {
  v128.store64_lane(at, pair, 0);
  v128.store64_lane(at + stride, pair, 1);
}

/** Filters two drives side by side, or eight if `isWide`. Each has its [width, frames] of `forcing` and so on, one after another. */
function whitenLanes(isWide: bool, forcing: usize, readings: usize, results: usize): void {
  const count = frames;
  const n = width;
  const m = measuredCount;
  const forced: usize = 8 * n * count;
  const read: usize = 8 * m * count;
  const zero = f64x2.splat(0);
  let x = work;
  let last = work + 64 * n;
  for (let f: usize = 0; f < count; f++) {
    const before = x;
    x = last;
    last = before;
    const known: usize = get(begins, f) !== 0 ? 0 : n;
    for (let i: usize = 0; i < n; i++) {
      const from = forcing + 8 * (i * count + f);
      let s0 = loadPair(from, forced);
      let s1 = isWide ? loadPair(from + 2 * forced, forced) : zero;
      let s2 = isWide ? loadPair(from + 4 * forced, forced) : zero;
      let s3 = isWide ? loadPair(from + 6 * forced, forced) : zero;
      for (let a = transition + 8 * (f * n + i) * n, at = last, end = last + 64 * known; at < end; a += 8, at += 64) {
        if (load<f64>(a) === 0) continue;
        const entry = v128.load64_splat(a);
        s0 = f64x2.add(s0, f64x2.mul(entry, v128.load(at)));
        if (!isWide) continue;
        s1 = f64x2.add(s1, f64x2.mul(entry, v128.load(at, 16)));
        s2 = f64x2.add(s2, f64x2.mul(entry, v128.load(at, 32)));
        s3 = f64x2.add(s3, f64x2.mul(entry, v128.load(at, 48)));
      }
      v128.store(x + 64 * i, s0);
      if (!isWide) continue;
      v128.store(x + 64 * i, s1, 16);
      v128.store(x + 64 * i, s2, 32);
      v128.store(x + 64 * i, s3, 48);
    }
    for (let k: usize = 0, index = f * m; k < m; k++, index++) {
      const weight = f64x2.splat(get(weights, index));
      const isRead = get(weights, index) !== 0;
      const own = x + 64 * usize(get(measured, k));
      const from = readings + 8 * (k * count + f);
      const e0 = isRead ? f64x2.sub(loadPair(from, read), v128.load(own)) : zero;
      const e1 = isWide && isRead ? f64x2.sub(loadPair(from + 2 * read, read), v128.load(own, 16)) : zero;
      const e2 = isWide && isRead ? f64x2.sub(loadPair(from + 4 * read, read), v128.load(own, 32)) : zero;
      const e3 = isWide && isRead ? f64x2.sub(loadPair(from + 6 * read, read), v128.load(own, 48)) : zero;
      const to = results + 8 * index;
      storePair(to, read, f64x2.mul(weight, e0));
      if (isWide) {
        storePair(to + 2 * read, read, f64x2.mul(weight, e1));
        storePair(to + 4 * read, read, f64x2.mul(weight, e2));
        storePair(to + 6 * read, read, f64x2.mul(weight, e3));
      }
      if (!isRead) continue;
      for (let g = gains + 8 * index * n, at = x, end = x + 64 * n; at < end; g += 8, at += 64) {
        if (load<f64>(g) === 0) continue;
        const gain = v128.load64_splat(g);
        v128.store(at, f64x2.add(v128.load(at), f64x2.mul(gain, e0)));
        if (!isWide) continue;
        v128.store(at, f64x2.add(v128.load(at, 16), f64x2.mul(gain, e1)), 16);
        v128.store(at, f64x2.add(v128.load(at, 32), f64x2.mul(gain, e2)), 32);
        v128.store(at, f64x2.add(v128.load(at, 48), f64x2.mul(gain, e3)), 48);
      }
    }
  }
}

export function whitenTwo(forcing: usize, readings: usize, results: usize): void {
  inline.always(whitenLanes(false, forcing, readings, results));
}

export function whitenEight(forcing: usize, readings: usize, results: usize): void {
  inline.always(whitenLanes(true, forcing, readings, results));
}
