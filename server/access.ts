/**
 * Who may connect. A browser lets any page open a WebSocket to any address, but says in `Origin` which page it is.
 * A page can also point its own name at a loopback address (DNS rebinding), and then `Host` gives it away.
 */
import type { IncomingHttpHeaders } from "node:http";
import { BlockList, isIP } from "node:net";

export interface Access {
  /** Whether the server listens on a loopback address. */
  readonly loopback: boolean;
  /** Origins that may connect besides the server's own. */
  readonly origins: readonly string[];
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

/** `host` is a name or an address, with or without the brackets that a URL puts round IPv6. */
export function isLoopback(host: string): boolean {
  const address = host.replace(/^\[(.*)\]$/, "$1");
  const family = isIP(address);
  return family === 0 ? address === "localhost" : LOOPBACK.check(address, family === 4 ? "ipv4" : "ipv6");
}

function urlOf(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}

/** Why any request with this `Host` is refused, if it is. */
export function objectionToHost(host: string | undefined, { loopback }: Access): string | undefined {
  const target = urlOf(`http://${host ?? ""}`);
  if (!target) return "The Host header is missing or invalid.";
  if (loopback && !isLoopback(target.hostname)) {
    return "This server answers only to localhost and loopback addresses. Connect by one of those.";
  }
  return undefined;
}

/** Why a handshake with these headers is refused, if it is. */
export function objectionTo({ host, origin }: IncomingHttpHeaders, access: Access): string | undefined {
  const objection = objectionToHost(host, access);
  if (objection || origin === undefined || access.origins.includes(origin)) return objection;
  const page = urlOf(origin);
  if (page && /^https?:$/.test(page.protocol) && page.host === urlOf(`http://${host}`)?.host) return undefined;
  return "Pages from that Origin may not use this server. Its operator can allow them.";
}
