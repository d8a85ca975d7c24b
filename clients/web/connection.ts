/** Stays connected to a server for as long as the page is open. */
import { type Client, ConnectionError, connect } from "../typescript/index.ts";

/** Between signs of life, and between attempts to connect. */
const PAUSE_MS = 1000;
const TIMEOUT_MS = 30_000;

export interface ConnectionEvents {
  opened(client: Client): Promise<void>;
  /** Also after each attempt that fails. */
  lost(): void;
}

const pause = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, PAUSE_MS));

export async function stayConnected(url: string, events: ConnectionEvents): Promise<never> {
  for (;;) {
    let client: Client | undefined;
    try {
      client = await connect(url, { timeoutMs: TIMEOUT_MS });
      await events.opened(client);
      // A paused page asks for nothing else, and would never notice that the server has gone.
      for (;;) await Promise.all([client.list(), pause()]);
    } catch (error) {
      if (!(error instanceof ConnectionError)) console.error(error);
      void client?.close();
      events.lost();
    }
    await pause();
  }
}
