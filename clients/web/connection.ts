/** Stays connected to a server for as long as the page is open. */
import { type Client, ConnectionError, connect } from "../typescript/index.ts";

/** Between signs of life, and between attempts to connect. */
const PAUSE_MS = 1000;
const TIMEOUT_MS = 30_000;
/** The token is kept for as long as the tab, and never in its address, which people pass on. */
const TOKEN_KEY = "lucidgym.token";

export interface ConnectionEvents {
  opened(client: Client): Promise<void>;
  /** Also after each attempt that fails. */
  lost(): void;
  /** The server wants a token, or another one. Resolves with what the user gives. */
  askForToken(wasWrong: boolean): Promise<string>;
}

const pause = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, PAUSE_MS));

/** A browser hides why a handshake failed, so plain HTTP is asked. */
async function isUnauthorized(site: URL, token: string): Promise<boolean> {
  const headers: HeadersInit = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(new URL("access", site), { headers, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(
    () => undefined,
  );
  return response?.status === 401;
}

/** `site` is the http:// or https:// address of the server. */
export async function stayConnected(site: URL, events: ConnectionEvents): Promise<never> {
  let token = sessionStorage.getItem(TOKEN_KEY) ?? "";
  for (;;) {
    let client: Client | undefined;
    try {
      client = await connect(site.href.replace(/^http/, "ws"), { timeoutMs: TIMEOUT_MS, token });
      await events.opened(client);
      // A paused page asks for nothing else, and would never notice that the server has gone.
      for (;;) await Promise.all([client.list(), pause()]);
    } catch (error) {
      if (!(error instanceof ConnectionError)) console.error(error);
      void client?.close();
    }
    if (!client && (await isUnauthorized(site, token))) {
      token = await events.askForToken(token !== "");
      sessionStorage.setItem(TOKEN_KEY, token);
      continue;
    }
    events.lost();
    await pause();
  }
}
