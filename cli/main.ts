#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { messageOf } from "../protocol/errors.ts";
import { check } from "./commands/check.ts";
import { collect } from "./commands/collect.ts";
import { compare } from "./commands/compare.ts";
import { doctor } from "./commands/doctor.ts";
import { explain } from "./commands/explain.ts";
import { fit } from "./commands/fit.ts";
import { learn } from "./commands/learn.ts";
import { reproduce } from "./commands/reproduce.ts";
import { serve } from "./commands/serve.ts";
import { train } from "./commands/train.ts";
import { printable } from "./print.ts";

const { version, description } = createRequire(import.meta.url)("#package.json");

const program = new Command("lucidgym").description(`${description}.`).version(version);
for (const command of [serve, learn, collect, fit, train, explain, compare, reproduce, check, doctor]) {
  program.addCommand(command.showHelpAfterError(`Run "lucidgym ${command.name()} --help" for the usage.`));
}

try {
  await program.parseAsync();
} catch (error) {
  console.error(`error: ${printable(messageOf(error))}`);
  process.exitCode = 1;
}
