// WASM SIMD kernels for regression on columns of float64. Addresses are in bytes.

/**
 * products[i][j] += the inner product of `left[i]` and `right[j]`, which are columns of `rows` values that follow each other.
 * Both counts are multiples of 4. Where `left` is `right`, the blocks below the diagonal are left out. `panel` has room for four
 * columns. Each sum runs over the rows in order, as a plain loop's does.
 */
export function addInnerProducts(
  left: usize,
  leftCount: usize,
  right: usize,
  rightCount: usize,
  rows: usize,
  panel: usize,
  products: usize,
): void {
  const length: usize = 8 * rows;
  const stride: usize = 8 * rightCount;
  for (let j: usize = 0; j < rightCount; j += 4) {
    for (let c: usize = 0; c < 4; c++) {
      const from = right + (j + c) * length;
      for (let at: usize = 0; at < length; at += 8) store<f64>(panel + 4 * at + 8 * c, load<f64>(from + at));
    }
    const count = left === right ? j + 4 : leftCount;
    for (let i: usize = 0; i < count; i += 4)
      addBlock(left + i * length, length, panel, products + i * stride + 8 * j, stride);
  }
}

/** Four columns times a panel, whose rows hold the values of four others side by side. */
function addBlock(columns: usize, length: usize, panel: usize, products: usize, stride: usize): void {
  let s0 = v128.load(products);
  let t0 = v128.load(products, 16);
  let s1 = v128.load(products + stride);
  let t1 = v128.load(products + stride, 16);
  let s2 = v128.load(products + 2 * stride);
  let t2 = v128.load(products + 2 * stride, 16);
  let s3 = v128.load(products + 3 * stride);
  let t3 = v128.load(products + 3 * stride, 16);
  const twice: usize = 2 * length;
  const thrice: usize = 3 * length;
  for (let at = columns, end = columns + length; at < end; at += 8, panel += 32) {
    const x = v128.load(panel);
    const y = v128.load(panel, 16);
    let a = v128.load64_splat(at);
    s0 = f64x2.add(s0, f64x2.mul(a, x));
    t0 = f64x2.add(t0, f64x2.mul(a, y));
    a = v128.load64_splat(at + length);
    s1 = f64x2.add(s1, f64x2.mul(a, x));
    t1 = f64x2.add(t1, f64x2.mul(a, y));
    a = v128.load64_splat(at + twice);
    s2 = f64x2.add(s2, f64x2.mul(a, x));
    t2 = f64x2.add(t2, f64x2.mul(a, y));
    a = v128.load64_splat(at + thrice);
    s3 = f64x2.add(s3, f64x2.mul(a, x));
    t3 = f64x2.add(t3, f64x2.mul(a, y));
  }
  v128.store(products, s0);
  v128.store(products, t0, 16);
  v128.store(products + stride, s1);
  v128.store(products + stride, t1, 16);
  v128.store(products + 2 * stride, s2);
  v128.store(products + 2 * stride, t2, 16);
  v128.store(products + 3 * stride, s3);
  v128.store(products + 3 * stride, t3, 16);
}
