/**
 * Sparse regression of one quantity on a large library of terms. Each round screens the library by what a term would add to
 * the chosen ones, searches the subsets of a shortlist by EBIC, and moves the terms' inner constants by Gauss-Newton.
 */

import { innerProducts } from "../../../numerics/inner-products.ts";
import { addScaled, dot, factorise, leastSquares } from "../../../numerics/least-squares.ts";
import { deviation } from "../../../numerics/moments.ts";
import { roundest } from "../../../numerics/roundest.ts";
import { searchSubsets, smallSampleFactor } from "../../../numerics/subset-search.ts";
import { FORMULAS } from "../../settings/describe.ts";
import { type Feature, grouped, type StepTable, spreadOut } from "./features.ts";

export interface Term extends Feature {
  /** For a term of the state: whether it is read after the step or before, or is the change over it. */
  readonly when?: "after" | "before" | "change";
  /** Constants within it that are to be fitted, such as the place of a target, and its text with others. */
  readonly inner?: { readonly values: readonly number[]; readonly textAt: (values: readonly number[]) => string };
}

export interface Formula {
  readonly terms: readonly (Term & { readonly coefficient: number })[];
  /** The root mean square error on each third of the steps, with the coefficients fitted to the others. */
  readonly error: number;
}

export const CONSTANT: Term = { text: "1", cost: 0 };

/** The steps with the least and the greatest values always count, so that a rare one is not missed. */
const EXTREMES = 25;
const [FOLDS, ITERATIONS, HALVINGS] = [3, 25, 6];

const whole = ({ text, when }: Term): string =>
  when === "before" ? `before(${text})` : when === "change" ? `${text} - before(${text})` : text;

function sumOf(terms: Formula["terms"]): string {
  const texts = terms.map(({ text, coefficient }) => {
    const size = Math.abs(coefficient);
    const factor = text === CONSTANT.text ? `${size}` : size === 1 ? grouped(text) : `${size}*${grouped(text)}`;
    return `${coefficient < 0 ? "-" : "+"} ${factor}`;
  });
  return texts.join(" ").replace(/^\+ /, "").replace(/^- /, "-");
}

function collected(terms: Formula["terms"]): Formula["terms"] {
  const sums = new Map<string, number>();
  for (const { text, coefficient } of terms)
    sums.set(text, Number(((sums.get(text) ?? 0) + coefficient).toPrecision(12)));
  return [...sums].flatMap(([text, coefficient]) => (coefficient === 0 ? [] : [{ text, coefficient, cost: 0 }]));
}

/** The terms that are read before the step stand in one `before`. */
export function textOf({ terms }: Pick<Formula, "terms">): string {
  const at = (...times: Term["when"][]): Formula["terms"] => terms.filter(({ when }) => times.includes(when));
  const earlier = collected([
    ...at("before"),
    ...at("change").map((term) => ({ ...term, coefficient: -term.coefficient })),
  ]);
  const factor = earlier.length === 1 ? earlier[0].coefficient : Math.sign(earlier[0]?.coefficient);
  const inside = sumOf(earlier.map((term) => ({ ...term, coefficient: term.coefficient / factor })));
  const past = earlier.length > 0 ? [{ text: `before(${inside})`, cost: 0, coefficient: factor }] : [];
  const [constant, others] = [true, false].map((is) =>
    at(undefined).filter(({ text }) => (text === CONSTANT.text) === is),
  );
  return sumOf([...constant, ...collected(at("after", "change")), ...past, ...others]) || "0";
}

const rootMeanSquare = (values: Float64Array): number => deviation(values, 0);

function movedTo(term: Term, values: readonly number[]): Term {
  return term.inner ? { ...term, text: term.inner.textAt(values), inner: { ...term.inner, values } } : term;
}

class Regression {
  private readonly table: StepTable;
  private readonly target: Float64Array;
  private readonly floor: number;

  constructor(table: StepTable, target: Float64Array, floor: number) {
    this.table = table;
    this.target = target;
    this.floor = floor;
  }

  columnsOf(terms: readonly Term[]): readonly Float64Array[] {
    return this.table.columns(terms.map(whole));
  }

  errorOf(terms: readonly Term[]): number {
    return rootMeanSquare(leastSquares(this.columnsOf(terms), this.target).residual);
  }

  /** The states before and after a step are much alike, which misleads the search. So each is first tried alone. */
  select(library: readonly Term[], mostTerms: number): Term[] {
    const alone = (["after", "before"] as const).map((time) => library.filter(({ when = time }) => when === time));
    let best = { terms: [CONSTANT], score: Infinity };
    for (const pool of library.some(({ when }) => when) ? [...alone, library] : [library]) {
      const found = this.search(pool, mostTerms);
      if (found.score < best.score) best = found;
      if (best.terms.length <= 2 && this.errorOf(best.terms) <= this.floor) break;
    }
    return best.terms;
  }

