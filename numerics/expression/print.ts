/** Writes an expression as text that ./parse.ts reads back. */
import { type Expression, isFunction, operandsOf, power, product } from "./expression.ts";

/** Five significant digits. */
export const rounded = (value: number): string => String(Number(value.toPrecision(5)));

/** The expression without its minus sign, if it begins with one. */
export function unsigned(expression: Expression): Expression | undefined {
  if (typeof expression === "number") return expression < 0 ? -expression : undefined;
  if (typeof expression === "string" || expression[0] !== "*") return undefined;
  const [first, ...rest] = operandsOf(expression);
  return typeof first === "number" && first < 0 ? product(-first, ...rest) : undefined;
}

/** A product's factors: those above the line of a fraction, and those below it. */
export function fractionOf(factors: readonly Expression[]): [above: Expression[], below: Expression[]] {
  const inverse = (each: Expression): Expression[] =>
    typeof each === "object" && each[0] === "^" && each[2] < 0 ? [power(each[1], -each[2])] : [];
  return [factors.filter((each) => inverse(each).length === 0), factors.flatMap(inverse)];
}

export function print(expression: Expression, number: (value: number) => string = rounded): string {
  const within = (operators: string, operand: Expression): string => {
    const text = print(operand, number);
    const isLoose = typeof operand === "object" && operators.includes(operand[0]);
    return isLoose || text.startsWith("-") ? `(${text})` : text;
  };
  if (typeof expression !== "object") return typeof expression === "string" ? expression : number(expression);
  const size = unsigned(expression);
  if (size !== undefined) return `-${within("+", size)}`;
  const operands = operandsOf(expression);
  if (expression[0] === "abs") return `|${print(operands[0], number)}|`;
  if (isFunction(expression[0])) return `${expression[0]}(${print(operands[0], number)})`;
  if (expression[0] === "+") {
    const texts = operands.map((each) => print(each, number));
    return texts.reduce((all, text) => (text.startsWith("-") ? `${all} - ${text.slice(1)}` : `${all} + ${text}`));
  }
  if (expression[0] === "^" && expression[2] > 0) return `${within("+*^", operands[0])}^${expression[2]}`;
  const [above, below] = fractionOf(expression[0] === "*" ? operands : [expression]);
  const numerator = above.map((each) => within("+", each)).join("*") || "1";
  return [numerator, ...below.map((each) => within(fractionOf([each])[1].length > 0 ? "^" : "+*", each))].join("/");
}
