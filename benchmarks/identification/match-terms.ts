/** Pairs a model's terms with the true ones. Terms are compared as functions, so sin(2θ) finds sin(θ) cos(θ). */
import { type Expression, evaluate, symbolsIn } from "../../numerics/expression/expression.ts";
import { parse } from "../../numerics/expression/parse.ts";
import { Random } from "../../numerics/random.ts";
import type { ExplainedEquation } from "../../protocol/explanation.ts";
import { coefficientsOf } from "../../worldmodel/model/dynamics/coefficients.ts";
import { type Form, Symbols } from "../../worldmodel/model/dynamics/symbols.ts";
import { evaluateControl } from "../../worldmodel/model/equations/controls.ts";
import type { WorldModel } from "../../worldmodel/model/model.ts";
import type { TrueTerm } from "./truth.ts";

export type Fitted = Form & Pick<WorldModel, "members" | "delays">;

export interface Match {
  /** The true terms that the model has, with its estimates of them. */
  readonly found: readonly (TrueTerm & { readonly estimate: number; readonly stderr: number })[];
  /** As `variable': term`. */
  readonly missing: readonly string[];
  readonly extra: readonly string[];
}

/** Two terms are alike if, at this many points within ±`REACH`, a multiple of one is within this share of the other. */
const [POINTS, REACH, TOLERANCE] = [64, 2, 0.02];
/** A coefficient that is within this share of the truth is as exact as the log allows. */
export const ROUNDING = 1e-6;

/** The inputs of a continuous action by their names, and then the model's own symbols for that action. */
export function withControls(
  { structure, controls }: Form,
  values: Readonly<Record<string, number>>,
): Record<string, number> {
  const action = Float64Array.from(structure.actions?.map((name) => values[name]) ?? [0]);
  const column = new Float64Array(1);
  const own = controls.map((control) => {
    evaluateControl(control, action, column);
    return [control.name, column[0]];
  });
  return { ...values, ...Object.fromEntries(own) };
}

const dot = (a: readonly number[], b: readonly number[]): number => a.reduce((sum, each, i) => sum + each * b[i], 0);

/** The multiple of `target` that `values` are, if they are one. */
function multipleOf(values: readonly number[], target: readonly number[]): number | undefined {
  const ratio = dot(values, target) / dot(target, target);
  const gap = values.map((value, i) => value - ratio * target[i]);
  return dot(gap, gap) < TOLERANCE ** 2 * dot(values, values) ? ratio : undefined;
}

/** `explained` has the standard errors. A position's own rate, with the coefficient 1, need not be among `truth`. */
export function matchTerms(model: Fitted, explained: readonly ExplainedEquation[], truth: readonly TrueTerm[]): Match {
  const symbols = new Symbols(model);
  const [best] = model.members;
  const inputs = model.structure.actions ?? [];
  const names = [...new Set([...symbols.order, ...inputs, ...truth.map(({ variable }) => variable)])];
  const random = new Random(0);
  const points = Array.from({ length: POINTS }, () => ({
    ...best.inner,
    ...withControls(model, Object.fromEntries(names.map((name) => [name, random.uniform(-REACH, REACH)]))),
  }));
  const sampled = (term: Expression): number[] => points.map((point) => evaluate(term, (name) => point[name]));

  const fitted = Object.entries(coefficientsOf(best, symbols)).flatMap(([variable, terms]) => {
    const rate = symbols.variables[symbols.rates[symbols.indexOf(variable)]]?.name;
    const printed = explained.find((each) => each.variable === variable)?.terms;
    return terms
      .filter(({ term, value }) => !(term === rate && Math.abs(value - 1) < ROUNDING))
      .map((each) => ({
        ...each,
        variable,
        values: sampled(each.factors),
        stderr: printed?.find(({ term }) => term === each.term)?.stderr ?? 0,
      }));
  });
  const unpaired = new Set(fitted);
  const [found, missing]: [Match["found"][number][], string[]] = [[], []];
  for (const wanted of truth) {
    const target = sampled(parse(wanted.term, names));
    const pair = [...unpaired].find(
      ({ variable, values }) => variable === wanted.variable && multipleOf(values, target),
    );
    const ratio = pair && multipleOf(pair.values, target);
    if (pair && ratio) {
      unpaired.delete(pair);
      found.push({ ...wanted, estimate: ratio * pair.value, stderr: Math.abs(ratio) * pair.stderr });
    } else missing.push(`${wanted.variable}': ${wanted.term}`);
  }

  // Two true entries of a mass matrix can give Coriolis terms that cancel. Their estimates leave a remainder, which is no false term.
  const needed = symbolsIn(...fitted.filter((each) => !unpaired.has(each)).map(({ formula }) => formula));
  const isRemainder = ({ formula, value, stderr }: (typeof fitted)[number]): boolean =>
    symbolsIn(formula).every((name) => needed.includes(name)) && Math.abs(value) <= Math.max(4 * stderr, ROUNDING);
  const extra = [...unpaired].filter((each) => !isRemainder(each)).map(({ variable, term }) => `${variable}': ${term}`);
  return { found, missing, extra };
}
