/** Covers a whole box, on every core. The tasks are fixed and are read in order, so the result is the same for any number of threads. */
import { once } from "node:events";
import { extname } from "node:path";
import { Worker } from "node:worker_threads";
import type { Loop } from "../loop.ts";
import { type Argument, type Cell, halvesOf, Obligation } from "../obligation.ts";
import { VERIFY } from "../settings.ts";
import { axisWeights, type Covering, cover, widest } from "./cells.ts";

const SETTINGS = VERIFY.cells;
const PROGRAM = new URL(`./worker${extname(import.meta.url)}`, import.meta.url);

export interface Effort {
  readonly threads: number;
  /** In place of the setting of that name. */
  readonly invariantBudget?: number;
  /** Called with the share of the stage that is done, and what the stage is. */
  readonly onProgress?: (done: number, doing: string) => void;
}

/** The axes and the tasks, in the order of a certificate. */
function planOf(cell: Cell, weights: readonly number[], depth: number): (number | Cell)[] {
  if (depth === 0 || weights.every((weight) => weight === 0)) return [cell];
  const axis = widest(cell, weights);
  return [axis, ...halvesOf(cell, axis).flatMap((half) => planOf(half, weights, depth - 1))];
}

/** Starts `threads` workers, each of which takes the next task when it is free. */
function inThreads(
  workerData: object,
  tasks: readonly Cell[],
  threads: number,
): { results: Promise<Covering>[]; stop(): Promise<unknown> } {
  const workers = Array.from({ length: threads }, () => new Worker(PROGRAM, { workerData }));
  const settlers: { resolve(result: Covering): void; reject(error: unknown): void }[] = [];
  const results = tasks.map(() => new Promise<Covering>((resolve, reject) => settlers.push({ resolve, reject })));
  for (const result of results) result.catch(() => {});
  let next = 0;
  for (const worker of workers) {
    const work = async (): Promise<void> => {
      for (let task = next++; task < tasks.length; task = next++) {
        worker.postMessage(tasks[task]);
        settlers[task].resolve((await once(worker, "message"))[0]);
      }
    };
    work().catch((error) => {
      for (const { reject } of settlers) reject(error);
    });
  }
  return { results, stop: () => Promise.all(workers.map((worker) => worker.terminate())) };
}

/** One open cell spoils an invariant set, so that search ends at the first task that leaves any. The later tasks then count as open. */
export async function branchAndBound(
  loop: Loop,
  argument: Argument,
  { threads, onProgress, invariantBudget = SETTINGS.invariantBudget }: Effort,
): Promise<Covering> {
  const obligation = new Obligation(loop, argument);
  const isInvariant = argument.kind === "invariant set";
  const budget = isInvariant ? invariantBudget : SETTINGS.reachableBudget;
  const quick = cover(obligation, obligation.whole, SETTINGS.unsharedBudget);
  if (quick.open.length === 0) return quick;

  const plan = planOf(obligation.whole, axisWeights(obligation), SETTINGS.taskDepth);
  const tasks = plan.filter((entry) => typeof entry !== "number");
  const pool = threads > 1 ? inThreads({ loop, argument, budget }, tasks, threads) : undefined;
  const coverings: Covering[] = [];
  try {
    for (let work = 0; coverings.length < tasks.length && work < SETTINGS.totalBudget; ) {
      const covering = (await pool?.results[coverings.length]) ?? cover(obligation, tasks[coverings.length], budget);
      work += covering.work;
      coverings.push(covering);
      onProgress?.(
        coverings.length / tasks.length,
        isInvariant ? "bounding the invariant set" : "bounding the reachable sets",
      );
      if (isInvariant && covering.open.length > 0) break;
    }
  } finally {
    await pool?.stop();
  }
  const open = [...coverings.flatMap((covering) => covering.open), ...tasks.slice(coverings.length)];
  const total = (key: "closed" | "work"): number => coverings.reduce((sum, covering) => sum + covering[key], 0);
  const entries =
    open.length > 0
      ? []
      : plan.flatMap((entry) => (typeof entry === "number" ? entry : [...coverings[tasks.indexOf(entry)].certificate]));
  return { certificate: Float32Array.from(entries), closed: total("closed"), open, work: total("work") };
}
