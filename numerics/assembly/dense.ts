// WASM SIMD kernels for dense layers, in AssemblyScript. Addresses and strides are in bytes; values are float32.
// They work on blocks of 4 rows by 4 or 8 columns, so the caller leaves room for a block to overhang each matrix.

/**
 * c = bias + a b, for a [rows, depth] and b [depth, columns].
 * `aStep` is the distance between neighbours in a row of `a`, so that `a` can be read transposed.
 * With a `biasStride` of 0 every row gets the same bias. With `c` itself as the bias, the product is added to it.
 */
export function multiply(
  a: usize,
  aStride: usize,
  aStep: usize,
  b: usize,
  bStride: usize,
  bias: usize,
  biasStride: usize,
  c: usize,
  cStride: usize,
  rows: usize,
  depth: usize,
  columns: usize,
): void {
  const width = columns * 4;
  for (let row: usize = 0; row < rows; row += 4) {
    const from = a + row * aStride;
    const to = c + row * cStride;
    const start = bias + row * biasStride;
    for (let at: usize = 0; at < width; at += 32) {
      if (width - at > 16)
        wideBlock(from, aStride, aStep, b + at, bStride, start + at, biasStride, to + at, cStride, depth);
      else narrowBlock(from, aStride, aStep, b + at, bStride, start + at, biasStride, to + at, cStride, depth);
    }
  }
}

/** 4 rows by 8 columns, held in eight registers for the whole depth. */
function wideBlock(
  a: usize,
  aStride: usize,
  aStep: usize,
  b: usize,
  bStride: usize,
  bias: usize,
  biasStride: usize,
  c: usize,
  cStride: usize,
  depth: usize,
): void {
  let left0 = v128.load(bias);
  let right0 = v128.load(bias, 16);
  let left1 = v128.load(bias + biasStride);
  let right1 = v128.load(bias + biasStride, 16);
  let left2 = v128.load(bias + 2 * biasStride);
  let right2 = v128.load(bias + 2 * biasStride, 16);
  let left3 = v128.load(bias + 3 * biasStride);
  let right3 = v128.load(bias + 3 * biasStride, 16);
  for (const end = b + depth * bStride; b < end; b += bStride, a += aStep) {
    const left = v128.load(b);
    const right = v128.load(b, 16);
    let x = v128.load32_splat(a);
    left0 = f32x4.add(left0, f32x4.mul(x, left));
    right0 = f32x4.add(right0, f32x4.mul(x, right));
    x = v128.load32_splat(a + aStride);
    left1 = f32x4.add(left1, f32x4.mul(x, left));
    right1 = f32x4.add(right1, f32x4.mul(x, right));
    x = v128.load32_splat(a + 2 * aStride);
    left2 = f32x4.add(left2, f32x4.mul(x, left));
    right2 = f32x4.add(right2, f32x4.mul(x, right));
    x = v128.load32_splat(a + 3 * aStride);
    left3 = f32x4.add(left3, f32x4.mul(x, left));
    right3 = f32x4.add(right3, f32x4.mul(x, right));
  }
  v128.store(c, left0);
  v128.store(c, right0, 16);
  v128.store(c + cStride, left1);
  v128.store(c + cStride, right1, 16);
  v128.store(c + 2 * cStride, left2);
  v128.store(c + 2 * cStride, right2, 16);
  v128.store(c + 3 * cStride, left3);
  v128.store(c + 3 * cStride, right3, 16);
}

/** 4 rows by 4 columns, for the few outputs of a last layer. */
function narrowBlock(
  a: usize,
  aStride: usize,
  aStep: usize,
  b: usize,
  bStride: usize,
  bias: usize,
  biasStride: usize,
  c: usize,
  cStride: usize,
  depth: usize,
): void {
  let sum0 = v128.load(bias);
  let sum1 = v128.load(bias + biasStride);
  let sum2 = v128.load(bias + 2 * biasStride);
  let sum3 = v128.load(bias + 3 * biasStride);
  for (const end = b + depth * bStride; b < end; b += bStride, a += aStep) {
    const weights = v128.load(b);
    sum0 = f32x4.add(sum0, f32x4.mul(v128.load32_splat(a), weights));
    sum1 = f32x4.add(sum1, f32x4.mul(v128.load32_splat(a + aStride), weights));
    sum2 = f32x4.add(sum2, f32x4.mul(v128.load32_splat(a + 2 * aStride), weights));
    sum3 = f32x4.add(sum3, f32x4.mul(v128.load32_splat(a + 3 * aStride), weights));
  }
  v128.store(c, sum0);
  v128.store(c + cStride, sum1);
  v128.store(c + 2 * cStride, sum2);
  v128.store(c + 3 * cStride, sum3);
}

export function relu(at: usize, bytes: usize): void {
  const zero = f32x4.splat(0);
  for (const end = at + bytes; at < end; at += 16) v128.store(at, f32x4.pmax(v128.load(at), zero));
}

/** tanh x = (2^t - 1) / (2^t + 1) with t = 2x / ln 2. 2^t is a power of two times a short series. */
export function tanh(at: usize, bytes: usize): void {
  const one = f32x4.splat(1);
  const limit = f32x4.splat(30);
  // Adding 1.5 × 2^23 rounds to a whole number, and leaves that number in the low bits.
  const rounder = f32x4.splat(12582912);
  for (const end = at + bytes; at < end; at += 16) {
    const scaled = f32x4.mul(v128.load(at), f32x4.splat(2.88539008));
    const t = f32x4.pmin(f32x4.pmax(scaled, f32x4.neg(limit)), limit);
    const rounded = f32x4.add(t, rounder);
    const rest = f32x4.sub(t, f32x4.sub(rounded, rounder));
    // The coefficients are (ln 2)^k / k!.
    let series = f32x4.add(f32x4.mul(rest, f32x4.splat(0.00133336)), f32x4.splat(0.00961813));
    series = f32x4.add(f32x4.mul(rest, series), f32x4.splat(0.05550411));
    series = f32x4.add(f32x4.mul(rest, series), f32x4.splat(0.24022651));
    series = f32x4.add(f32x4.mul(rest, series), f32x4.splat(Mathf.LN2));
    series = f32x4.add(f32x4.mul(rest, series), one);
    const power = i32x4.add(series, i32x4.shl(rounded, 23));
    v128.store(at, f32x4.div(f32x4.sub(power, one), f32x4.add(power, one)));
  }
}

/** Carries `slope` back through a ReLU whose outputs were `values`. */
export function reluSlope(slope: usize, values: usize, bytes: usize): void {
  const zero = f32x4.splat(0);
  for (const end = slope + bytes; slope < end; slope += 16, values += 16) {
    v128.store(slope, v128.and(v128.load(slope), f32x4.gt(v128.load(values), zero)));
  }
}

/** Carries `slope` back through a tanh whose outputs were `values`. */
export function tanhSlope(slope: usize, values: usize, bytes: usize): void {
  const one = f32x4.splat(1);
  for (const end = slope + bytes; slope < end; slope += 16, values += 16) {
    const y = v128.load(values);
    v128.store(slope, f32x4.mul(v128.load(slope), f32x4.sub(one, f32x4.mul(y, y))));
  }
}

/** Adds every row of `matrix` to `sum`. */
export function addRows(sum: usize, matrix: usize, stride: usize, rows: usize): void {
  for (const end = matrix + rows * stride; matrix < end; matrix += stride) {
    for (let at: usize = 0; at < stride; at += 16) {
      v128.store(sum + at, f32x4.add(v128.load(sum + at), v128.load(matrix + at)));
    }
  }
}