  private search(library: readonly Term[], mostTerms: number): { terms: Term[]; score: number } {
    const { target, floor } = this;
    const independent = Math.min(target.length, FORMULAS.independentRows);
    const criterion = (squares: number, penalty: number, size: number): number =>
      size > mostTerms
        ? Infinity
        : independent * Math.log(Math.max(squares / target.length, floor ** 2, 1e-300)) +
          penalty * (size > 1 ? smallSampleFactor(independent, size) : 1);
    const [pool, columns] = [[...library], [...this.columnsOf(library)]];
    const simplest = [...pool.keys()].sort((a, b) => pool[a].cost - pool[b].cost).slice(0, FORMULAS.shortlist);
    const tried = new Set(simplest);
    let best = { chosen: [] as number[], score: Infinity };
    for (let round = 0; round < FORMULAS.rounds; round++) {
      const gains = this.gains(columns, best.chosen.length > 0 ? best.chosen : [pool.indexOf(CONSTANT)]);
      const promising = [...pool.keys()].filter((j) => !tried.has(j)).sort((a, b) => gains[b] - gains[a]);
      for (const j of promising.slice(0, FORMULAS.shortlist)) tried.add(j);
      const list = [...tried];
      const penalties = list.map((j) => Math.log(independent) + 2 * pool[j].cost);
      const gram = innerProducts([...list.map((j) => columns[j]), target]);
      const [{ chosen, score }] = searchSubsets(
        { gram, penalties, criterion },
        best.chosen.map((j) => list.indexOf(j)),
      );
      const isStuck = score > best.score - 1;
      best = { chosen: chosen.map((k) => list[k]), score };
      const terms = best.chosen.map((j) => pool[j]);
      const error = this.errorOf(terms);
      // A term whose inner constants are still wrong may have been passed over, so the most promising few are moved too.
      const hopes = [...pool.keys()]
        .filter((j) => pool[j].inner && !best.chosen.includes(j))
        .sort((a, b) => gains[b] - gains[a]);
      const trials = [terms, ...hopes.slice(0, FOLDS).map((j) => [...terms, pool[j]])];
      const moved = (error > floor ? trials : [])
        .map((each) => this.withInnerFitted(each))
        .filter((each) => this.errorOf(each) < error / FORMULAS.rounding)
        .flatMap((each) => each.filter(({ inner }) => inner));
      for (const term of moved) {
        tried.add(pool.push(term) - 1);
        columns.push(...this.columnsOf([term]));
      }
      if (moved.length === 0 && (isStuck || (error <= floor && round > 0) || promising.length <= FORMULAS.shortlist))
        break;
    }
    return { terms: this.withInnerFitted(best.chosen.sort((a, b) => a - b).map((j) => pool[j])), score: best.score };
  }

  /** Variable projection, with derivatives by finite differences. */
  withInnerFitted(start: readonly Term[]): Term[] {
    let terms = [...start];
    const places = terms.flatMap(({ inner }, j) => inner?.values.map((_, k) => ({ j, k })) ?? []);
    const shifted = (by: (place: number) => number): Term[] =>
      terms.map((term, j) =>
        movedTo(
          term,
          term.inner?.values.map((value, k) => value + by(places.findIndex((p) => p.j === j && p.k === k))) ?? [],
        ),
      );
    for (let iteration = 0; places.length > 0 && iteration < ITERATIONS; iteration++) {
      const columns = this.columnsOf(terms);
      const { coefficients, residual } = leastSquares(columns, this.target);
      const slopes = places.map(({ j, k }, place) => {
        const step = 1e-6 * (Math.abs(terms[j].inner?.values[k] ?? 0) + 0.1);
        const [moved] = this.columnsOf([shifted((each) => (each === place ? step : 0))[j]]);
        return moved.map((value, row) => (coefficients[j] * (value - columns[j][row])) / step);
      });
      const step = leastSquares([...columns, ...slopes], residual).coefficients.subarray(columns.length);
      if (!step.every(Number.isFinite)) break;
      const better = Array.from({ length: HALVINGS }, (_, i) => shifted((place) => step[place] / 2 ** i)).find(
        (each) => this.errorOf(each) < 0.99 * rootMeanSquare(residual),
      );
      if (!better) break;
      terms = better;
    }
    return terms;
  }

