/**
 * The reply to an environment's `step`, as MessagePack. Its replies differ only in the id and in the arrays' bytes, so
 * the rest is encoded once, and each step overwrites those. A connection's next request starts only once the last
 * reply has been written, so one buffer serves them all.
 */
import { bytesPerValue, sizeOf } from "../../protocol/arrays.ts";
import type { Work } from "../../protocol/batch-env.ts";
import { decode, encode } from "../../protocol/codec.ts";
import type { WireStepped } from "../../protocol/messages.ts";
import { blankStep, type ResultLayout } from "../../protocol/results.ts";
import { CHUNK, type Span } from "../workers/rows.ts";
import { arraysIn } from "../workers/step-bytes.ts";

/** What comes before and after the id in `{"id": ..., "result": `. */
const [OPENING, RESULT_KEY] = [Buffer.from("\x82\xa2id", "latin1"), Buffer.from("\xa6result", "latin1")];
/** MessagePack's tags. An id up to `MAX_FIXINT` is its own tag, and four bytes follow each of the others. */
const [MAX_FIXINT, UINT32, BIN32] = [0x7f, 0xce, 0xc6];
/** The bytes of an empty bin, and of a tag with four more. */
const [EMPTY_BIN, WIDE] = [2, 5];
const ID_END = OPENING.length + WIDE;
const RESULT_START = ID_END + RESULT_KEY.length;

export class StepReply {
  private readonly buffer: Buffer;
  /** The same from where the reply starts if its id takes one byte. */
  private readonly short: Buffer;
  /** Where each array's bytes start in `buffer`, and how many a row has. */
  private readonly slots: { readonly start: number; readonly rowBytes: number }[] = [];
  private readonly rowBytes: number;
  private decoded: WireStepped | undefined;

  constructor(layout: ResultLayout) {
    const blank = new Uint8Array(encode(blankStep(layout), "binary") as Uint8Array);
    const arrays = arraysIn(decode(blank));
    const lengths = arrays.map(({ dtype, shape }) => sizeOf(shape) * bytesPerValue(dtype));
    const bytes = lengths.reduce((sum, length) => sum + length, 0);
    this.buffer = Buffer.alloc(RESULT_START + blank.length + arrays.length * (WIDE - EMPTY_BIN) + bytes);
    this.short = this.buffer.subarray(WIDE - 1);
    this.rowBytes = bytes / layout.rows;

    // Copies `blank`, and widens each of its empty bins to the array's length.
    this.buffer.set(RESULT_KEY, ID_END);
    let [from, to] = [0, RESULT_START];
    for (const [i, { data }] of arrays.entries()) {
      const before = blank.subarray(from, data.byteOffset - EMPTY_BIN);
      this.buffer.set(before, to);
      const start = this.buffer.writeUInt32BE(lengths[i], this.buffer.writeUInt8(BIN32, to + before.length));
      this.slots.push({ start, rowBytes: lengths[i] / layout.rows });
      [from, to] = [data.byteOffset, start + lengths[i]];
    }
    this.buffer.set(blank.subarray(from), to);
  }

  /** Takes in the `StepBytes` of each shard. */
  *fill(shards: readonly { readonly range: Span }[], steps: readonly { readonly result: Uint8Array }[]): Work<this> {
    for (let i = 0; i < shards.length; i++) {
      const { first, rows } = shards[i].range;
      const bytes = steps[i].result;
      if (bytes.length !== rows * this.rowBytes) throw new Error("a step's arrays are not those of its spec");
      let from = 0;
      for (const { start, rowBytes } of this.slots) {
        const [to, length] = [start + first * rowBytes, rows * rowBytes];
        for (let at = 0; at < length; at += CHUNK) {
          if (at > 0) yield;
          this.buffer.set(bytes.subarray(from + at, from + Math.min(at + CHUNK, length)), to + at);
        }
        from += length;
      }
      if (bytes.length * shards.length > CHUNK) yield;
    }
    return this;
  }

  /** The whole message. It is valid until the next step, as `result` is. */
  frame(id: number): Uint8Array {
    const frame = id <= MAX_FIXINT ? this.short : this.buffer;
    frame.set(OPENING);
    frame[OPENING.length] = id <= MAX_FIXINT ? id : UINT32;
    if (id > MAX_FIXINT) frame.writeUInt32BE(id, OPENING.length + 1);
    return frame;
  }

  /** For another encoding. Its arrays are views. */
  result(): WireStepped {
    this.decoded ??= decode(this.buffer.subarray(RESULT_START)) as WireStepped;
    return this.decoded;
  }
}
