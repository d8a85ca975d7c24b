/**
 * Sparse identification of the equations of motion. For each variable, a subset search over the candidate terms
 * minimises the extended Bayesian information criterion (EBIC),
 *
 *     rows × log(mean squared residual) + Σ penalty of each term,
 *
 * and least squares then fits the chosen terms' coefficients.
 */
import { dot, type LeastSquares, leastSquares } from "../../../numerics/least-squares.ts";
import { deviation } from "../../../numerics/moments.ts";
import type { Random } from "../../../numerics/random.ts";
import { descriptionLength, ebicPenalty, searchSubsets } from "../../../numerics/subset-search-old.ts";
import type { Product } from "../../model/equations/feature-library.ts";
import type { Equations, Term } from "../../model/equations/motion.ts";
import { candidateTerms } from "./candidate-terms.ts";
import type { DesignMatrix } from "./design-matrix.ts";

const MAX_TERMS = 8;

/** Terms are chosen on at most this many rows. Their coefficients are then fitted on all. */
const SEARCH_ROWS = 2000;

/** One way to write a variable's equation. */
interface Candidate {
  readonly variable: number;
  readonly terms: Term[];
  readonly penalties: readonly number[];
}

type Regression = Pick<LeastSquares, "influence"> & { readonly terms: Term[] };

function regress(design: DesignMatrix, variable: number, products: readonly Product[]): Regression {
  const columns = products.map((product) => design.weighted(variable, design.column(product)));
  const fit = leastSquares(columns, design.weighted(variable, design.observed[variable]));
  const influence = (): Float64Array[] =>
    fit.influence().map((moves, j) => {
      const factor = Math.sqrt(design.inflation(variable, columns[j]));
      return moves.map((move) => factor * move);
    });
  return {
    influence,
    terms: products.map((factors, j) => ({ factors: [...factors], coefficient: fit.coefficients[j] })),
  };
}

/** The best equation of each length that `candidates` offer, best first. */
function candidatesFrom(design: DesignMatrix, variable: number, candidates: readonly Product[]): Candidate[] {
  const columns = candidates.map((product) => design.weighted(variable, design.column(product)));
  const penalties = candidates.map(({ length }, j) => {
    const poolSize = candidates.filter((other) => other.length <= length).length;
    return ebicPenalty(poolSize, design.transitions.rows) * design.inflation(variable, columns[j]);
  });
  return searchSubsets({
    columns,
    target: design.weighted(variable, design.observed[variable]),
    penalties,
    rows: design.transitions.rows,
    floor: design.floors[variable],
    maxTerms: MAX_TERMS,
    distinct: design.distinct,
  }).map(({ chosen }) => {
    const products = chosen.map((j) => candidates[j]);
    return { variable, terms: regress(design, variable, products).terms, penalties: chosen.map((j) => penalties[j]) };
  });
}

function equationsOf({ library }: DesignMatrix, chosen: readonly Pick<Candidate, "variable" | "terms">[]): Equations {
  const ordered = chosen.toSorted((a, b) => a.variable - b.variable);
  return Object.fromEntries(ordered.map(({ variable, terms }) => [library.layout.variables[variable].name, terms]));
}

/**
 * An equation that holds another derivative can fit well and still be useless: it may be another variable's equation
 * rearranged, or may lean on noise that the two share. So the dynamic states' equations are scored together, once
 * solved.
 */
function chooseDynamic(design: DesignMatrix): Candidate[] {
  const { library, floors, transitions } = design;
  const options = library.dynamic.map((variable) => {
    const candidates = candidateTerms(library, variable);
    const unlinked = candidates.filter((product) => library.coupling(product) < 0);
    const [explicit] = candidatesFrom(design, variable, unlinked);
    const links = design.linkable && unlinked.length < candidates.length;
    return [explicit, ...(links ? candidatesFrom(design, variable, candidates) : [explicit])];
  });
  const judged = (chosen: Candidate[]): { chosen: Candidate[]; score: number } => {
    const residuals = design.residuals(equationsOf(design, chosen));
    const lengths = chosen.map(({ variable, penalties }) =>
      descriptionLength(
        deviation(design.weighted(variable, residuals[variable]), 0) ** 2,
        penalties,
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

/** A rate that is zero throughout the data cannot be selected. It still moves its variable, as declared. */
function withDeclaredRate(design: DesignMatrix, variable: number, fit: Regression): Regression {
  const { layout, factors } = design.library;
  const rate = layout.variables.find(({ of }) => of === layout.variables[variable].name)?.name;
  if (rate === undefined || !factors.has(rate) || design.column([rate]).some((value) => value !== 0)) return fit;
  return {
    terms: [{ factors: [rate], coefficient: 1 }, ...fit.terms],
    influence: () => [new Float64Array(design.transitions.rows), ...fit.influence()],
  };
}

export interface Discovery {
  readonly equations: Equations;
  /** Of all the coefficients, in the order of `equations`. */
  covariance(): number[][];
}

export function discover(design: DesignMatrix, random: Random): Discovery {
  const { library } = design;
  const sample = design.sample(SEARCH_ROWS, random, true);
  const { kinematics } = design;
  const kinematic = kinematics
    ? []
    : library.kinematic.map((i) => candidatesFrom(sample, i, candidateTerms(library, i))[0]);
  const fitted = [...chooseDynamic(sample), ...kinematic].map(({ variable, terms }) => {
    const products = terms.map(({ factors }) => factors);
    return { variable, ...withDeclaredRate(design, variable, regress(design, variable, products)) };
  });
  const known = Object.entries(kinematics ?? {}).map(([name, terms]) => ({
    variable: library.layout.indexOf(name),
    terms,
    influence: () => terms.map(() => new Float64Array(design.transitions.rows)),
  }));
  const fits = [...fitted, ...known].sort((a, b) => a.variable - b.variable);
  return {
    equations: equationsOf(design, fits),
    covariance() {
      const influence = fits.flatMap((fit) => fit.influence());
      return influence.map((a) => influence.map((b) => dot(a, b)));
    },
  };
}
