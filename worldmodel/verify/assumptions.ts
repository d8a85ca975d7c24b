/** What a proof takes for true of the real system, and the models of which nothing can be proved. */
import { binomialUpperBound } from "../../numerics/binomial.ts";
import type { Interval } from "../../numerics/bounds/tape.ts";
import { symbolsIn } from "../../numerics/expression/expression.ts";
import { parametersOf } from "../model/dynamics/equations.ts";
import { Symbols } from "../model/dynamics/symbols.ts";
import { vectorFieldOf } from "../model/dynamics/vector-field.ts";
import type { ErrorBound } from "../model/error-bound.ts";
import type { WorldModel } from "../model/model.ts";
import { type Box, type Claim, widened } from "./claim.ts";
import { VERIFY } from "./settings.ts";

const SETTINGS = VERIFY.assumptions;

export interface Assumptions {
  /** The real system follows the equations for some parameters within these, which may even change from step to step... */
  readonly parameters: Box;
  /** ...and each variable's next value is off by at most this, in SI units, and float32's rounding... */
  readonly stepErrors: Readonly<Record<string, number>>;
  /** ...wherever the state is within this box, which leaves out the variables that the equations do not hold... */
  readonly credibleRange: Box;
  /** The recorded ranges of those. The real system is taken not to depend on them anywhere. */
  readonly unheld: Box;
  /** ...and each of `actionSymbols` is within these. */
  readonly actions: readonly Interval[];
  /** Where the hidden variables start, if there are any. */
  readonly hiddenStart?: Box;
  readonly errorLevel: ErrorBound["level"];
  readonly heldOutSteps: number;
  /** With this confidence, the bound holds in at least `coverage` of the steps that are like the held-out ones. */
  readonly confidence: number;
  readonly coverage: number;
}

/** Why no set of states bounds the model's steps, so that only a statistical bound can be given. It completes "The model ...". */
export function randomnessOf(model: WorldModel, { avoids }: Claim): string | undefined {
  const { variables } = new Symbols(model);
  if (model.contact || model.guards.some(({ kind }) => kind === "impact")) return "has contact";
  if (variables.some(({ kind }) => kind === "flag")) return "has flags, which are drawn by chance";
  const byChance = model.events.endings.find(
    (ending) => "tree" in ending && ending.seen > 0 && avoids.includes(ending.name),
  );
  if (byChance) return `draws the ending ${byChance.name} by chance`;
  if (!model.hasEquations) return "has no equations";
  const isNoisy =
    model.validation?.errorBound?.level === "noise" || model.hidden.some(({ role }) => role === "disturbance");
  return isNoisy ? "has noise or errors that no bound holds for ever" : undefined;
}

/** Why nothing may be proved of the model, as a sentence. */
export function objectionTo({ validation }: WorldModel): string | undefined {
  const { status, headline, advice } = validation?.verdict ?? {};
  if (validation && status !== "faithful" && !validation.isOnlyReturnOpen)
    return `The model's verdict is ${status}, so nothing is proved of it. ${headline} ${advice ?? ""}`.trim();
  if (validation?.errorBound) return undefined;
  return "The model holds no bound on its error from held-out steps, so nothing is proved of it: fit it again, with more steps if it had few.";
}

export function assumptionsOf(model: WorldModel): Assumptions | undefined {
  const bound = model.validation?.errorBound;
  if (!bound) return undefined;
  const symbols = new Symbols(model);
  const [equations] = model.members;
  const names = [...symbols.variables, ...symbols.layout.scene].map(({ name }) => name);
  const held = [
    ...symbolsIn(...vectorFieldOf(equations, symbols).derivatives),
    ...model.guards.map(({ variable }) => variable),
  ];
  const reach = bound.level === "rounding" ? SETTINGS.extrapolation : 1;
  const parameters = [...parametersOf(equations)].map(([name, value], i): [string, Interval] => {
    const half = SETTINGS.deviations * Math.sqrt(model.covariance[i][i]);
    return [name, [value - half, value + half]];
  });
  const hiddenStart = model.hidden.map(({ name, start: [mean, deviation] }): [string, Interval] => [
    name,
    [mean - SETTINGS.deviations * deviation, mean + SETTINGS.deviations * deviation],
  ]);
  const actionReach = model.structure.actionSpace.type === "box" ? reach + 2 * SETTINGS.actionReach : 1;
  return {
    parameters: Object.fromEntries(parameters),
    stepErrors: Object.fromEntries(
      bound.largest.map((error, i) => [names[i], SETTINGS.errorMargin * reach ** 3 * error]),
    ),
    credibleRange: Object.fromEntries(
      names.flatMap((name, i) => (held.includes(name) ? [[name, widened(bound.states[i], reach)]] : [])),
    ),
    unheld: Object.fromEntries(names.flatMap((name, i) => (held.includes(name) ? [] : [[name, bound.states[i]]]))),
    actions: bound.actions.map((range) => widened(range, actionReach)),
    ...(hiddenStart.length > 0 && { hiddenStart: Object.fromEntries(hiddenStart) }),
    errorLevel: bound.level,
    heldOutSteps: bound.steps,
    confidence: VERIFY.confidence,
    // Wilks's tolerance region: each variable's largest error cuts off one of the n + 1 equally likely blocks.
    coverage: 1 - binomialUpperBound(bound.largest.length - 1, bound.steps, VERIFY.confidence),
  };
}
