/**
 * Serves a catalogue over WebSocket, and on the same port a page, a health check and metrics.
 *
 * Imports run one way: transport/ (sockets) to ops/ (validation and limits) to workers/ (threads). observability/
 * imports none of them. docs/server.md follows a request through the four.
 */
import { lookup } from "node:dns/promises";
import { availableParallelism } from "node:os";
import { type Logger, pino } from "pino";
import { WebSocketServer } from "ws";
import type { Catalogue } from "../protocol/batch-env.ts";
import { messageOf } from "../protocol/errors.ts";
import { type Limits, limitsOf } from "../protocol/limits.ts";
import { DEFAULT_PORT, SUBPROTOCOL } from "../protocol/messages.ts";
import { Log } from "./observability/log.ts";
import { Metrics } from "./observability/metrics.ts";
import type { Services } from "./ops/context.ts";
import { MemoryBudget } from "./ops/memory-budget.ts";
import { type Access, accessAt, checkHandshake, type Rejection } from "./transport/access.ts";
import { Connection } from "./transport/connection.ts";
import { answerHttp, headersOf } from "./transport/http.ts";
import { createListener, listen, type Tls } from "./transport/listener.ts";
import type { Page } from "./transport/page.ts";
import { type CatalogueSource, loadCatalogue } from "./workers/messages.ts";
import { Pool } from "./workers/pool.ts";

export const DEFAULT_HANG_SECONDS = 30;
/** Within the 30 s that Kubernetes allows by default. */
export const DEFAULT_DRAIN_SECONDS = 25;

export interface ServerOptions extends Partial<Access> {
  /** A catalogue that is already made cannot reach a worker, so all of it then runs on the main thread. */
  readonly catalogue: CatalogueSource | Catalogue;
  /** Default 127.0.0.1. Any address beyond loopback needs a `token`. */
  readonly host?: string;
  /** Default `DEFAULT_PORT`. With 0, a free one is picked. */
  readonly port?: number;
  readonly tls?: Tls;
  readonly limits?: Partial<Limits>;
  /** The most threads that share one kind of work. Default: one for each core. With 0, the main thread does it all. */
  readonly workers?: number;
  /** How long a worker may go without a sign of progress. */
  readonly hangSeconds?: number;
  /** What a browser gets. Without it, plain HTTP is only told what the port is for. */
  readonly page?: Page;
  /** Default: JSON lines on stderr. */
  readonly logger?: Logger;
}

export interface RunningServer {
  readonly url: string;
  /**
   * Takes no new connection, and ends each open one once its requests are answered, or else after `drainSeconds`.
   * A later call may shorten that wait. Every environment is freed by the time it resolves.
   */
  close(drainSeconds?: number): Promise<void>;
}

const DRAINING: Rejection = { status: 503, text: "The server is shutting down." };
/** Sockets that are not WebSockets yet, or are a browser's or a monitor's. */
const SPARE_SOCKETS = 1024;

async function servicesOf(options: ServerOptions, connections: ReadonlySet<Connection>): Promise<Services> {
  const { catalogue: given, workers = availableParallelism(), hangSeconds = DEFAULT_HANG_SECONDS } = options;
  const limits = limitsOf({ ...options.limits });
  const [source, catalogue] = "module" in given ? [given, await loadCatalogue(given)] : [undefined, given];
  const log = new Log(options.logger ?? pino(process.stderr));
  const memory = new MemoryBudget(limits);
  const pool = new Pool(catalogue, {
    source,
    workers,
    hangSeconds,
    heapBytes: limits.memoryBytes,
    onFailure(cause) {
      metrics.workerFailures.inc();
      log.write("error", "lost a worker", { cause });
    },
  });
  const tables = () => [...connections].map(({ session }) => session.handles);
  const metrics: Metrics = new Metrics({
    connections: () => connections.size,
    environments: () => tables().reduce((sum, { openHandles }) => sum + openHandles.length, 0),
    rows: () => tables().reduce((sum, { rows }) => sum + rows, 0),
    workers: () => pool.running,
    memory_reserved_bytes: () => memory.used,
  });
  return { catalogue, limits, pool, memory, metrics, log, explanations: new Map() };
}

export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { host = "127.0.0.1", port = DEFAULT_PORT, tls, page } = options;
  const { address } = await lookup(host).catch((error) => {
    throw new Error(`cannot listen on ${host}: ${messageOf(error)}`);
  });
  const access = accessAt(address, options);
  const http = createListener(tls);
  const connections = new Set<Connection>();
  const services = await servicesOf(options, connections);
  const { limits, metrics, log, pool } = services;
  const full: Rejection = { status: 503, text: `The limit connections allows ${limits.connections}. Try again later.` };
  let closing: Promise<void> | undefined;

  http.maxConnections = limits.connections + SPARE_SOCKETS;
  http.on("request", answerHttp({ page, access, metrics, isDraining: () => closing !== undefined }));
  const url = `${tls ? "wss" : "ws"}://${await listen(http, address, port, http.maxConnections)}`;

  const sockets = new WebSocketServer({
    server: http,
    maxPayload: limits.messageBytes,
    clientTracking: false,
    autoPong: false,
    handleProtocols: (offered) => offered.has(SUBPROTOCOL) && SUBPROTOCOL,
    verifyClient({ req: { headers, socket } }, decide) {
      const busy = closing ? DRAINING : connections.size >= limits.connections ? full : undefined;
      const rejection = checkHandshake(headers, access) ?? busy;
      if (!rejection) return decide(true);
      const { status, text } = rejection;
      metrics.refusedHandshakes.inc({ status });
      log.write("warn", "refused a handshake", { from: socket.remoteAddress, status, cause: text });
      decide(false, status, text, headersOf(rejection));
    },
  });
  let lastId = 0;
  sockets.on("connection", (socket, { socket: wire }) => {
    const connection = new Connection(++lastId, socket, wire, services);
    connections.add(connection);
    void connection.closed.then(() => connections.delete(connection));
    log.write("debug", "connected", { connection: lastId, from: wire.remoteAddress });
  });
  sockets.on("error", (err) => log.write("error", "could not accept a connection", { err }));

  async function shutDown(): Promise<void> {
    log.write("info", "draining", { connections: connections.size });
    for (const connection of connections) connection.drain();
    await Promise.all([...connections].map(({ closed }) => closed));
    http.close().closeAllConnections();
    pool.close();
    log.write("info", "stopped");
  }

  return {
    url,
    close(drainSeconds = DEFAULT_DRAIN_SECONDS) {
      const deadline = setTimeout(() => {
        for (const connection of connections) connection.close();
      }, 1000 * drainSeconds);
      closing ??= shutDown();
      return closing.finally(() => clearTimeout(deadline));
    },
  };
}
