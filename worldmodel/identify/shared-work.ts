/**
 * When a fit sends work to other threads. Each compiles the fit's code anew, which takes seconds. So none is used until this
 * process has spent about as long on fitting: a small fit then costs nothing more, and a large one loses little.
 */
import { type Pending, parallelMap, startTask, type Task } from "../../numerics/threads/pool.ts";

/** In multiplications, as `countWork` is told them. */
const WARM_UP = 3e9;

let work = 0;

export function countWork(multiplications: number): void {
  work += multiplications;
}

/** `parallelMap`, once that pays. */
export function sharedMap<Context, Input, Result>(
  task: Task<Context, Input, Result>,
  context: Context,
  inputs: readonly Input[],
): Result[] {
  return work < WARM_UP ? inputs.map((input) => task.run(context, input)) : parallelMap(task, context, inputs);
}

/** `startTask`, once that pays. Its result is taken at most once. */
export function sharedTask<Context, Input, Result>(
  task: Task<Context, Input, Result>,
  context: Context,
  input: Input,
): Pending<Result> {
  return work < WARM_UP ? { wait: () => task.run(context, input), cancel() {} } : startTask(task, context, input);
}
