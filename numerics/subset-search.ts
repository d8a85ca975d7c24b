/**
 * Sparse regression: finds the subset of columns with the least information criterion. It works on the columns' inner
 * products. Forward selection with a beam, or backward elimination, gives starts for a local search that adds, drops and swaps.
 */
import { addCombination, addScaled } from "./least-squares.ts";

/** The subsets that are kept at each size, and the worse neighbours from which the local search tries to get further. */
const BEAM = 8;
/** Forward selection ends once this many sizes in a row have done worse than a smaller one. */
const PATIENCE = 3;
/** Inner products resolve no less than this share of a column's square. */
const RESOLUTION = 1e-12;

/** The criterion of a fit with this sum of squared errors, sum of penalties and number of columns. Lower is better. */
export type Criterion = (squares: number, penalty: number, size: number) => number;

export interface SubsetProblem {
  /** The inner products of the columns and, last, of the target. */
  readonly gram: readonly Float64Array[];
  readonly penalties: readonly number[];
  readonly criterion: Criterion;
  /** What each column adds to the criterion's value, whatever the subset's size. */
  readonly costs?: readonly number[];
  /** Columns that every subset has. */
  readonly forced?: readonly number[];
  /** Where the target is the residual of an earlier fit: that fit's coefficients. Results include them. */
  readonly origin?: ArrayLike<number>;
}

/** A column to add and one to drop, either of which may be -1, and the score after that. */
export interface Move {
  readonly added: number;
  readonly dropped: number;
  readonly score: number;
}

/** The penalty of the extended Bayesian information criterion (EBIC) for one coefficient, chosen among `poolSize` columns. */
export const ebicPenalty = (poolSize: number, rows: number): number => Math.log(rows) + 2 * Math.log(poolSize);

/** As in AICc, penalties are multiplied by this, which rises steeply as the rows run out. */
export const smallSampleFactor = (rows: number, size: number): number =>
  size === 0 ? 1 : rows - size >= 2 ? rows / (rows - size - 1) : Infinity;

/** The EBIC where the noise's variance is unknown. An error below `floor` in each row is not worth another column. */
export const ebic =
  (rows: number, floor: number): Criterion =>
  (squares, penalty, size) =>
    rows * Math.log(Math.max(squares / rows, floor * floor, 1e-300)) + penalty * smallSampleFactor(rows, size);

/** The least-squares fit of one subset. */
export class Subset {
  /** Without any column that depends on those before it. */
  readonly chosen: number[] = [];
  readonly squares: number;
  readonly score: number;
  private readonly problem: SubsetProblem;
  private readonly penalty: number;
  private readonly cost: number;
  /** The rows of the Cholesky factor, each over all columns; and the target's entry in each. */
  private readonly rows: Float64Array[] = [];
  private readonly parts: number[] = [];
  /** For each column, once the chosen ones are taken out: its square, and its inner product with the target. */
  private readonly rest: Float64Array;
  private readonly overlap: Float64Array;
  private knownKey: string | undefined;

  /** The first `shared` columns are those that `parent` chose first, and their rows are taken from it. */
  constructor(problem: SubsetProblem, columns: readonly number[], parent?: Subset, shared = 0) {
    const { gram, penalties, criterion, origin = [] } = problem;
    const count = penalties.length;
    const { chosen, rows } = this;
    this.problem = problem;
    // One allocation holds them all, since a search makes many subsets.
    const memory = new Float64Array((columns.length - shared + 3) * (count + 1));
    let used = 0;
    const take = (length: number): Float64Array => {
      used += length;
      return memory.subarray(used - length, used);
    };
    const [rest, factors, target] = [take(count), take(count), take(count + 1)];
    this.rest = rest;
    for (let j = 0; j < count; j++) rest[j] = gram[j][j];
    for (const j of columns) {
      if (!(rest[j] > RESOLUTION * gram[j][j])) continue;
      const row = parent && rows.length < shared ? parent.rows[rows.length] : take(count);
      if (rows.length >= shared) {
        for (let k = 0, own = gram[j]; k < count; k++) row[k] = own[k];
        for (let k = 0; k < rows.length; k++) factors[k] = -rows[k][j];
        addCombination(row, factors, rows);
        for (let k = 0, scale = 1 / Math.sqrt(rest[j]); k < count; k++) row[k] *= scale;
      }
      for (let k = 0; k < count; k++) rest[k] -= row[k] * row[k];
      rows.push(row);
      chosen.push(j);
    }
    target.set(gram[count]);
    const returned = Array.from(origin, (_, j) => j).filter((j) => origin[j] !== 0 && !this.chosen.includes(j));
    for (const j of returned) addScaled(target, origin[j], gram[j]);
    const whole = returned.reduce((sum, j) => sum + origin[j] * target[j], target[count]);
    this.overlap = target.subarray(0, count);
    for (const [k, row] of this.rows.entries()) {
      this.parts.push(this.overlap[this.chosen[k]] / row[this.chosen[k]]);
      addScaled(this.overlap, -this.parts[k], row);
    }
    this.squares = Math.max(
      this.parts.reduce((left, part) => left - part * part, whole),
      RESOLUTION * whole,
    );
    this.penalty = this.chosen.reduce((sum, j) => sum + penalties[j], 0);
    this.cost = this.chosen.reduce((sum, j) => sum + (problem.costs?.[j] ?? 0), 0);
    this.score = criterion(this.squares, this.penalty, this.chosen.length) + this.cost;
  }

