/**
 * The derivatives of one step of the equations, for a fixed number of rows: with respect to the state, and to forces that act
 * within the step. They are exact, by the adjoint of the integrator's stages. An integrator with substeps is stood in for by
 * one step of Runge-Kutta, and walls and saturations are left out. Matrices count the moving variables, in their order.
 */
import { differentiation } from "../../../numerics/expression/differentiate.ts";
import type { Expression } from "../../../numerics/expression/expression.ts";
import { Program } from "../../../numerics/expression/program.ts";
import { addScaled } from "../../../numerics/least-squares.ts";
import { type Equations, parametersOf } from "./equations.ts";
import { isSingleStage, STAGES, type Stage } from "./integrator.ts";
import { withSticking } from "./sticking.ts";
import { type Conditions, primed, type Symbols } from "./symbols.ts";
import { vectorFieldOf } from "./vector-field.ts";

/** Each entry is a column over the rows, a number that they all share, or 0. */
export type Matrix = (Float64Array | number)[][];

/** One evaluation of the forces within the step. */
export interface StagePoint {
  /** Every symbol's column there, the derivatives' too. */
  readonly columns: ReadonlyMap<string, Float64Array>;
  /** [i][j]: what a unit force on variable j there adds to variable i at the step's end. */
  influence: Matrix;
}

/** into += factor × a × b, entry by entry. */
export function addProduct(
  into: Float64Array,
  factor: number,
  a: Float64Array | number,
  b: Float64Array | number,
): void {
  if (typeof a === "number") {
    if (typeof b !== "number") addScaled(into, factor * a, b);
    else for (let row = 0; row < into.length; row++) into[row] += factor * a * b;
  } else if (typeof b === "number") addScaled(into, factor * b, a);
  else for (let row = 0; row < into.length; row++) into[row] += factor * a[row] * b[row];
}

export class Linearisation {
  /** [rows, n, n]: the Jacobian of the next state. */
  readonly transition: Float64Array;
  /** [rows, n, n]: row j is the change of the next state when 1 is added to the derivative of variable j throughout the step. */
  readonly directions: Float64Array;
  readonly points: readonly StagePoint[];
  private readonly symbols: Symbols;
  private readonly rows: number;
  private readonly stages: readonly (Stage & { readonly moves: readonly boolean[] })[];
  private readonly columns: ReadonlyMap<string, Float64Array>;
  /** The derivatives, their Jacobian and the inverse mass matrix, in that order; and the program that gives them. */
  private readonly expressions: readonly Expression[];
  private readonly program: Program;
  /** Columns are handed out anew in each run, in the same order. */
  private readonly pool: Float64Array[] = [];
  private used = 0;

  constructor(symbols: Symbols, equations: Equations, rows: number, field = vectorFieldOf(equations, symbols)) {
    const { moving, variables, groups } = symbols;
    const { integrator } = equations;
    this.symbols = symbols;
    this.rows = rows;
    [this.transition, this.directions] = [0, 1].map(() => new Float64Array(rows * moving.length ** 2));
    this.stages = STAGES[isSingleStage(integrator) ? integrator.method : "rk4"].map((stage) => ({
      ...stage,
      moves: moving.map((i) => !stage.only || groups[i] === stage.only),
    }));
    const slopes = moving.map((j) => differentiation(variables[j].name));
    const { derivatives, mobility } =
      integrator.method === "rk4" ? withSticking(field.derivatives, field.mobility, symbols, symbols.layout.dt) : field;
    this.expressions = [
      ...moving.map((i) => derivatives[i]),
      ...moving.flatMap((i) => slopes.map((slope) => slope(derivatives[i]))),
      ...moving.flatMap((i) => moving.map((j) => mobility[i][j])),
    ];
    this.columns = symbols.columns(rows);
    this.program = new Program(this.expressions, this.columns, rows).assign(parametersOf(equations));
    this.points = this.stages.map(() => {
      const own = moving.flatMap((i) => [variables[i].name, primed(variables[i].name)]);
      return {
        columns: new Map([...this.columns, ...own.map((name) => [name, new Float64Array(rows)] as const)]),
        influence: [],
      };
    });
  }

  /** Gives every parameter another value. */
  assign(parameters: ReadonlyMap<string, number>): this {
    this.program.assign(parameters);
    return this;
  }

