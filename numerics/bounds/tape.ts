/**
 * An expression graph as a flat list of operations, each on earlier ones. Its constants are intervals, so one tape stands for a
 * family of functions. It is plain data, and can be of any depth.
 */
import {
  type Expression,
  FUNCTIONS,
  type FunctionName,
  isFunction,
  operandsOf,
  overGraph,
  raise,
} from "../expression/expression.ts";

export type Interval = readonly [low: number, high: number];

/** An operand is a place: the inputs come first, and then the operations. */
export type TapeOperation =
  | readonly ["interval", low: number, high: number]
  | readonly ["+" | "*", number, number]
  | readonly ["^", base: number, exponent: number]
  | readonly [FunctionName, number];

export interface Tape {
  readonly inputs: number;
  readonly operations: readonly TapeOperation[];
  readonly outputs: readonly number[];
}

export class TapeBuilder {
  private readonly inputs: number;
  private readonly operations: TapeOperation[] = [];
  private readonly places: Map<string, number>;
  private readonly known = new Map<string, number>();

  constructor(inputs: readonly string[], intervals: ReadonlyMap<string, Interval> = new Map()) {
    this.inputs = inputs.length;
    this.places = new Map(inputs.map((name, i) => [name, i]));
    for (const [name, [low, high]] of intervals) this.places.set(name, this.add(["interval", low, high]));
  }

  /** Gives all the names their new meanings at once. Each expression is read with the old ones. */
  assign(meanings: readonly (readonly [name: string, value: Expression])[]): this {
    const places = this.record(meanings.map(([, value]) => value));
    for (const [i, [name]] of meanings.entries()) this.places.set(name, places[i]);
    return this;
  }

  finish(outputs: readonly Expression[]): Tape {
    return { inputs: this.inputs, outputs: this.record(outputs), operations: [...this.operations] };
  }

  private record(expressions: readonly Expression[]): number[] {
    const visit = overGraph<number>(
      (leaf) => {
        const place = typeof leaf === "string" ? this.places.get(leaf) : this.add(["interval", leaf, leaf]);
        if (place === undefined) throw new Error(`an expression has the unknown symbol ${leaf}`);
        return place;
      },
      (operation, recurse) => {
        const [operator] = operation;
        if (operation[0] === "^") return this.add(["^", recurse(operation[1]), operation[2]]);
        const operands = operandsOf(operation).map((each) => recurse(each));
        if (isFunction(operator)) return this.add([operator, operands[0]]);
        return operands.reduce((a, b) => this.add([operator as "+" | "*", a, b]));
      },
    );
    return expressions.map((each) => visit(each));
  }

  private add(operation: TapeOperation): number {
    const key = operation.join();
    if (!this.known.has(key)) this.known.set(key, this.inputs + this.operations.push(operation) - 1);
    return this.known.get(key) as number;
  }
}

/** The places that an operation reads. */
export function placesIn([operator, a, b]: TapeOperation): number[] {
  return operator === "interval" ? [] : operator === "+" || operator === "*" ? [a, b] : [a];
}

/** A function that gives the tape's outputs at one point, with each constant at its interval's middle. Each call overwrites the last result. */
export function pointEvaluator({ inputs, operations, outputs }: Tape): (point: ArrayLike<number>) => Float64Array {
  const values = new Float64Array(inputs + operations.length);
  const result = new Float64Array(outputs.length);
  const [SUM, PRODUCT, POWER, CALL] = [0, 1, 2, 3];
  const steps = operations.flatMap(([operator, a, b = 0], i) => {
    if (operator === "interval") {
      values[inputs + i] = (a + b) / 2;
      return [];
    }
    const kind = operator === "+" ? SUM : operator === "*" ? PRODUCT : operator === "^" ? POWER : CALL;
    const call = isFunction(operator) ? FUNCTIONS[operator] : (base: number): number => raise(base, b);
    return [{ kind, to: inputs + i, a, b: kind < POWER ? b : 0, call }];
  });
  return (point) => {
    for (let i = 0; i < inputs; i++) values[i] = point[i];
    for (let i = 0; i < steps.length; i++) {
      const { kind, to, a, b, call } = steps[i];
      values[to] = kind === SUM ? values[a] + values[b] : kind === PRODUCT ? values[a] * values[b] : call(values[a]);
    }
    for (let i = 0; i < result.length; i++) result[i] = values[outputs[i]];
    return result;
  };
}
