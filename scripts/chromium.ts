/** Starts the Chromium that is installed, for the page's tests and its screenshot. */
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

export function launchChromium(): Promise<Browser> {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const executablePath =
    process.env.CHROMIUM || NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!executablePath)
    throw new Error(`none of ${NAMES.join(", ")} is on PATH: install one, or set CHROMIUM to its path`);
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Waits until the page shows what it was last asked for. */
export async function settled(page: Page): Promise<void> {
  await page.locator("main[aria-busy=false]").waitFor();
}
