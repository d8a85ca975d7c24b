/** What a server lets one connection ask for. The reply to `hello` states the values in force. */
import { LucidError } from "./errors.ts";

export interface Limits {
  /** The bytes of one request. */
  readonly messageBytes: number;
  /** The values in one request: every number, string, key, list and map counts as one, and so does a run of bytes. */
  readonly messageValues: number;
  /** The bytes of the arrays in one reply. */
  readonly replyBytes: number;
  /** The rows of one environment or perceiver, and the observations in one `act`. */
  readonly rows: number;
  /** The environments and perceivers open on one connection. */
  readonly environments: number;
  /** The rows of all of those together. */
  readonly connectionRows: number;
  /** Those of its rows that hold pictures, at about 100 KB each: a perceiver's, or with `frame` or `masks` outputs. */
  readonly frameRows: number;
  /** Steps times rows, in one rollout. */
  readonly rolloutWork: number;
  /** Steps times rows times plans, in one forecast. Each of those steps is played up to 40 times. */
  readonly forecastWork: number;
  /** The steps of one forecast. A step costs several times as much where few plans share it. */
  readonly forecastSteps: number;
}

export const DEFAULT_LIMITS: Limits = Object.freeze({
  messageBytes: 2 ** 26,
  messageValues: 2 ** 20,
  replyBytes: 2 ** 28,
  rows: 2 ** 16,
  environments: 2 ** 8,
  connectionRows: 2 ** 18,
  frameRows: 2 ** 12,
  rolloutWork: 2 ** 22,
  forecastWork: 2 ** 18,
  forecastSteps: 2 ** 14,
});

const WORDING: Record<keyof Limits, readonly [counted: string, remedy: string]> = {
  messageBytes: ["bytes in one request", "use fewer rows or steps"],
  messageValues: ["values in one request", "use fewer rows or steps, or send arrays as bytes in a binary frame"],
  replyBytes: ["bytes in one reply", "use fewer rows, steps or outputs"],
  rows: ["rows in one batch", "split them over several batches"],
  environments: ["environments on one connection", "close one first"],
  connectionRows: ["rows on one connection", "close an environment first"],
  frameRows: ["rows with frames on one connection", "use fewer, or close a perceiver or an environment with frames"],
  rolloutWork: ["steps times rows in one rollout", "split it into shorter ones"],
  forecastWork: ["steps times rows times plans in one forecast", "split the plans over several requests"],
  forecastSteps: ["steps in one forecast", "look less far ahead"],
};

export function overLimit(name: keyof Limits, limit: number, asked: number | "more", field?: string): LucidError {
  const [counted, remedy] = WORDING[name];
  const message = `the limit ${name} allows ${limit} ${counted}, and this needs ${asked}: ${remedy}`;
  return new LucidError("limit_exceeded", message, field);
}

export function enforce(limits: Limits, name: keyof Limits, asked: number, field?: string): void {
  if (asked > limits[name]) throw overLimit(name, limits[name], asked, field);
}
