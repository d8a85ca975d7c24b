/**
 * What an op runs in: the services that all connections share, and one connection's memory account and jobs. A
 * connection has one request in progress at a time.
 */
import type { Catalogue, Work } from "../../protocol/batch-env.ts";
import type { Encoding } from "../../protocol/codec.ts";
import { LucidError } from "../../protocol/errors.ts";
import type { Explanation } from "../../protocol/explanation.ts";
import { enforce, type Limits } from "../../protocol/limits.ts";
import type { Log } from "../observability/log.ts";
import type { Metrics } from "../observability/metrics.ts";
import type { Call, Executor, JobName, ResultOf } from "../workers/executor.ts";
import type { Pool } from "../workers/pool.ts";
import { CANCELLED } from "../workers/scheduler.ts";
import type { MemoryBudget } from "./memory-budget.ts";

export interface Services {
  readonly catalogue: Catalogue;
  readonly limits: Limits;
  readonly pool: Pool;
  readonly memory: MemoryBudget;
  readonly metrics: Metrics;
  readonly log: Log;
  /** By id, for the dreams that have been asked for one. */
  readonly explanations: Map<string, Explanation>;
}

/** The bytes of a reply's arrays, in each encoding. */
export type Sizes = Readonly<Record<Encoding, number>>;

/** A reply's arrays exist three times at most: by piece, by shard, and for the whole batch. */
export const REPLY_COPIES = 3;
/** A smaller reply is never refused for memory, so that a full server still serves what it holds. */
const FREE_BYTES = 2 ** 17;

export const sizesOf = (bytesIn: (encoding: Encoding) => number): Sizes => ({
  binary: bytesIn("binary"),
  json: bytesIn("json"),
});

/** Like `Promise.all`, but it waits for all and throws the first error in list order, whatever the timing. */
export async function allOf<Result>(promises: readonly Promise<Result>[]): Promise<Result[]> {
  return (await Promise.allSettled(promises)).map((outcome) => {
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  });
}

export class ClientContext {
  readonly id: number;
  readonly services: Services;
  /** The encoding of the current request. */
  encoding: Encoding = "binary";
  /** The bytes of its reply's arrays. */
  replyBytes = 0;
  /** Bytes of the memory budget: all that this connection has, and the share of that for the current reply. */
  private held = 0;
  private reserved = 0;
  private hasEnded = false;

  constructor(id: number, services: Services) {
    this.id = id;
    this.services = services;
  }

  /** Reserves memory, or refuses the request. */
  allocate(bytes: number, field: string): void {
    this.services.memory.reserve(bytes, this.held, field);
    this.held += bytes;
  }

  release(bytes: number): void {
    this.services.memory.free(bytes);
    this.held -= bytes;
  }

  /** Enforces `replyBytes` for a reply whose memory was reserved together with its environment. */
  checkReply(sizes: Sizes, field: string): void {
    enforce(this.services.limits, "replyBytes", sizes[this.encoding], field);
    this.replyBytes = sizes.binary;
  }

  /** Enforces `replyBytes`, and reserves memory for the reply until `releaseReply`. */
  reserveReply(sizes: Sizes, field: string): void {
    this.releaseReply();
    this.checkReply(sizes, field);
    if (sizes.binary <= FREE_BYTES) return;
    this.allocate(REPLY_COPIES * sizes.binary, field);
    this.reserved = REPLY_COPIES * sizes.binary;
  }

  /** Call it once the reply has been sent. */
  releaseReply(): void {
    this.release(this.reserved);
    this.reserved = this.replyBytes = 0;
  }

  call<Name extends JobName>(
    executor: Executor,
    label: string,
    job: Name,
    args: Call<Name>["args"],
  ): Promise<ResultOf<Name>> {
    return this.hasEnded ? Promise.reject(CANCELLED) : executor.call({ job, args, label, owner: this.id });
  }

  /** Runs a stateless job. If its worker dies no environment is lost, so the error is `internal` and not `env_lost`. */
  async callStateless<Name extends JobName>(executor: Executor, label: string, job: Name, args: Call<Name>["args"]) {
    try {
      return await this.call(executor, label, job, args);
    } catch (error) {
      if (error !== executor.lostError) throw error;
      throw new LucidError(
        "internal",
        `the worker failed during this request, which changed nothing: ${executor.cause}`,
      );
    }
  }

  /** Runs `work` on the main thread, time-sliced with other connections' work. */
  run<Result>(work: Work<Result>): Promise<Result> {
    return this.hasEnded ? Promise.reject(CANCELLED) : this.services.pool.main.scheduler.run(work, this.id);
  }

  requireConnected(): void {
    if (this.hasEnded) throw CANCELLED;
  }

  end(): void {
    this.hasEnded = true;
    this.services.pool.cancel(this.id);
  }
}
