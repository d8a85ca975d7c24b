#!/usr/bin/env node
import { Console } from "node:console";
import { createRequire } from "node:module";
import { Command } from "commander";
import { messageOf } from "../protocol/errors.ts";
import { Interrupted } from "../training/collect/recording.ts";
import { check } from "./commands/check.ts";
import { collect } from "./commands/collect.ts";
import { compare } from "./commands/compare.ts";
import { doctor } from "./commands/doctor.ts";
import { explain } from "./commands/explain.ts";
import { exportCommand } from "./commands/export.ts";
import { fit } from "./commands/fit.ts";
import { learn } from "./commands/learn.ts";
import { predict } from "./commands/predict.ts";
import { reproduce } from "./commands/reproduce.ts";
import { serve } from "./commands/serve.ts";
import { train } from "./commands/train.ts";
import { verify } from "./commands/verify.ts";
import { refuseRepeats } from "./flags.ts";
import { fail, print, printable, surviveOutputErrors } from "./print.ts";

const { version, description } = createRequire(import.meta.url)("#package.json");

/** Where a plugin threw: the first place outside this package. A server's clients are never told. */
function placeOf(error: unknown): string {
  const stack = error instanceof Error && error.cause instanceof Error ? error.cause.stack : "";
  const ours = new URL("..", import.meta.url).href;
  const place = stack?.match(/file:\S+:\d+:\d+/g)?.find((each) => !each.startsWith(ours));
  return place ? ` (thrown at ${place})` : "";
}

surviveOutputErrors();
const output = { writeOut: print };
const program = new Command("lucidgym").description(`${description}.`).version(version).configureOutput(output);
for (const command of [
  serve,
  learn,
  collect,
  fit,
  predict,
  train,
  explain,
  exportCommand,
  compare,
  verify,
  reproduce,
  check,
  doctor,
]) {
  refuseRepeats(command.configureOutput(output));
  program.addCommand(command.showHelpAfterError(`Run "lucidgym ${command.name()} --help" for the usage.`));
}
// With --json, stdout holds one object, whatever a plugin prints.
program.hook("preAction", (_program, command) => {
  if (command.opts().json) globalThis.console = new Console(process.stderr);
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof Interrupted) {
    console.error(printable(error.message));
    process.kill(process.pid, error.signal);
  } else fail(messageOf(error).replace(/$/m, () => placeOf(error)));
}
