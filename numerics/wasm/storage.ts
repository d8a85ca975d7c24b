/** What a kernel reads and writes: the caller's arrays of rows, tables of constants, and a list for each row. */
import { type Address, type Code, f64, f64x2, i32, local, v128 } from "./encoding.ts";
import type { Operand, Value } from "./value.ts";
import { LANES, type Variable, type Writer } from "./writer.ts";

/** Adding it to a small whole number leaves that number in the lowest bits. */
const INTEGER_BIAS = 2 ** 52;

/** For each lane, `index` × `bytes` as an i32. An inactive row may hold anything, so the index is kept below `count`. */
function offsetsOf(writer: Writer, index: Value, count: number, bytes: number): Code[] {
  return writer.once(`offsets ${index.id} ${count} ${bytes}`, () => {
    const { code } = writer.false
      .max(index)
      .min(Math.max(count - 1, 0))
      .add(INTEGER_BIAS);
    return LANES.map((lane) =>
      local.get(writer.local("i32", i32.mul(v128.extractI32(2 * lane, code), i32.const(bytes)))),
    );
  });
}

const gather = ([first, second]: readonly Address[]): Code => v128.loadLane[8](second, v128.load64Splat(first), 1);

export const ELEMENTS = {
  f64: Float64Array,
  f32: Float32Array,
  u8: Uint8Array,
  i32: Int32Array,
  u32: Uint32Array,
} as const;

/** An array of [rows, width]. A kernel sees its elements as float64, but for `u32`, which it only addresses. */
export class Port {
  readonly element: keyof typeof ELEMENTS;
  readonly width: number;
  /** Where the rows in hand lie. It is set once all ports are known. */
  address = 0;
  private readonly writer: Writer;
  private readonly size: 1 | 4 | 8;
  private isRead = false;
  private isWritten = false;
  /** The columns that are written in every row. */
  private readonly filled = new Set<number>();

  constructor(writer: Writer, element: Port["element"], width: number) {
    this.writer = writer;
    this.element = element;
    this.width = width;
    this.size = ELEMENTS[element].BYTES_PER_ELEMENT as Port["size"];
  }

  get rowBytes(): number {
    return this.width * this.size;
  }

  /** Whether the rows must be copied in before a run, and out after it. */
  get directions(): { isInput: boolean; isOutput: boolean } {
    return { isInput: this.isRead || (this.isWritten && this.filled.size < this.width), isOutput: this.isWritten };
  }

  read(column = 0): Value {
    const { writer, size } = this;
    const [first, second] = LANES.map((lane) => this.addressOf(lane, column));
    this.isRead = true;
    if (size === 8) return writer.define(this.width === 1 ? v128.load(first) : gather([first, second]));
    const packed =
      size === 4 && this.width === 1
        ? v128.load(first)
        : v128.loadLane[size](second, v128.loadLane[size](first, writer.false.code, 0), 4 / size);
    return writer.define(this.element === "f32" ? f64x2.fromF32(packed) : f64x2.fromI32(packed));
  }

  /** Of an `f64` port. Two columns at a time take half the instructions. */
  readAll(): Value[] {
    const { writer, width } = this;
    return Array.from({ length: Math.ceil(width / 2) }, (_, pair) => {
      if (2 * pair + 1 === width) return [this.read(width - 1)];
      const [first, second] = LANES.map((lane) => writer.define(v128.load(this.addressOf(lane, 2 * pair))).code);
      this.isRead = true;
      return LANES.map((lane) => writer.define(v128.interleave(lane, first, second)));
    }).flat();
  }

  /** Of an `f64` port: each row's own choice of column. */
  readAt(column: Value): Value {
    const offsets = offsetsOf(this.writer, column, this.width, this.size);
    this.isRead = true;
    const addresses = LANES.map((lane) => this.addressOf(lane, 0));
    return this.writer.define(gather(addresses.map(([base, offset], lane) => [i32.add(base, offsets[lane]), offset])));
  }

  /** In the active rows. */
  write(column: number, operand: Operand): void {
    const { writer, size, element } = this;
    const value = this.merged(column, operand);
    if (size === 8 && this.width === 1) {
      writer.emit(v128.store(this.addressOf(0, 0), value.code));
      return;
    }
    const isFloat = element === "f64" || element === "f32";
    const { code } = element === "f32" ? writer.operate(f64x2.toF32, value) : isFloat ? value : value.add(INTEGER_BIAS);
    for (const lane of LANES)
      writer.emit(v128.storeLane[size](this.addressOf(lane, column), code, isFloat ? lane : (8 * lane) / size));
  }

