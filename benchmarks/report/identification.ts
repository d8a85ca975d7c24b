/** The tables of the equations that are found for other systems, and of what that costs. */
import { fitTime } from "../identification/fit-time.ts";
import { identification, pysindy } from "../identification/generated.ts";
import { gymnasiumChains } from "../identification/gymnasium.ts";
import type { totalsOf } from "../identification/totals.ts";
import { landerInWind } from "../learning.ts";
import { type Block, code, digits, fixed, list, scientific, span, table, whole } from "./text.ts";

const share = (part: number, all: number): string => `${fixed(1)((100 * part) / all)}%`;

/** Such as "4 faithful, 1 doubtful". */
function tally(statuses: readonly string[]): string {
  return [...new Set(statuses)]
    .map((status) => `${statuses.filter((each) => each === status).length} ${status}`)
    .join(", ");
}

export function identificationTable(totals: ReturnType<typeof totalsOf>): string {
  return table(
    [
      ...["Systems", "Count", "Right", "Exact terms", "Coefficients covered", "Wrong and `faithful`"],
      ...["Right and not `faithful`", "CPU seconds: median, most"],
    ],
    totals.map((each) => [
      each.group,
      whole(each.systems),
      share(each.right, each.systems),
      share(each.exact, each.systems),
      `${share(each.covered, each.coefficients)} of ${whole(each.coefficients)}`,
      whole(each.wrongAndFaithful),
      whole(each.rightAndNotFaithful),
      list([each.medianCpuSeconds, each.mostCpuSeconds], digits(2)),
    ]),
  );
}

export const IDENTIFICATION_BLOCKS: Record<string, Block> = {
  identification: (read) => identificationTable(read(identification)),

  pysindy: (read) =>
    table(
      ["Systems", "Count", "Right, by PySINDy"],
      read(pysindy).map(({ group, systems, right }) => [group, whole(systems), share(right, systems)]),
    ),

  "gymnasium-chains": (read) =>
    table(
      [
        ...["Environment", "Steps", "One-step error, by seed", "At the joint limit", "Mechanical terms"],
        ...["Seeds with the true coefficients", "Verdicts", "CPU seconds"],
      ],
      read(gymnasiumChains).map(({ env, steps, runs }) => [
        code(env),
        whole(steps),
        list(
          runs.map(({ error }) => error),
          scientific,
        ),
        list(
          runs.flatMap(({ errorAtLimit }) => errorAtLimit ?? []),
          scientific,
        ),
        list(runs.map(({ mechanicalTerms }) => mechanicalTerms)),
        runs[0].hasTrueCoefficients === undefined
          ? undefined
          : `${runs.filter((run) => run.hasTrueCoefficients).length} of ${runs.length}`,
        tally(runs.map(({ status }) => status)),
        span(
          runs.map(({ cpuSeconds }) => cpuSeconds),
          digits(2),
        ),
      ]),
    ),

  "lander-wind"(read) {
    const { runs, failed } = read(landerInWind);
    const returns = table(
      ["Seed", "Real steps", "Return in wind", "Verdict", "CPU seconds"],
      [
        ...runs.map((run) => [
          ...[run.seed, run.realSteps, run.gymnasiumReturn].map(whole),
          run.status,
          whole(run.cpuSeconds),
        ]),
        ...failed.map(({ seed }) => [whole(seed), undefined, "failed"]),
      ],
    );
    const variables = [...new Set(runs.flatMap(({ terms }) => Object.keys(terms)))];
    const termsOf = (variable: string): string => {
      const all = runs.flatMap(({ terms }) => terms[variable] ?? []);
      const named = [...new Set(all)].map((term) => {
        const count = all.filter((each) => each === term).length;
        return code(term.replaceAll("|", "\\|")) + (count < runs.length ? ` (${count} of ${runs.length} seeds)` : "");
      });
      return named.join(", ");
    };
    return `${returns}\n\n${table(
      ["Equation", "Its terms"],
      variables.map((each) => [code(`${each}'`), termsOf(each)]),
    )}`;
  },

  "fit-time": (read) =>
    table(
      ["System", "Steps", "CPU seconds", "Times as long", "Verdicts"],
      read(fitTime).map(({ system, fits }) => [
        system,
        fits.map(({ steps }) => whole(steps)).join("; "),
        fits.map(({ cpuSeconds }) => digits(3)(cpuSeconds)).join("; "),
        fixed(1)(fits[1].cpuSeconds / fits[0].cpuSeconds),
        fits.map(({ status }) => status).join("; "),
      ]),
    ),
};
