/**
 * Fits the distribution of initial states. Each variable is regressed on those before it, with the regressors chosen by
 * EBIC, and the residuals' empirical quantiles are kept.
 */
import type { Structure } from "../../envs/core/description.ts";
import { Layout } from "../../envs/core/layout.ts";
import { innerProducts } from "../../numerics/inner-products.ts";
import { leastSquares } from "../../numerics/least-squares.ts";
import { deviation, mean, quantile } from "../../numerics/moments.ts";
import { ebic, ebicPenalty, searchSubsets } from "../../numerics/subset-search.ts";
import type { Episode } from "../data/dataset.ts";
import { reflect } from "../data/reflection.ts";
import { columnOf, concatenate } from "../data/transitions.ts";
import type { Starts } from "../model/starts.ts";
import { STARTS } from "../settings/fit.ts";

/** n values split their range into n + 1 equally likely parts, so it reaches one mean gap past each end. */
function quantilesOf(values: Float64Array): number[] {
  const sorted = values.toSorted();
  const [least, greatest] = [sorted[0], sorted[sorted.length - 1]];
  if (least === greatest) return [least];
  const gap = (greatest - least) / (sorted.length - 1);
  // An extreme that recurs is a bound of the distribution, so it is not extended.
  const below = sorted[1] === least ? least : least - gap;
  const above = sorted[sorted.length - 2] === greatest ? greatest : greatest + gap;
  const extended = [below, ...sorted, above];
  const count = Math.min(extended.length, STARTS.quantiles);
  return Array.from({ length: count }, (_, i) => quantile(extended, i / (count - 1)));
}

export function fitStarts(structure: Structure, episodes: readonly Episode[]): Starts {
  const layout = new Layout(structure);
  const quantities = [...layout.variables, ...layout.scene];
  const recorded = concatenate(
    episodes.flatMap(({ observations, scene }) => [
      layout.statesOf(observations.subarray(0, layout.observationWidth)),
      scene,
    ]),
  );
  const mirrored = structure.symmetries?.mirror ? [reflect(structure, quantities, recorded)] : [];
  const all = concatenate([recorded, ...mirrored]);
  const columns = quantities.map((_, i) => columnOf(all, quantities.length, i));
  const floors = columns.map((column) => 1e-6 * deviation(column, 0));
  const centred = columns.map((column, i) => {
    const centre = mean(column);
    const varies = deviation(column, centre) > floors[i];
    return column.map((value) => (varies ? value - centre : 0));
  });

  // A mirror image is no further evidence.
  const products = innerProducts(centred).map((row) => row.map((each) => (each * episodes.length) / centred[0].length));

  return columns.map((column, i) => {
    const most =
      episodes.length >= STARTS.fewestForRelations && layout.variables[i]?.kind !== "flag" ? STARTS.regressors : 0;
    const criterion = ebic(episodes.length, floors[i]);
    const [{ chosen }] = searchSubsets({
      gram: products.slice(0, i + 1).map((row) => row.subarray(0, i + 1)),
      penalties: new Array(i).fill(ebicPenalty(STARTS.candidateMultiple * quantities.length, episodes.length)),
      criterion: (squares, penalty, size) => (size > most ? Infinity : criterion(squares, penalty, size)),
    });
    const { coefficients } = leastSquares(
      chosen.map((j) => centred[j]),
      centred[i],
    );
    const relation = chosen.map((j, k): [number, number] => [j, coefficients[k]]);
    const rest = column.map((value, row) => relation.reduce((left, [j, w]) => left - w * columns[j][row], value));
    const own = quantilesOf(column);
    return { relation, quantiles: quantilesOf(rest), range: [own[0], own[own.length - 1]] };
  });
}
