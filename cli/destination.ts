/** Where results go. A command claims its destination before it starts work, and never takes one that holds any. */
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const CLAIM = ".writing";
/** What an atomic save leaves beside its file if it is killed. Its long number tells it from a user's `model.json.1`. */
const HALF_WRITTEN =
  /^((run|model)\.json|(rounds[\\/]\d+[\\/])?(agent|checkpoint|paper-model|weights-\w+)\.safetensors|data\.parquet)\.\d{4,}$/;

function isRunning(pid: number): boolean {
  try {
    return pid > 0 && pid !== process.pid && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/**
 * Runs `work` while the file `claim` holds our process id. A lock that needs renewing would not do, since training
 * does not yield to timers. The claim of a process that has died is taken over at once. It stands until `tidy` has
 * cleared up after that process, so a stop in between loses no sign of the mess.
 */
async function claimed<T>(claim: string, work: () => Promise<T>, tidy?: () => void): Promise<T> {
  mkdirSync(dirname(claim), { recursive: true });
  if (existsSync(claim)) {
    const holder = Number(readFileSync(claim, "utf8"));
    if (isRunning(holder))
      throw new Error(`process ${holder} is writing there: wait for it to end, or delete ${claim}`);
    tidy?.();
    rmSync(claim);
  }
  writeFileSync(claim, String(process.pid), { flag: "wx" });
  try {
    return await work();
  } finally {
    rmSync(claim, { force: true });
  }
}

function taken(path: string, problem: string): Error {
  return new Error(`${path} ${problem}, and earlier work is never overwritten: give --out a new path`);
}

export function inFolder<T>(folder: string, work: () => Promise<T>): Promise<T> {
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) throw taken(folder, "is a file");
  return claimed(join(folder, CLAIM), work, () => {
    for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" }))
      if (HALF_WRITTEN.test(name)) rmSync(join(folder, name));
  });
}

/** For a folder that is empty or does not exist yet. */
export function inNewFolder<T>(folder: string, work: () => Promise<T>): Promise<T> {
  return inFolder(folder, () => {
    if (readdirSync(folder).some((name) => name !== CLAIM)) throw taken(folder, "is not empty");
    return work();
  });
}

export function toNewFile<T>(path: string, work: () => Promise<T>): Promise<T> {
  if (/[\\/]$/.test(path)) throw new Error(`${path} names a folder: give --out the path of a file`);
  return claimed(path + CLAIM, () => {
    if (existsSync(path)) throw taken(path, "already exists");
    return work();
  });
}

/** Makes the first of `runs/<name>-1`, `runs/<name>-2` and so on that does not exist. */
export function nextRunFolder(name: string): string {
  for (let number = 1; ; number++) {
    const folder = join("runs", `${name}-${number}`);
    if (mkdirSync(folder, { recursive: true }) !== undefined) return folder;
  }
}
