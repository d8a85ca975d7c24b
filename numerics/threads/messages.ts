/** What the pool's threads send each other, and the shared integers by which they divide the work. */
import type { MessagePort } from "node:worker_threads";

/** One task over a list of inputs. */
export interface Request {
  readonly batch: number;
  readonly module: string;
  readonly name: string;
  readonly context: unknown;
  readonly inputs: readonly unknown[];
  /** Shared. For each input, the id of the thread that took it, or `UNCLAIMED`. */
  readonly owners: Int32Array;
}

export type Outcome<Result = unknown> = { readonly result: Result } | { readonly error: unknown };

export interface Reply {
  readonly batch: number;
  readonly index: number;
  readonly outcome: Outcome;
}

export interface WorkerData {
  readonly id: number;
  readonly port: MessagePort;
  /** Shared. The number of requests that this worker has been sent and has not finished. */
  readonly backlog: Int32Array;
  /** Shared. 1 while it is within a task. */
  readonly running: Int32Array;
}

/** A worker has ended. */
export interface Exit {
  readonly id: number;
  readonly cause: string;
}

export const UNCLAIMED = 0;
/** The id of the thread that owns the pool. Workers count from 1. */
export const CALLER = -1;

export const sharedIntegers = (length: number): Int32Array => new Int32Array(new SharedArrayBuffer(4 * length));

/** Takes the first unclaimed input at or after `from`. Returns its index, or the number of inputs if none is left. */
export function claim(owners: Int32Array, from: number, id: number): number {
  let index = from;
  while (index < owners.length && Atomics.compareExchange(owners, index, UNCLAIMED, id) !== UNCLAIMED) index++;
  return index;
}

/** Posts to the pool's owner, and wakes it. `posted` counts all such messages. */
export function post(port: MessagePort, message: Reply | Exit, posted: Int32Array): void {
  port.postMessage(message);
  Atomics.add(posted, 0, 1);
  Atomics.notify(posted, 0);
}

export function outcomeOf<Result>(work: () => Result): Outcome<Result> {
  try {
    return { result: work() };
  } catch (error) {
    return { error };
  }
}
