/** Proposes explicit equations: for each dynamic state, the subset of the feature library with the least EBIC in weak form. */
import { apply, type Expression, product, substitution, symbolsIn } from "../../../numerics/expression/expression.ts";
import { gridSearch, type Trial } from "../../../numerics/grid-search.ts";
import { innerProducts } from "../../../numerics/inner-products.ts";
import { ebic, Subset, searchSubsets } from "../../../numerics/subset-search.ts";
import type { Equations, Term } from "../../model/dynamics/equations.ts";
import { type Model, withTerms } from "../estimator/model.ts";
import { type FeatureLibrary, waves } from "../library/feature-library.ts";
import type { WeakForm } from "./weak-form.ts";

type Inner = Equations["inner"];

/** Bases that share one inner parameter. Its values at the places 0 to `count` − 1 are tried first. */
interface Family {
  readonly parameter: string;
  readonly bases: readonly Expression[];
  readonly valueAt: (place: number) => number;
  readonly count: number;
}

/** The ratio of neighbouring frequencies, or values of a declared parameter, that are tried. */
const RATIO = 1.25;

/** How many such values are tried. Half as many do for a function that does not oscillate. */
const COUNT = 17;

function familiesOf(library: FeatureLibrary): Family[] {
  const own = library.values.flatMap((name): Family[] => {
    const [low, high] = library.rangeOf(name);
    /** `overRange` gives the parameter times the variable's range. */
    const family = (
      kind: string,
      basesOf: (scaled: Expression) => Expression[],
      overRange: Family["valueAt"],
      count: number,
    ): Family => {
      const parameter = `${kind}[${name}]`;
      const bases = basesOf(product(parameter, library.centred(name)));
      return { parameter, bases, valueAt: (place) => overRange(place) / (high - low), count };
    };
    if (!(high > low)) return [];
    const fewer = Math.floor(COUNT / 2);
    return [
      family(
        "frequency",
        (phase) => waves([phase]),
        (place) => RATIO ** place,
        COUNT,
      ),
      family(
        "growth",
        (scaled) => [apply("exp", scaled)],
        (place) => Math.sinh(place - (fewer - 1) / 2),
        fewer,
      ),
      family(
        "steepness",
        (scaled) => [apply("tanh", scaled)],
        (place) => 2 ** (place + 1),
        fewer,
      ),
    ];
  });
  const declared = Object.entries(library.inner).map(([parameter, start]) => ({
    parameter,
    bases: library.bases.filter((basis) => symbolsIn(basis).includes(parameter)),
    valueAt: (place: number) => (start || 1) * RATIO ** (place - (COUNT - 1) / 2),
    count: COUNT,
  }));
  return [...declared, ...own];
}

/** The value of a family's parameter at which its bases add most to `others`. */
function tune(
  weak: WeakForm,
  { parameter, bases, valueAt, count }: Family,
  inner: Inner,
  others: readonly Float64Array[],
  target: Float64Array,
): number {
  const fixed = [...others, target];
  const known = innerProducts(fixed);
  const tried = (places: readonly number[]): Trial[] => {
    const all = weak.integrals(
      places.flatMap((at) => bases.map(substitution(new Map([[parameter, valueAt(at)]])))),
      new Map(Object.entries(inner)),
    );
    return places.map((at, v) => {
      const own = all.slice(v * bases.length, (v + 1) * bases.length);
      const rows = innerProducts(own, [...own, ...fixed]);
      const gram = [
        ...rows,
        ...known.map((row, j) => Float64Array.of(...rows.map((each) => each[own.length + j]), ...row)),
      ];
      const penalties = gram.slice(1).map(() => 0);
      return { at, loss: new Subset({ gram, penalties, criterion: () => 0 }, [...penalties.keys()].reverse()).squares };
    });
  };
  return valueAt(gridSearch(tried, count).at);
}