  /** Of an `f64` or `f32` port. */
  writeAll(operands: readonly Operand[]): void {
    const { writer, width } = this;
    for (let column = 0; column + 1 < width; column += 2) {
      const [first, second] = [column, column + 1].map((each) => this.merged(each, operands[each]).code);
      for (const lane of LANES) {
        const [address, pair] = [this.addressOf(lane, column), v128.interleave(lane, first, second)];
        writer.emit(
          this.size === 8 ? v128.store(address, pair) : f64.store(address, f64x2.extract(0, f64x2.toF32(pair))),
        );
      }
    }
    if (width % 2 === 1) this.write(width - 1, operands[width - 1]);
  }

  /** The address of an element that the caller will read and write with instructions of its own. */
  access(lane: number, column: number): Address {
    this.isRead = this.isWritten = true;
    return this.addressOf(lane, column);
  }

  /** What a column is to hold: `operand` in the active rows. */
  private merged(column: number, operand: Operand): Value {
    const { writer } = this;
    this.isWritten = true;
    if (writer.isConditional) return writer.mask.select(operand, this.read(column));
    this.filled.add(column);
    return writer.of(operand);
  }

  private addressOf(lane: number, column: number): Address {
    const offset = lane * this.rowBytes + column * this.size;
    return [i32.mul(this.writer.row, i32.const(this.rowBytes)), () => this.address + offset];
  }
}

/** `values[index]` in each row. */
export function lookUp(writer: Writer, values: readonly number[], index: Value): Value {
  if (values.every((value) => value === values[0])) return writer.constant(values[0]);
  if (values.length === 2) return index.ge(1).select(values[1], values[0]);
  const address = writer.store(values);
  return writer.define(gather(offsetsOf(writer, index, values.length, 8).map((offset) => [offset, address])));
}

/** The same, among a few values that the kernel has computed. */
export function choose(values: readonly Value[], index: Value): Value {
  return values.reduce((chosen, value, i) => index.eq(i).select(value, chosen));
}

/** A list of records for each row in hand. The caller makes sure that none gets more than `capacity`. */
export class List<Field extends string> {
  readonly length: Variable;
  private readonly writer: Writer;
  private readonly fields: readonly Field[];
  private readonly capacity: number;
  private readonly address: number;
  /** A record of both rows, with the two values of each field side by side. */
  private readonly bytes: number;

  constructor(writer: Writer, fields: readonly Field[], capacity: number) {
    this.writer = writer;
    this.fields = fields;
    this.capacity = capacity;
    this.bytes = 16 * fields.length;
    // An inactive row writes too, just past its last record.
    this.address = writer.reserve((capacity + 1) * this.bytes);
    this.length = writer.variable(0);
  }

  push(record: Readonly<Record<Field, Operand>>): void {
    const { writer } = this;
    const length = this.length.get();
    const offsets = offsetsOf(writer, length, this.capacity + 1, this.bytes);
    for (const [i, field] of this.fields.entries()) {
      const { code } = writer.of(record[field]);
      for (const lane of LANES)
        writer.emit(v128.storeLane[8]([offsets[lane], this.address + 16 * i + 8 * lane], code, lane));
    }
    this.length.set(length.add(1));
  }

  /** Runs `body` on each record in order. It may `set` a field of that record. */
  each(body: (record: Record<Field, Value>, index: Value, set: (field: Field, value: Value) => void) => void): void {
    const { writer, fields } = this;
    const [cursor, index] = [writer.local("i32", i32.const(0)), writer.local("v128", writer.false.code)];
    const addressOf = (field: Field): Address => [local.get(cursor), this.address + 16 * fields.indexOf(field)];
    const read = (field: Field): Value => writer.define(v128.load(addressOf(field)));
    const length = this.length.get();
    writer.while(
      () => writer.define(local.get(index)).lt(length),
      () => {
        const record = Object.fromEntries(fields.map((field) => [field, read(field)])) as Record<Field, Value>;
        const place = writer.define(local.get(index));
        body(record, place, (field, value) =>
          writer.emit(v128.store(addressOf(field), writer.mask.select(value, read(field)).code)),
        );
        writer.emit(
          local.set(index, place.add(1).code),
          local.set(cursor, i32.add(local.get(cursor), i32.const(this.bytes))),
        );
      },
    );
  }
}