  get key(): string {
    this.knownKey ??= this.chosen.toSorted((a, b) => a - b).join();
    return this.knownKey;
  }

  /** In the order of `chosen`. */
  get coefficients(): number[] {
    const { origin } = this.problem;
    return this.solve(this.parts).map((value, k) => value + (origin?.[this.chosen[k]] ?? 0));
  }

  /** The inverse of the chosen columns' inner products. */
  inverse(): number[][] {
    const factor = this.inverseFactor();
    return factor.map((_, i) => factor.map((_, j) => factor.reduce((sum, each) => sum + each[i] * each[j], 0)));
  }

  after({ added, dropped }: Move): Subset {
    const { problem, chosen } = this;
    const columns = [...chosen.filter((j) => j !== dropped), ...(added < 0 ? [] : [added])];
    return new Subset(problem, columns, this, dropped < 0 ? chosen.length : chosen.indexOf(dropped));
  }

  /** The best `count` moves, best first. With `addsOnly`, no column is dropped. */
  moves(count: number, addsOnly = false): Move[] {
    const { gram, penalties, criterion, costs, forced = [] } = this.problem;
    const { chosen, rest, overlap, rows } = this;
    let [best, worst]: [Move[], number] = [[], Infinity];
    const trimmed = (): Move[] => best.sort(byScore).slice(0, count);
    const offer = (added: number, dropped: number, score: number): void => {
      if (!(score < worst) || best.push({ added, dropped, score }) < 2 * count) return;
      best = trimmed();
      worst = best[count - 1].score;
    };
    const isChosen = new Uint8Array(rest.length);
    for (const j of chosen) isChosen[j] = 1;
    /** Dropping a column gives each other one back its part along `freed`, and the target `part`. */
    const offerAll = (dropped: number, freed: Float64Array, part: number): void => {
      const squares = this.squares + part * part;
      const [penalty, size] = [this.penalty - (penalties[dropped] ?? 0), chosen.length - +(dropped >= 0)];
      const cost = this.cost - (costs?.[dropped] ?? 0);
      if (dropped >= 0) offer(-1, dropped, criterion(squares, penalty, size) + cost);
      for (let j = 0; j < rest.length; j++) {
        const square = rest[j] + freed[j] * freed[j];
        if (isChosen[j] || !(square > RESOLUTION * gram[j][j])) continue;
        const left = Math.max(squares - (overlap[j] + freed[j] * part) ** 2 / square, RESOLUTION * squares);
        offer(j, dropped, criterion(left, penalty + penalties[j], size + 1) + cost + (costs ? costs[j] : 0));
      }
    };
    const freed = new Float64Array(rest.length);
    offerAll(-1, freed, 0);
    if (addsOnly) return trimmed();
    const { coefficients } = this;
    const factor = this.inverseFactor();
    const factors = new Float64Array(rows.length);
    for (const [i, dropped] of chosen.entries()) {
      if (forced.includes(dropped)) continue;
      const length = Math.hypot(...factor.map((each) => each[i]));
      for (let k = i; k < rows.length; k++) factors[k] = factor[k][i] / length;
      addCombination(freed.fill(0), factors, rows, i);
      offerAll(dropped, freed, coefficients[i] / length);
    }
    return trimmed();
  }

  /** The columns of the Cholesky factor's inverse. */
  private inverseFactor(): number[][] {
    const { chosen } = this;
    return chosen.map((_, k) =>
      this.solve(
        chosen.map((_, l) => (k === l ? 1 : 0)),
        k + 1,
      ),
    );
  }

