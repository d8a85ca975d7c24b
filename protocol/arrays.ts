/** Arrays on the wire. Typed arrays are in the machine's byte order, which is taken to be little-endian. */
import type { Encoding } from "./codec.ts";
import { invalid } from "./errors.ts";
import type { DType, NumberArray } from "./spec.ts";

/** The typed array that holds each dtype's bytes. */
const STORAGE = {
  bool: Uint8Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
} as const;

/** A request may use any of these. A reply uses those of `DType` alone. */
export type WireDType = keyof typeof STORAGE;
export const WIRE_DTYPES = Object.keys(STORAGE) as WireDType[];

export interface WireArray {
  readonly dtype: WireDType;
  readonly shape: readonly number[];
  /** Row-major: little-endian bytes, or a flat list. */
  readonly data: Uint8Array | readonly unknown[];
}

/** What a request may give for an array: also nested lists, or a lone value. */
export type ArrayInput = WireArray | readonly unknown[] | number | boolean;

export interface Shaped {
  /** For a `WireArray` of a `DType`, that type's typed array. It shares no memory with the frame. */
  readonly values: ArrayLike<number>;
  readonly shape: readonly number[];
}

export function bytesPerValue(dtype: WireDType): number {
  return STORAGE[dtype].BYTES_PER_ELEMENT;
}

export function sizeOf(shape: readonly number[]): number {
  return shape.reduce((size, length) => size * length, 1);
}

export function dtypeOf(array: unknown): DType | undefined {
  if (array instanceof Float32Array) return "float32";
  if (array instanceof Uint8Array) return "uint8";
  if (array instanceof Float64Array) return "float64";
  return array instanceof Int32Array ? "int32" : undefined;
}

/** In the binary encoding the result is a view of `array`, so encode it before `array` changes. */
export function writeArray(array: NumberArray, shape: readonly number[], encoding: Encoding): WireArray {
  const data = encoding === "json" ? listOf(array) : new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  return { dtype: dtypeOf(array) as DType, shape, data };
}

/** Several times as fast as `Array.from`, which goes through an iterator. */
function listOf(array: NumberArray): number[] {
  // A list made at full length would be a hash table, past some 33 million values.
  const list: number[] = [];
  for (let i = 0; i < array.length; i++) list.push(array[i]);
  return list;
}

/** `field` names the array in errors. */
export function readArray(input: ArrayInput, field: string): Shaped {
  if (typeof input === "number") return { values: [input], shape: [] };
  if (typeof input !== "object" || !("dtype" in input)) return readLists(input, field);
  const { dtype, shape, data } = input;
  const packed = data instanceof Uint8Array;
  const expected = sizeOf(shape) * (packed ? bytesPerValue(dtype) : 1);
  if (data.length !== expected) {
    const amount = `${expected} ${packed ? "bytes" : "values"}`;
    throw invalid(field, `is ${dtype} of shape [${shape}], so its data must hold ${amount}, not ${data.length}`);
  }
  return { shape, values: packed ? valuesOfBytes(data, dtype) : valuesOfList(data, dtype, field) };
}

function valuesOfBytes(bytes: Uint8Array, dtype: WireDType): ArrayLike<number> {
  // The copy starts a buffer of its own, so it is aligned wherever the bytes lay in the frame.
  const stored = new STORAGE[dtype](new Uint8Array(bytes).buffer);
  if (stored instanceof BigInt64Array || stored instanceof BigUint64Array) return valuesOfWords(stored);
  return dtype === "float16" ? new Float32Array(stored).map(valueOfHalf) : stored;
}

/** Reads each integer as two halves, since making a bigint of each is many times slower. */
function valuesOfWords(words: BigInt64Array | BigUint64Array): Float64Array {
  const low = new Uint32Array(words.buffer);
  const high = words instanceof BigInt64Array ? new Int32Array(words.buffer) : low;
  const values = new Float64Array(words.length);
  for (let i = 0; i < values.length; i++) values[i] = high[2 * i + 1] * 2 ** 32 + low[2 * i];
  return values;
}

/** IEEE 754 binary16: a sign bit, 5 bits of exponent biased by 15, and 10 bits of fraction. */
function valueOfHalf(bits: number): number {
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  if (exponent === 31) return fraction === 0 ? sign * Infinity : NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
}

function valuesOfList(list: readonly unknown[], dtype: WireDType, field: string): ArrayLike<number> {
  const given = list.map((value, index) => numberOf(value, index, field));
  if (dtype === "float64") return new Float64Array(given);
  if (dtype === "float32" || dtype === "float16") return new Float32Array(given);
  const stored = dtype === "int64" || dtype === "uint64" ? given.map(Math.trunc) : new STORAGE[dtype](given);
  const misfit = given.findIndex((value, index) => value !== stored[index]);
  if (misfit >= 0) throw invalid(field, `is ${dtype}, which cannot hold value ${misfit}, ${given[misfit]}`);
  return stored;
}

function numberOf(value: unknown, index: number, field: string): number {
  if (typeof value === "number") return value;
  const spelled = value === "Infinity" || value === "-Infinity" || value === "NaN";
  if (spelled || typeof value === "boolean" || typeof value === "bigint") return Number(value);
  throw invalid(field, `must hold numbers, but value ${index} is ${kindOf(value)}`);
}

/** Names a decoded value in an error, briefly whatever its size. */
export function kindOf(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
  if (typeof value !== "object" || value === null) return String(value);
  return Array.isArray(value) ? "a list" : value instanceof Uint8Array ? "bytes" : "a map";
}

function readLists(lists: unknown, field: string): Shaped {
  const shape: number[] = [];
  for (let first = lists; Array.isArray(first); first = first[0]) shape.push(first.length);
  const values: number[] = [];
  const visit = (value: unknown, axis: number): void => {
    if (axis === shape.length) values.push(numberOf(value, values.length, field));
    else if (Array.isArray(value) && value.length === shape[axis]) for (const each of value) visit(each, axis + 1);
    else
      throw invalid(field, `is ragged: every list at depth ${axis} must hold ${shape[axis]} items, as the first does`);
  };
  visit(lists, 0);
  return { values, shape };
}

/** Refuses an array whose values would land in the wrong rows. It may be flat, and axes of length 1 do not count. */
export function valuesShaped({ values, shape }: Shaped, expected: readonly number[], field: string): ArrayLike<number> {
  if (shape.length <= 1) return values;
  const longAxes = (axes: readonly number[]): string => axes.filter((length) => length !== 1).join();
  if (longAxes(shape) === longAxes(expected)) return values;
  throw invalid(field, `must have the shape [${expected}] or be flat, not [${shape}]`);
}