/** The terms of one equation, and the inner parameters that were tuned for it. Those in `inner` already are kept as they are. */
function equationFor(
  weak: WeakForm,
  library: FeatureLibrary,
  variable: number,
  inner: Inner,
): { terms: Term[]; inner: Inner } {
  const { rows } = weak;
  const { column: target, floor } = weak.target(variable);
  const select = (
    terms: readonly Term[],
    values: Inner,
    start: readonly number[] = [],
  ): { best: Subset; columns: Float64Array[] } => {
    const columns = weak.integrals(
      terms.map(({ basis }) => basis),
      new Map(Object.entries(values)),
    );
    const penalties = terms.map((term) => weak.penalty(term));
    return {
      best: searchSubsets(
        { gram: innerProducts([...columns, target]), penalties, criterion: ebic(rows, floor) },
        start,
      )[0],
      columns,
    };
  };
  const valued = (terms: readonly Term[], { chosen, coefficients }: Subset): Term[] =>
    chosen.map((j, k) => ({ ...terms[j], value: coefficients[k] }));
  const starts = { ...library.inner, ...inner };
  const all = library.termsFor(variable);
  const { best, columns } = select(all, starts);
  const plain = { terms: valued(all, best), inner: {} };
  if (best.squares <= rows * floor ** 2 && best.chosen.length < 3) return plain;

  // A function with an inner parameter is looked for where it could replace the chosen terms in its variable.
  const linear = all.flatMap(({ basis }, j) => (library.linear.some((each) => `${each}` === `${basis}`) ? [j] : []));
  const tuned = familiesOf(library).flatMap((family) => {
    const terms = library.termsFor(variable, family.bases, { ...starts, [family.parameter]: family.valueAt(0) });
    const own = symbolsIn(...family.bases);
    const replaced = best.chosen.filter(
      (j) => all[j].basis !== 1 && symbolsIn(all[j].basis).every((name) => own.includes(name)),
    );
    const isDeclared = Object.hasOwn(library.inner, family.parameter);
    if (terms.length === 0 || (!isDeclared && replaced.every((j) => linear.includes(j)))) return [];
    const kept = [...new Set([...best.chosen.filter((j) => !replaced.includes(j)), ...linear])];
    const bases = terms.map(({ basis }) => basis);
    const value = Object.hasOwn(inner, family.parameter)
      ? inner[family.parameter]
      : tune(
          weak,
          { ...family, bases },
          starts,
          kept.map((j) => columns[j]),
          target,
        );
    return [{ terms, inner: { [family.parameter]: value } }];
  });
  if (tuned.length === 0) return plain;
  const values: Inner = Object.assign({}, ...tuned.map((each) => each.inner));
  const wider = [...new Set([...best.chosen, ...linear])]
    .map((j) => all[j])
    .concat(tuned.flatMap(({ terms }) => terms));
  const again = select(wider, { ...starts, ...values }).best;
  const terms = valued(wider, again);
  const held = symbolsIn(...terms.map(({ basis }) => basis));
  return again.score < best.score
    ? { terms, inner: Object.fromEntries(Object.entries(values).filter(([name]) => held.includes(name))) }
    : plain;
}

/** The weak form's model, with new equations for all its dynamic states but the lags. */
export function proposeSparse(weak: WeakForm, library: FeatureLibrary): Model {
  const { model, symbols } = weak;
  const searched = symbols.dynamic.filter((i) => symbols.groups[i] !== "lag");
  const terms = model.equations.terms.filter(
    (term) => term.kind === "force" && !searched.includes(symbols.indexOf(term.variable)),
  );
  const inner: Inner = {};
  for (const variable of searched) {
    const found = equationFor(weak, library, variable, inner);
    terms.push(...found.terms);
    Object.assign(inner, found.inner);
  }
  return withTerms({ ...model, equations: { ...model.equations, inner } }, terms, {
    ...library.inner,
    ...model.equations.inner,
  });
}
