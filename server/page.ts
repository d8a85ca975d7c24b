/** Answers plain HTTP with the page's files. They are read once, at the start, so no request can name a path on disk. */
import { readdir, readFile } from "node:fs/promises";
import type { OutgoingHttpHeaders, RequestListener } from "node:http";
import { extname, join } from "node:path";
import { type Access, objectionToHost } from "./access.ts";

/** Each file's bytes, by its path in a URL. */
export type Page = ReadonlyMap<string, { readonly type: string; readonly body: Uint8Array }>;

const TYPES: Readonly<Record<string, string>> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
};

export const PLAIN_TEXT = Object.freeze({ "Content-Type": TYPES[".txt"] });

/** The page may load its own files and talk to its own server. It may not turn a string into markup or code. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const GUARDS = {
  "Content-Security-Policy": POLICY,
  "X-Content-Type-Options": "nosniff",
  "Referrer-Policy": "no-referrer",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Cache-Control": "no-cache",
};

/** The files of known types that lie directly in `folder`. `index.html` is served as `/`. */
export async function readPage(folder: string): Promise<Page> {
  const entries = await readdir(folder, { withFileTypes: true });
  const names = entries.filter((entry) => entry.isFile() && extname(entry.name) in TYPES).map(({ name }) => name);
  const files = names.map(async (name) => {
    const file = { type: TYPES[extname(name)], body: await readFile(join(folder, name)) };
    return [name === "index.html" ? "/" : `/${name}`, file] as const;
  });
  return new Map(await Promise.all(files));
}

export function answerHttp(page: Page | undefined, access: Access): RequestListener {
  return ({ method, url = "", headers }, response) => {
    const send = (status: number, body: string | Uint8Array, extra?: OutgoingHttpHeaders): void => {
      response.writeHead(status, { ...GUARDS, ...PLAIN_TEXT, "Content-Length": Buffer.byteLength(body), ...extra });
      response.end(body);
    };
    const objection = objectionToHost(headers.host, access);
    const file = page?.get(url.split("?")[0]);
    if (objection) send(403, `${objection}\n`);
    else if (!page)
      send(426, "This is a Lucid Gym server. Connect to it with a WebSocket client.\n", { Upgrade: "websocket" });
    else if (method !== "GET" && method !== "HEAD")
      send(405, "Only GET and HEAD are served.\n", { Allow: "GET, HEAD" });
    else if (!file) send(404, "There is no such file. The page is at /.\n");
    else send(200, file.body, { "Content-Type": file.type });
  };
}
