/** The benchmarks on the generated systems: `fit`, and PySINDy on the same logs. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { benchmark, provenanceNow } from "../benchmark.ts";
import { benchmarkPython, inScratch, ROOT } from "../processes.ts";
import { FIRST_REPORTED_SEED, generateSystem } from "./generate.ts";
import { lineOf, type Outcome, outcomesOf } from "./outcomes.ts";
import { type Case, caseOf, GROUPS, isRight, totalsOf, totalsSchema } from "./totals.ts";

const SEEDS = Array.from({ length: 200 }, (_, i) => FIRST_REPORTED_SEED + i);

export const identification = benchmark({
  name: "identification",
  about: "the equations that `fit` finds for 200 generated systems",
  schema: z.array(totalsSchema),
  async measure() {
    const { commit } = provenanceNow();
    // Uncommitted code has no name, so its outcomes cannot be resumed.
    const file = commit.endsWith("-dirty") ? undefined : join(ROOT, "runs", `identification-${commit}.jsonl`);
    const outcomes: Outcome[] = [];
    for (const outcome of outcomesOf(SEEDS, file)) {
      outcomes.push(outcome);
      console.error(lineOf(outcome));
    }
    return totalsOf(outcomes);
  },
});

export function pysindyOutcomes(seeds: readonly number[]): Promise<(Case & { error: number })[]> {
  return inScratch(async (scratch) => {
    const paths = seeds.map((seed) => join(scratch, `${seed}.json`));
    const cases = seeds.map((seed, i) => {
      const system = generateSystem(seed);
      const { description, episodes, truth } = system;
      const { dt, variables, actions: inputs = [] } = description;
      const logs = episodes.map(({ observations, actions }) => ({
        observations: [...observations],
        actions: [...actions],
      }));
      writeFileSync(paths[i], JSON.stringify({ dt, variables, inputs, logs, ...truth, samples: truth.samples() }));
      return caseOf(system);
    });
    const errors = await benchmarkPython<number>("sindy.py", ...paths);
    return cases.map((each, i) => ({ ...each, error: errors[i] }));
  });
}

export const pysindy = benchmark({
  name: "pysindy",
  about: "PySINDy on the same generated systems",
  schema: z.array(totalsSchema.pick({ group: true, systems: true, right: true })),
  async measure() {
    const outcomes = await pysindyOutcomes(SEEDS);
    return Object.entries(GROUPS).map(([group, isMember]) => {
      const own = outcomes.filter(isMember);
      return { group, systems: own.length, right: own.filter(isRight).length };
    });
  },
});
