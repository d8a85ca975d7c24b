/**
 * Proposes equations in mechanical form. Lagrange's equations are linear in the coefficients of the mass matrix, the potential
 * and the forces. So with one coefficient set to 1, the others follow by regression in weak form, and backward elimination.
 */

import { innerProducts } from "../../../numerics/inner-products.ts";
import { dot } from "../../../numerics/least-squares.ts";
import { ebic, eliminateBackward, Subset, type SubsetProblem, searchSubsets } from "../../../numerics/subset-search.ts";
import { forcesOf, parameterName, type Term } from "../../model/dynamics/equations.ts";
import { SEARCH } from "../../settings/search.ts";
import { type Model, withTerms } from "../estimator/model.ts";
import type { FeatureLibrary } from "../library/feature-library.ts";
import { coordinatesOf, isMass, mechanicalTerms, withScale } from "../library/mechanical.ts";
import type { WeakForm } from "./weak-form.ts";

/** The places of some terms, and of the one whose value is 1. The equations' weights follow from the `values` of an earlier pass. */
interface Regression {
  readonly pool: readonly number[];
  readonly unit: number;
  readonly values?: ReadonlyMap<number, number>;
}

type Solved = Regression & { readonly model: Model | undefined; readonly score: number };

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
  const general = mechanicalTerms(library, chain, false);
  const planar = mechanicalTerms(library, chain, true);
  const terms = general.length > 0 ? general : planar;
  if (terms.every((term) => term.kind !== "inertia" || isMass(term))) return [];
  const grams = gramsOf(weak, terms, chain);
  const targets = chain.map((i) => weak.target(i));
  const sizes = targets.map(({ column }) => Math.sqrt(dot(column, column) / rows));
  const masses = [...terms.keys()].filter((j) => isMass(terms[j]));
  const drives = [...terms.keys()].filter((j) => terms[j].basis === library.inputs[0]);
  const planarNames = planar.map(parameterName);
  const all = [...terms.keys()];
  const planarPool = all.filter((j) => planarNames.includes(parameterName(terms[j])));

  /** The regression of term `unit` on the others in `pool`. Each equation's error is weighed against its own inertial force. */
  function problemOf({ pool, unit, values }: Regression): SubsetProblem & { columns: number[] } {
    const columns = [...pool.filter((j) => j !== unit), unit];
    const inertias = chain.map((_, k) => (values ? Math.abs(values.get(masses[k]) ?? 0) * sizes[k] : 1));
    const gram = columns.map(() => new Float64Array(columns.length));
    for (const [k, own] of grams.entries()) {
      const weight = Math.max(inertias[k], 1e-3 * Math.max(...inertias)) ** -2;
      for (const [a, row] of gram.entries())
        for (let b = 0; b < row.length; b++) row[b] += weight * own[columns[a]][columns[b]];
    }
    const [count, last] = [rows * chain.length, columns.length - 1];
    return {
      columns,
      gram,
      penalties: columns.slice(0, -1).map((j) => weak.penalty(terms[j])),
      forced: masses.filter((j) => j !== unit).map((j) => columns.indexOf(j)),
      criterion: ebic(count, (targets[0].floor / sizes[0]) * Math.sqrt(gram[last][last] / count)),
    };
  }

  /** One more pass: by backward elimination, or by a local search from the last pass's terms. */
  function solved(last: Regression, method: "backward" | "local"): Solved {
    const problem = problemOf(last);
    const start = [...(last.values?.keys() ?? [])]
      .filter((j) => j !== last.unit)
      .map((j) => problem.columns.indexOf(j));
    const { chosen, coefficients } =
      method === "local" ? searchSubsets(problem, start)[0] : new Subset(problem, eliminateBackward(problem));
    const values = new Map([[last.unit, 1], ...chosen.map((c, k) => [problem.columns[c], -coefficients[k]] as const)]);
    const model = modelOf(values);
    return { ...last, values, model, score: model ? weak.score(model) : Infinity };
  }

  function modelOf(values: ReadonlyMap<number, number>): Model | undefined {
    const found = [...values].sort(([a], [b]) => a - b).map(([j, value]): Term => ({ ...terms[j], value }));
    const placesOf = (term: Term): number[] => forcesOf(term, symbols).map(([i]) => i);
    const linked = found.filter((term) => term.kind === "inertia" && !isMass(term)).flatMap(placesOf);
    const own = found.filter((term) => placesOf(term).every((i) => linked.includes(i)));
    if (linked.length === 0 || new Set(linked).size !== own.filter((term) => isMass(term) && term.value !== 0).length)
      return undefined;
    const others = sparse.equations.terms.filter((term) => !linked.includes(placesOf(term)[0]));
    return withScale(withTerms(sparse, [...others, ...own]));
  }

  // Where one coordinate alone is driven, the others' motion must come through the mass matrix, which small angles hardly show.
  const alone = drives.map((unit) => ({ unit, pool: planarPool.filter((j) => j === unit || !drives.includes(j)) }));
  // A mass that may vary can all but vanish in the recorded poses, which fits anything. A chain's last link has a constant one.
  const constant = masses.map((unit) => ({
    unit,
    pool: planarPool.filter(
      (j) => j === unit || parameterName({ ...terms[j], basis: 1 }) !== parameterName(terms[unit]),
    ),
  }));
  const starts: Regression[] = [
    ...alone,
    ...drives.slice(0, 1).map((unit) => ({ unit, pool: planarPool })),
    ...constant,
  ];
  const byScore = (a: Solved, b: Solved): number => a.score - b.score || 0;
  const rough = starts.map((start) => solved(solved(start, "backward"), "backward")).sort(byScore);
  const refined = rough
    .slice(0, SEARCH.trials)
    .map((each) => solved(each, "local"))
    .sort(byScore);
  const wider =
    all.length > planarPool.length
      ? (["backward", "local"] as const).map((method) => solved({ ...refined[0], pool: all }, method))
      : [];
  const models = [...rough, ...refined, ...wider]
    .sort(byScore)
    .flatMap(({ model, score }) => (model && score < Infinity ? [model] : []));
  return [...new Map(models.map((model) => [`${model.equations.terms.map(parameterName)}`, model])).values()];
}
