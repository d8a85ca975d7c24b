/** Chooses each equation's terms from the library, and fits their coefficients. */
import { dot, type LeastSquares, leastSquares } from "../../numerics/least-squares.ts";
import { deviation } from "../../numerics/moments.ts";
import type { Random } from "../../numerics/random.ts";
import { descriptionLength, priceOf, searchSubsets } from "../../numerics/subset-search.ts";
import type { Product } from "./alphabet.ts";
import { MAX_TERMS } from "./edits.ts";
import type { Evidence } from "./evidence.ts";
import { libraryFor } from "./library.ts";
import type { Equations, Term } from "./motion.ts";

/** Terms are chosen on at most this many rows. Their coefficients are then fitted on all. */
const SEARCH_ROWS = 2000;

/** One way to write a variable's equation. */
interface Candidate {
  readonly variable: number;
  readonly terms: Term[];
  readonly prices: readonly number[];
}

type Regression = Pick<LeastSquares, "influence"> & { readonly terms: Term[] };

function regress(evidence: Evidence, variable: number, products: readonly Product[]): Regression {
  const columns = products.map((product) => evidence.weighted(variable, evidence.column(product)));
  const fit = leastSquares(columns, evidence.weighted(variable, evidence.observed[variable]));
  const influence = (): Float64Array[] =>
    fit.influence().map((moves, j) => {
      const factor = Math.sqrt(evidence.inflation(variable, columns[j]));
      return moves.map((move) => factor * move);
    });
  return {
    influence,
    terms: products.map((factors, j) => ({ factors: [...factors], coefficient: fit.coefficients[j] })),
  };
}

/** The best equation of each length that `library` offers, best first. */
function candidatesFrom(evidence: Evidence, variable: number, library: readonly Product[]): Candidate[] {
  const columns = library.map((product) => evidence.weighted(variable, evidence.column(product)));
  const prices = library.map(({ length }, j) => {
    const rivals = library.filter((other) => other.length <= length).length;
    return priceOf(rivals, evidence.transitions.rows) * evidence.inflation(variable, columns[j]);
  });
  return searchSubsets({
    columns,
    target: evidence.weighted(variable, evidence.observed[variable]),
    prices,
    rows: evidence.transitions.rows,
    floor: evidence.floors[variable],
    maxTerms: MAX_TERMS,
    distinct: evidence.distinct,
  }).map(({ chosen }) => {
    const products = chosen.map((j) => library[j]);
    return { variable, terms: regress(evidence, variable, products).terms, prices: chosen.map((j) => prices[j]) };
  });
}

function equationsOf({ alphabet }: Evidence, chosen: readonly Pick<Candidate, "variable" | "terms">[]): Equations {
  const ordered = chosen.toSorted((a, b) => a.variable - b.variable);
  return Object.fromEntries(ordered.map(({ variable, terms }) => [alphabet.layout.variables[variable].name, terms]));
}

/**
 * An equation that holds another derivative can fit well and still be useless: it may be another variable's equation
 * rearranged, or may lean on noise that the two share. So driven equations are judged together, once solved.
 */
function chooseDriven(evidence: Evidence): Candidate[] {
  const { alphabet, floors, transitions } = evidence;
  const options = alphabet.driven.map((variable) => {
    const library = libraryFor(alphabet, variable);
    const unlinked = library.filter((product) => alphabet.coupling(product) < 0);
    const [explicit] = candidatesFrom(evidence, variable, unlinked);
    const links = evidence.linkable && unlinked.length < library.length;
    return [explicit, ...(links ? candidatesFrom(evidence, variable, library) : [explicit])];
  });
  const judged = (chosen: Candidate[]): { chosen: Candidate[]; score: number } => {
    const residuals = evidence.residuals(equationsOf(evidence, chosen));
    const lengths = chosen.map(({ variable, prices }) =>
      descriptionLength(
        deviation(evidence.weighted(variable, residuals[variable]), 0) ** 2,
        prices,
        transitions.rows,
        floors[variable],
      ),
    );
    const score = lengths.reduce((sum, length) => sum + length, 0);
    return { chosen, score: Number.isNaN(score) ? Infinity : score };
  };
  // From the explicit equations, and from the best linked ones, change one equation at a time while that helps.
  const [explicit, linked] = [0, 1].map((start) => {
    let best = judged(options.map((candidates) => candidates[start]));
    for (let before: typeof best | undefined; before !== best; ) {
      before = best;
      for (const [i, candidates] of options.entries()) {
        for (const candidate of candidates) {
          const tried = judged(best.chosen.with(i, candidate));
          if (tried.score < best.score) best = tried;
        }
      }
    }
    return best;
  });
  return (linked.score < explicit.score ? linked : explicit).chosen;
}

/** A rate that is zero throughout the evidence cannot be found there. It still moves its variable, as declared. */
function withDeclaredRate(evidence: Evidence, variable: number, fit: Regression): Regression {
  const { layout, factors } = evidence.alphabet;
  const rate = layout.variables.find(({ of }) => of === layout.variables[variable].name)?.name;
  if (rate === undefined || !factors.has(rate) || evidence.column([rate]).some((value) => value !== 0)) return fit;
  return {
    terms: [{ factors: [rate], coefficient: 1 }, ...fit.terms],
    influence: () => [new Float64Array(evidence.transitions.rows), ...fit.influence()],
  };
}

export interface Discovery {
  readonly equations: Equations;
  /** Of all the coefficients, in the order of `equations`. */
  covariance(): number[][];
}

export function discover(evidence: Evidence, random: Random): Discovery {
  const { alphabet } = evidence;
  const sample = evidence.sample(SEARCH_ROWS, random, true);
  const { kinematics } = evidence;
  const followers = kinematics
    ? []
    : alphabet.followers.map((i) => candidatesFrom(sample, i, libraryFor(alphabet, i))[0]);
  const fitted = [...chooseDriven(sample), ...followers].map(({ variable, terms }) => {
    const products = terms.map(({ factors }) => factors);
    return { variable, ...withDeclaredRate(evidence, variable, regress(evidence, variable, products)) };
  });
  const known = Object.entries(kinematics ?? {}).map(([name, terms]) => ({
    variable: alphabet.layout.indexOf(name),
    terms,
    influence: () => terms.map(() => new Float64Array(evidence.transitions.rows)),
  }));
  const fits = [...fitted, ...known].sort((a, b) => a.variable - b.variable);
  return {
    equations: equationsOf(evidence, fits),
    covariance() {
      const influence = fits.flatMap((fit) => fit.influence());
      return influence.map((a) => influence.map((b) => dot(a, b)));
    },
  };
}
