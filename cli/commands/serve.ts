import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { finished } from "node:stream";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { DEFAULT_PORT } from "../../protocol/messages.ts";
import { readPage } from "../../server/page.ts";
import { startServer } from "../../server/server.ts";
import { createCatalogue } from "../catalogue.ts";
import { assignments, nonEmpty, pluginFlag, repeated, wholeNumber } from "../flags.ts";

interface Flags {
  readonly host: string;
  readonly port: number;
  readonly origin?: string[];
  readonly model?: Record<string, string>;
  readonly plugin?: string[];
  readonly untilStdinEnds?: boolean;
}

const PAGE = fileURLToPath(import.meta.resolve("#page.html"));

/** An address that stands for every interface is not one that a browser can open. */
function pageAddress(socketUrl: string): string {
  return `${socketUrl.replace(/^ws:/, "http:").replace(/\/\/(0\.0\.0\.0|\[::\]):/, "//localhost:")}/`;
}

export const serve = new Command("serve")
  .summary("serve every environment and dream over WebSocket, and the page")
  .description(
    "Serve every real environment and dream over WebSocket, and on the same port a page that shows them. Prints the ws:// URL on stdout when ready.",
  )
  .option("--port <N>", "the port; 0 picks a free one", wholeNumber(0, 65535), DEFAULT_PORT)
  .option(
    "--host <ADDRESS>",
    "the address to listen on; anyone who can reach it can use the server",
    nonEmpty,
    "127.0.0.1",
  )
  .option(
    "--origin <ORIGIN>",
    "let web pages from ORIGIN, such as http://localhost:5173, connect (repeatable)",
    repeated,
  )
  .option(
    "--model <NAME=DIR>",
    "also serve the model in DIR as dream/NAME (repeatable)",
    assignments("NAME=DIR", (folder) => folder),
  )
  .addOption(pluginFlag())
  .option("--until-stdin-ends", "stop when stdin ends, so as never to outlive the program that holds it")
  .addHelpText("after", "\nExample:\n  lucidgym serve --port 0 --model mine=runs/CartPole-v1-1")
  .action(async ({ host, port, origin, model = {}, plugin, untilStdinEnds }: Flags) => {
    const catalogue = await createCatalogue({ plugins: plugin, models: Object.entries(model) });
    const page = existsSync(PAGE) ? await readPage(dirname(PAGE)) : undefined;
    const server = await startServer({ catalogue, page, host, port, origins: origin });
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => server.close());
    if (untilStdinEnds) {
      // Exiting outright, since a plugin's timer would keep the process alive with nobody left to end it.
      finished(process.stdin.resume(), () => server.close().finally(() => process.exit()));
      for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.stdin.destroy());
    }
    console.log(server.url);
    console.error(
      page
        ? `Open ${pageAddress(server.url)} to watch real and dream side by side.`
        : "The page is not built: run `npm run build`.",
    );
  });
