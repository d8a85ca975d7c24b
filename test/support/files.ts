import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Call it in a `describe`. It returns a function that makes empty folders, which are removed afterwards. */
export function scratchFolders() {
  const folders = [];
  after(() => {
    for (const folder of folders) rmSync(folder, { recursive: true, force: true });
  });
  return () => {
    folders.push(mkdtempSync(join(tmpdir(), "lucidgym-test-")));
    return folders.at(-1);
  };
}

export function fixture(name) {
  return JSON.parse(readFileSync(new URL(`../fixtures/${name}`, import.meta.url), "utf8"));
}

/** Each file's name and bytes. */
export function contentsOf(folder) {
  return readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]);
}
