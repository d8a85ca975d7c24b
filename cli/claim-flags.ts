/** The flags with which `verify` and `train --verifiable` say where an agent starts and what is safe. */
import { InvalidArgumentError, Option } from "commander";
import type { Interval } from "../numerics/bounds/tape.ts";
import type { AnyDream } from "../worldmodel/runtime/any-dream.ts";
import { Dream } from "../worldmodel/runtime/dream.ts";
import type { Box } from "../worldmodel/verify/claim.ts";
import { assignments, repeated } from "./flags.ts";

export interface ClaimFlags {
  readonly start?: Box;
  readonly safe?: Box;
  readonly goal?: readonly string[];
}

/** An end that is left out, or is `inf`, is open. */
function intervalValue(text: string): Interval {
  const ends = text.split(":").map((end, side) => {
    const written = end.trim().replace(/inf$/i, "Infinity");
    return written === "" ? (2 * side - 1) * Infinity : Number(written);
  });
  if (ends.length !== 2 || ends.some(Number.isNaN))
    throw new InvalidArgumentError(
      "Write it as NAME=LO:HI, with numbers that have a decimal point, such as theta=-0.1:0.1.",
    );
  if (!(ends[0] <= ends[1] && ends[0] < Infinity && ends[1] > -Infinity))
    throw new InvalidArgumentError("The low end must come first.");
  return [ends[0], ends[1]];
}

const boxFlag = (flag: string, meaning: string): Option =>
  new Option(`${flag} <NAME=LO:HI>`, meaning).argParser(assignments("NAME=LO:HI", intervalValue));

export const startFlag = (): Option =>
  boxFlag("--start", "where a variable starts, in SI units (repeatable; default: the model's starts)");

export const safeFlag = (): Option =>
  boxFlag(
    "--safe",
    "where a variable must stay, in SI units; an end may be left out (repeatable; default: the task's bounds)",
  );

export const goalFlag = (): Option =>
  new Option("--goal <ENDING>", "an ending that is no failure, such as terminated (repeatable)").argParser(repeated);

/** The same flags, as they are typed. */
export function claimFlagsText({ start = {}, safe = {}, goal = [] }: ClaimFlags): string {
  return Object.entries({ start, safe })
    .flatMap(([flag, box]) =>
      Object.entries(box).map(
        ([name, ends]) => ` --${flag} ${name}=${ends.map((end) => (Number.isFinite(end) ? end : "")).join(":")}`,
      ),
    )
    .concat(goal.map((name) => ` --goal ${name}`))
    .join("");
}

export function withEquations(dream: AnyDream): Dream {
  if (dream instanceof Dream) return dream;
  throw new Error("the paper's model has no equations to prove anything of: fit one without --arch paper");
}
