/**
 * A step's arrays as one run of bytes, in the order of its reply. One buffer crosses threads several times as fast as
 * an object of arrays does, and its parts are copied into the reply as they are.
 */
import type { WireArray } from "../../protocol/arrays.ts";
import type { BatchEnv, Stepped } from "../../protocol/batch-env.ts";
import { isMap } from "../../protocol/codec.ts";
import { writeStepped } from "../../protocol/results.ts";
import type { Span } from "./rows.ts";

export type PackedArray = WireArray & { readonly data: Uint8Array };

/** The arrays of a result in the binary encoding, in order. */
export function arraysIn(value: unknown): PackedArray[] {
  if (!isMap(value)) return [];
  return value.data instanceof Uint8Array ? [value as unknown as PackedArray] : Object.values(value).flatMap(arraysIn);
}

/** Joins the steps of one shard's pieces. */
export class StepBytes {
  /** It is used again for the next step, unless it has been transferred to another thread. */
  bytes = new Uint8Array(0);
  private readonly rows: number;
  /** For each piece: its last result, and the bytes of that result's arrays. Most overwrite one result on every step. */
  private readonly last = new Map<BatchEnv, { readonly stepped: Stepped; readonly views: readonly Uint8Array[] }>();

  constructor(rows: number) {
    this.rows = rows;
  }

  /** `piece` holds the rows `span` of the shard, and has just returned `stepped`. */
  put(piece: BatchEnv, stepped: Stepped, span: Span): void {
    const views = this.viewsOf(piece, stepped);
    if (this.bytes.length === 0) {
      const rowBytes = views.reduce((sum, { length }) => sum + length, 0) / span.rows;
      this.bytes = new Uint8Array(this.rows * rowBytes);
    }
    let start = 0;
    for (const view of views) {
      const rowBytes = view.length / span.rows;
      this.bytes.set(view, start + span.first * rowBytes);
      start += this.rows * rowBytes;
    }
  }

  private viewsOf(piece: BatchEnv, stepped: Stepped): readonly Uint8Array[] {
    const last = this.last.get(piece);
    if (last?.stepped === stepped) return last.views;
    const views = arraysIn(writeStepped(stepped, piece.spec, [piece.rows], "binary")).map(({ data }) => data);
    this.last.set(piece, { stepped, views });
    return views;
  }
}
