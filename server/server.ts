/** Serves a catalogue over WebSocket, and a page on the same port. */
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { type Logger, pino } from "pino";
import { WebSocketServer } from "ws";
import type { Catalogue } from "../protocol/batch-env.ts";
import { invalid, messageOf } from "../protocol/errors.ts";
import { DEFAULT_LIMITS, type Limits } from "../protocol/limits.ts";
import { DEFAULT_PORT } from "../protocol/messages.ts";
import { isLoopback, objectionTo } from "./access.ts";
import { attend } from "./connection.ts";
import { answerHttp, type Page, PLAIN_TEXT } from "./page.ts";
import { Session } from "./session.ts";

export interface ServerOptions {
  readonly catalogue: Catalogue;
  /** Default 127.0.0.1. There is no authentication, so whoever can reach the address can use the server. */
  readonly host?: string;
  /** Default `DEFAULT_PORT`. With 0, a free one is picked. */
  readonly port?: number;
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

/** The peer's kernel answers TCP's probes, so they find a dead machine and spare a client that is only busy. */
const KEEP_ALIVE_MS = 60_000;
/** How long a client has to acknowledge that the server is closing. */
const FAREWELL_MS = 1000;
const GOING_AWAY = 1001;

export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { catalogue, host = "127.0.0.1", port = DEFAULT_PORT, origins = [], logger = pino(process.stderr) } = options;
  const limits = limitsOf(options.limits ?? {});

  const http = createServer({ keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS });
  const bound = await listen(http, host, port);
  const access = { loopback: isLoopback(bound.address), origins };
  if (!access.loopback) logger.warn(`listening on ${bound.address}, where anyone who can reach it may connect`);
  http.on("request", answerHttp(options.page, access));

  const sockets = new WebSocketServer({
    server: http,
    maxPayload: limits.messageBytes,
    verifyClient({ req: { headers } }, decide) {
      const objection = objectionTo(headers, access);
      if (objection) logger.warn({ host: headers.host, origin: headers.origin }, "refused a handshake");
      decide(objection === undefined, 403, objection, PLAIN_TEXT);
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
    url: `ws://${bound.family === "IPv6" ? `[${bound.address}]` : bound.address}:${bound.port}`,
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

async function listen(http: Server, host: string, port: number): Promise<AddressInfo> {
  try {
    await once(http.listen(port, host), "listening");
    return http.address() as AddressInfo;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") {
      throw invalid(
        "port",
        `${port} on ${host} is in use: stop what is using it, or choose another (0 picks a free one)`,
      );
    }
    throw new Error(`cannot listen on ${host}, port ${port}: ${messageOf(error)}`, { cause: error });
  }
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
