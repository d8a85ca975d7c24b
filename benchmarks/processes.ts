/** The programs that benchmarks run: the Python scripts in benchmarks/peers, and our own commands. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL(".", import.meta.resolve("#package.json")));
export const CLI = join(ROOT, "dist", "cli", "main.js");

/** One thread for NumPy and PyTorch. pygame needs no screen or sound, and its greeting would come before the figures. */
const VARIABLES = {
  OMP_NUM_THREADS: "1",
  SDL_VIDEODRIVER: "dummy",
  SDL_AUDIODRIVER: "dummy",
  PYGAME_HIDE_SUPPORT_PROMPT: "1",
};

const PROGRESS_COLUMNS = 200;

type Argument = string | number;

/** The value of each line of JSON that the program prints. The start of each also goes to stderr, as progress. */
export async function jsonLines<Line = unknown>(program: string, args: readonly Argument[]): Promise<Line[]> {
  const env = { ...process.env, ...VARIABLES };
  const child = spawn(program, args.map(String), { cwd: ROOT, env, stdio: ["ignore", "pipe", "inherit"] });
  const lines: string[] = [];
  createInterface(child.stdout).on("line", (line) => {
    console.error(line.slice(0, PROGRESS_COLUMNS));
    lines.push(line);
  });
  const [status] = await once(child, "close");
  if (status !== 0) throw new Error(`\`${program} ${args.join(" ")}\` failed`);
  return lines.map((line) => JSON.parse(line));
}

export function python<Line = unknown>(script: string, ...args: Argument[]): Promise<Line[]> {
  return jsonLines("python", ["-W", "ignore", join("benchmarks", "peers", script), ...args]);
}

/** The same, among the peers of .ci/NAME.yml. */
export function pythonAmong<Line = unknown>(name: string, script: string, ...args: Argument[]): Promise<Line[]> {
  const command = ["python", "-W", "ignore", join("benchmarks", "peers", script), ...args];
  return jsonLines(join(ROOT, "scripts", "peers.sh"), [`--${name}`, ...command]);
}

export function benchmarkPython<Line = unknown>(script: string, ...args: Argument[]): Promise<Line[]> {
  return pythonAmong("benchmarks", script, ...args);
}

export interface Cost {
  readonly cpuSeconds: number;
  readonly peakMegabytes: number;
}

/** What `lucidgym ARGS --json` prints, and what it cost. Node cannot read a child's resource usage, so Python runs it. */
export async function lucidgym<Printed>(...args: Argument[]): Promise<Cost & { printed: Printed }> {
  const [outcome] = await python<Cost & { printed: Printed }>("command.py", ...args);
  return outcome;
}

export async function inScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "lucidgym-bench-"));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** One at a time, so that no measurement disturbs another. */
export async function inTurn<Case, T>(cases: readonly Case[], work: (each: Case) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (const each of cases) results.push(await work(each));
  return results;
}
