/** Real servers on loopback, and a bare socket that can send them anything. */
import { on, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { pino } from "pino";
import { WebSocket } from "ws";
import { decode, encode } from "../../protocol/codec.ts";
import { startServer } from "../../server/server.ts";
import { testCatalogue } from "./server-catalogue.ts";

export const ENCODINGS = ["binary", "json"];

export async function quietServer({ catalogue = testCatalogue(), ...options } = {}) {
  const server = await startServer({ catalogue, port: 0, logger: pino({ level: "silent" }), ...options });
  return { ...server, catalogue };
}

/** Call it in a `describe`. It returns a function that starts servers, each of which ends with its test. */
export function serversPerTest() {
  const servers = [];
  afterEach(() => Promise.all(servers.splice(0).map((server) => server.close(0))));
  return async (options) => {
    const server = await quietServer(options);
    servers.push(server);
    return server;
  };
}

export async function openPeer(url, { encoding = "binary", hello = true, ...socketOptions } = {}) {
  const socket = new WebSocket(url, socketOptions);
  await once(socket, "open");
  const frames = on(socket, "message");
  let lastId = 0;
  const peer = {
    socket,
    async nextFrame() {
      const [data, isBinary] = (await frames.next()).value;
      return isBinary ? data : data.toString();
    },
    next: async () => decode(await peer.nextFrame()),
    /** Sends a request without waiting, and returns its id. */
    post(op, fields = {}) {
      socket.send(encode({ id: ++lastId, op, ...fields }, encoding));
      return lastId;
    },
    exchange(frame) {
      socket.send(frame);
      return peer.next();
    },
    ask(op, fields) {
      peer.post(op, fields);
      return peer.next();
    },
    async result(op, fields) {
      const { result, error } = await peer.ask(op, fields);
      if (error) throw new Error(`${op} was refused: ${error.message}`);
      return result;
    },
    /** The handle of a new environment, reset with seed 0. */
    async started(name, options = {}) {
      const { env } = await peer.result("make", { name, ...options });
      await peer.result("reset", { env, seed: 0 });
      return env;
    },
  };
  if (hello) await peer.result("hello", { protocol: 1 });
  return peer;
}

export async function until(holds) {
  for (let tries = 0; !holds(); tries++) {
    if (tries === 10_000) throw new Error(`this never came to hold: ${holds}`);
    await sleep(2);
  }
}

/** What `promise` rejects with. */
export function rejectionOf(promise) {
  return promise.then(
    () => Promise.reject(new Error("expected a rejection")),
    (error) => error,
  );
}
