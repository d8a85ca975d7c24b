/** Parses and validates a request. Its arrays become typed arrays, which are cheap to pass between threads. */
import { type ArrayInput, readArray, type Shaped } from "./arrays.ts";
import { bytesOf, decode } from "./codec.ts";
import { invalid, LucidError } from "./errors.ts";
import type { Limits } from "./limits.ts";
import type { Op, WireError } from "./messages.ts";
import { REQUESTS, type RequestOf, readId, readRequest } from "./requests.ts";
import { type ReadFrames, readFrames, type WireFrames } from "./wire-frames.ts";

export interface Message {
  readonly data: Uint8Array;
  readonly isBinary: boolean;
}

const ARRAYS = [
  "actions",
  "mask",
  "state",
  "scene",
  "pastObservations",
  "pastActions",
  "observations",
  "memory",
  "starts",
  "real",
  "mean",
  "low",
  "high",
  "imagined",
  "scale",
] as const;
const ARRAYS_OF = Object.fromEntries(
  Object.entries(REQUESTS).map(([op, { shape }]) => [op, ARRAYS.filter((field) => field in shape)]),
);
type Unpacked = Record<(typeof ARRAYS)[number], Shaped> & { frames: ReadFrames; snapshot: Uint8Array };

export type ParsedRequest<Name extends Op> = {
  [Field in keyof RequestOf<Name>]: Field extends keyof Unpacked ? Unpacked[Field] : RequestOf<Name>[Field];
};
export type AnyParsedRequest = { [Name in Op]: ParsedRequest<Name> }[Op];

export type ParseResult =
  { readonly request: AnyParsedRequest } | { readonly id: number | null; readonly error: WireError };

/** An error may quote its request, which can be of any size. */
const MAX_ERROR_TEXT = 1000;

/** A message within these is read in a few milliseconds. */
const SMALL = { binaryBytes: 2 ** 20, textBytes: 2 ** 17, values: 2 ** 13 };

const UTF8 = new TextDecoder("utf-8", { ignoreBOM: true });

export function wireErrorOf({ code, message, field }: LucidError): WireError {
  return { code, message: message.slice(0, MAX_ERROR_TEXT), field: field?.slice(0, MAX_ERROR_TEXT) };
}

function unpack(request: Record<string, unknown>, limits: Limits): AnyParsedRequest {
  for (const field of ARRAYS_OF[request.op as Op]) {
    if (request[field] === undefined) continue;
    const { values, shape } = readArray(request[field] as ArrayInput, field);
    request[field] = { values: Array.isArray(values) ? new Float64Array(values) : values, shape };
  }
  const { frames, snapshot, seed } = request;
  if (frames) request.frames = readFrames(frames as WireFrames);
  if (snapshot !== undefined) request.snapshot = new Uint8Array(bytesOf(snapshot as Uint8Array | string) ?? []);
  if (Array.isArray(seed) && seed.length > limits.rows) {
    throw invalid("seed", `must hold one value for each row, not ${seed.length}`);
  }
  return request as AnyParsedRequest;
}

export function parseRequest(
  { data, isBinary }: Message,
  limits: Limits,
  maxValues = limits.messageValues,
): ParseResult {
  let id: number | null = null;
  try {
    const frame = isBinary ? data : UTF8.decode(data);
    const message = decode(frame, maxValues, limits.messageDepth);
    id = readId(message);
    return { request: unpack(readRequest(message), limits) };
  } catch (error) {
    if (error instanceof LucidError) return { id, error: wireErrorOf(error) };
    throw error;
  }
}

/** Undefined for a message that is too large to parse on the main thread without stalling other clients. */
export function parseIfSmall(message: Message, limits: Limits): ParseResult | undefined {
  if (message.data.length > (message.isBinary ? SMALL.binaryBytes : SMALL.textBytes)) return undefined;
  if (limits.messageValues <= SMALL.values) return parseRequest(message, limits);
  const parsed = parseRequest(message, limits, SMALL.values);
  return "error" in parsed && parsed.error.code === "limit_exceeded" ? undefined : parsed;
}
