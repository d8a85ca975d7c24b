/** Tasks for the tests of the thread pool. */
import { threadId } from "node:worker_threads";
import { defineTask, parallelMap } from "../../numerics/threads/pool.ts";

export function scale(factor: number, value: number): number {
  if (value < 0) throw new Error(`${value} is negative`);
  return factor * value;
}
export const SCALE = defineTask(import.meta.url, scale);

/** Returns once `arrived` has counted `count` calls, which must therefore be on as many threads. */
function meet(arrived: Int32Array, count: number): void {
  Atomics.add(arrived, 0, 1);
  Atomics.notify(arrived, 0);
  for (let seen = Atomics.load(arrived, 0); seen < count; seen = Atomics.load(arrived, 0))
    Atomics.wait(arrived, 0, seen);
}

let calls = 0;

export type Act = "count" | "nest" | "throw" | "return a function" | "exit" | "fill the heap";
export interface Meeting {
  readonly memory: WebAssembly.Memory;
  readonly count: number;
}

export const meetingOf = (count: number): Meeting => ({
  memory: new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true }),
  count,
});

/** Meets the other calls, and then acts if it is on a worker. */
export function meetAndAct({ memory, count }: Meeting, act: Act): { threadId: number; value?: unknown } {
  meet(new Int32Array(memory.buffer), count);
  if (threadId === 0) return { threadId };
  if (act === "throw") throw new RangeError("out of range on a worker");
  if (act === "exit") process.exit(3);
  if (act === "fill the heap") for (const kept = []; ; ) kept.push(Array(1e5).fill(0.5));
  if (act === "return a function") return { threadId, value: meet };
  return { threadId, value: act === "nest" ? parallelMap(SCALE, 2, [1, 2, 3]) : ++calls };
}
export const MEET = defineTask(import.meta.url, meetAndAct);
