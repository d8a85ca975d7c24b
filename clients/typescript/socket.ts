/** Opens a WebSocket with whichever implementation is at hand: `ws` under Node, the platform's own elsewhere. */

/** The server could not be reached, went away, or did not answer in time. A refusal is a `LucidError` instead. */
export class ConnectionError extends Error {
  override readonly name = "ConnectionError";
  readonly code: "unreachable" | "disconnected" | "timeout";

  constructor(code: ConnectionError["code"], message: string) {
    super(message);
    this.code = code;
  }
}

async function createSocket(url: string): Promise<WebSocket> {
  if (globalThis.process?.versions?.node === undefined) return new WebSocket(url);
  const { default: NodeSocket } = await import("ws");
  // The server bounds its replies, above the default of ws.
  return new NodeSocket(url, { maxPayload: 0, perMessageDeflate: false }) as unknown as WebSocket;
}

/** Calls `expire` after `ms`, or never if that is more than a timer can count. Returns what cancels it. */
export function deadline(ms: number, expire: () => void): () => void {
  const timer = ms < 2 ** 31 ? setTimeout(expire, ms) : undefined;
  return () => clearTimeout(timer);
}

export async function openSocket(url: string, timeoutMs: number): Promise<WebSocket> {
  const socket = await createSocket(url);
  socket.binaryType = "arraybuffer";
  return new Promise((resolve, reject) => {
    const fail = (reason: string): void => {
      cancel();
      const advice = "Check the address, or start a server with `lucidgym serve`";
      reject(new ConnectionError("unreachable", `cannot connect to ${url}: ${reason}. ${advice}`));
    };
    const cancel = deadline(timeoutMs, () => {
      fail(`no answer within ${timeoutMs} ms`);
      socket.close();
    });
    // This stays in place once the socket is open, when an error is always followed by a close event.
    socket.onerror = (event) => fail((event as ErrorEvent).message || "the connection failed");
    socket.onopen = () => {
      cancel();
      resolve(socket);
    };
  });
}
