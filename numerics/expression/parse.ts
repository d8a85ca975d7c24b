/**
 * Reads an expression from text, by recursive descent. Nothing in the text is ever run. Symbols such as `[main]`, `|u|` and
 * `x_dot'` are no identifiers, so the known ones are matched as they stand, the longest first.
 */
import {
  apply,
  type Expression,
  FUNCTIONS,
  factorsOf,
  isExpression,
  isFunction,
  MOST_DEPTH,
  negative,
  power,
  product,
  sum,
} from "./expression.ts";

const MOST_LENGTH = 500;
const NUMBER = /^(\d+\.?\d*|\.\d+)(e[+-]?\d+)?/i;
const WORD = /^[\p{L}\p{N}_]+/u;

/** `fitted` turns `fit(3)` into a parameter that starts at 3. Without it, that form is refused. */
export function parse(text: string, symbols: readonly string[], fitted?: (start: number) => Expression): Expression {
  const fail = (problem: string): never => {
    throw new Error(`the expression ${JSON.stringify(text.slice(0, 80))} ${problem}`);
  };
  if (text.length > MOST_LENGTH) fail(`is longer than ${MOST_LENGTH} characters`);
  const longestFirst = symbols.toSorted((a, b) => b.length - a.length);
  let [rest, depth] = [text.trim(), 0];
  const take = (token: string): boolean => {
    const isThere = rest.startsWith(token);
    if (isThere) rest = rest.slice(token.length).trimStart();
    return isThere;
  };
  const expected = (what: string): never =>
    fail(`needs ${what} ${rest ? `before ${JSON.stringify(rest)}` : "at its end"}`);

  function enclosed(close: string): Expression {
    const inner = terms();
    return take(close) ? inner : expected(`"${close}"`);
  }

  function atom(): Expression {
    const word = WORD.exec(rest)?.[0] ?? "";
    const isCall = word !== "" && rest.slice(word.length).trimStart().startsWith("(");
    if (isCall && (isFunction(word) || (word === "fit" && fitted)) && take(word) && take("(")) {
      const operand = enclosed(")");
      if (isFunction(word)) return apply(word, operand);
      return typeof operand === "number" && fitted ? fitted(operand) : fail("needs a number in fit()");
    }
    const symbol = longestFirst.find((each) => rest.startsWith(each) && each.length >= word.length);
    if (symbol && take(symbol)) return symbol;
    const number = NUMBER.exec(rest)?.[0];
    if (number && take(number)) return Number(number);
    if (take("(")) return enclosed(")");
    if (take("|")) return apply("abs", enclosed("|"));
    if (word === "pi" && take(word)) return Math.PI;
    if (isCall) fail(`calls ${word}, which is not one of ${Object.keys(FUNCTIONS).join(", ")}`);
    return word ? fail(`names ${word}, which is not one of ${symbols.join(", ")}`) : expected("a number or a name");
  }

  function factor(): Expression {
    // Each level of the text can become four of the expression: a sum, a product, a power and a function.
    if (++depth > MOST_DEPTH / 4) fail("is nested too deeply");
    let value = take("-") ? negative(factor()) : atom();
    if (take("^") || take("**")) {
      const exponent = factor();
      value = typeof exponent === "number" ? power(value, exponent) : fail("needs a number as each exponent");
    }
    depth--;
    return typeof value === "number" && !Number.isFinite(value) ? fail("holds a number that is too large") : value;
  }

  function factors(): Expression {
    const all = [factor()];
    for (;;) {
      if (take("*")) all.push(factor());
      else if (take("/")) all.push(power(factor(), -1));
      else return product(...all.flatMap(factorsOf));
    }
  }

  function terms(): Expression {
    const all = [factors()];
    for (;;) {
      if (take("+")) all.push(factors());
      else if (take("-")) all.push(negative(factors()));
      else return sum(...all);
    }
  }

  const expression = terms();
  if (rest) expected("an operator");
  // Numbers that are multiplied together can overflow, and a sign or a division adds a level.
  return isExpression(expression) ? expression : fail("holds a number that is too large, or is nested too deeply");
}
