/** Transitions as the columns of a regression. */
import { deviation } from "../../numerics/moments.ts";
import { columnOf, derivativesOf, type Transitions } from "../data/transitions.ts";
import type { Alphabet, Product } from "./alphabet.ts";
import { type Equations, Motion } from "./motion.ts";

/** Observations are float32, whose values lie at most this share of their size apart. */
const SPACING = 2 ** -23;

export class Evidence {
  readonly alphabet: Alphabet;
  readonly transitions: Transitions;
  /** For each variable: its observed derivative, and the most error that rounding could explain in it. */
  readonly observed: readonly Float64Array[];
  readonly floors: readonly number[];
  private readonly columns = new Map<string, Float64Array>();

  constructor(alphabet: Alphabet, transitions: Transitions) {
    const { layout } = alphabet;
    this.alphabet = alphabet;
    this.transitions = transitions;
    this.observed = derivativesOf(transitions, layout);
    this.floors = layout.variables.map(({ observedAs }, i) => {
      const size = observedAs ? 1 : deviation(columnOf(transitions.next, layout.stateWidth, i), 0);
      return SPACING * (size / layout.dt + deviation(this.observed[i], 0));
    });
  }

  column(product: Product): Float64Array {
    const values = new Float64Array(this.transitions.rows).fill(1);
    for (const name of product) {
      const factor = this.factorColumn(name);
      for (let row = 0; row < values.length; row++) values[row] *= factor[row];
    }
    return values;
  }

  /** For each variable, what `equations` miss when they are solved as a dream solves them. */
  residuals(equations: Equations): Float64Array[] {
    const { rows, state, action } = this.transitions;
    return new Motion(this.alphabet, equations, rows).residuals(state, action, this.observed);
  }

  private factorColumn(name: string): Float64Array {
    const factor = this.alphabet.factor(name);
    if (factor.kind === "derivative") return this.observed[factor.variable];
    let column = this.columns.get(name);
    if (!column) {
      column = new Float64Array(this.transitions.rows);
      this.alphabet.evaluate(factor, this.transitions.state, this.transitions.action, column);
      this.columns.set(name, column);
    }
    return column;
  }
}
