/** Bounds a tape's outputs over a set of inputs, for every value of its constants, in affine arithmetic. */
import {
  add,
  blankForm,
  CENTRE,
  type Form,
  join,
  multiply,
  REMAINDER,
  radiusOf,
  rangeOf,
  setInterval,
  setLinear,
} from "./affine.ts";
import { FUNCTION_BOUNDS, powerBound } from "./functions.ts";
import { placesIn, type Tape } from "./tape.ts";

/**
 * Where the set lies across a `step` or `sign`, each side is bounded alone and the results are joined. So a function that is
 * continuous there, such as `max`, gets bounds that shrink with the set. At most so many jumps are taken apart at once.
 */
const MOST_JUMPS = 4;

/** Their sums and products are exact. That keeps a truth value at 0 or 1. */
const isSmallInteger = (form: Form): boolean =>
  form[REMAINDER] === 0 && form[CENTRE] === (form[CENTRE] << 8) >> 8 && radiusOf(form) === 0;

export class Enclosure {
  private readonly tape: Tape;
  private readonly forms: Form[];
  /** The operations that depend on an input. The others are bounded once. */
  private readonly varying: number[] = [];

  constructor(tape: Tape, symbols: number) {
    this.tape = tape;
    this.forms = Array.from({ length: tape.inputs + tape.operations.length }, () => blankForm(symbols));
    const varies = this.forms.map((_, place) => place < tape.inputs);
    for (const [i, operation] of tape.operations.entries()) {
      varies[tape.inputs + i] = placesIn(operation).some((place) => varies[place]);
      if (varies[tape.inputs + i]) this.varying.push(i);
      else this.operate(i);
    }
  }

  /** The forms that it returns are the caller's to keep. */
  of(inputs: readonly Form[]): Form[] {
    for (let i = 0; i < this.tape.inputs; i++) this.forms[i].set(inputs[i]);
    return this.from(0, MOST_JUMPS);
  }

  private from(first: number, jumps: number): Form[] {
    const { tape, forms, varying } = this;
    for (let at = first; at < varying.length; at++) {
      const i = varying[at];
      this.operate(i);
      const operator = tape.operations[i][0];
      if (jumps === 0 || (operator !== "step" && operator !== "sign")) continue;
      const result = forms[tape.inputs + i];
      if (radiusOf(result) === 0) continue;
      const [low, high] = rangeOf(result).map(Math.round);
      if (!(high > low)) continue;
      const sides = Array.from({ length: high - low + 1 }, (_, side) => {
        setInterval(result, [low + side, low + side]);
        return this.from(at + 1, jumps - 1);
      });
      return sides.reduce((joined, side) => joined.map((form, k) => join(form, side[k])));
    }
    return tape.outputs.map((place) => forms[place].slice());
  }

  private operate(i: number): void {
    const { tape, forms } = this;
    const operation = tape.operations[i];
    const [to, a] = [forms[tape.inputs + i], forms[operation[1]]];
    if (operation[0] === "+" || operation[0] === "*") {
      const b = forms[operation[2]];
      if (operation[0] === "+") add(to, a, b);
      else multiply(to, a, b);
      if (isSmallInteger(a) && isSmallInteger(b)) to[REMAINDER] = 0;
    } else if (operation[0] === "interval") setInterval(to, [operation[1], operation[2]]);
    else {
      const [from, until] = radiusOf(a) === 0 ? [a[CENTRE], a[CENTRE]] : rangeOf(a);
      if (!Number.isFinite(until - from)) {
        to.fill(Number.NaN);
        return;
      }
      const [slope, low, high] =
        operation[0] === "^" ? powerBound(operation[2], from, until) : FUNCTION_BOUNDS[operation[0]](from, until);
      if (slope === 0) setInterval(to, [low, high]);
      else setLinear(to, a, slope, low, high);
    }
  }
}
