/** Where results go. A command claims its destination before it starts work, and never takes one that holds any. */
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { notWritten, partialOf } from "../numerics/replace-file.ts";
import { JOURNAL } from "../training/collect/journal.ts";

const CLAIM = ".writing";
/** Where results wait until all of them are saved. */
const STAGING = ".staging";
/** What an atomic save leaves beside its file if it is killed. Its long number tells it from a user's `model.json.1`. */
const HALF_WRITTEN =
  /^((run|model|spaces|invariant)\.json|report\.html|(rounds[\\/]\d+[\\/])?(agent|checkpoint|paper-model|weights-\w+)\.safetensors|data\.parquet(\.journal)?)\.\d{4,}$/;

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
 * cleared up after that process, so an interruption in between loses no sign of the mess.
 */
async function claimed<T>(claim: string, work: () => Promise<T>, tidy: (holder: number) => void): Promise<T> {
  mkdirSync(dirname(claim), { recursive: true });
  if (existsSync(claim)) {
    const holder = Number(readFileSync(claim, "utf8"));
    if (isRunning(holder))
      throw new Error(`process ${holder} is writing there: wait for it to end, or delete ${claim}`);
    tidy(holder);
    rmSync(claim);
  }
  try {
    writeFileSync(claim, String(process.pid), { flag: "wx" });
  } catch (error) {
    // A full disk leaves an empty file. One that was there already is another command's.
    if ((error as NodeJS.ErrnoException).code !== "EEXIST" && existsSync(claim)) rmSync(claim);
    throw notWritten(claim, error);
  }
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
    rmSync(join(folder, STAGING), { recursive: true, force: true });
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

/**
 * For results that cannot be resumed. `work` saves them in the folder that it is handed, and they are moved to the new
 * `folder` once all are whole. So a failure leaves that empty, and the same command can be run again.
 */
export function allOrNothing<T>(folder: string, work: (staging: string) => Promise<T>): Promise<T> {
  return inNewFolder(folder, async () => {
    const staging = join(folder, STAGING);
    mkdirSync(staging);
    try {
      const result = await work(staging);
      // A JSON file may name the others, so it goes last.
      const names = readdirSync(staging).sort((a, b) => Number(a.endsWith(".json")) - Number(b.endsWith(".json")));
      for (const name of names) renameSync(join(staging, name), join(folder, name));
      return result;
    } finally {
      rmSync(staging, { recursive: true, force: true });
    }
  });
}

/** For a file that does not exist yet. `work` is handed what `findStopped` finds of an unfinished recording there. */
export function toRecording<Found, T>(
  path: string,
  findStopped: () => Promise<Found | undefined>,
  work: (found: Found | undefined) => Promise<T>,
): Promise<T> {
  if (/[\\/]$/.test(path)) throw new Error(`${path} names a folder: give --out the path of a file`);
  const tidy = (holder: number): void => {
    for (const file of [path, path + JOURNAL]) rmSync(partialOf(file, holder), { force: true });
  };
  const begin = async (): Promise<T> => {
    const found = await findStopped();
    if (!found && existsSync(path)) throw taken(path, "already exists");
    return work(found);
  };
  return claimed(path + CLAIM, begin, tidy);
}

/** For a file that does not exist yet, and that is written at once. */
export const toNewFile = <T>(path: string, work: () => Promise<T>): Promise<T> =>
  toRecording(path, async () => undefined, work);

/** Makes the first of `runs/<name>-1`, `runs/<name>-2` and so on that does not exist. */
export function nextRunFolder(name: string): string {
  for (let number = 1; ; number++) {
    const folder = join("runs", `${name}-${number}`);
    if (mkdirSync(folder, { recursive: true }) !== undefined) return folder;
  }
}
