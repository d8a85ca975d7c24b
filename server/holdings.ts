/** What one connection holds open, by handle, and the limits on how much that may be. */
import type { BatchEnv } from "../protocol/batch-env.ts";
import { invalid, LucidError } from "../protocol/errors.ts";
import { PICTURE_OUTPUTS } from "../protocol/frames.ts";
import { enforce, type Limits } from "../protocol/limits.ts";
import type { Perceiver } from "../protocol/perceiver.ts";

type Held =
  { readonly kind: "env"; readonly item: BatchEnv } | { readonly kind: "perceiver"; readonly item: Perceiver };

export function hasPictures(outputs: readonly string[]): boolean {
  return outputs.some((name) => PICTURE_OUTPUTS.includes(name));
}

export class Holdings {
  private readonly limits: Limits;
  private readonly open = new Map<number, Held>();
  /** Handles are never used twice, so a stale one cannot reach anything newer. */
  private lastHandle = 0;

  constructor(limits: Limits) {
    this.limits = limits;
  }

  get handles(): number[] {
    return [...this.open.keys()];
  }

  /** Refuses one more environment or perceiver, unless there is room for it. */
  requireRoom(rows: number, withFrames: boolean, field: string): void {
    let [allRows, frameRows] = [rows, rows];
    for (const { kind, item } of this.open.values()) {
      allRows += item.rows;
      if (kind === "perceiver" || hasPictures(item.outputs)) frameRows += item.rows;
    }
    enforce(this.limits, "rows", rows, field);
    enforce(this.limits, "environments", this.open.size + 1);
    enforce(this.limits, "connectionRows", allRows, field);
    if (withFrames) enforce(this.limits, "frameRows", frameRows, field);
  }

  /** Returns its handle. */
  add(held: Held): number {
    this.open.set(++this.lastHandle, held);
    return this.lastHandle;
  }

  env(handle: number): BatchEnv {
    const { kind, item } = this.find(handle);
    if (kind === "env") return item;
    throw invalid(
      "env",
      `${handle} is a perceiver, not an environment: it takes resetPerceiver, stepPerceiver and close`,
    );
  }

  perceiver(handle: number): Perceiver {
    const { kind, item } = this.find(handle);
    if (kind === "perceiver") return item;
    throw invalid("env", `${handle} is an environment, not a perceiver: open a perceiver with perceive`);
  }

  close(handle: number): void {
    const { item } = this.find(handle);
    this.open.delete(handle);
    item.close();
  }

  private find(handle: number): Held {
    const held = this.open.get(handle);
    if (held) return held;
    throw new LucidError("unknown_handle", `env ${handle} is closed, or was not made on this connection`, "env");
  }
}
