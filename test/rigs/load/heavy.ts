/** Clients that keep a server as busy as they can. Each runs in a thread, so as not to delay the one that is timed. */
import { on } from "node:events";
import { isMainThread, parentPort, workerData } from "node:worker_threads";
import type { WebSocket as NodeSocket } from "ws";
import { openSocket } from "../../../clients/typescript/socket.ts";
import { writeArray } from "../../../protocol/arrays.ts";
import { decode, type Encoding, encode } from "../../../protocol/codec.ts";
import { PROTOCOL_VERSION, type Reply } from "../../../protocol/messages.ts";
import { PATIENCE_MS } from "./served.ts";

interface Heavy {
  readonly make: { readonly name: string; readonly rows: number; readonly outputs?: readonly string[] };
  /** What it then asks for, over and over. */
  readonly op: "step" | "rollout" | "forecast" | "render" | "imagine";
  readonly steps?: number;
  readonly plans?: number;
  readonly encoding?: Encoding;
  /** The requests that it keeps under way. Default 2, so that the server never waits for it. */
  readonly depth?: number;
}

export const HEAVY: Readonly<Record<string, Heavy>> = {
  batch: { make: { name: "LunarLander-v3", rows: 10_240 }, op: "step" },
  "cheap-batch": { make: { name: "CartPole-v1", rows: 65_536, outputs: ["latent"] }, op: "step" },
  rollout: { make: { name: "LunarLander-v3", rows: 256 }, op: "rollout", steps: 500 },
  "narrow-rollout": { make: { name: "LunarLander-v3", rows: 1 }, op: "rollout", steps: 100_000 },
  forecast: { make: { name: "dream/LunarLander-v3", rows: 1 }, op: "forecast", steps: 30, plans: 2000 },
  frames: { make: { name: "LunarLander-v3", rows: 256, outputs: ["frame"] }, op: "step" },
  render: { make: { name: "LunarLander-v3", rows: 64 }, op: "render" },
  json: { make: { name: "CartPole-v1", rows: 4096 }, op: "rollout", steps: 100, encoding: "json" },
  "what-if": { make: { name: "dream/CartPole-v1", rows: 1 }, op: "imagine" },
  flood: { make: { name: "LunarLander-v3", rows: 1 }, op: "step", depth: 10_000 },
};

export interface HeavyData {
  readonly url: string;
  readonly kind: string;
  /** Shared with the thread that started it: how many of its heavy requests have been answered. */
  readonly answered: Int32Array;
}

/** An error's reply is shorter than this. Decoding a long one would only take a core from the server. */
const SHORT_BYTES = 2 ** 14;

async function saturate({ url, kind, answered }: HeavyData): Promise<never> {
  const { make, op, steps = 1, plans, encoding = "binary", depth = 2 } = HEAVY[kind];
  const socket = (await openSocket(url, PATIENCE_MS, { token: "" })) as unknown as NodeSocket;
  socket.binaryType = "nodebuffer";
  socket.on("close", (code) => socket.emit("error", new Error(`the ${kind} client was closed with code ${code}`)));
  const replies = on(socket, "message");
  const next = async (): Promise<{ env?: number }> => {
    const [data, isBinary]: [Buffer, boolean] = (await replies.next()).value;
    if (data.length > SHORT_BYTES) return {};
    const reply = decode(isBinary ? data : data.toString()) as Reply;
    if ("error" in reply) throw new Error(`the ${kind} client was refused: ${reply.error.message}`);
    return reply.result as object;
  };
  const ask = (request: object): Promise<{ env?: number }> => {
    socket.send(encode({ id: 0, ...request }, encoding));
    return next();
  };

  await ask({ op: "hello", protocol: PROTOCOL_VERSION });
  const { env } = await ask({ op: "make", ...make });
  await ask({ op: "reset", env, seed: 0 });
  if (op === "imagine") {
    parentPort?.postMessage("saturating");
    // A new value each time, so that the server cannot have kept the answer.
    for (let gravity = 5; ; gravity += 1e-3) {
      await ask({ op: "close", env: (await ask({ op, env, whatIf: { gravity } })).env });
      Atomics.add(answered, 0, 1);
    }
  }
  const values = Uint8Array.from({ length: steps * make.rows * (plans ?? 1) }, (_, i) => i % 2);
  const actions = op === "render" ? undefined : writeArray(values, [values.length], encoding);
  const frame = encode({ id: 0, op, env, actions, plans }, encoding);
  for (let sent = 0; sent < depth; sent++) socket.send(frame);
  parentPort?.postMessage("saturating");
  for (;;) {
    await next();
    Atomics.add(answered, 0, 1);
    socket.send(frame);
  }
}

if (!isMainThread) await saturate(workerData);
