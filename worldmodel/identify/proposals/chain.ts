/**
 * Proposes equations in mechanical form. Lagrange's equations are linear in the coefficients of the mass matrix, the potential
 * and the forces. So with one coefficient set to 1, the others follow by regression in weak form, and backward elimination.
 */
import { addScaled, dot, innerProducts } from "../../../numerics/least-squares.ts";
import { ebic, eliminateBackward, searchSubsets } from "../../../numerics/subset-search.ts";
import { forcesOf, parameterName, type Term } from "../../model/dynamics/equations.ts";
import { choicePenalty, type Model, withTerms } from "../estimator/model.ts";
import type { FeatureLibrary } from "../library/feature-library.ts";
import { coordinatesOf, isMass, mechanicalTerms, withScale } from "../library/mechanical.ts";
import type { WeakForm } from "./weak-form.ts";

/** The equations' weights follow from the masses, so the regression is repeated. */
const PASSES = 2;

/** For each coordinate: the inner products of what `terms` add to its equation. */
function gramsOf(weak: WeakForm, terms: readonly Term[], chain: readonly number[]): Float64Array[][] {
  const parts = terms.flatMap((term, j) => forcesOf(term, weak.symbols).map(([i, force]) => ({ i, j, force })));
  const columns = weak.integrals(parts.map(({ force }) => force));
  return chain.map((coordinate) => {
    const own = [...parts.keys()].filter((p) => parts[p].i === coordinate);
    const gram = terms.map(() => new Float64Array(terms.length));
    for (const [a, row] of innerProducts(own.map((p) => columns[p])).entries())
      for (let b = 0; b < row.length; b++) gram[parts[own[a]].j][parts[own[b]].j] = row[b];
    return gram;
  });
}

/** Models whose coordinates form a chain, best first. The other equations, and those of unlinked coordinates, are `sparse`'s. */
export function proposeChains(weak: WeakForm, library: FeatureLibrary, sparse: Model): Model[] {
  const { symbols, rows } = weak;
  const chain = coordinatesOf(symbols);
  // A declared body is rigid, and has no links.
  if (chain.length === 0 || symbols.form.structure.body) return [];
  const all = mechanicalTerms(library, chain, false);
  const planar = mechanicalTerms(library, chain, true);
  const terms = all.length > 0 ? all : planar;
  if (terms.every((term) => term.kind !== "inertia" || isMass(term))) return [];
  const grams = gramsOf(weak, terms, chain);
  const targets = chain.map((i) => weak.target(i));
  const sizes = targets.map(({ column }) => Math.sqrt(dot(column, column) / rows));
  const masses = [...terms.keys()].filter((j) => isMass(terms[j]));
  const drives = [...terms.keys()].filter((j) => terms[j].basis === library.inputs[0]);
  const planarNames = planar.map(parameterName);
  const pools = [[...terms.keys()].filter((j) => planarNames.includes(parameterName(terms[j]))), [...terms.keys()]];

  /** The terms' values with term `unit` at 1. Each equation's error is weighed against its own inertial force. */
  function regress(pool: readonly number[], unit: number): Map<number, number> {
    const columns = [...pool.filter((j) => j !== unit), unit];
    const penalties = columns.slice(0, -1).map((j) => Math.log(rows) + choicePenalty(terms[j], symbols));
    const forced = masses.filter((j) => j !== unit).map((j) => columns.indexOf(j));
    let [weights, values] = [sizes.map(() => 1), new Map<number, number>()];
    for (let pass = 0; pass < PASSES; pass++) {
      const whole = terms.map(() => new Float64Array(terms.length));
      for (const [k, own] of grams.entries()) for (const j of columns) addScaled(whole[j], weights[k] ** 2, own[j]);
      const gram = columns.map((a) => Float64Array.from(columns, (b) => whole[a][b]));
      const count = rows * chain.length;
      const floor = (targets[0].floor / sizes[0]) * Math.sqrt(whole[unit][unit] / count);
      const problem = { gram, penalties, forced, criterion: ebic(count, floor) };
      const [{ chosen, coefficients }] = searchSubsets(problem, eliminateBackward(problem));
      values = new Map([[unit, 1], ...chosen.map((c, k) => [columns[c], -coefficients[k]] as const)]);
      const inertias = chain.map((_, k) => Math.abs(values.get(masses[k]) ?? 0) * sizes[k]);
      weights = inertias.map((each) => 1 / Math.max(each, 1e-3 * Math.max(...inertias)));
    }
    return values;
  }

  function modelOf(values: ReadonlyMap<number, number>): Model[] {
    const found = [...values].sort(([a], [b]) => a - b).map(([j, value]): Term => ({ ...terms[j], value }));
    const placesOf = (term: Term): number[] => forcesOf(term, symbols).map(([i]) => i);
    const linked = found.filter((term) => term.kind === "inertia" && !isMass(term)).flatMap(placesOf);
    const own = found.filter((term) => placesOf(term).every((i) => linked.includes(i)));
    if (linked.length === 0 || !own.every((term) => !isMass(term) || term.value !== 0)) return [];
    if (new Set(linked).size !== own.filter(isMass).length) return [];
    const others = sparse.equations.terms.filter((term) => !linked.includes(placesOf(term)[0]));
    return [withScale(withTerms(sparse, [...others, ...own]))];
  }

  const models = pools
    .filter((pool, p) => p === 0 || pool.length > pools[0].length)
    .flatMap((pool) => [...drives, ...masses].flatMap((unit) => modelOf(regress(pool, unit))));
  const distinct = new Map(models.map((model) => [`${model.equations.terms.map(parameterName)}`, model]));
  return [...distinct.values()]
    .map((model) => ({ model, score: weak.score(model) }))
    .filter(({ score }) => score < Infinity)
    .sort((a, b) => a.score - b.score)
    .map(({ model }) => model);
}
