/** The sample runs and the counterexample, each variable against time. */

import { Layout } from "../../../envs/core/layout.ts";
import { type Block, charts, section, table, titleOf } from "../../report/blocks.ts";
import { chart, type Point } from "../../report/chart.ts";
import { steps as stepsText } from "../../validate/wording.ts";
import { intervalIn } from "../claim.ts";
import type { Trial } from "../trials.ts";
import { unitOf } from "../wording.ts";
import { type Drawn, legendOf, markOf, type Role, viewOf } from "./marks.ts";
import type { Runs, Subject } from "./runs.ts";

const MOST_VARIABLES = 12;

/** The variables that have a safe range come first. */
function plotsOf({ dream, verification: { claim } }: Subject, role: Role, trials: readonly Trial[]): Block {
  const { variables } = new Layout(dream.model.structure);
  const isWatched = (i: number): number => +Object.hasOwn(claim.safe, variables[i].name);
  const last = Math.max(1, ...trials.map(({ steps }) => steps));
  const plots = [...variables.keys()]
    .filter((i) => variables[i].kind !== "flag")
    .sort((a, b) => isWatched(b) - isWatched(a))
    .slice(0, MOST_VARIABLES)
    .map((i) => {
      const safe = intervalIn(claim.safe, variables[i].name);
      const view = viewOf(
        trials.flatMap(({ states }) => states.map((state) => state[i])),
        safe,
      );
      const drawn: Drawn[] = [
        ...safe
          .filter(view.shows)
          .map((end): Drawn => ({ role: "safe range", points: [0, last].map((step) => [step, end]) })),
        ...trials.map(({ states }) => ({ role, points: states.map((state, step): Point => [step, state[i]]) })),
      ];
      const x = { label: "step", includes: [0, last] };
      return { drawn, figure: chart({ title: titleOf(variables[i]), x, y: view.axis, marks: drawn.map(markOf) }) };
    });
  return [legendOf(plots.flatMap(({ drawn }) => drawn)), charts(plots.map(({ figure }) => figure))];
}

export function sampleSection(subject: Subject, { samples }: Runs): Block {
  const failures = samples.filter(({ cause }) => cause).length;
  const longest = Math.max(...samples.map(({ steps }) => steps));
  const starts = subject.verification.failureChance ? "the model's own starts" : "random points of the start box";
  const exact = subject.verification.claim.misreading ? " The agent reads the exact state in them." : "";
  const outcome =
    failures === 0
      ? "None fails."
      : `${failures} of them ${failures === 1 ? "fails, and stops" : "fail, and stop"} there.`;
  return section(
    "Sample runs",
    `${samples.length} runs of the agent in the dream, from ${starts}, for up to ${stepsText(longest)}. ${outcome}${exact} They only illustrate the answer, which does not rest on them.`,
    plotsOf(subject, "sample runs", samples),
  );
}

export function counterexampleSection(subject: Subject, { counterexample: run }: Runs): Block {
  const { claim, counterexample } = subject.verification;
  if (!(counterexample && run)) return undefined;
  const failure = (cause: string): string =>
    Object.hasOwn(claim.safe, cause) ? `${cause} is outside its safe range` : `the episode ends with ${cause}`;
  const plotted = run.cause
    ? `In this run from it, ${failure(run.cause)} after ${stepsText(run.steps)}.`
    : `This run from it does not fail within ${stepsText(run.steps)}.`;
  const replays = `${Math.floor(100 * counterexample.replays)}% of the search's replays of this start failed.`;
  const rows = Object.entries(counterexample.state).map(([name, value]) => [
    titleOf({ name, unit: unitOf(subject.dream.model, name) }),
    String(value),
  ]);
  return section(
    "The counterexample",
    `${replays} ${plotted}`,
    table(["Variable", "At the start"], rows),
    plotsOf(subject, "counterexample", [run]),
  );
}