  /** Back substitution through the Cholesky factor. The parts from `end` on are zeros. */
  private solve(parts: readonly number[], end = parts.length): number[] {
    const { rows, chosen } = this;
    const values = [...parts];
    for (let k = end - 1; k >= 0; k--) {
      const row = rows[k];
      let value = values[k];
      for (let l = k + 1; l < end; l++) value -= row[chosen[l]] * values[l];
      values[k] = value / row[chosen[k]];
    }
    return values;
  }
}

const byScore = (a: { score: number }, b: { score: number }): number => a.score - b.score || 0;

/** The best subset of each size that forward selection finds from `start`, best first. */
function selectForward(start: Subset): Subset[] {
  const best = [start];
  for (let beam = [start]; ; ) {
    const children = beam.flatMap((parent) => parent.moves(BEAM, true).map((move) => ({ ...move, parent })));
    const next = new Map<string, Subset>();
    for (const { parent, ...move } of children.sort(byScore)) {
      const key = [...parent.chosen, move.added].sort((a, b) => a - b).join();
      if (next.size < BEAM && !next.has(key)) next.set(key, parent.after(move));
    }
    beam = [...next.values()];
    if (beam.length === 0) return best.sort(byScore);
    best.push(beam[0]);
    const least = Math.min(...best.map(({ score }) => score));
    if (best.slice(-PATIENCE).every(({ score }) => score > least)) return best.sort(byScore);
  }
}

/** The best subset on the way from all the columns to none. A slight ridge lets it start from columns that depend on each other. */
export function eliminateBackward(problem: Omit<SubsetProblem, "costs">): number[] {
  const { gram, penalties, criterion, forced = [] } = problem;
  const count = penalties.length;
  // The sweep operator: with a set of columns swept, the last row holds their coefficients and the sum of squares.
  const table = gram.map((row, j) => row.with(j, row[j] * (j < count ? 1 + 10 * RESOLUTION : 1)));
  const sweep = (k: number, sign: number, rows: readonly number[] = [...table.keys()]): void => {
    const pivot = table[k].slice();
    for (const i of rows) {
      const row = table[i];
      if (i !== k) addScaled(row, -pivot[i] / pivot[k], pivot);
      row[k] = table[k][i] = i === k ? -1 / pivot[k] : (sign * pivot[i]) / pivot[k];
    }
  };
  let chosen = [...penalties.keys()].filter((j) => {
    const isIndependent = table[j][j] > RESOLUTION * gram[j][j];
    if (isIndependent) sweep(j, 1);
    return isIndependent;
  });
  let best = { chosen, score: Infinity };
  for (;;) {
    const [squares, penalty] = [table[count][count], chosen.reduce((sum, j) => sum + penalties[j], 0)];
    const score = criterion(squares, penalty, chosen.length);
    if (score <= best.score) best = { chosen, score };
    const drops = chosen
      .filter((j) => !forced.includes(j))
      .map((j) => ({ j, score: criterion(squares - table[count][j] ** 2 / table[j][j], -penalties[j], 0) }));
    const [drop] = drops.sort(byScore);
    if (!drop) return best.chosen;
    chosen = chosen.filter((j) => j !== drop.j);
    sweep(drop.j, -1, [...chosen, count]);
  }
}

/** The local optima that are found from the columns in `start`, best first. */
export function searchSubsets(problem: SubsetProblem, start: readonly number[] = []): Subset[] {
  const { forced = [] } = problem;
  const optima = new Map<string, Subset>();
  const descend = (from: Subset, avoided?: string): Subset => {
    const known = optima.get(from.key);
    if (known) return known;
    const better = from.moves(2).filter(({ score }) => score < from.score - 1e-6);
    let next: Subset | undefined;
    for (const move of better) {
      const each = next ?? from.after(move);
      if (each.score < from.score && each.key !== avoided) next = each;
    }
    const optimum = next ? descend(next, avoided) : from;
    if (next || !avoided) optima.set(from.key, optimum);
    return optimum;
  };
  const first = new Subset(problem, [...new Set([...forced, ...start])]);
  const found = [first, ...selectForward(first).slice(0, PATIENCE)].map((each) => descend(each)).sort(byScore);
  // One column can often stand for two, which no single move shows. So the search also goes on from worse neighbours.
  for (let best: Subset | undefined; best !== found[0]; found.sort(byScore)) {
    [best] = found;
    const moves = best.moves(BEAM * (best.chosen.length + 1));
    // The best few may all concern the same columns, so each column's own best swap is tried too.
    const swaps = best.chosen.flatMap((j) => moves.find(({ added, dropped }) => added >= 0 && dropped === j) ?? []);
    for (const move of new Set([...moves.slice(0, BEAM), ...swaps])) found.push(descend(best.after(move), best.key));
  }
  return [...new Map(found.map((each) => [each.key, each])).values()];
}
