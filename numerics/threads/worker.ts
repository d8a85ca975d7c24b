/** A thread of the pool. It takes inputs from each request until none is left, and sleeps between requests. */
import { workerData } from "node:worker_threads";
import { claim, outcomeOf, post, type Request, type WorkerData } from "./messages.ts";

const { id, port, backlog, running, posted } = workerData as WorkerData & { readonly posted: Int32Array };

const modules = new Map<string, Record<string, unknown>>();

port.on("message", async ({ batch, module, name, context, inputs, owners }: Request) => {
  // The module is loaded before any input is claimed, so that nobody waits for it.
  if (!modules.has(module)) modules.set(module, await import(module));
  const run = modules.get(module)?.[name];
  for (let index = claim(owners, 0, id); index < inputs.length; index = claim(owners, index + 1, id)) {
    Atomics.store(running, 0, 1);
    const outcome = outcomeOf(() => {
      if (typeof run !== "function") throw new Error(`${name} is a task, so ${module} must export it by that name`);
      return run(context, inputs[index]);
    });
    Atomics.store(running, 0, 0);
    try {
      post(port, { batch, index, outcome }, posted);
    } catch (error) {
      const message = `the task ${name} gave what cannot pass between threads: ${(error as Error).message}`;
      post(port, { batch, index, outcome: { error: new Error(message) } }, posted);
    }
  }
  Atomics.sub(backlog, 0, 1);
});
