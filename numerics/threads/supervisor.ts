/**
 * The parent thread of the workers. Node reports a worker's death only through its parent's event loop, which the pool's owner
 * blocks while it waits. This thread does nothing else, so it can pass the news on.
 */
import { extname } from "node:path";
import { type MessagePort, Worker, workerData } from "node:worker_threads";
import { post, type WorkerData } from "./messages.ts";

const PROGRAM = new URL(`./worker${extname(import.meta.url)}`, import.meta.url);

const { port, posted } = workerData as { readonly port: MessagePort; readonly posted: Int32Array };

port.on("message", (data: WorkerData) => {
  let cause: string | undefined;
  new Worker(PROGRAM, { workerData: { ...data, posted }, transferList: [data.port] })
    .on("error", (error) => {
      cause = error.message;
    })
    .on("exit", (code) => post(port, { id: data.id, cause: cause ?? `it exited with code ${code}` }, posted));
});
