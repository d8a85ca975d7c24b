/** The limit `memoryBytes`, over all connections. Its figures are estimates, made before anything is allocated. */
import { enforce, type Limits } from "../protocol/limits.ts";

/** A connection, as far as its large requests go. */
export interface Reader {
  /** There may be room to read on. */
  wake(): void;
}

/** A request is held as it came and as it was read. */
const REQUEST_COPIES = 2;
/** The share of the limit that requests may fill. */
const REQUEST_SHARE = 0.25;

export class Memory {
  private readonly limits: Limits;
  private reserved = 0;
  private requests = 0;
  /** When there is no room, this one alone reads on, or half-received messages would wait for each other for ever. */
  private leader: Reader | undefined;
  private readonly waiting = new Set<Reader>();

  constructor(limits: Limits) {
    this.limits = limits;
  }

  get used(): number {
    return this.reserved + this.requests;
  }

  /** For an environment or a reply, which is refused if there is no room. */
  reserve(bytes: number, field?: string): void {
    enforce(this.limits, "memoryBytes", this.used + bytes, field);
    this.reserved += bytes;
  }

  free(bytes: number): void {
    this.reserved -= bytes;
  }

  /** Requests have grown by `bytes`, or shrunk. They are never refused: their connections are slowed. */
  received(bytes: number): void {
    this.requests += REQUEST_COPIES * bytes;
  }

  /** Whether `reader` may read more of a large message. If not, it is woken later. */
  admits(reader: Reader): boolean {
    const { memoryBytes } = this.limits;
    if (this.requests <= REQUEST_SHARE * memoryBytes && this.used <= memoryBytes) return true;
    this.leader ??= reader;
    if (this.leader !== reader) this.waiting.add(reader);
    return this.leader === reader;
  }

  /** `reader` is done with a request, or has gone. */
  passOn(reader: Reader): void {
    if (this.leader === reader) this.leader = undefined;
    if (this.waiting.size === 0) return;
    const woken = [...this.waiting];
    this.waiting.clear();
    for (const each of woken) each.wake();
  }
}
