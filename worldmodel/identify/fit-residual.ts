/**
 * Trains a probabilistic ensemble (as in PETS, Chua et al., 2018) on what the equations miss. Each member has its own
 * initial weights and holds out its own fold, so together they give a cross-validated error for every step. They are
 * used only if they clearly cut that error for some variable, and then for each whose errors they make clearly likelier.
 */
import type { Structure } from "../../envs/core/description.ts";
import { Layout } from "../../envs/core/layout.ts";
import { deviation, mean } from "../../numerics/moments.ts";
import { Random } from "../../numerics/random.ts";
import { defineTask } from "../../numerics/threads/pool.ts";
import { reflect, withReflections } from "../data/reflection.ts";
import { columnOf, concatenate, derivativesOf, type Transitions } from "../data/transitions.ts";
import { ResidualHead } from "../model/networks/residual.ts";
import { NETWORKS } from "../settings/fit.ts";
import { sharedTask } from "./shared-work.ts";
import { foldsOf, type Split, splitOf, trainHead } from "./train-head.ts";

/** For each declared variable, a value in each row. */
type Columns = readonly Float64Array[];

export interface ResidualFit {
  /** By member. All are undefined where networks help with no variable. */
  readonly networks: (ResidualHead | undefined)[];
  /**
   * What `fitNoise` takes: the errors that are left, which are zero for an exact variable. Where the networks carry a
   * variable, they are held-out errors, each divided by the factor that its network puts on the noise in that row, and winsorised.
   */
  readonly unexplained: Float64Array[];
}

export interface ResidualOptions {
  readonly fewestRows?: number;
  /** The equations are known not to hold in some of the steps, so a gain in likelihood alone calls for networks. */
  readonly hasOtherMode?: boolean;
  /** The variables whose errors are too small to call for networks by themselves. */
  readonly negligible?: readonly boolean[];
  /** As for `trainHead`. */
  readonly trialChecks?: number;
}

/** Each column, followed by its values in the mirror images of the rows, if the environment declares a mirror. */
function withMirrored(structure: Structure, columns: Columns): Columns {
  if (!structure.symmetries?.mirror) return columns;
  const { variables, stateWidth } = new Layout(structure);
  const rows = new Float64Array(columns[0].length * stateWidth);
  for (const [i, column] of columns.entries())
    for (const [row, value] of column.entries()) rows[row * stateWidth + i] = value;
  const image = reflect(structure, variables, rows);
  return columns.map((column, i) => concatenate([column, columnOf(image, stateWidth, i)]));
}

/** A trained network, and for the recorded rows its means, the errors that they leave, and its factors on the noise. */
interface Member {
  readonly head: ResidualHead;
  readonly means: Columns;
  readonly errors: Columns;
  readonly factors: Columns;
}

function memberOf(head: ResidualHead, transitions: Transitions, residuals: Columns): Member {
  const width = residuals.length;
  const columnsOf = (rows: Float32Array): Columns => {
    const values = new Float64Array(rows);
    return residuals.map((_, i) => columnOf(values, width, i));
  };
  const factors = new Float32Array(transitions.rows * width);
  const means = columnsOf(head.predictor(transitions, factors)());
  const errors = residuals.map((column, i) => column.map((value, row) => value - means[i][row]));
  return { head, means, errors, factors: columnsOf(factors) };
}

interface Examples {
  readonly targets: Columns;
  readonly split: Split;
}

/** It gives the values of the trained head's tensors. */
export function trainMember(
  { structure, steps }: { structure: Structure; steps: Transitions },
  { targets, split, seed }: Examples & { seed: number },
): Record<string, ArrayLike<number>> {
  const head = trainHead(new ResidualHead(structure), steps, targets, split, new Random(seed));
  return Object.fromEntries(Object.entries(head.tensors("")).map(([name, { data }]) => [name, data.slice()]));
}

const TRAIN_MEMBER = defineTask(import.meta.url, trainMember);

/**
 * `residuals` holds, for each member, the observed mean derivatives less those of its equations, on the rows of
 * `transitions`, which are in the order of time. Only the variables that are marked in `inexact` can get a network.
 */
