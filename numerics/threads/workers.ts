/** The pool's worker threads, as their owner sees them. Nothing here needs its event loop, or keeps its process alive. */
import { extname } from "node:path";
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import { type Exit, type Reply, type Request, sharedIntegers, type WorkerData } from "./messages.ts";

const SUPERVISOR = new URL(`./supervisor${extname(import.meta.url)}`, import.meta.url);
/** A worker that is within a task takes no further map beyond this backlog, so that copies do not pile up behind a long task. */
const MOST_BACKLOG = 2;

function* messagesOn<Message>(port: MessagePort): Generator<Message> {
  for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port)) yield next.message;
}

const backlogOf = ({ backlog }: WorkerData): number => Atomics.load(backlog, 0);

export class Workers {
  private readonly posted = sharedIntegers(1);
  private readonly supervisor: MessagePort;
  private workers: WorkerData[] = [];
  private lastId = 0;
  private received = 0;

  constructor() {
    const { port1, port2 } = new MessageChannel();
    this.supervisor = port1;
    new Worker(SUPERVISOR, { workerData: { port: port2, posted: this.posted }, transferList: [port2] })
      .on("error", (error) =>
        process.emitWarning(`Worker threads could not start, so one thread works: ${error.message}`),
      )
      .unref();
  }

  /** Sends `request` to at most `wanted` of the first `limit` workers: idle ones, then new ones, then the least busy. */
  offer(request: Request, wanted: number, limit: number): void {
    const isBackground = request.inputs.length === 1;
    const idle = this.workers.filter((worker) => backlogOf(worker) === 0).length;
    for (let ready = idle; ready < wanted && this.workers.length < limit; ready++) this.start();
    const ranked = this.workers
      .slice(0, limit)
      .map((worker) => ({ worker, backlog: backlogOf(worker) }))
      .filter(({ worker, backlog }) => isBackground || backlog < MOST_BACKLOG || Atomics.load(worker.running, 0) === 0)
      .sort((a, b) => a.backlog - b.backlog);
    for (const { worker } of ranked.slice(0, wanted)) {
      worker.port.postMessage(request);
      Atomics.add(worker.backlog, 0, 1);
    }
  }

  /** The messages that have arrived. A worker's replies come before its exit. */
  receive(): (Reply | Exit)[] {
    this.received = Atomics.load(this.posted, 0);
    const exits = [...messagesOn<Exit>(this.supervisor)];
    const replies = this.workers.flatMap(({ port }) => [...messagesOn<Reply>(port)]);
    this.workers = this.workers.filter((worker) => !exits.some(({ id }) => id === worker.id));
    return [...replies, ...exits];
  }

  /** Blocks until there is a message that the last `receive` may have missed. */
  sleep(): void {
    Atomics.wait(this.posted, 0, this.received);
  }

  private start(): void {
    const { port1, port2 } = new MessageChannel();
    const worker = { id: ++this.lastId, port: port1, backlog: sharedIntegers(1), running: sharedIntegers(1) };
    this.supervisor.postMessage({ ...worker, port: port2 } satisfies WorkerData, [port2]);
    this.workers.push(worker);
  }
}
