/** Reads coefficients, responses and named constants off one set of equations, at any values of its parameters. */
import type { Constant } from "../../envs/core/description.ts";
import { type Expression, evaluate, symbolsIn } from "../../numerics/expression/expression.ts";
import { parse } from "../../numerics/expression/parse.ts";
import { Random } from "../../numerics/random.ts";
import { messageOf } from "../../protocol/errors.ts";
import { type Coefficient, coefficientsOf } from "../model/dynamics/coefficients.ts";
import { type Equations, parametersOf } from "../model/dynamics/equations.ts";
import { Symbols } from "../model/dynamics/symbols.ts";
import { vectorFieldOf } from "../model/dynamics/vector-field.ts";
import { evaluateControl } from "../model/equations/controls.ts";

export type Parameters = ReadonlyMap<string, number>;

/** Two terms are the same if they agree at this many random points: to rounding, or to this share if a number in one is fitted. */
const [POINTS, ROUNDING, FITTED] = [24, 1e-9, 0.05];

export class Readout {
  readonly equations: Equations;
  readonly parameters: Parameters;
  readonly coefficients: Readonly<Record<string, readonly Coefficient[]>>;
  private readonly symbols: Symbols;
  private readonly found = new Map<string, { sign: number; formula: Expression } | undefined>();
  private derivatives: readonly Expression[] | undefined;

  constructor(equations: Equations, symbols: Symbols) {
    this.equations = equations;
    this.parameters = parametersOf(equations);
    this.coefficients = coefficientsOf(equations, symbols);
    this.symbols = symbols;
  }

  /** NaN where it needs a term that the equations lack. */
  constant({ name, from }: Constant, parameters = this.parameters): number {
    try {
      return from(
        (variable, term) => this.coefficient(variable, term, parameters),
        (variable, action, state = {}) => this.response(variable, action, state, parameters),
      );
    } catch (error) {
      throw new Error(`the environment's formula for its constant ${name} failed: ${messageOf(error)}`);
    }
  }

  /** The value of an expression of the parameters. */
  at(formula: Expression, parameters = this.parameters): number {
    return evaluate(formula, (name) => parameters.get(name) as number);
  }

  /** The term of `variable`'s equation that has these factors. */
  termLike(variable: string, { factors }: Pick<Coefficient, "factors">): Coefficient | undefined {
    const key = JSON.stringify(factors);
    return this.coefficients[variable].find((each) => JSON.stringify(each.factors) === key);
  }

  private coefficient(variable: string, term: string, parameters: Parameters): number {
    const key = JSON.stringify([variable, term]);
    if (!this.found.has(key)) this.found.set(key, this.find(variable, term));
    const found = this.found.get(key);
    return found ? found.sign * this.at(found.formula, parameters) : Number.NaN;
  }

  /** Terms are compared as functions, so the order of factors does not matter, and sin(a - b) finds -sin(b - a). */
  private find(variable: string, text: string): { sign: number; formula: Expression } | undefined {
    const { symbols, equations } = this;
    const terms = Object.hasOwn(this.coefficients, variable) ? this.coefficients[variable] : [];
    const printed = terms.find(({ term }) => term === text);
    if (printed) return { sign: 1, formula: printed.formula };
    if (!equations.oneStep && symbols.groups[symbols.indexOf(variable)] === "kinematic" && text.includes("'")) {
      throw new Error(
        `the term ${text} of ${variable}' was an effect of the integrator, which is no longer among the terms. ` +
          "Read the constant from the equation of a rate, or with response",
      );
    }
    let wanted: Expression;
    try {
      wanted = parse(text, symbols.order);
    } catch {
      // Such as the symbol of a dead zone that this fit did not find.
      return undefined;
    }
    const random = new Random(0);
    const points = Array.from({ length: POINTS }, () => symbols.order.map(() => 2 * random.random() - 1));
    const sampled = (expression: Expression): number[] =>
      points.map((point) =>
        evaluate(expression, (name) => point[symbols.order.indexOf(name)] ?? equations.inner[name]),
      );
    const target = sampled(wanted);
    for (const { factors, formula } of terms) {
      const values = sampled(factors);
      const share = symbolsIn(factors).some((name) => Object.hasOwn(equations.inner, name)) ? FITTED : ROUNDING;
      const agrees = (sign: number): boolean =>
        Math.hypot(...values.map((value, k) => sign * value - target[k])) < share * Math.hypot(...target);
      const sign = [1, -1].find(agrees);
      if (sign) return { sign, formula };
    }
    return undefined;
  }

  /** The smooth vector field, in which a lag that `state` does not name has settled. */
  private response(
    variable: string,
    action: readonly number[],
    state: Readonly<Record<string, number>>,
    parameters: Parameters,
  ): number {
    const { form, variables, groups } = this.symbols;
    const place = this.symbols.indexOf(variable);
    if (place < 0) throw new Error(`response names ${variable}, which is not a variable`);
    this.derivatives ??= vectorFieldOf(this.equations, new Symbols({ ...form, guards: [] })).derivatives;
    const { derivatives } = this;
    const values = new Map(parameters);
    const column = new Float64Array(1);
    for (const control of form.controls) {
      evaluateControl(control, Float64Array.from(action), column);
      values.set(control.name, column[0]);
    }
    for (const { name } of variables) if (Object.hasOwn(state, name)) values.set(name, state[name]);
    const derivative = (i: number): number => evaluate(derivatives[i], (name) => values.get(name) ?? 0);
    for (const [i, { name }] of variables.entries()) {
      if (groups[i] !== "lag" || values.has(name)) continue;
      // A lag's derivative falls as the lag rises, so bisection finds its zero.
      const isBelow = (value: number): boolean => values.set(name, value) && derivative(i) > 0;
      const side = isBelow(0) ? 1 : -1;
      let [near, far] = [0, side];
      while (Number.isFinite(far) && isBelow(far) === side > 0) [near, far] = [far, 2 * far];
      for (let k = 0; k < 64; k++) {
        const middle = (near + far) / 2;
        if (isBelow(middle) === side > 0) near = middle;
        else far = middle;
      }
      values.set(name, near);
    }
    return derivative(place);
  }
}
