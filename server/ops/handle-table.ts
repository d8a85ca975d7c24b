/** One connection's open environments and perceivers, by handle. It enforces the per-connection limits. */
import { invalid, LucidError } from "../../protocol/errors.ts";
import { PICTURE_OUTPUTS } from "../../protocol/frames.ts";
import { enforce, type Limits } from "../../protocol/limits.ts";
import type { EnvSpec } from "../../protocol/spec.ts";
import type { EnvInfo } from "../workers/environment-store.ts";
import type { Batch } from "./batch.ts";
import type { Sizes } from "./context.ts";
import type { StepReply } from "./step-reply.ts";

export interface OpenPerceiver {
  readonly spec: EnvSpec;
  batch: Batch;
  /** The size of the reply to one step. */
  readonly sizes: Sizes;
}

export interface OpenEnv extends OpenPerceiver, EnvInfo {
  /** It is made at the first step. */
  stepReply?: StepReply;
}

type Entry = ({ readonly kind: "env" } & OpenEnv) | ({ readonly kind: "perceiver" } & OpenPerceiver);

export function hasPictures(outputs: readonly string[]): boolean {
  return outputs.some((name) => PICTURE_OUTPUTS.includes(name));
}

export class HandleTable {
  private readonly limits: Limits;
  private readonly open = new Map<number, Entry>();
  /** Handles are never used twice, so a stale one cannot reach anything newer. */
  private lastHandle = 0;

  constructor(limits: Limits) {
    this.limits = limits;
  }

  get openHandles(): number[] {
    return [...this.open.keys()];
  }

  get rows(): number {
    return [...this.open.values()].reduce((sum, { batch }) => sum + batch.rows, 0);
  }

  /** Refuses one more environment or perceiver, unless there is room for it. */
  requireRoom(rows: number, withFrames: boolean, field: string): void {
    let [allRows, frameRows] = [rows, rows];
    for (const entry of this.open.values()) {
      allRows += entry.batch.rows;
      if (entry.kind === "perceiver" || hasPictures(entry.outputs)) frameRows += entry.batch.rows;
    }
    enforce(this.limits, "rows", rows, field);
    enforce(this.limits, "environments", this.open.size + 1);
    enforce(this.limits, "connectionRows", allRows, field);
    if (withFrames) enforce(this.limits, "frameRows", frameRows, field);
  }

  /** Returns its handle. */
  add(entry: Entry): number {
    this.open.set(++this.lastHandle, entry);
    return this.lastHandle;
  }

  env(handle: number): OpenEnv {
    const entry = this.find(handle);
    entry.batch.requireAlive();
    if (entry.kind === "env") return entry;
    throw invalid(
      "env",
      `${handle} is a perceiver, not an environment: it takes resetPerceiver, stepPerceiver and close`,
    );
  }

  perceiver(handle: number): OpenPerceiver {
    const entry = this.find(handle);
    entry.batch.requireAlive();
    if (entry.kind === "perceiver") return entry;
    throw invalid("env", `${handle} is an environment, not a perceiver: open a perceiver with perceive`);
  }

  close(handle: number): void {
    const { batch } = this.find(handle);
    this.open.delete(handle);
    batch.close();
  }

  private find(handle: number): Entry {
    const entry = this.open.get(handle);
    if (entry) return entry;
    throw new LucidError("unknown_handle", `env ${handle} is closed, or was not made on this connection`, "env");
  }
}
