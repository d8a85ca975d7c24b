import { innerProducts } from "../../../numerics/inner-products.ts";
import { dot } from "../../../numerics/least-squares.ts";
import { Subset } from "../../../numerics/subset-search.ts";
import { defineTask } from "../../../numerics/threads/pool.ts";
import { chainOf, parameterName, type Term } from "../../model/dynamics/equations.ts";
import type { Symbols } from "../../model/dynamics/symbols.ts";
import { SEARCH } from "../../settings/search.ts";
import { isSettled } from "../estimator/diagnostics.ts";
import type { Estimate } from "../estimator/estimate.ts";
import { complexityOf, type Model } from "../estimator/model.ts";
import { estimateOf, type PortableEstimate, portableEstimate } from "../estimator/portable.ts";
import type { FeatureLibrary } from "../library/feature-library.ts";
import { holds, mechanicalTerms } from "../library/mechanical.ts";
import { sharedMap } from "../shared-work.ts";
import { columnsOf, ownTerms, problemOf } from "./linearised-problem.ts";

/** Candidates are filtered this many at a time. */
const CHUNK = 64;

/** Whether a variable is a disturbance or an unmeasured state, or the rate of one. */
function isAdded(name: string, symbols: Symbols): boolean {
  const own = symbols.form.hidden.find((each) => each.name === name);
  return !!own && own.role !== "lag" && (own.role !== "rate" || isAdded(own.of, symbols));
}

/** The terms that could be added, in a list for each equation, and one for a chain's energies. */
function candidatesFor(estimate: Estimate, library: FeatureLibrary): Term[][] {
  const { model, space, series } = estimate;
  const { symbols } = space;
  const { variables, groups, rates, moving } = symbols;
  const chain = chainOf(model.equations, symbols);
  const added = model.hidden.filter(({ name }) => isAdded(name, symbols)).map(({ name }) => name);
  const states = model.hidden.filter(({ role }) => role === "state").map(({ name }) => name);
  const isOpen = (i: number): boolean => {
    const { name, of = name } = variables[i];
    if (groups[i] === "kinematic") return series.isMeasured[rates[i]] && !isSettled(estimate, name);
    // Nothing drives a disturbance.
    if (added.includes(name) && !states.includes(name) && !states.includes(of)) return false;
    return groups[i] === "dynamic";
  };
  // A state that was added to explain the residuals enters linearly, and is driven linearly.
  const plain = library.bases.filter((basis) => !holds({ basis }, added) || states.includes(basis as string));
  const simple = plain.filter((basis) => complexityOf(basis, symbols) <= 2);
  const lists = moving
    .filter(isOpen)
    .map((i) =>
      library.termsFor(i, added.includes(variables[i].name) ? library.linear : chain.includes(i) ? simple : plain),
    );
  if (chain.some(isOpen)) {
    const all = mechanicalTerms(library, chain, false);
    lists.unshift(all.length > 0 ? all : mechanicalTerms(library, chain, true));
  }
  // A declared rate may turn out to have another scale. Any other fixed term sets one.
  const isRescaled = (term: Term): boolean =>
    term.kind === "force" && !!term.fixed && series.isMeasured[rates[symbols.indexOf(term.variable)]];
  const taken = new Set(model.equations.terms.filter((term) => !isRescaled(term)).map(parameterName));
  return lists.map((terms) =>
    terms.filter((term) => !taken.has(parameterName(term)) && taken.add(parameterName(term))),
  );
}

interface Context {
  readonly from: PortableEstimate;
  readonly inner: Model["equations"]["inner"];
  readonly quota: number;
  /** The inner products of the present parameters' columns and, last, of the residual. */
  readonly corner: readonly Float64Array[];
}

/** On each thread: the columns of `corner`, and spare ones for the candidates. */
const knownColumns = new WeakMap<Context, Record<"fixed" | "spare", Float64Array[]>>();

const residualOf = ({ kalman }: Estimate): Float64Array => kalman.innovations.map((value) => -value);

/** Of one list, the terms that do best when added, or put in a present one's place. */
export function bestOfList(context: Context, terms: readonly Term[]): Term[] {
  const { inner, quota, corner } = context;
  const estimate = estimateOf(context.from);
  const own = ownTerms(estimate.model);
  const { fixed, spare } = knownColumns.get(context) ?? {
    fixed: [...estimate.jacobian(), residualOf(estimate)],
    spare: [],
  };
  knownColumns.set(context, { fixed, spare });
  // One move needs no inner product of two candidates, so their rows can all be the matrix's diagonal.
  const size = own.length + terms.length + 1;
  const [diagonal, rows] = [new Float64Array(size), fixed.map(() => new Float64Array(size))];
  for (const [a, row] of corner.entries())
    for (const [b, value] of row.entries()) rows[a][b < own.length ? b : size - 1] = value;
  for (let first = 0; first < terms.length; first += CHUNK) {
    const chunk = columnsOf(estimate, terms.slice(first, first + CHUNK), inner, spare);
    spare.push(...chunk.slice(spare.length));
    for (const [c, products] of innerProducts(chunk, fixed).entries()) {
      diagonal[own.length + first + c] = dot(chunk[c], chunk[c]);
      for (const [a, value] of products.entries()) rows[a][own.length + first + c] = value;
    }
  }
  const gram = [...rows.slice(0, -1), ...terms.map(() => diagonal), rows[own.length]];
  const moves = new Subset(problemOf(estimate, [...own, ...terms], gram, inner), [...own.keys()]).moves(Infinity);
  const news = moves.filter(({ added }) => added >= own.length);
  // Each present term's best stand-ins come first, or the many terms that change nothing would crowd them out.
  const counts = new Int32Array(own.length + 1);
  const swaps = news.filter(({ dropped }) => counts[dropped + 1]++ < SEARCH.trials);
  const best = new Set([...news.slice(0, quota / 2), ...swaps, ...news].map(({ added }) => terms[added - own.length]));
  return [...best].slice(0, quota);
}

const BEST_OF_LIST = defineTask(import.meta.url, bestOfList);

/** `jacobian` is the estimate's, and `inner` holds the library's inner parameters beside its own. */
export function shortlistFor(
  estimate: Estimate,
  library: FeatureLibrary,
  inner: Context["inner"],
  jacobian: readonly Float64Array[],
): Term[] {
  const lists = candidatesFor(estimate, library);
  const fixed = [...jacobian, residualOf(estimate)];
  const quota = Math.ceil(SEARCH.shortlist / Math.min(lists.length, 4));
  const context = { from: portableEstimate(estimate), inner, quota, corner: innerProducts(fixed) };
  knownColumns.set(context, { fixed, spare: [] });
  return sharedMap(BEST_OF_LIST, context, lists).flat();
}
