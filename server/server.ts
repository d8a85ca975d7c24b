/** Serves a catalogue over WebSocket, and a page on the same port. */
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import type { Server } from "node:http";
import { type Logger, pino } from "pino";
import { WebSocketServer } from "ws";
import type { Catalogue } from "../protocol/batch-env.ts";
import { invalid } from "../protocol/errors.ts";
import { DEFAULT_LIMITS, type Limits } from "../protocol/limits.ts";
import { DEFAULT_PORT, SUBPROTOCOL } from "../protocol/messages.ts";
import { accessAt, objectionToHandshake } from "./access.ts";
import { attend } from "./connection.ts";
import { answerHttp, headersOf } from "./http.ts";
import { createListener, listen, type Tls } from "./listener.ts";
import { Metrics } from "./metrics.ts";
import type { Page } from "./page.ts";
import { Session } from "./session.ts";

export interface ServerOptions {
  readonly catalogue: Catalogue;
  /** Default 127.0.0.1. Any address beyond loopback needs a `token`. */
  readonly host?: string;
  /** Default `DEFAULT_PORT`. With 0, a free one is picked. */
  readonly port?: number;
  readonly token?: string;
  readonly tls?: Tls;
  readonly hosts?: readonly string[];
  readonly limits?: Partial<Limits>;
  /** Origins such as `http://localhost:5173` whose pages may connect, besides the server's own. */
  readonly origins?: readonly string[];
  /** What a browser gets. Without it, plain HTTP is only told what the port is for. */
  readonly page?: Page;
  /** Default: JSON lines on stderr. */
  readonly logger?: Logger;
}

export interface RunningServer {
  readonly url: string;
  /** Stops listening and ends every connection. Their environments are freed by the time it resolves. */
  close(): Promise<void>;
}

/** How long a client has to acknowledge that the server is closing. */
const FAREWELL_MS = 1000;
const GOING_AWAY = 1001;

export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { catalogue, host = "127.0.0.1", port = DEFAULT_PORT, logger = pino(process.stderr) } = options;
  const limits = limitsOf(options.limits ?? {});

  const { address } = await lookup(host);
  const access = accessAt(address, options);
  const http = createListener(options.tls);
  const bound = await listen(http, address, port, 2048);
  const none = () => 0;
  const metrics = new Metrics({
    connections: () => sockets.clients.size,
    environments: none,
    rows: none,
    workers: none,
    memory_reserved_bytes: none,
  });
  http.on("request", answerHttp({ page: options.page, access, metrics, isDraining: () => closing !== undefined }));

  const sockets: WebSocketServer = new WebSocketServer({
    server: http,
    maxPayload: limits.messageBytes,
    handleProtocols: (offered) => offered.has(SUBPROTOCOL) && SUBPROTOCOL,
    verifyClient({ req: { headers } }, decide) {
      const objection = objectionToHandshake(headers, access);
      decide(!objection, objection?.status, objection?.text, objection && headersOf(objection));
    },
  });
  let connections = 0;
  sockets.on("connection", (socket) => {
    const log = logger.child({ connection: ++connections });
    attend(socket, new Session(catalogue, limits, log), log);
  });
  sockets.on("error", (error) => logger.error({ err: error }, "could not accept a connection"));

  let closing: Promise<void> | undefined;
  return {
    url: `${options.tls ? "wss" : "ws"}://${bound}`,
    close: () => (closing ??= shutDown(http, sockets)),
  };
}

function limitsOf(given: Partial<Limits>): Limits {
  for (const [name, value] of Object.entries(given)) {
    // ws keeps its own limit in 32 bits, and takes 0 to mean none.
    if (!(Object.hasOwn(DEFAULT_LIMITS, name) && Number.isInteger(value) && value >= 1 && value < 2 ** 31)) {
      const names = Object.keys(DEFAULT_LIMITS).join(", ");
      throw invalid(`limits.${name}`, `cannot be ${value}: each of ${names} is a whole number from 1 to 2^31 - 1`);
    }
  }
  return Object.freeze({ ...DEFAULT_LIMITS, ...given });
}

async function shutDown(http: Server, sockets: WebSocketServer): Promise<void> {
  const closed = Promise.all([once(http.close(), "close"), once(sockets, "close")]);
  sockets.close();
  http.closeAllConnections();
  for (const socket of sockets.clients) socket.close(GOING_AWAY, "the server is shutting down");
  const deadline = setTimeout(() => {
    for (const socket of sockets.clients) socket.terminate();
  }, FAREWELL_MS);
  await closed;
  clearTimeout(deadline);
}
