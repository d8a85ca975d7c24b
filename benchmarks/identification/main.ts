/** Fits and scores any of the generated systems. It prints a line for each, and then the totals. */
import { Command, InvalidArgumentError } from "commander";
import { identificationTable } from "../report/identification.ts";
import { lineOf, type Outcome, outcomesOf } from "./outcomes.ts";
import { totalsOf } from "./totals.ts";

function addSeeds(text: string, earlier: readonly number[] = []): number[] {
  const [, first, last = first] = /^(\d{1,6})(?:-(\d{1,6}))?$/.exec(text) ?? [];
  if (!(+first <= +last)) throw new InvalidArgumentError("Give a seed, or a rising range such as 0-19.");
  return [...earlier, ...Array.from({ length: +last - +first + 1 }, (_, i) => +first + i)];
}

function partOf(text: string): [part: number, parts: number] {
  const [, part, parts] = /^(\d+)\/(\d+)$/.exec(text) ?? [];
  if (!(+part >= 1 && +part <= +parts)) throw new InvalidArgumentError("Give a part such as 1/2 or 2/2.");
  return [+part, +parts];
}

const command = new Command("identification")
  .argument("<SEEDS...>", "seeds and ranges, such as 0-19 42; those below 1000 are for development", addSeeds)
  .option("--out <FILE>", "add each outcome to this file, and do not fit again those that it holds")
  .option("--part <K/N>", "take every Nth seed, from the Kth", partOf, [1, 1])
  .option("--equations", "also print the fitted equations, and the missing and false terms")
  .showHelpAfterError()
  .parse();

const { out, part, equations } = command.opts<{ out?: string; part: [number, number]; equations?: true }>();
const seeds = (command.processedArgs[0] as number[]).filter((_, i) => i % part[1] === part[0] - 1);
const outcomes: Outcome[] = [];
for (const outcome of outcomesOf(seeds, out)) {
  outcomes.push(outcome);
  console.log(lineOf(outcome));
  const details = [
    ...outcome.equations,
    ...outcome.missing.map((term) => `missing ${term}`),
    ...outcome.extra.map((term) => `false ${term}`),
  ];
  if (equations) for (const line of details) console.log(`      ${line}`);
}
console.log(`\n${identificationTable(totalsOf(outcomes))}`);