export function fitResiduals(
  structure: Structure,
  transitions: Transitions,
  residuals: readonly Columns[],
  inexact: readonly boolean[],
  random: Random,
  { fewestRows = NETWORKS.residual.fewestRows, hasOtherMode = false, trialChecks, negligible }: ResidualOptions = {},
): ResidualFit {
  const plain = residuals[0].map((column, i) => column.map((value) => (inexact[i] ? value : 0)));
  const without = { networks: residuals.map(() => undefined), unexplained: plain };
  if (transitions.rows < fewestRows || !inexact.includes(true)) return without;

  const data = withReflections(structure, transitions);
  const folds = foldsOf(transitions.rows, random);
  const members: Member[] = [];
  /** A value for each row that a member has held out, from that member. */
  const heldOut = (pick: (member: Member, row: number) => number): Float64Array =>
    Float64Array.from(folds.keys())
      .filter((row) => folds[row] < members.length)
      .map((row) => pick(members[folds[row]], row));

  let carried = inexact;
  const examplesOf = (k: number): Examples => ({
    targets: withMirrored(structure, residuals[k]).map((each, i) => (carried[i] ? each : each.map(() => 0))),
    split: splitOf(folds, k % NETWORKS.folds, data.rows / transitions.rows),
  });
  const trainFirst = (): Member => {
    const { targets, split } = examplesOf(0);
    const head = trainHead(new ResidualHead(structure), data, targets, split, random, trialChecks);
    return memberOf(head, transitions, residuals[0]);
  };
  const variance = (i: number): number => mean(heldOut((_, row) => plain[i][row] ** 2));
  const isCut = (i: number): boolean =>
    mean(heldOut(({ errors }, row) => errors[i][row] ** 2)) < NETWORKS.residual.errorRatio * variance(i);
  /**
   * Where errors come in bursts, as in contact, a network may tell when they are large though not what they are. The likelihood
   * is Laplace's, since under a normal one a few bursts that nothing foretells would outweigh all other steps.
   */
  const isLikelier = (i: number): boolean => {
    const standardised = mean(heldOut(({ errors, factors }, row) => Math.abs(errors[i][row]) / factors[i][row]));
    const scale = standardised * Math.exp(mean(heldOut(({ factors }, row) => Math.log(factors[i][row]))));
    return scale ** 2 < NETWORKS.residual.errorRatio * mean(heldOut((_, row) => Math.abs(plain[i][row]))) ** 2;
  };
  /** Adds a member, and says whether networks are still called for. */
  const survives = (member: Member): boolean => {
    members.push(member);
    carried = carried.map((isCarried, i) => isCarried && (isCut(i) || isLikelier(i)));
    return carried.some((isCarried, i) => isCarried && !negligible?.[i] && (hasOtherMode || isCut(i)));
  };
  if (!survives(trainFirst())) return without;
  const others = residuals.slice(1).map((_, k) => ({ ...examplesOf(k + 1), seed: random.integer(0, 2 ** 32) }));
  const pending = others.map((each) => sharedTask(TRAIN_MEMBER, { structure, steps: data }, each));
  // Outputs that are pure noise blur the others. The first member moves the served dream, so it starts again without them.
  if (inexact.some((each, i) => each && !carried[i])) members[0] = trainFirst();
  const isKept = pending.every((each, k) => {
    const head = new ResidualHead(structure);
    const trained = each.wait();
    for (const [name, tensor] of Object.entries(head.tensors(""))) tensor.data.set(trained[name]);
    return survives(memberOf(head, transitions, residuals[k + 1]));
  });
  for (const each of pending) each.cancel();
  if (!isKept) return without;

  const changes = derivativesOf(transitions, new Layout(structure)).map((column) => deviation(column, 0));
  for (const { head, means } of members) {
    for (const [i, isCarried] of carried.entries()) {
      if (!isCarried) head.gain[i] = head.offset[i] = 0;
      else head.shares?.set([Math.min(deviation(means[i], 0) / changes[i], 1)], i);
    }
  }
  const unexplained = plain.map((column, i) => {
    if (!carried[i]) return column;
    const standardised = column.map((_, row) => {
      const { errors, factors } = members[folds[row]] ?? members[0];
      return errors[i][row] / factors[i][row];
    });
    const most = NETWORKS.residual.winsorised * mean(standardised.map(Math.abs));
    return standardised.map((error) => Math.min(Math.max(error, -most), most));
  });
  return { networks: members.map(({ head }) => head), unexplained };
}
