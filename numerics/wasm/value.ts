/** A number in each of the two rows that a kernel has in hand. Its methods write the instructions that compute another. */
import { type Code, f64x2, v128 } from "./encoding.ts";

export type Operand = Value | number;

/** What values need of the kernel that is being written. */
export interface Operations {
  constant(value: number): Value;
  operate(instruction: (...operands: Code[]) => Code, ...operands: Operand[]): Value;
}

/** A comparison gives a mask, whose bits are all set in a row where it holds, and clear elsewhere. */
export class Value {
  /** The same for two values that are known to be equal. */
  readonly id: number;
  readonly code: Code;
  private readonly writer: Operations;

  constructor(writer: Operations, id: number, code: Code) {
    this.writer = writer;
    this.id = id;
    this.code = code;
  }

  add(other: Operand): Value {
    return this.writer.operate(f64x2.add, this, other);
  }

  sub(other: Operand): Value {
    return this.writer.operate(f64x2.sub, this, other);
  }

  mul(other: Operand): Value {
    return other === 1 ? this : this.writer.operate(f64x2.mul, this, other);
  }

  div(other: Operand): Value {
    return other === 1 ? this : this.writer.operate(f64x2.div, this, other);
  }

  reciprocal(): Value {
    return this.writer.operate(f64x2.div, 1, this);
  }

  neg(): Value {
    return this.writer.operate(f64x2.neg, this);
  }

  abs(): Value {
    return this.writer.operate(f64x2.abs, this);
  }

  sqrt(): Value {
    return this.writer.operate(f64x2.sqrt, this);
  }

  floor(): Value {
    return this.writer.operate(f64x2.floor, this);
  }

  round(): Value {
    return this.writer.operate(f64x2.nearest, this);
  }

  /** The nearest float32. */
  fround(): Value {
    return this.writer.operate(f64x2.fromF32, this.writer.operate(f64x2.toF32, this));
  }

  /** Where either is NaN, `min` and `max` give this value. */
  min(other: Operand): Value {
    return this.writer.operate(f64x2.pmin, this, other);
  }

  max(other: Operand): Value {
    return this.writer.operate(f64x2.pmax, this, other);
  }

  lt(other: Operand): Value {
    return this.writer.operate(f64x2.lt, this, other);
  }

  le(other: Operand): Value {
    return this.writer.operate(f64x2.le, this, other);
  }

  gt(other: Operand): Value {
    return this.writer.operate(f64x2.lt, other, this);
  }

  ge(other: Operand): Value {
    return this.writer.operate(f64x2.le, other, this);
  }

  eq(other: Operand): Value {
    return this.writer.operate(f64x2.eq, this, other);
  }

  ne(other: Operand): Value {
    return this.writer.operate(f64x2.ne, this, other);
  }

  /** Of a mask and a number: that number where the mask holds, and otherwise 0. */
  and(other: Operand): Value {
    return this.writer.operate(v128.and, this, other);
  }

  /** 0, or false, where `mask` holds. */
  unless(mask: Value): Value {
    return this.writer.operate(v128.andNot, this, mask);
  }

  or(other: Operand): Value {
    return this.writer.operate(v128.or, this, other);
  }

  not(): Value {
    return this.writer.operate(v128.not, this);
  }

  /** Of a mask. */
  select(where: Operand, elsewhere: Operand): Value {
    return this.writer.operate(v128.bitselect, where, elsewhere, this);
  }
}
