/** Fits generated systems and scores them, with a file of outcomes from which a run resumes. */
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../../protocol/errors.ts";
import { explain } from "../../worldmodel/explain/explain.ts";
import { fitModel } from "../../worldmodel/identify/fit.ts";
import { generateSystem } from "./generate.ts";
import { type Score, scoreModel } from "./score.ts";
import { type Case, caseOf, isExact, isRight } from "./totals.ts";

export interface Outcome extends Case, Score {
  /** The verdict's, or `failed` where the fit threw an error. */
  readonly status: string;
  readonly equations: readonly string[];
  readonly cpuSeconds: number;
}

export function outcomeOf(seed: number): Outcome {
  const system = generateSystem(seed);
  const { description, episodes, truth } = system;
  const start = process.cpuUsage();
  const elapsed = (): number => (process.cpuUsage(start).user + process.cpuUsage(start).system) / 1e6;
  try {
    const origin = { env: "Generated-v0", settings: {}, seed: String(seed), agentSteps: 0 };
    const model = { origin, ...fitModel(description, episodes, { seed }) };
    const cpuSeconds = elapsed();
    const { verdict, equations } = explain(model, description);
    const score = scoreModel(model, equations, truth);
    return {
      ...caseOf(system),
      ...score,
      status: verdict.status,
      equations: equations.map(({ text }) => text),
      cpuSeconds,
    };
  } catch (error) {
    const missing = truth.terms.map(({ variable, term }) => `${variable}': ${term}`);
    const score = { error: null, miss: messageOf(error), coefficients: missing.length, covered: 0, missing, extra: [] };
    return { ...caseOf(system), ...score, status: "failed", equations: [], cpuSeconds: elapsed() };
  }
}

export function lineOf(outcome: Outcome): string {
  const { seed, label, error, miss, status, covered, coefficients, missing, extra, cpuSeconds } = outcome;
  const cells = [
    `${seed}`.padStart(4),
    isRight(outcome) ? "right" : "WRONG",
    (error?.toExponential(1) ?? "-").padEnd(7),
    status.padEnd(9),
    (isExact(outcome) ? "exact" : `-${missing.length} +${extra.length}`).padEnd(7),
    `covers ${covered}/${coefficients}`.padEnd(12),
    `${cpuSeconds.toFixed(1)} s`.padStart(7),
    miss ? `${label} (${miss})` : label,
  ];
  return cells.join("  ");
}

/** `file` has a line of JSON for each outcome. Seeds that it holds are not fitted again, and several processes may share it. */
export function* outcomesOf(seeds: readonly number[], file?: string): Generator<Outcome> {
  const saved = (): Outcome[] =>
    file && existsSync(file)
      ? readFileSync(file, "utf8")
          .split("\n")
          .slice(0, -1)
          .map((line) => JSON.parse(line))
      : [];
  if (file) mkdirSync(dirname(file), { recursive: true });
  for (const seed of seeds) {
    const known = saved().find((each) => each.seed === seed);
    const outcome = known ?? outcomeOf(seed);
    if (file && !known) appendFileSync(file, `${JSON.stringify(outcome)}\n`);
    yield outcome;
  }
}
