/**
 * Sparse regression by beam search: finds the subset of columns with the least extended Bayesian information criterion
 * (EBIC),
 *
 *     rows × log(mean squared residual) + Σ penalty of each chosen column.
 */
import { addScaled, DEPENDENT, dot, factorise } from "./least-squares.ts";

const BEAM = 24;
/** The search ends once this many sizes in a row have done worse than a smaller one. */
const PATIENCE = 3;

export interface SubsetProblem {
  readonly columns: readonly Float64Array[];
  readonly target: Float64Array;
  /** For each column, its penalty: see `ebicPenalty`. */
  readonly penalties: readonly number[];
  /** How many independent rows there are. */
  readonly rows: number;
  /** An error at or below this root mean square is rounding, and not worth another term. */
  readonly floor: number;
  readonly maxTerms: number;
  /** A column is passed over unless it keeps this share of its length once those already chosen are taken out. */
  readonly distinct?: number;
}

export interface Subset {
  /** Ascending column numbers. */
  readonly chosen: readonly number[];
  /** Its EBIC, on the scale of −2 log likelihood: lower is better. */
  readonly score: number;
}

/**
 * A term's penalty in the EBIC: log(rows) for its coefficient, and 2 log(poolSize) for being chosen among so many
 * terms.
 */
export function ebicPenalty(poolSize: number, rows: number): number {
  return Math.log(rows) + 2 * Math.log(poolSize);
}

/**
 * The EBIC. As in AICc, the penalties are multiplied by rows / (rows − terms − 1), which rises steeply as the rows run
 * out.
 */
export function descriptionLength(
  meanSquare: number,
  penalties: readonly number[],
  rows: number,
  floor: number,
): number {
  const spare = rows - penalties.length - 1;
  if (penalties.length > 0 && spare < 1) return Infinity;
  const penalty = penalties.reduce((sum, each) => sum + each, 0);
  return rows * Math.log(Math.max(meanSquare, floor * floor, 1e-300)) + (penalty && (penalty * rows) / spare);
}

/** A subset, with every column and (last) the target less what the subset explains of them. */
interface Node extends Subset {
  readonly rest: readonly Float64Array[];
}

function without(rest: readonly Float64Array[], direction: Float64Array): Float64Array[] {
  const square = dot(direction, direction);
  return rest.map((column) => {
    const shorter = column.slice();
    addScaled(shorter, -dot(column, direction) / square, direction);
    return shorter;
  });
}

/** The best subset found of each size, best first. The empty subset is always among them. */
export function searchSubsets(problem: SubsetProblem): Subset[] {
  const { columns, target, penalties, rows, floor, maxTerms, distinct = DEPENDENT } = problem;
  const count = columns.length;
  const short = factorise([...columns, target]).r;
  const scored = (chosen: readonly number[], squares: number): Subset => {
    const chosenPenalties = chosen.map((j) => penalties[j]);
    return { chosen, score: descriptionLength(squares / target.length, chosenPenalties, rows, floor) };
  };
  const negligible = short.map((column) => distinct ** 2 * dot(column, column));

  const best: Subset[] = [scored([], dot(target, target))];
  let beam: Node[] = [{ ...best[0], rest: short }];
  while (beam.length > 0 && best.length <= maxTerms) {
    const children: { parent: Node; added: number; score: number }[] = [];
    for (const parent of beam) {
      const left = parent.rest[count];
      const squares = dot(left, left);
      const chosenPenalties = [...parent.chosen.map((j) => penalties[j]), 0];
      for (let added = 0; added < count; added++) {
        const square = dot(parent.rest[added], parent.rest[added]);
        if (square <= negligible[added] || parent.chosen.includes(added)) continue;
        // The subtraction cannot resolve less than a rounding error of what was left.
        const rest = Math.max(squares - dot(parent.rest[added], left) ** 2 / square, 1e-15 * squares);
        chosenPenalties[chosenPenalties.length - 1] = penalties[added];
        const score = descriptionLength(rest / target.length, chosenPenalties, rows, floor);
        if (score < Infinity) children.push({ parent, added, score });
      }
    }
    const next = new Map<string, Node>();
    for (const { parent, added, score } of children.sort((a, b) => a.score - b.score)) {
      if (next.size === BEAM) break;
      const chosen = [...parent.chosen, added].sort((a, b) => a - b);
      if (!next.has(chosen.join()))
        next.set(chosen.join(), { chosen, score, rest: without(parent.rest, parent.rest[added]) });
    }
    beam = [...next.values()];
    if (beam.length > 0) best.push({ chosen: beam[0].chosen, score: beam[0].score });
    if (best.slice(-PATIENCE).every(({ score }) => score > Math.min(...best.map((each) => each.score)))) break;
  }

  // An early pick can be made needless by later ones, so each subset is also tried without each of its terms.
  for (let size = best.length - 1; size > 1; size--) {
    for (const dropped of best[size].chosen) {
      const chosen = best[size].chosen.filter((j) => j !== dropped);
      const left = factorise([...chosen.map((j) => short[j]), short[count]]).r[size - 1][size - 1];
      const smaller = scored(chosen, left * left);
      if (smaller.score < best[size - 1].score) best[size - 1] = smaller;
    }
  }
  return best.sort((a, b) => a.score - b.score);
}
