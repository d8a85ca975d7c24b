/** Typesets the terms that `explain` writes, such as `theta_dot^2*sin(theta)`, as MathML. */

import { rounded } from "./numbers.ts";

const GREEK_NAMES = "alpha beta gamma delta epsilon eta theta kappa lambda mu nu xi rho sigma tau phi chi psi omega";
const GREEK = new Map(GREEK_NAMES.split(" ").map((name, i) => [name, "αβγδεηθκλμνξρστφχψω"[i]]));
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

function fenced(open: string, inner: Element, close: string): Element {
  const fence = (mark: string): Element => withAttribute(node("mo", mark), "stretchy", "false");
  return node("mrow", fence(open), inner, fence(close));
}

/** A name that follows no known pattern is set as it is. */
export function symbol(name: string): Element {
  const [, dotted] = /^(.+)_dot$/.exec(name) ?? [];
  // A font's own dot accent often runs into the letter.
  if (dotted && (dotted.length === 1 || GREEK.has(dotted)))
    return node("mover", symbol(dotted), withAttribute(node("mn", "."), "class", "dot"));
  const [, base, axis, index] = /^(?:([va])([xyz])|[a-z]+_?(\d+))$/.exec(name) ?? [];
  if (base) return node("msub", node("mi", base), node("mi", axis));
  if (index) return node("msub", symbol(name.replace(/_?\d+$/, "")), node("mn", index));
  return node("mi", GREEK.get(name) ?? name);
}

export function derivative(variable: string): Element {
  const d = (): Element => withAttribute(node("mi", "d"), "mathvariant", "normal");
  const space = symbol(variable).textContent?.match(/[a-z]{3}/i) ? [thinSpace()] : [];
  return node("mfrac", node("mrow", d(), ...space, symbol(variable)), node("mrow", d(), node("mi", "t")));
}

export function factor(text: string): Element {
  const [, base = text, power] = /^(.+)\^(\d+)$/.exec(text) ?? [];
  const raise = (inner: Element): Element => (power ? node("msup", inner, node("mn", power)) : inner);
  const [, wave, angle] = /^(sin|cos)\((.+)\)$/.exec(base) ?? [];
  if (wave) return node("mrow", raise(node("mi", wave)), fenced("(", symbol(angle), ")"));
  if (/^\|.+\|$/.test(base)) return raise(fenced("|", symbol(base.slice(1, -1)), "|"));
  return raise(base.endsWith("'") ? derivative(base.slice(0, -1)) : symbol(base));
}

export function formula(...children: Element[]): Element {
  return withAttribute(node("math", ...children), "displaystyle", "true");
}

/** Each term is a formula of its own, so that a long equation can wrap between them. */
export function termFormula(term: string, value: number, isFirst: boolean): Element {
  const size = rounded(Math.abs(value), DIGITS);
  const factors = term === "1" ? [] : term.split("*").map(factor);
  const coefficient = size === "1" && factors.length > 0 ? [] : [withAttribute(node("mn", size), "class", "learned")];
  const product = [...coefficient, ...factors].flatMap((each, i) => (i === 0 ? [each] : [thinSpace(), each]));
  const sign = withAttribute(node("mo", value < 0 ? "−" : "+"), "form", isFirst ? "prefix" : "infix");
  return formula(...(isFirst && value >= 0 ? [] : [sign]), ...product);
}

export const equals = (): Element => withAttribute(node("mo", "="), "form", "infix");
