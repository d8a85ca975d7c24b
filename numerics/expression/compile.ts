/** Writes expressions into a kernel (../wasm). ./program.ts is the reference implementation. */
import { callHost, sinCos, wrapped } from "../wasm/elementary.ts";
import type { Value } from "../wasm/value.ts";
import type { Writer } from "../wasm/writer.ts";
import { type Expression, type FunctionName, isFunction, operandsOf, overGraph } from "./expression.ts";

/** A whole power up to this is a chain of products. */
const MOST_PRODUCTS = 16;

const FUNCTIONS: Record<FunctionName, (x: Value, writer: Writer) => Value> = {
  sin: (x, writer) => sinCos(writer, x).sin,
  cos: (x, writer) => sinCos(writer, x).cos,
  tan: (x, writer) => sinCos(writer, x).sin.div(sinCos(writer, x).cos),
  tanh: (x, writer) => callHost(writer, "tanh", x),
  abs: (x) => x.abs(),
  sign: (x) => x.gt(0).select(1, x.lt(0).select(-1, x)),
  exp: (x, writer) => callHost(writer, "exp", x.min(200)),
  log: (x, writer) => callHost(writer, "log", x.max(Number.MIN_VALUE)),
  sqrt: (x) => x.gt(0).and(x).sqrt(),
  step: (x) => x.gt(0).and(1),
  wrap: (x) => wrapped(x),
};

function raised(writer: Writer, base: Value, exponent: number): Value {
  if (!Number.isInteger(exponent) || exponent === 0 || Math.abs(exponent) > MOST_PRODUCTS) {
    const isDefined = Number.isInteger(exponent) ? base.abs().gt(0) : base.gt(0);
    return isDefined.select(callHost(writer, "pow", base, exponent), base.mul(0));
  }
  if (exponent < 0) return raised(writer, base.ne(0).and(base.reciprocal()), -exponent);
  if (exponent === 1) return base;
  const half = raised(writer, base, exponent >> 1);
  return exponent % 2 === 1 ? half.mul(half).mul(base) : half.mul(half);
}

/** The values of `expressions`. Equal subexpressions are computed once. */
export function writeExpressions(
  writer: Writer,
  expressions: readonly Expression[],
  valueOfSymbol: (symbol: string) => Value | undefined,
): Value[] {
  const symbols = new Map<string, Value>();
  const visit = overGraph<Value>(
    (leaf) => {
      const value = typeof leaf === "number" ? writer.constant(leaf) : (symbols.get(leaf) ?? valueOfSymbol(leaf));
      if (!value) throw new Error(`an expression has the unknown symbol ${leaf}`);
      if (typeof leaf === "string") symbols.set(leaf, value);
      return value;
    },
    (operation, recurse) => {
      if (operation[0] === "^") return raised(writer, recurse(operation[1]), operation[2]);
      const operands = operandsOf(operation).map((each) => recurse(each));
      if (isFunction(operation[0])) return FUNCTIONS[operation[0]](operands[0], writer);
      return operation[0] === "+" ? writer.sum(operands) : operands.reduce((a, b) => a.mul(b));
    },
  );
  return expressions.map((each) => visit(each));
}
