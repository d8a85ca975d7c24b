/** Runs the built command line as a user would. */
import { execFile, spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect } from "chai";

const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export function lucidgym(cwd, ...args) {
  return new Promise((resolve) => {
    execFile(process.execPath, [MAIN, ...args], { cwd }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
}

export function startLucidgym(cwd, ...args) {
  return spawn(process.execPath, [MAIN, ...args], { cwd });
}

/** The one JSON object that a successful command prints. */
export async function resultOf(cwd, ...args) {
  const { status, stdout, stderr } = await lucidgym(cwd, ...args, "--json");
  expect(status, stderr).to.equal(0);
  return JSON.parse(stdout);
}

/** What a refused command says, which is never a stack trace. */
export async function refusalOf(cwd, ...args) {
  const { status, stdout, stderr } = await lucidgym(cwd, ...args);
  expect([status, stdout]).to.deep.equal([1, ""]);
  expect(stderr).not.to.match(/^\s+at /m);
  return stderr;
}
