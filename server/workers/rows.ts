/** Slices a batch's arrays by rows, and concatenates them again. An array is [rows, ...] or [steps, rows, ...]. */
import type { Work } from "../../protocol/batch-env.ts";

/** Any typed array of numbers. They all have these methods, so one stands for the rest. */
export type Values = Float64Array;

/** Rows `first` to `first + rows - 1` of a batch. */
export interface Span {
  readonly first: number;
  readonly rows: number;
}

/** `CHUNK` values are copied between two yields. Each call to `set` is charged as `OVERHEAD` values more. */
export const CHUNK = 2 ** 17;
const OVERHEAD = 128;

/** Spans of `size` rows, of which the last may be shorter. */
export function spansOf(rows: number, size: number): Span[] {
  return Array.from({ length: Math.ceil(rows / size) }, (_, i) => ({
    first: i * size,
    rows: Math.min(size, rows - i * size),
  }));
}

/** Up to `count` spans, as even as whole pieces of `size` rows allow. */
export function partitionRows(rows: number, size: number, count: number): Span[] {
  const pieces = Math.ceil(rows / size);
  const shares = Math.min(count, pieces);
  const start = (share: number): number => Math.min(Math.round((share * pieces) / shares) * size, rows);
  return Array.from({ length: shares }, (_, i) => ({ first: start(i), rows: start(i + 1) - start(i) }));
}

export const isValues = (value: unknown): value is Values => ArrayBuffer.isView(value);

export function emptyLike<Typed extends ArrayBufferView>(values: Typed, length: number): Typed {
  return new (values.constructor as new (length: number) => Typed)(length);
}

/**
 * A strided copy: for each step, `width` values from offset `from` in the source's step to offset `to` in the target's.
 */
function* copy(source: Values, from: number, target: Values, to: number, width: number, steps: number): Work<void> {
  let done = 0;
  for (let step = 0; step < steps; step++) {
    const [start, end] = [step * (source.length / steps) + from, step * (target.length / steps) + to];
    for (let at = 0; at < width; at += CHUNK) {
      const count = Math.min(CHUNK, width - at);
      target.set(source.subarray(start + at, start + at + count), end + at);
      done += count + OVERHEAD;
      if (done < CHUNK) continue;
      done = 0;
      yield;
    }
  }
}

/** A view of the rows `span` of `values`, which covers `rows` rows. */
export function viewRows(values: Values, rows: number, span: Span): Values {
  const width = values.length / rows;
  return span.rows === rows ? values : values.subarray(span.first * width, (span.first + span.rows) * width);
}

/** `fields`, which cover `rows` rows, with each array and list cut down to `span`. The rest is kept. */
export function* sliceRows<Fields extends object>(fields: Fields, rows: number, span: Span, steps = 1): Work<Fields> {
  if (span.rows === rows) return fields;
  const share = { ...fields } as Record<string, unknown>;
  for (const name in share) {
    const whole = share[name];
    if (Array.isArray(whole)) share[name] = whole.slice(span.first, span.first + span.rows);
    if (!isValues(whole)) continue;
    const width = whole.length / (steps * rows);
    const values = emptyLike(whole, steps * span.rows * width);
    yield* copy(whole, span.first * width, values, 0, span.rows * width, steps);
    share[name] = values;
  }
  return share as Fields;
}

/** The results of consecutive spans, as one. Arrays and lists are joined, and of numbers the least is kept. */
export function* concatRows<Result>(results: readonly Result[], steps = 1): Work<Result> {
  if (results.length === 1 || results[0] === undefined) return results[0];
  const [first]: readonly unknown[] = results;
  if (typeof first === "number") return (results as readonly number[]).reduce((a, b) => Math.min(a, b)) as Result;
  if (Array.isArray(first)) return results.flat() as Result;
  if (isValues(first)) {
    const arrays = results as readonly Values[];
    const whole = emptyLike(
      first,
      arrays.reduce((sum, { length }) => sum + length, 0),
    );
    let at = 0;
    for (const array of arrays) {
      yield* copy(array, 0, whole, at, array.length / steps, steps);
      at += array.length / steps;
      if (array.length * arrays.length > CHUNK) yield;
    }
    return whole as Result;
  }
  const whole: Record<string, unknown> = {};
  for (const name in first as object) {
    const fields = results.map((result) => (result as typeof whole)[name]);
    // A rollout's `length` has no axis of steps.
    whole[name] = yield* concatRows(fields, name === "length" ? 1 : steps);
  }
  return whole as Result;
}