  /** What a close fit leaves is often smooth, such as a simulator's own inexactness. This drops the terms that only patch that. */
  pruned(start: readonly Term[]): Term[] {
    const allowed = Math.min(FORMULAS.patching * this.errorOf(start), (FORMULAS.close * deviation(this.target)) / 2);
    for (let terms = [...start]; ; ) {
      const errors = terms.map((_, j) => this.errorOf(terms.toSpliced(j, 1)));
      const least = Math.min(...errors);
      if (!(least <= allowed) || terms.length === 1) return terms;
      terms = terms.toSpliced(errors.indexOf(least), 1);
    }
  }

  /** Each number in turn gets the fewest digits that keep the error near its least, and the later ones are fitted again. */
  rounded(start: readonly Term[]): Formula["terms"] {
    const allowed = Math.max(FORMULAS.rounding * this.errorOf(start), this.floor);
    const shortest = (value: number, keeps: (candidate: number) => boolean): number =>
      Array.from({ length: 10 }, (_, i) => Number(value.toPrecision(i + 1))).find(keeps) ?? value;
    const terms = [...start];
    for (const j of terms.keys()) {
      for (const [k, value] of terms[j].inner?.values.entries() ?? []) {
        const at = (candidate: number): Term => movedTo(terms[j], terms[j].inner?.values.with(k, candidate) ?? []);
        terms[j] = at(shortest(value, (candidate) => this.errorOf(terms.with(j, at(candidate))) <= allowed));
      }
    }
    const [columns, rest] = [this.columnsOf(terms), this.target.slice()];
    return terms.map((term, j) => {
      const later = columns.slice(j + 1);
      const [own, left] = [columns[j], rest].map((each) => leastSquares(later, each).residual);
      const best = dot(own, left) / dot(own, own) || 0;
      const spare = Math.max(allowed ** 2 * rest.length - dot(left, left) + best ** 2 * dot(own, own), 0);
      // What one coefficient uses up of the allowance is no longer there for the others.
      const slack = Math.min(Math.sqrt(spare / dot(own, own) / (terms.length - j)), Math.abs(best) / 2) || 0;
      const coefficient = roundest(best - slack, best + slack);
      addScaled(rest, -coefficient, columns[j]);
      return { ...term, coefficient };
    });
  }

  /** By how much each column would lower the sum of squares, beside the `chosen` ones. */
  private gains(columns: readonly Float64Array[], chosen: readonly number[]): number[] {
    const own = chosen.map((j) => columns[j]);
    const { residual } = leastSquares(own, this.target);
    return innerProducts(columns, [residual, ...factorise(own).q]).map(([overlap, ...parts], j) => {
      const square = dot(columns[j], columns[j]);
      const rest = parts.reduce((left, part) => left - part * part, square);
      return rest > 1e-12 * square ? overlap ** 2 / rest : 0;
    });
  }
}

/** A term that the other folds say nothing about keeps its coefficient. */
function crossValidated(columns: readonly Float64Array[], residual: Float64Array): number {
  const missed = residual.slice();
  for (let fold = 0; fold < FOLDS; fold++) {
    const isHeldOut = (row: number): boolean => Math.floor((row * FOLDS) / residual.length) === fold;
    const kept = (values: Float64Array): Float64Array => values.filter((_, row) => !isHeldOut(row));
    for (const [j, change] of leastSquares(columns.map(kept), kept(residual)).coefficients.entries())
      for (let row = 0; row < missed.length; row++) if (isHeldOut(row)) missed[row] -= change * columns[j][row];
  }
  return Math.max(rootMeanSquare(missed), rootMeanSquare(residual));
}

/** `library` holds `CONSTANT`. No term is sought to explain less than `floor`. */
export function fitFormula(
  table: StepTable,
  target: Float64Array,
  library: readonly Term[],
  floor: number,
  mostTerms: number = FORMULAS.terms,
): Formula {
  const all = [...target.keys()];
  const byValue = all.toSorted((a, b) => target[a] - target[b]);
  const rows = [
    ...new Set([...spreadOut(all, FORMULAS.rows), ...byValue.slice(0, EXTREMES), ...byValue.slice(-EXTREMES)]),
  ];
  const regression = new Regression(
    table.pick(rows),
    Float64Array.from(rows, (row) => target[row]),
    floor,
  );
  const selected = regression.select(deviation(target) > floor ? library : [CONSTANT], mostTerms);
  const terms = regression.rounded(regression.pruned(selected));
  const [columns, residual] = [table.columns(terms.map(whole)), target.slice()];
  for (const [j, { coefficient }] of terms.entries()) addScaled(residual, -coefficient, columns[j]);
  return { terms, error: crossValidated(columns, residual) };
}
