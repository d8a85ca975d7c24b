/** What `fit` makes of a few random steps of Gymnasium's chains. */
import { join } from "node:path";
import { z } from "zod";
import { loadData } from "../../cli/data.ts";
import { loadDescribed } from "../../envs/core/described.ts";
import { Layout } from "../../envs/core/layout.ts";
import { describe } from "../../envs/core/real.ts";
import { median } from "../../numerics/moments.ts";
import type { Explanation } from "../../protocol/explanation.ts";
import {
  derivativesOf,
  filterTransitions,
  type Transitions,
  transitionsOf,
} from "../../worldmodel/data/transitions.ts";
import type { WorldModel } from "../../worldmodel/model/model.ts";
import { loadModel } from "../../worldmodel/model/model-file.ts";
import { Predictor } from "../../worldmodel/runtime/predictor.ts";
import { benchmark } from "../benchmark.ts";
import { benchmarkPython, inScratch, inTurn, lucidgym } from "../processes.ts";
import { matchTerms } from "./match-terms.ts";
import type { TrueTerm } from "./truth.ts";

/** Seeds below 200 are for development. */
const SEEDS = [200, 201, 202, 203, 204];
const TEST = { seed: 200, steps: 3000 };

const over = (variable: string, inertia: number, forces: Record<string, number>): TrueTerm[] =>
  Object.entries(forces).map(([term, force]) => ({ variable, term, value: force / inertia }));

/** What follows from Acrobot's 7 terms: M = [[3.5 + c, 1.25 + c/2], [1.25 + c/2, 1.25]] with c = cos θ2, and V = −14.7 cos θ1 − 4.9 cos(θ1 + θ2). */
const ACROBOT = [
  ...over("omega1", 3.5, {
    "cos(theta2)*omega1'": -1,
    "omega2'": -1.25,
    "cos(theta2)*omega2'": -0.5,
    "omega2^2*sin(theta2)": 0.5,
    "omega1*omega2*sin(theta2)": 1,
    "sin(theta1)": -14.7,
    "sin(theta1 + theta2)": -4.9,
  }),
  ...over("omega2", 1.25, {
    "omega1'": -1.25,
    "cos(theta2)*omega1'": -0.5,
    "omega1^2*sin(theta2)": -0.5,
    "sin(theta1 + theta2)": -4.9,
  }),
];

export interface Mechanism {
  readonly env: string;
  readonly steps: number;
  readonly truth?: readonly TrueTerm[];
  /** A variable's place, and the size past which its joint limit acts. */
  readonly limit?: readonly [variable: number, at: number];
}

export const MECHANISMS: readonly Mechanism[] = [
  { env: "Acrobot-v1", steps: 100, truth: ACROBOT },
  { env: "InvertedDoublePendulum-v5", steps: 300 },
  { env: "Reacher-v5", steps: 1000, limit: [1, 3] },
];

const runSchema = z.object({
  seed: z.int(),
  status: z.string(),
  /** Those of the mass matrix and the potential; and whether every true coefficient is there, within 1%. */
  mechanicalTerms: z.int(),
  hasTrueCoefficients: z.boolean().optional(),
  error: z.number(),
  errorAtLimit: z.number().optional(),
  cpuSeconds: z.number(),
});

/** The worst variable's median one-step error over its median change. A step is predicted from its own state and action alone. */
function oneStepError(model: WorldModel, steps: Transitions): number {
  const hidden = new Float64Array(steps.rows * model.hidden.length);
  const predicted = new Predictor(model, 0, { ...steps, hidden }).derivatives();
  const shares = derivativesOf(steps, new Layout(model.structure)).map(
    (real, i) => median(real.map((value, row) => Math.abs(value - predicted[i][row]))) / median(real.map(Math.abs)),
  );
  return Math.max(...shares);
}

export function runsOn(
  { env, steps, truth, limit }: Mechanism,
  seeds: readonly number[],
): Promise<z.infer<typeof runSchema>[]> {
  return inScratch(async (scratch) => {
    const test = join(scratch, "test");
    await benchmarkPython("record_mechanism.py", env, TEST.steps, TEST.seed, test);
    const plugin = await loadDescribed(`${test}.json`);
    const heldOut = transitionsOf((await loadData(`${test}.csv`, plugin)).episodes, describe(plugin));
    const { state, next, rows } = heldOut;
    const atLimit =
      limit &&
      filterTransitions(heldOut, (row) =>
        [state, next].some((states) => Math.abs(states[(row * state.length) / rows + limit[0]]) > limit[1]),
      );
    return inTurn(seeds, async (seed) => {
      const stem = join(scratch, `${seed}`);
      await benchmarkPython("record_mechanism.py", env, steps, seed, stem);
      const { printed, cpuSeconds } = await lucidgym<Explanation>(
        "fit",
        `${stem}.json`,
        "--data",
        `${stem}.csv`,
        "--out",
        stem,
      );
      const model = await loadModel(stem);
      const match = truth && matchTerms(model, printed.equations, truth);
      return {
        seed,
        status: printed.verdict.status,
        mechanicalTerms: model.members[0].terms.filter(({ kind }) => kind === "inertia" || kind === "potential").length,
        hasTrueCoefficients:
          match &&
          match.missing.length === 0 &&
          match.found.every(({ value, estimate }) => Math.abs(estimate / value - 1) <= 0.01),
        error: oneStepError(model, heldOut),
        errorAtLimit: atLimit && oneStepError(model, atLimit),
        cpuSeconds,
      };
    });
  });
}

export const gymnasiumChains = benchmark({
  name: "gymnasium-chains",
  about: "`fit` on a few random steps of Acrobot, InvertedDoublePendulum and Reacher",
  schema: z.array(z.object({ env: z.string(), steps: z.int(), runs: z.array(runSchema) })),
  measure: () => inTurn(MECHANISMS, async (each) => ({ ...each, runs: await runsOn(each, SEEDS) })),
});
