/** Equations of motion as plain sums of products. Nothing here uses the model layer, which is what these systems examine. */
import type { TrueTerm } from "./truth.ts";

/** Positions, their rates, and the inputs as they act: after any delay and lag. */
export interface Point {
  readonly q: ArrayLike<number>;
  readonly v: ArrayLike<number>;
  readonly u: ArrayLike<number>;
}

export interface Factor {
  readonly text: string;
  at(point: Point): number;
}

export interface Coordinate {
  readonly name: string;
  readonly rate: string;
  readonly kind: "position" | "angle";
  /** Typical values of its inertia and its amplitude. Friction and inputs are sized by them. */
  readonly inertia: number;
  readonly size: number;
  /** Its joint moves at Σ joint[j] v[j]. Without it, at the coordinate's own rate. */
  readonly joint?: readonly number[];
}

/** `value` × the factors, and × the acceleration of the coordinate `accelerates` if there is one. */
export interface Product {
  readonly value: number;
  readonly factors: readonly Factor[];
  readonly accelerates?: number;
}

/** The products of each coordinate add up to zero: they are its forces, less its row of M(q) q''. */
export class Mechanism {
  readonly coordinates: readonly Coordinate[];
  /** A typical angular frequency, in rad/s. */
  readonly frequency: number;
  private readonly sums: Map<string, Product>[];

  constructor(coordinates: readonly Coordinate[], frequency: number) {
    this.coordinates = coordinates;
    this.frequency = frequency;
    this.sums = coordinates.map(() => new Map());
  }

  q(i: number): Factor {
    return { text: this.coordinates[i].name, at: ({ q }) => q[i] };
  }

  v(i: number): Factor {
    return { text: this.coordinates[i].rate, at: ({ v }) => v[i] };
  }

  /** The sine or cosine of Σ k[i] q[i], as a sign and factors, with the first multiple made positive. */
  wave(name: "sin" | "cos", k: readonly number[]): [sign: number, ...Factor[]] {
    const sign = Math.sign(k.find((each) => each !== 0) ?? 0);
    if (sign === 0) return [+(name === "cos")];
    const parts = k.flatMap((each, i) => (each === 0 ? [] : [{ i, times: sign * each }]));
    const angle = parts
      .map(
        ({ i, times }) =>
          `${times < 0 ? "-" : "+"} ${Math.abs(times) > 1 ? `${Math.abs(times)}*` : ""}${this.q(i).text}`,
      )
      .join(" ");
    const wave = Math[name];
    const at = ({ q }: Point): number => wave(parts.reduce((sum, { i, times }) => sum + times * q[i], 0));
    return [name === "sin" ? sign : 1, { text: `${name}(${angle.slice(2)})`, at }];
  }

  /** Adds the product of `parts` to the forces on coordinate `i`. */
  force(i: number, ...parts: readonly (number | Factor)[]): this {
    return this.add(i, parts, undefined);
  }

  /** Adds the product of `parts` to M[i][j]. */
  mass(i: number, j: number, ...parts: readonly (number | Factor)[]): this {
    return this.add(i, [-1, ...parts], j);
  }

  balances(): Product[][] {
    return this.sums.map((sum) => [...sum.values()]);
  }

  /** For each coordinate: the terms of `rate' = Σ terms`, after dividing by the constant part of its own inertia. */
  equations(): Product[][] {
    return this.sums.map((sum, i) => {
      const own = sum.get(`${i}:`) as Product;
      return [...sum.values()]
        .filter((each) => each !== own)
        .map((each) => ({ ...each, value: -each.value / own.value }))
        .filter(({ value }) => Math.abs(value) > CANCELLED);
    });
  }

  terms(): TrueTerm[] {
    return this.equations().flatMap((products, i) =>
      products.map(({ value, factors, accelerates }) => {
        const acceleration = accelerates === undefined ? [] : [`${this.coordinates[accelerates].rate}'`];
        const term = [...factors.map(({ text }) => text), ...acceleration].join("*") || "1";
        return { variable: this.coordinates[i].rate, term, value };
      }),
    );
  }

  private add(i: number, parts: readonly (number | Factor)[], accelerates: number | undefined): this {
    const factors = parts.filter((each) => typeof each !== "number").sort((a, b) => (a.text < b.text ? -1 : 1));
    const value = parts.filter((each) => typeof each === "number").reduce((a, b) => a * b, 1);
    const key = `${accelerates}:${factors.map(({ text }) => text)}`;
    this.sums[i].set(key, { value: value + (this.sums[i].get(key)?.value ?? 0), factors, accelerates });
    return this;
  }
}

/** What rounding leaves of terms that cancel. */
const CANCELLED = 1e-11;

/** Solves the equations for the accelerations, by Gauss-Jordan elimination. Each factor is evaluated once. */
export function solverOf(equations: readonly (readonly Product[])[]): (point: Point) => number[] {
  const n = equations.length;
  const distinct = [...new Map(equations.flat().flatMap(({ factors }) => factors.map((f) => [f.text, f]))).values()];
  const entries = equations.flatMap((terms, row) =>
    terms.map(({ value, factors, accelerates }) => ({
      cell: row * (n + 1) + (accelerates ?? n),
      value: accelerates === undefined ? value : -value,
      places: factors.map(({ text }) => distinct.findIndex((each) => each.text === text)),
    })),
  );
  const [values, cells] = [new Float64Array(distinct.length), new Float64Array(n * (n + 1))];
  return (point) => {
    for (let f = 0; f < values.length; f++) values[f] = distinct[f].at(point);
    for (let cell = 0; cell < cells.length; cell++) cells[cell] = +(cell % (n + 2) === 0);
    for (const { cell, value, places } of entries) {
      let product = value;
      for (const place of places) product *= values[place];
      cells[cell] += product;
    }
    for (let k = 0; k < n; k++) {
      for (let i = 0; i < n; i++) {
        const share = i === k ? 0 : cells[i * (n + 1) + k] / cells[k * (n + 2)];
        for (let j = k; j <= n; j++) cells[i * (n + 1) + j] -= share * cells[k * (n + 1) + j];
      }
    }
    return equations.map((_, i) => cells[i * (n + 1) + n] / cells[i * (n + 2)]);
  };
}