  run(conditions: Conditions): this {
    const { stages, symbols } = this;
    const { dt } = symbols.layout;
    const n = symbols.moving.length;
    this.used = 0;
    symbols.load(this.columns, conditions);
    const local = stages.map((_, m) => this.evaluateStage(m));

    // G_m is the slope of the next state with respect to stage m's derivatives, and H_m with respect to its state.
    const [identity, G, H]: [Matrix, Matrix[], Matrix[]] = [this.matrix((i, j) => +(i === j)), [], []];
    for (let m = stages.length - 1; m >= 0; m--) {
      const later = stages.flatMap(({ from }, l) => (from[m] ? [[dt * from[m], H[l]] as const] : []));
      const parts = [[dt * stages[m].weight, identity] as const, ...later];
      G[m] = this.matrix((i, j) =>
        stages[m].moves[j] ? this.total(parts.map(([share, each]) => [share, each[i][j]])) : 0,
      );
      const times = (right: Matrix): Matrix =>
        this.matrix((i, j) => this.total(G[m][i].map((entry, k) => [entry, right[k][j]])));
      H[m] = times(local[m].jacobian);
      this.points[m].influence = times(local[m].mobility);
    }
    for (let i = 0; i < n; i++) {
      for (let j = 0; j < n; j++) {
        this.scatter(this.total([identity, ...H].map((each) => [1, each[i][j]])), this.transition, i * n + j);
        this.scatter(this.total(G.map((each) => [1, each[i][j]])), this.directions, j * n + i);
      }
    }
    return this;
  }

  private evaluateStage(m: number): Record<"jacobian" | "mobility", Matrix> {
    const { stages, points, columns, expressions } = this;
    const { moving, variables, layout } = this.symbols;
    const n = moving.length;
    const at = (point: number, name: string): Float64Array => points[point].columns.get(name) as Float64Array;
    for (const [k, i] of moving.entries()) {
      const { name } = variables[i];
      const state = columns.get(name) as Float64Array;
      if (m > 0) state.set(at(0, name));
      for (const [l, share] of stages[m].from.entries()) {
        if (share !== 0 && stages[l].moves[k]) addScaled(state, layout.dt * share, at(l, primed(name)));
      }
      at(m, name).set(state);
    }
    if (!stages[m].moves.includes(true)) return { jacobian: this.matrix(() => 0), mobility: this.matrix(() => 0) };
    const outputs = this.program.run();
    for (const [k, i] of moving.entries()) at(m, primed(variables[i].name)).set(outputs[k]);
    const [jacobian, mobility] = [n, n + n * n].map((first) =>
      this.matrix((i, j) => {
        const expression = stages[m].moves[i] ? expressions[first + i * n + j] : 0;
        return typeof expression === "number" ? expression : this.total([[1, outputs[first + i * n + j]]], true);
      }),
    );
    return { jacobian, mobility };
  }

  private matrix(entryAt: (i: number, j: number) => Matrix[0][0]): Matrix {
    const { moving } = this.symbols;
    return moving.map((_, i) => moving.map((_, j) => entryAt(i, j)));
  }

  /** The sum of the products of `pairs`. It is a number where they all are, and may be one of the columns unless it `copies`. */
  private total(pairs: readonly (readonly [Matrix[0][0], Matrix[0][0]])[], copies = false): Matrix[0][0] {
    const present = pairs.filter(([a, b]) => a !== 0 && b !== 0);
    if (present.every(([a, b]) => typeof a === "number" && typeof b === "number"))
      return present.reduce((sum, [a, b]) => sum + (a as number) * (b as number), 0);
    if (!copies && present.length === 1 && present[0].includes(1)) return present[0][present[0][0] === 1 ? 1 : 0];
    this.pool[this.used] ??= new Float64Array(this.rows);
    const column = this.pool[this.used++].fill(0);
    for (const [a, b] of present) addProduct(column, 1, a, b);
    return column;
  }

  private scatter(entry: Matrix[0][0], into: Float64Array, first: number): void {
    const stride = this.symbols.moving.length ** 2;
    if (typeof entry === "number") for (let at = first; at < into.length; at += stride) into[at] = entry;
    else for (let row = 0; row < entry.length; row++) into[row * stride + first] = entry[row];
  }
}
