/** Choices among `count` logits that lie side by side from `at`. */

/** Writes the probabilities into `into`, and returns the logarithm of their normaliser. */
export function softmax(logits: Float32Array, at: number, count: number, into: Float64Array): number {
  const top = logits[at + argmax(logits, at, count)];
  let sum = 0;
  for (let i = 0; i < count; i++) {
    into[i] = Math.exp(logits[at + i] - top);
    sum += into[i];
  }
  for (let i = 0; i < count; i++) into[i] /= sum;
  return top + Math.log(sum);
}

/** The first of the largest. */
export function argmax(logits: Float32Array, at: number, count: number): number {
  let best = 0;
  for (let i = 1; i < count; i++) if (logits[at + i] > logits[at + best]) best = i;
  return best;
}

/** The choice on which `draw`, uniform in [0, 1), falls. */
export function choose(probabilities: Float64Array, count: number, draw: number): number {
  let left = draw;
  for (let i = 0; i < count - 1; i++) {
    left -= probabilities[i];
    if (left < 0) return i;
  }
  return count - 1;
}
