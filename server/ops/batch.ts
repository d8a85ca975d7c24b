/**
 * The main thread's proxy for one environment or perceiver. It scatters a call over the batch's shards, which may lie
 * on several threads, and gathers their results.
 */
import { hasEnded, notStarted } from "../../protocol/arguments.ts";
import type { Observed } from "../../protocol/batch-env.ts";
import { LucidError } from "../../protocol/errors.ts";
import type { Outcome, ShardRange } from "../workers/environment-store.ts";
import type { Call, Jobs, ResultOf } from "../workers/executor.ts";
import type { Placement, PlacementRequest } from "../workers/pool.ts";
import { concatRows, sliceRows, type Values, viewRows } from "../workers/rows.ts";
import { allOf, type ClientContext } from "./context.ts";
import type { StepReply } from "./step-reply.ts";

type ShardJob = "checkState" | "reset" | "rollout" | "snapshot" | "restore" | "situation" | "render" | "estimate";
type FieldsOf<Name extends ShardJob> = Parameters<Jobs[Name]>[1];

export interface Shard {
  readonly range: ShardRange;
  readonly placement: Placement;
}

let lastKey = 0;

export class Batch {
  readonly rows: number;
  readonly pieces: number;
  readonly shards: readonly Shard[];
  /**
   * A refused request must change nothing, but one piece cannot know that another will refuse it. So a split batch is
   * validated here as a whole before any piece moves. These two fields mirror the pieces' state for that purpose:
   * whether they have been reset, and the first row that waits for a reset.
   */
  private isRunning = false;
  private ended = Infinity;
  private readonly client: ClientContext;
  private readonly label: string;
  private readonly sizing: Omit<PlacementRequest, "owner">;
  private bytes: number;

  /** Reserves `bytes` of memory and places the shards on threads. `open` then creates them. */
  constructor(client: ClientContext, sizing: Omit<PlacementRequest, "owner">, bytes: number, field: string) {
    const { rows, pieceRows, label } = sizing;
    if (bytes > 0) client.allocate(bytes, field);
    this.client = client;
    this.label = label;
    this.sizing = sizing;
    this.bytes = bytes;
    this.rows = rows;
    this.pieces = Math.ceil(rows / pieceRows);
    this.shards = Batch.placementsOf(client, sizing, bytes).map((placement) => ({
      placement,
      range: { key: ++lastKey, first: placement.first, rows: placement.rows, pieceRows, isSplit: this.pieces > 1 },
    }));
  }

  /** Releases the memory again if the system cannot start a worker. */
  private static placementsOf(
    client: ClientContext,
    sizing: Omit<PlacementRequest, "owner">,
    bytes: number,
  ): Placement[] {
    try {
      return client.services.pool.place({ ...sizing, owner: client.id });
    } catch (error) {
      client.release(bytes);
      throw error;
    }
  }

  get isSplit(): boolean {
    return this.pieces > 1;
  }

  /** The estimated microseconds for one step of all rows. */
  get load(): number {
    return this.rows * this.sizing.rowLoad;
  }

  /** Whether any of its rows are. */
  get isOnMainThread(): boolean {
    return this.shards.some(({ placement }) => placement.executor === this.client.services.pool.main);
  }

  /**
   * An unopened batch of the same size, on `heavyShards` of the workers for large batches, as far as it has pieces and
   * there are so many. `replace` hands it this one's memory.
   */
  createReplacement(heavyShards: number): Batch {
    return new Batch(this.client, { ...this.sizing, heavyShards }, 0, "env");
  }

  replace(old: Batch): void {
    [this.bytes, old.bytes] = [old.bytes, 0];
    old.close();
  }

  /** Records the reset state after a job that moved the rows, and unwraps its result. */
  track<Result>({ result, ended }: Outcome<Result>): Result {
    this.isRunning = true;
    this.ended = ended;
    return result;
  }

