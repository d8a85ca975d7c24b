/**
 * The process's pool of worker threads, for synchronous code.
 *
 * Any thread may run any input, so a result must depend on the context and the input alone. Both must be plain data, as must the
 * result: a worker gets a structured clone, in which only shared memory is not copied, and the caller uses the originals.
 * To run workers from the TypeScript sources, start Node with `--import ./test/support/typescript.mjs`.
 */
import { CALLER, claim, type Outcome, outcomeOf, sharedIntegers } from "./messages.ts";
import { Workers } from "./workers.ts";

export interface Task<Context, Input, Result> {
  readonly module: string;
  readonly run: (context: Context, input: Input) => Result;
}

export interface Pending<Result> {
  /** Blocks until the result is there, or throws the task's error. The caller runs whatever no worker has begun. */
  wait(): Result;
  /** Withdraws whatever no worker has begun, and drops the result. After `wait`, it does nothing. */
  cancel(): void;
}

interface Batch {
  readonly owners: Int32Array;
  readonly outcomes: (Outcome | undefined)[];
}

let threads = 1;
let workers: Workers | undefined;
let lastBatch = 0;
const batches = new Map<number, Batch>();

/** The caller counts as one. A worker has a setting of its own, which stays 1, so the tasks that it starts run inline. */
export function setThreads(count: number): void {
  if (!(Number.isInteger(count) && count >= 1))
    throw new RangeError(`the number of threads must be a whole number from 1, not ${count}`);
  threads = count;
}

export const threadCount = (): number => threads;

/** `module` is the `import.meta.url` of the module that exports `run`, under the function's own name. */
export function defineTask<Context, Input, Result>(
  module: string,
  run: (context: Context, input: Input) => Result,
): Task<Context, Input, Result> {
  return { module, run };
}

function collect(from: Workers): void {
  for (const message of from.receive()) {
    if ("outcome" in message) {
      const batch = batches.get(message.batch);
      if (batch) batch.outcomes[message.index] = message.outcome;
      continue;
    }
    const error = new Error(`a worker thread stopped: ${message.cause}`);
    for (const { owners, outcomes } of batches.values())
      for (let i = 0; i < owners.length; i++) if (Atomics.load(owners, i) === message.id) outcomes[i] ??= { error };
  }
}

/** Offers the inputs to at most `helpers` workers. */
function start<Context, Input, Result>(
  { module, run }: Task<Context, Input, Result>,
  context: Context,
  inputs: readonly Input[],
  helpers: number,
): Pending<Result[]> {
  if (threads === 1 || helpers < 1) {
    let results: Result[] | undefined;
    return { wait: () => (results ??= inputs.map((input) => run(context, input))), cancel() {} };
  }
  workers ??= new Workers();
  const pool = workers;
  const [batch, owners] = [++lastBatch, sharedIntegers(inputs.length)];
  const outcomes: (Outcome<Result> | undefined)[] = inputs.map(() => undefined);
  collect(pool);
  pool.offer({ batch, module, name: run.name, context, inputs, owners }, helpers, threads - 1);
  batches.set(batch, { owners, outcomes });

  const cancelled = (): Outcome<Result> => ({ error: new Error(`the task ${run.name} was cancelled`) });
  const withdraw = (): void => {
    for (let i = claim(owners, 0, CALLER); i < inputs.length; i = claim(owners, i + 1, CALLER))
      outcomes[i] = cancelled();
  };
  const wait = (): Result[] => {
    for (let i = claim(owners, 0, CALLER); i < inputs.length; i = claim(owners, i + 1, CALLER)) {
      outcomes[i] = outcomeOf(() => run(context, inputs[i]));
      collect(pool);
      if (outcomes.some((outcome) => outcome && "error" in outcome)) withdraw();
    }
    for (collect(pool); outcomes.includes(undefined); collect(pool)) pool.sleep();
    batches.delete(batch);
    // Inputs are claimed in order, so the first error is the one that a single thread would have met.
    return (outcomes as Outcome<Result>[]).map((outcome) => {
      if ("error" in outcome) throw outcome.error;
      return outcome.result;
    });
  };
  return {
    wait,
    cancel() {
      withdraw();
      for (let i = 0; i < inputs.length; i++) outcomes[i] ??= cancelled();
      batches.delete(batch);
    },
  };
}

/** The task's result for each input, in order. Each free thread takes the next input, so put long ones first. */
export function parallelMap<Context, Input, Result>(
  task: Task<Context, Input, Result>,
  context: Context,
  inputs: readonly Input[],
): Result[] {
  return start(task, context, inputs, inputs.length - 1).wait();
}

/** Starts the task in the background. With one thread it runs within `wait`, so its data must not change before that returns. */
export function startTask<Context, Input, Result>(
  task: Task<Context, Input, Result>,
  context: Context,
  input: Input,
): Pending<Result> {
  const { wait, cancel } = start(task, context, [input], 1);
  return { wait: () => wait()[0], cancel };
}
