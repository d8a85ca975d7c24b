/** Typesets the terms that `explain` writes, such as `theta_dot^2*sin(theta)`, as MathML. */

import { GREEK, type Notation, Typesetter } from "../../../numerics/expression/typeset.ts";
import { rounded } from "./numbers.ts";

const DIGITS = 4;
/** Long names that have a customary letter. */
const CUSTOMARY = new Map([
  ["angle", "theta"],
  ["angular_velocity", "omega"],
  ["position", "x"],
  ["velocity", "v"],
]);

/** Puts customary letters in place of the long names in a text, unless one of `names` is that letter already. */
export function abbreviator(names: readonly string[]): (text: string) => string {
  return (text) =>
    text.replace(/\w+(?![\w\]])/g, (name) => {
      const letter = CUSTOMARY.get(name);
      return letter && !names.includes(letter) ? letter : name;
    });
}

function node(tag: string, ...children: (Element | string)[]): Element {
  const made = document.createElementNS("http://www.w3.org/1998/Math/MathML", tag);
  made.append(...children);
  return made;
}

function withAttribute(target: Element, name: string, value: string): Element {
  target.setAttribute(name, value);
  return target;
}

const thinSpace = (): Element => withAttribute(node("mspace"), "width", "0.22em");

const fence = (mark: string): Element => withAttribute(node("mo", mark), "stretchy", "false");

const MATHML: Notation<Element> = {
  row: (...parts) => node("mrow", ...parts),
  product: (factors) => node("mrow", ...factors.flatMap((each, i) => (i === 0 ? [each] : [thinSpace(), each]))),
  number: (value) => node("mn", String(Number(value.toPrecision(DIGITS)))),
  name: (text) => node("mi", GREEK.get(text) ?? text),
  upright: (text) => withAttribute(node("mi", text), "mathvariant", "normal"),
  sign: (isNegative, isFirst) =>
    withAttribute(node("mo", isNegative ? "−" : "+"), "form", isFirst ? "prefix" : "infix"),
  fenced: (open, inner) => node("mrow", fence(open), inner, fence(open === "(" ? ")" : open)),
  fraction: (above, below) => node("mfrac", above, below),
  power: (base, exponent) => node("msup", base, exponent),
  subscript: (base, index) => node("msub", base, index),
  // A font's own dot accent often runs into the letter.
  dotted: (inner, dots) => node("mover", inner, withAttribute(node("mn", ".".repeat(dots)), "class", "dot")),
  root: (inner) => node("msqrt", inner),
};

export const typeset = new Typesetter(MATHML);

export function formula(...children: Element[]): Element {
  return withAttribute(node("math", ...children), "displaystyle", "true");
}

/** Each term is a formula of its own, so that a long equation can wrap between them. */
export function termFormula(term: string, value: number, isFirst: boolean): Element {
  const size = rounded(Math.abs(value), DIGITS);
  const factors = typeset.factors(term);
  const coefficient = size === "1" && factors.length > 0 ? [] : [withAttribute(node("mn", size), "class", "learned")];
  const sign = isFirst && value >= 0 ? [] : [MATHML.sign(value < 0, isFirst)];
  return formula(...sign, MATHML.product([...coefficient, ...factors]));
}

export const equals = (): Element => withAttribute(node("mo", "="), "form", "infix");
