/**
 * Evaluates expressions for many rows at once, a column at a time. Equal subexpressions are computed once, and whatever
 * depends only on parameters is computed once for all rows.
 */
import {
  type Expression,
  FUNCTIONS,
  type FunctionName,
  isFunction,
  operandsOf,
  overGraph,
  raise,
} from "./expression.ts";

/** `scale` times a column, or just `scale` where `column` is -1. Both are places: among the scalars, and among the columns. */
interface Value {
  readonly scale: number;
  readonly column: number;
  /** A further column that multiplies it. A sum takes that product within its own pass over the rows. */
  readonly times?: number;
}

/**
 * Column `to` gets a function of the columns `a`, `b` and `c`. With the scalars in the places p, q and r, "+" is
 * p × a + q × b + r, and "*+" is p × a × c + q × b + r.
 */
interface Instruction {
  readonly operator: "+" | "*+" | "*" | "^" | FunctionName;
  readonly to: number;
  readonly a: number;
  readonly b: number;
  readonly c: number;
  readonly p: number;
  readonly q: number;
  readonly r: number;
}

const [ZERO, ONE, UNIFORM] = [0, 1, -1];
const NOTHING: Value = { scale: ZERO, column: 0 };

function combine(to: Float64Array, p: number, a: Float64Array, q: number, b: Float64Array, r: number): void {
  for (let row = 0; row < to.length; row++) to[row] = p * a[row] + q * b[row] + r;
}

function multiplyAdd(
  to: Float64Array,
  p: number,
  a: Float64Array,
  c: Float64Array,
  q: number,
  b: Float64Array,
  r: number,
): void {
  for (let row = 0; row < to.length; row++) to[row] = p * a[row] * c[row] + q * b[row] + r;
}

function multiply(to: Float64Array, a: Float64Array, b: Float64Array): void {
  for (let row = 0; row < to.length; row++) to[row] = a[row] * b[row];
}

function raiseAll(to: Float64Array, a: Float64Array, exponent: number): void {
  if (exponent === -1) for (let row = 0; row < to.length; row++) to[row] = a[row] === 0 ? 0 : 1 / a[row];
  else for (let row = 0; row < to.length; row++) to[row] = raise(a[row], exponent);
}

/** The commonest functions have loops of their own, which the compiler can inline. */
function applyAll(to: Float64Array, a: Float64Array, name: FunctionName): void {
  if (name === "sin") for (let row = 0; row < to.length; row++) to[row] = Math.sin(a[row]);
  else if (name === "cos") for (let row = 0; row < to.length; row++) to[row] = Math.cos(a[row]);
  else if (name === "abs") for (let row = 0; row < to.length; row++) to[row] = Math.abs(a[row]);
  else for (let row = 0, each = FUNCTIONS[name]; row < to.length; row++) to[row] = each(a[row]);
}

export class Program {
  /** A column for each expression, to be read only. One that is a plain symbol is that symbol's own column. */
  readonly outputs: readonly Float64Array[];
  private readonly scalars: number[] = [0, 1];
  /** How each scalar after the first two follows from the parameters and the earlier ones. */
  private readonly formulas: ((parameter: (name: string) => number) => number)[] = [];
  private readonly instructions: Instruction[] = [];
  private readonly columns: Float64Array[] = [];
  private readonly known = new Map<string, number>([
    ["number 0", ZERO],
    ["number 1", ONE],
  ]);

  /** `inputs` holds the columns of symbols, each of `rows` values. Every other symbol is a parameter. */
  constructor(expressions: readonly Expression[], inputs: ReadonlyMap<string, Float64Array>, rows: number) {
    const given = new Map([...inputs.keys()].map((name, i) => [name, 1 + i]));
    // Column 0 holds zeros, and stands in for the operand of an output that is the same in every row.
    this.columns.push(new Float64Array(rows), ...inputs.values());
    const first = this.columns.length;
    const compile = overGraph<Value>(
      (leaf) => {
        const column = typeof leaf === "string" ? given.get(leaf) : undefined;
        if (column !== undefined) return { scale: ONE, column };
        const scale = this.scalar(`${typeof leaf} ${leaf}`, (of) => (typeof leaf === "string" ? of(leaf) : leaf));
        return { scale, column: UNIFORM };
      },
      (operation, visit) => {
        if (operation[0] === "^") return this.powerOf(visit(operation[1]), operation[2]);
        const operands = operandsOf(operation).map(visit);
        if (isFunction(operation[0])) return this.functionOf(operation[0], operands[0]);
        return operation[0] === "+" ? this.sumOf(operands) : this.productOf(operands);
      },
    );
    const results = expressions.map((expression) => this.plain(compile(expression)));
    this.allocate(first, new Set(results), rows);
    this.outputs = results.map((column) => this.columns[column]);
    this.known.clear();
  }

  /** Gives the parameters their values, for every later `run`. It must be called once, even if there are none. */
  assign(parameters: ReadonlyMap<string, number>): this {
    const parameter = (name: string): number => {
      const value = parameters.get(name);
      if (value === undefined) throw new Error(`an expression has the unknown symbol ${name}`);
      return value;
    };
    for (const [i, formula] of this.formulas.entries()) this.scalars[2 + i] = formula(parameter);
    return this;
  }