  /** `snapshots` has one for each piece. */
  async restore(snapshots: readonly Uint8Array[]): Promise<Observed> {
    const own = ({ first, rows, pieceRows }: ShardRange) => ({
      snapshots: snapshots.slice(first / pieceRows, Math.ceil((first + rows) / pieceRows)),
    });
    return this.track(await this.run("restore", own));
  }

  /** Throws `env_lost` if a worker that held some of the rows has crashed or hung. */
  requireAlive(): void {
    for (const { placement } of this.shards) if (placement.executor.lostError) throw placement.executor.lostError;
  }

  requireRunning(): void {
    if (this.isSplit && !this.isRunning) throw notStarted(this.label);
  }

  requireSteppable(): void {
    this.requireRunning();
    if (this.ended < Infinity) throw hasEnded(this.ended);
  }

  /** Creates the shards, each with its own rows of `fields`. If one fails, all are freed. */
  async open<Name extends "make" | "imagine" | "perceive", Fields extends object>(
    job: Name,
    fields: Fields,
    argsOf: (range: ShardRange, own: Fields) => Call<Name>["args"],
  ): Promise<ResultOf<Name>[]> {
    const { client, label, rows } = this;
    try {
      const made = await allOf(
        this.shards.map(async ({ range, placement }) =>
          client.call(placement.executor, label, job, argsOf(range, await client.run(sliceRows(fields, rows, range)))),
        ),
      );
      client.requireConnected();
      return made;
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /**
   * Runs `job` on each shard with its own rows of `fields`, or with what `fields` returns for it, and concatenates the
   * results.
   */
  run<Name extends ShardJob>(
    job: Name,
    fields: FieldsOf<Name> | ((range: ShardRange) => FieldsOf<Name>),
    steps = 1,
  ): Promise<ResultOf<Name>> {
    const { client, label, shards, rows } = this;
    const send = ({ range, placement }: Shard, own: FieldsOf<Name>) =>
      client.call(placement.executor, label, job, [range.key, own] as Call<Name>["args"]);
    if (!this.isSplit) return send(shards[0], typeof fields === "function" ? fields(shards[0].range) : fields);

    const results = shards.map(async (shard) =>
      send(
        shard,
        typeof fields === "function"
          ? fields(shard.range)
          : await client.run(sliceRows(fields, rows, shard.range, steps)),
      ),
    );
    return this.gather(results).then((each) => client.run(concatRows(each, steps)));
  }

  /** Steps every shard, and fills in `reply`. If the batch is split, `actions` has been checked. */
  async step(actions: Values, reply: StepReply): Promise<StepReply> {
    const { client, label, shards, rows } = this;
    const outcomes = await this.gather(
      shards.map(({ range, placement: { executor } }) => {
        const own = viewRows(actions, rows, range);
        // A message carries the whole buffer under a view.
        const isShared = own !== actions && executor !== client.services.pool.main;
        return client.call(executor, label, "step", [range.key, isShared ? own.slice() : own]);
      }),
    );
    const ended = outcomes.reduce((least, each) => Math.min(least, each.ended), Infinity);
    return this.track({ result: await client.run(reply.fill(shards, outcomes)), ended });
  }

  /** Once one shard has failed, the others are out of step with it, so all need a reset. */
  private gather<Result>(results: readonly Promise<Result>[]): Promise<Result[]> {
    return allOf(results).catch((error) => {
      if (error instanceof LucidError && error.code === "env_failed") this.isRunning = false;
      throw error;
    });
  }

  close(): void {
    const { log } = this.client.services;
    this.client.release(this.bytes);
    for (const { range, placement } of this.shards) {
      const { executor, label } = placement;
      executor.removeShard(placement);
      // Owner 0 is no connection, so a disconnect does not cancel this job.
      executor.call({ job: "close", args: [range.key], label, owner: 0 }).catch((err) => {
        if (!executor.lostError) log.write("error", "an environment failed to close", { err });
      });
    }
  }
}
