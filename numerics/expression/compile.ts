/** Writes expressions into a kernel (../wasm). ./program.ts is the reference implementation. */
import { callHost, exponential, sinCos, wrapped } from "../wasm/elementary.ts";
import type { Value } from "../wasm/value.ts";
import type { Writer } from "../wasm/writer.ts";
import { type Expression, type FunctionName, operandsOf, overGraph } from "./expression.ts";

/** A whole power up to this is a chain of products. */
const MOST_PRODUCTS = 16;

const FUNCTIONS: Record<FunctionName, (x: Value, writer: Writer) => Value> = {
  sin: (x, writer) => sinCos(writer, x).sin,
  cos: (x, writer) => sinCos(writer, x).cos,
  tan: (x, writer) => sinCos(writer, x).sin.div(sinCos(writer, x).cos),
  tanh: (x, writer) => callHost(writer, "tanh", x),
  abs: (x) => x.abs(),
  sign: (x) => x.gt(0).select(1, x.lt(0).select(-1, x)),
  exp: (x, writer) => exponential(writer, x.min(200)),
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

/** A number times a value, or the number alone. Numbers are multiplied out before any instruction is written. */
interface Scaled {
  readonly scale: number;
  readonly value?: Value;
}

function plain(writer: Writer, { scale, value }: Scaled): Value {
  return value ? value.mul(scale) : writer.constant(scale);
}

/** A term that is a value or its negative needs no product. */
function sumOf(writer: Writer, terms: readonly Scaled[]): Scaled {
  const added = terms.filter(({ scale, value }) => !value || scale !== -1).map((term) => plain(writer, term));
  const taken = terms.flatMap(({ scale, value }) => (value && scale === -1 ? value : []));
  if (added.length === 0) return { scale: -1, value: writer.sum(taken) };
  return { scale: 1, value: taken.reduce((total, value) => total.sub(value), writer.sum(added)) };
}

function productOf(factors: readonly Scaled[]): Scaled {
  // In one order, so that equal products are found.
  const values = factors.flatMap(({ value }) => value ?? []).sort((a, b) => a.id - b.id);
  return {
    scale: factors.reduce((total, { scale }) => total * scale, 1),
    value: values.length > 0 ? values.reduce((a, b) => a.mul(b)) : undefined,
  };
}

/** The values of `expressions`. Equal subexpressions are computed once. */
export function writeExpressions(
  writer: Writer,
  expressions: readonly Expression[],
  valueOfSymbol: (symbol: string) => Value | undefined,
): Value[] {
  const symbols = new Map<string, Value>();
  const visit = overGraph<Scaled>(
    (leaf) => {
      if (typeof leaf === "number") return { scale: leaf };
      const value = symbols.get(leaf) ?? valueOfSymbol(leaf);
      if (!value) throw new Error(`an expression has the unknown symbol ${leaf}`);
      symbols.set(leaf, value);
      return { scale: 1, value };
    },
    (operation, recurse) => {
      const operands = operandsOf(operation).map((each) => recurse(each));
      if (operation[0] === "+") return sumOf(writer, operands);
      if (operation[0] === "*") return productOf(operands);
      const operand = plain(writer, operands[0]);
      if (operation[0] === "^") return { scale: 1, value: raised(writer, operand, operation[2]) };
      return { scale: 1, value: FUNCTIONS[operation[0]](operand, writer) };
    },
  );
  return expressions.map((each) => plain(writer, visit(each)));
}