  run(): readonly Float64Array[] {
    const { columns, scalars } = this;
    for (const { operator, to, a, b, c, p, q, r } of this.instructions) {
      if (operator === "+") combine(columns[to], scalars[p], columns[a], scalars[q], columns[b], scalars[r]);
      else if (operator === "*+")
        multiplyAdd(columns[to], scalars[p], columns[a], columns[c], scalars[q], columns[b], scalars[r]);
      else if (operator === "*") multiply(columns[to], columns[a], columns[b]);
      else if (operator === "^") raiseAll(columns[to], columns[a], scalars[p]);
      else applyAll(columns[to], columns[a], operator);
    }
    return this.outputs;
  }

  private scalar(key: string, formula: Program["formulas"][number]): number {
    if (!this.known.has(key)) this.known.set(key, 1 + this.formulas.push(formula));
    return this.known.get(key) as number;
  }

  private emit(operator: Instruction["operator"], a: number, b = a, p = ONE, q = ZERO, r = ZERO, c = a): number {
    const key = `${operator} ${a} ${b} ${c} ${p} ${q} ${r}`;
    if (!this.known.has(key)) {
      const to = this.columns.length + this.instructions.length;
      this.instructions.push({ operator, to, a, b, c, p, q, r });
      this.known.set(key, to);
    }
    return this.known.get(key) as number;
  }

  /** A column that holds the value itself. */
  private plain(value: Value): number {
    const { scale, column } = value;
    if (column === UNIFORM) return scale === ZERO ? 0 : this.emit("+", 0, 0, ZERO, ZERO, scale);
    return scale === ONE ? this.unscaled(value) : this.added(value, NOTHING, ZERO);
  }

  private unscaled({ column, times }: Value): number {
    return times === undefined ? column : this.emit("*", column, times);
  }

  /** `term` + `other` + a scalar. Only `term` may be a product. */
  private added(term: Value, other: Value, constant: number): number {
    const operator = term.times === undefined ? "+" : "*+";
    return this.emit(operator, term.column, other.column, term.scale, other.scale, constant, term.times);
  }

  private productOf(factors: readonly Value[]): Value {
    const { scalars } = this;
    const scale = factors
      .map((factor) => factor.scale)
      .reduce((a, b) => (a === ONE ? b : b === ONE ? a : this.scalar(`${a}*${b}`, () => scalars[a] * scalars[b])));
    const varying = factors.filter(({ column }) => column !== UNIFORM);
    if (varying.length < 2) return { ...(varying[0] ?? { column: UNIFORM }), scale };
    const columns = varying.map((factor) => this.unscaled(factor)).sort((a, b) => a - b);
    const times = columns.pop();
    return { scale, column: columns.reduce((a, b) => this.emit("*", a, b)), times };
  }

  private sumOf(terms: readonly Value[]): Value {
    const { scalars } = this;
    const constant = terms
      .flatMap(({ scale, column }) => (column === UNIFORM ? [scale] : []))
      .reduce((a, b) => (a === ZERO ? b : this.scalar(`${a}+${b}`, () => scalars[a] + scalars[b])), ZERO);
    const varying = terms.filter(({ column }) => column !== UNIFORM);
    if (varying.length === 0) return { scale: constant, column: UNIFORM };
    const start = varying.length > 1 ? varying.findIndex(({ times }) => times === undefined) : -1;
    return varying
      .filter((_, i) => i !== start)
      .reduce(
        (total, term, i) => ({ scale: ONE, column: this.added(term, total, i === 0 ? constant : ZERO) }),
        varying[start] ?? NOTHING,
      );
  }

  private powerOf(base: Value, exponent: number): Value {
    if (base.column === UNIFORM) {
      const scale = this.scalar(`${base.scale}^${exponent}`, () => raise(this.scalars[base.scale], exponent));
      return { scale, column: UNIFORM };
    }
    if (exponent === 2 || exponent === 3 || exponent === 4) return this.productOf(new Array(exponent).fill(base));
    if (exponent === -2) return this.powerOf(this.powerOf(base, -1), 2);
    const operand = this.plain(base);
    const scale = this.scalar(`number ${exponent}`, () => exponent);
    return { scale: ONE, column: this.emit("^", operand, operand, scale) };
  }

  private functionOf(name: FunctionName, operand: Value): Value {
    if (operand.column !== UNIFORM) return { scale: ONE, column: this.emit(name, this.plain(operand)) };
    const scale = this.scalar(`${name}(${operand.scale})`, () => FUNCTIONS[name](this.scalars[operand.scale]));
    return { scale, column: UNIFORM };
  }

  /** Gives each instruction an array for its result. One whose last reader has run is used again. */
  private allocate(first: number, results: ReadonlySet<number>, rows: number): void {
    const lastReader = new Map<number, Instruction>();
    for (const each of this.instructions) lastReader.set(each.a, each).set(each.b, each).set(each.c, each);
    const free: Float64Array[] = [];
    for (const each of this.instructions) {
      for (const read of new Set([each.a, each.b, each.c])) {
        if (read >= first && !results.has(read) && lastReader.get(read) === each) free.push(this.columns[read]);
      }
      this.columns.push(free.pop() ?? new Float64Array(rows));
    }
  }
}
