/** A position's equation need not be finer than a small share of what the noise on its rate does to it in a step. */
import { Program } from "../../../numerics/expression/program.ts";
import { dot } from "../../../numerics/least-squares.ts";
import { deviation } from "../../../numerics/moments.ts";
import type { Term } from "../../model/dynamics/equations.ts";
import { primed } from "../../model/dynamics/symbols.ts";
import { SEARCH } from "../../settings/search.ts";
import { isSettled, usualDerivative } from "../estimator/diagnostics.ts";
import type { Estimate } from "../estimator/estimate.ts";
import { materialNoise } from "../estimator/final-fit.ts";

/** The root mean square error of a derivative that no term need explain, and the squared innovations that it would cause. */
interface Tolerance {
  readonly error: number;
  readonly squares: number;
}

const known = new WeakMap<Estimate, ReadonlyMap<string, Tolerance>>();

/** By the position's name. The error is taken to be spread over the steps as the position's own motion is. */
function tolerancesOf(estimate: Estimate): ReadonlyMap<string, Tolerance> {
  const { space, series, kalman } = estimate;
  const { moving, variables, rates } = space.symbols;
  const tolerant = moving.flatMap((i, k) => {
    const { name } = variables[i];
    const isOpen = rates[i] >= 0 && !isSettled(estimate, name);
    const noise = isOpen ? materialNoise(estimate, variables[rates[i]].name, "process") : 0;
    const error = SEARCH.ofRateNoise * series.layout.dt * noise;
    return error > 0 ? [{ i, name, error, share: error / usualDerivative(estimate, k) }] : [];
  });
  const motions = space.sensitivities(tolerant.map(({ i, name }) => [[i, primed(name)] as const]))(
    kalman,
    estimate.parameters,
  );
  return new Map(
    tolerant.map(({ name, error, share }, j) => [name, { error, squares: share ** 2 * dot(motions[j], motions[j]) }]),
  );
}

/**
 * For each of `terms`: the squared innovations that it must explain beyond its penalty. `gram` holds the inner products of their
 * columns and, last, of the residual.
 *
 * A missing term that is large in a few steps makes outliers of those, and so explains few squares. One that would change the
 * derivative by more than the tolerated error therefore need explain none.
 */
export function toleratedSquares(
  estimate: Estimate,
  terms: readonly (Term | undefined)[],
  gram: readonly Float64Array[],
  inner: ReadonlyMap<string, number>,
): number[] {
  if (!known.has(estimate)) known.set(estimate, tolerancesOf(estimate));
  const tolerances = terms.map((term) =>
    term?.kind === "force" ? known.get(estimate)?.get(term.variable) : undefined,
  );
  const squares = tolerances.map((tolerance) => tolerance?.squares ?? 0);
  const { size: present } = estimate.parameters;
  const absent = [...terms.keys()].filter((j) => j >= present && tolerances[j]);
  if (absent.length === 0) return squares;
  const bases = absent.map((j) => (terms[j] as Term).basis);
  const values = new Program(bases, estimate.space.columns, estimate.series.frames).assign(inner).run();
  for (const [k, j] of absent.entries()) {
    const coefficient = gram[terms.length][j] / gram[j][j];
    if (Math.abs(coefficient) * deviation(values[k], 0) > (tolerances[j] as Tolerance).error) squares[j] = 0;
  }
  return squares;
}
