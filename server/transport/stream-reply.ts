/** Streams a reply as the fragments of one WebSocket message, so that a large one is never encoded whole in memory. */
import { bytesPerValue, readArray, type WireDType, writeArray } from "../../protocol/arrays.ts";
import { type Encoding, encode, type Frame, isMap } from "../../protocol/codec.ts";
import type { Reply } from "../../protocol/messages.ts";
import type { NumberArray } from "../../protocol/spec.ts";

/** A fragment holds at least this much, unless it is the last. */
const LEAST_BYTES = 2 ** 17;
/** How much of an array is taken at a time. Base64 needs a multiple of three. */
const RUN = { bytes: 2 ** 20, numbers: 2 ** 12, base64: 3 * 2 ** 15 };
const [BIN32, MAP32] = [0xc6, 0xdf];

function* runsOf(bytes: Uint8Array, length: number): Generator<Buffer> {
  for (let at = 0; at < bytes.length; at += length) {
    yield Buffer.from(bytes.buffer, bytes.byteOffset + at, Math.min(length, bytes.length - at));
  }
}

function header(tag: number, length: number): Uint8Array {
  return Uint8Array.of(tag, length >>> 24, length >>> 16, length >>> 8, length);
}

const entriesOf = (map: object): [string, unknown][] => Object.entries(map).filter(([, value]) => value !== undefined);

function* binaryOf(value: unknown): Generator<Frame> {
  if (value instanceof Uint8Array) {
    yield header(BIN32, value.length);
    yield* runsOf(value, RUN.bytes);
  } else if (isMap(value)) {
    const entries = entriesOf(value);
    yield header(MAP32, entries.length);
    for (const keyOrValue of entries.flat()) yield* binaryOf(keyOrValue);
  } else yield encode(value, "binary");
}

function* numbersOf(bytes: Uint8Array, dtype: WireDType): Generator<string> {
  let before = "";
  yield "[";
  for (const data of runsOf(bytes, RUN.numbers * bytesPerValue(dtype))) {
    const shape = [data.length / bytesPerValue(dtype)];
    const values = readArray({ dtype, shape, data }, "data").values as NumberArray;
    yield before + encode(writeArray(values, shape, "json").data, "json").slice(1, -1);
    before = ",";
  }
  yield "]";
}

/** Bytes beside a `dtype` are an array's data. */
function* jsonOf(value: unknown, dtype?: unknown): Generator<Frame> {
  if (value instanceof Uint8Array && dtype) yield* numbersOf(value, dtype as WireDType);
  else if (value instanceof Uint8Array) {
    yield '"';
    for (const run of runsOf(value, RUN.base64)) yield run.toString("base64");
    yield '"';
  } else if (isMap(value)) {
    yield "{";
    for (const [i, [key, each]] of entriesOf(value).entries()) {
      yield `${i > 0 ? "," : ""}${JSON.stringify(key)}:`;
      yield* jsonOf(each, value.dtype);
    }
    yield "}";
  } else yield encode(value, "json");
}

function* gathered(bits: Iterable<Frame>): Generator<Frame> {
  let [held, length]: [Frame[], number] = [[], 0];
  const joined = (): Frame => {
    if (held.length === 1) return held[0];
    return typeof held[0] === "string" ? held.join("") : Buffer.concat(held as Uint8Array[]);
  };
  for (const bit of bits) {
    held.push(bit);
    length += bit.length;
    if (length < LEAST_BYTES) continue;
    yield joined();
    [held, length] = [[], 0];
  }
  if (held.length > 0) yield joined();
}

/** The arrays of `reply` are in their binary form, hold about `arrayBytes`, and must not change until it is sent. */
export function fragmentsOf(reply: Reply, encoding: Encoding, arrayBytes: number): Iterable<Frame> {
  if (encoding === "json") return gathered(jsonOf(reply));
  return arrayBytes <= RUN.bytes ? [encode(reply, encoding)] : gathered(binaryOf(reply));
}

/** For a reply that is MessagePack already. The fragments are views of it. */
export function fragmentsOfFrame(frame: Uint8Array): Iterable<Frame> {
  return frame.length <= RUN.bytes ? [frame] : runsOf(frame, RUN.bytes);
}
