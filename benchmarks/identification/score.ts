/** Holds a fitted model against the truth about its system. */
import { evaluate } from "../../numerics/expression/expression.ts";
import type { ExplainedEquation } from "../../protocol/explanation.ts";
import { parametersOf } from "../../worldmodel/model/dynamics/equations.ts";
import { Symbols } from "../../worldmodel/model/dynamics/symbols.ts";
import { vectorFieldOf } from "../../worldmodel/model/dynamics/vector-field.ts";
import { type Fitted, matchTerms, ROUNDING, withControls } from "./match-terms.ts";
import type { Truth } from "./truth.ts";

/** A normal estimate's 95% interval reaches this many standard errors. */
const INTERVAL = 1.96;

export interface Score {
  /** The worst variable's error in the right-hand side, as a share. It is null where `miss` says why there is none. */
  readonly error: number | null;
  readonly miss?: string;
  /** How many coefficients the truth has, and how many lie in their 95% intervals. One that is left out has no interval. */
  readonly coefficients: number;
  readonly covered: number;
  /** The true terms that the model lacks; and its false terms, hidden variables and guards. */
  readonly missing: readonly string[];
  readonly extra: readonly string[];
}

/** The greatest error of a right model. */
export const toleranceOf = (noise: number): number => (noise > 0 ? 0.05 : 0.01);

const laggedIn = ({ structure }: Fitted, { lags }: Truth): string[] =>
  lags.map((_, k) => `${structure.actions?.[k]}_lagged`);

/** A false disturbance is no miss in itself: it is taken at its mean, which is 0. */
function missOf(model: Fitted, truth: Truth): string | undefined {
  const delays = (model.structure.actions ?? []).map(
    (_, k) => model.delays.find(({ component }) => component === k)?.steps ?? 0,
  );
  if (delays.some((steps) => steps !== truth.delay)) return `delay ${delays.join(" and ")}`;
  const lagged = laggedIn(model, truth);
  const absent = lagged.find((name) => !model.hidden.some((each) => each.name === name));
  const invented = model.hidden.find(
    ({ name, role }) => (role === "lag" || role === "state") && !lagged.includes(name),
  );
  return absent ? `no ${absent}` : invented && `false ${invented.name}`;
}

/** Of the equations alone, without any residual network: the worst variable's RMS error over its derivative's RMS. */
function rightHandSideError(model: Fitted, truth: Truth): number {
  const symbols = new Symbols(model);
  const { derivatives } = vectorFieldOf(model.members[0], symbols);
  const constants = Object.fromEntries([
    ...model.hidden.map(({ name }) => [name, 0]),
    ...parametersOf(model.members[0]),
  ]);
  const samples = truth.samples();
  const points = samples.map(({ values }) => ({ ...constants, ...withControls(model, values) }));
  const shares = Object.keys(samples[0].derivatives).map((variable) => {
    const real = samples.map((sample) => sample.derivatives[variable]);
    const gaps = points.map(
      (point, t) => evaluate(derivatives[symbols.indexOf(variable)], (name) => point[name]) - real[t],
    );
    return Math.hypot(...gaps) / Math.hypot(...real);
  });
  return Math.max(...shares);
}

export function scoreModel(model: Fitted, explained: readonly ExplainedEquation[], truth: Truth): Score {
  const { found, missing, extra } = matchTerms(model, explained, truth.terms);
  const miss = missOf(model, truth);
  const error = miss ? Number.NaN : rightHandSideError(model, truth);
  const covered = found.filter(
    ({ value, estimate, stderr }) =>
      Math.abs(estimate - value) <= Math.max(INTERVAL * stderr, ROUNDING * Math.abs(value)),
  );
  return {
    ...(Number.isFinite(error) ? { error } : { error: null, miss: miss ?? "not finite" }),
    coefficients: truth.terms.length,
    covered: covered.length,
    missing,
    extra: [
      ...extra,
      ...model.hidden.map(({ name }) => name).filter((name) => !laggedIn(model, truth).includes(name)),
      ...model.guards.map(({ kind, variable }) => `${kind} of ${variable}`),
    ],
  };
}
