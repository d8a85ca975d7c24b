/**
 * Other equations that the data do not rule out. A standard error that takes the chosen terms for granted is too small
 * wherever these would say something else.
 */
import { z } from "zod";
import { deviation } from "../../numerics/moments.ts";
import { descriptionLength } from "../../numerics/subset-search.ts";
import { editsOf, placedTerms, rivalCounter } from "./edits.ts";
import type { Evidence } from "./evidence.ts";
import { type Equations, equationsSchema } from "./motion.ts";

export const MOST_RIVALS = 32;
/** A rival with less weight is forgotten. */
const NEGLIGIBLE = 1e-3;
/** From this many steps of exact states on, the choice of terms is in doubt only where two fit equally well. */
const PLENTY = 500;

/** The weights are chances. What they leave of 1 belongs to the chosen equations. */
export const rivalsSchema = z.array(z.object({ weight: z.number().min(0).max(1), equations: equationsSchema }));

export type Rivals = z.infer<typeof rivalsSchema>;

export interface Contender {
  readonly equations: Equations;
  /** How much longer its description of the data is than the chosen equations', in half nats. */
  readonly excess: number;
}

/** A term must earn its place to be chosen. To be thought possible, it pays only for being picked out from its like. */
export const doubtPrice = (rivals: number): number => 2 * Math.log(rivals);

export function likeliest<T extends Contender>(contenders: readonly T[], count: number): T[] {
  return contenders
    .filter(({ excess }) => excess < -2 * Math.log(NEGLIGIBLE))
    .sort((a, b) => a.excess - b.excess)
    .slice(0, count);
}

/**
 * A term that is added to `base` may well be larger than its estimate, which lies `z` standard errors from zero. This
 * moves `edited` out to the root mean square of where it could be.
 */
export function widened(base: Equations, edited: Equations, z: number): Equations {
  const factor = Math.hypot(1, 1 / Math.max(z, 1e-3));
  const moved = Object.entries(edited).map(([name, terms]) => [
    name,
    terms.map(({ factors, coefficient }, j) => {
      const from = base[name][j]?.coefficient ?? 0;
      return { factors, coefficient: from + factor * (coefficient - from) };
    }),
  ]);
  return Object.fromEntries(moved);
}

export function weighRivals(contenders: readonly Contender[]): Rivals {
  const kept = likeliest(contenders, MOST_RIVALS);
  const least = Math.min(0, kept[0]?.excess ?? 0);
  const odds = (excess: number): number => Math.exp((least - excess) / 2);
  const total = kept.reduce((sum, { excess }) => sum + odds(excess), odds(0));
  return kept.map(({ equations, excess }) => ({ weight: odds(excess) / total, equations }));
}

/** The rivals of `equations`, where the states are measured exactly. */
export function rivalsIn(evidence: Evidence, equations: Equations): Rivals {
  const { alphabet, floors, observed } = evidence;
  const { rows } = evidence.transitions;
  const pricers = alphabet.driven.map((variable) => rivalCounter(alphabet, variable));
  const lengthOf = (k: number, each: Equations, meanSquare: number): number =>
    descriptionLength(meanSquare, pricers[k](each).map(doubtPrice), rows, floors[alphabet.driven[k]]);
  const meanSquares = (each: Equations): number[] => {
    const missed = evidence.residuals(each);
    return alphabet.driven.map((i) => deviation(evidence.weighted(i, missed[i]), 0) ** 2);
  };
  const solvedLength = (each: Equations): number =>
    meanSquares(each).reduce((sum, meanSquare, k) => sum + lengthOf(k, each, meanSquare), 0);

  const contenders = alphabet.driven.flatMap((variable, k) => {
    const terms = placedTerms(alphabet, equations).filter((term) => term.variable === variable);
    const column = (_: number, product: readonly string[]): Float64Array =>
      evidence.weighted(variable, evidence.column(product));
    const target = evidence.weighted(variable, observed[variable]);
    const sum = terms.map(({ factors }) => column(variable, factors));
    const missed = target.map((seen, row) =>
      terms.reduce((left, term, j) => left - term.coefficient * sum[j][row], seen),
    );
    const [own, least] = [deviation(missed, 0) ** 2, floors[variable] ** 2];
    const isTie = (meanSquare: number): boolean =>
      rows * Math.abs(Math.log(Math.max(meanSquare, least) / Math.max(own, least))) < 1e-3;
    const edits = editsOf(alphabet, equations, variable, { terms, target, column }).filter(({ squares, growth }) =>
      rows < PLENTY && own > least ? true : growth === 0 && isTie(squares / rows),
    );
    const judged = edits.map((edit) => ({
      ...edit,
      z: Math.sqrt(Math.max(rows - edit.squares / own, 0)),
      excess: lengthOf(k, edit.equations, edit.squares / rows) - lengthOf(k, equations, own),
    }));
    return likeliest(judged, 2 * MOST_RIVALS);
  });
  // An equation that is another's rearrangement fits well alone, so the contenders are judged once solved.
  const chosen = solvedLength(equations);
  return weighRivals(
    contenders.map((each) => ({
      equations: each.growth > 0 ? widened(equations, each.equations, each.z) : each.equations,
      excess: solvedLength(each.equations) - chosen,
    })),
  );
}
