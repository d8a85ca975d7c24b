/**
 * Supervised training of the residual and reward networks, by Gaussian likelihood, with early stopping on held-out runs.
 *
 * The plain likelihood fits the mean poorly wherever it has once predicted a large variance. So each row's loss is weighted
 * by its predicted deviation σ, taken as a constant: β-NLL with β = ½ (Seitzer et al., 2022).
 */
import { deviation, mean } from "../../numerics/moments.ts";
import type { LossSlope, Network } from "../../numerics/network.ts";
import type { Random } from "../../numerics/random.ts";
import { pickRows } from "../../numerics/rows.ts";
import { Soap } from "../../numerics/soap.ts";
import type { Transitions } from "../data/transitions.ts";
import { type Head, logDeviationOf } from "../model/networks/head.ts";
import { writeFeatures } from "../model/networks/inputs.ts";
import { NETWORKS } from "../settings/fit.ts";
import { countWork } from "./shared-work.ts";

/** Row numbers. */
export interface Split {
  readonly training: Int32Array;
  readonly heldOut: Int32Array;
  /** The number of recorded steps behind them. */
  readonly steps: number;
}

/** Each row's fold. Rows are dealt out in runs, since neighbouring steps are nearly the same. */
export function foldsOf(rows: number, random: Random): Int32Array {
  const run = Math.max(1, Math.min(NETWORKS.runSteps, Math.floor(rows / (4 * NETWORKS.folds))));
  const rank = random.shuffle(Int32Array.from({ length: Math.ceil(rows / run) }, (_, i) => i));
  return Int32Array.from({ length: rows }, (_, row) => (rank[Math.floor(row / run)] + 1) % NETWORKS.folds);
}

/** Holds out one fold. The data may hold `copies` of each row, such as its mirror image, which go to the same side. */
export function splitOf(folds: Int32Array, fold: number, copies: number): Split {
  const isHeldOut = (row: number): boolean => folds[row % folds.length] === fold;
  const all = Int32Array.from({ length: folds.length * copies }, (_, row) => row);
  return { training: all.filter((row) => !isHeldOut(row)), heldOut: all.filter(isHeldOut), steps: folds.length };
}

/** Standardised rows: [rows, features] and [rows, targets]. */
interface Examples {
  readonly rows: number;
  readonly input: Float32Array;
  readonly target: Float32Array;
}

/** The least standardised error that is told from zero, a little above the rounding of 32-bit floats. */
const LEAST_ERROR = 1e-6;

/** The weight of the latest rows in the running mean of the squared error. */
const SCALE_UPDATE = 0.05;

/**
 * The β-NLL's slope, for the outputs in `trained`. The deviation is σ = scale × the network's relative deviation. Each
 * output's `scale` follows its root mean square error, which falls by orders of magnitude in training.
 */
function slopeOf(target: Float32Array, trained: readonly number[], scale: Float64Array): LossSlope {
  const width = scale.length;
  return (output, slope, first) => {
    const rows = output.length / (2 * width);
    for (const i of trained) {
      let squares = 0;
      for (let row = 0, at = i; row < rows; row++, at += 2 * width) {
        const error = output[at] - target[(first + row) * width + i];
        const logarithm = logDeviationOf(output[at + width]);
        const sigma = scale[i] * Math.exp(logarithm);
        const flattening = 1 - (logarithm / NETWORKS.logBound) ** 2;
        slope[at] = error / sigma;
        slope[at + width] = (sigma - (error * error) / sigma) * flattening * Math.sqrt(flattening);
        squares += error * error;
      }
      scale[i] = Math.max(Math.sqrt(scale[i] ** 2 + SCALE_UPDATE * (squares / rows - scale[i] ** 2)), LEAST_ERROR);
    }
  };
}

/**
 * For each output in `trained`: its mean squared error, its relative deviations, and its negative log-likelihood per row at
 * the best scale, less a constant.
 */
function scoresOf(
  network: Network,
  { rows, input, target }: Examples,
  trained: readonly number[],
): { squaredError: number; deviations: Float64Array; loss: number }[] {
  const width = network.outputs / 2;
  const output = new Float32Array(rows * network.outputs);
  network.forward(input, rows, output);
  return trained.map((i) => {
    const deviations = new Float64Array(rows);
    let [squares, standardised, logarithms] = [0, 0, 0];
    for (let row = 0, at = i; row < rows; row++, at += 2 * width) {
      const square = (output[at] - target[row * width + i]) ** 2 + LEAST_ERROR ** 2;
      const logarithm = logDeviationOf(output[at + width]);
      deviations[row] = Math.exp(logarithm);
      squares += square;
      standardised += square / deviations[row] ** 2;
      logarithms += logarithm;
    }
    return { squaredError: squares / rows, deviations, loss: logarithms / rows + Math.log(standardised / rows) / 2 };
  });
}

/** Sets the scaling of `head` from the data, and gives a function that picks standardised rows. */
function standardise(head: Head, data: Transitions, targets: readonly Float64Array[]): (rows: Int32Array) => Examples {
  const { scaler, offset, gain, features } = head;
  const input = writeFeatures(features, data, new Float32Array(data.rows * features.length));
  scaler.include(input, 0);
  // An input that never varied, such as an action that was never taken, has untrained weights, and must stay without effect.
  for (const i of features.keys()) {
    let at = i;
    while (at < input.length && input[at] === input[i]) at += features.length;
    if (at >= input.length) scaler.deviation[i] = Infinity;
  }
  scaler.apply(input, data.rows, input);

  const target = new Float32Array(data.rows * targets.length);
  for (const [i, column] of targets.entries()) {
    [offset[i], gain[i]] = [mean(column), deviation(column)];
    for (let row = 0; gain[i] > 0 && row < data.rows; row++) {
      target[row * targets.length + i] = (column[row] - offset[i]) / gain[i];
    }
  }
  return (rows) => ({
    rows: rows.length,
    input: pickRows(input, features.length, rows),
    target: pickRows(target, targets.length, rows),
  });
}

/** Its outputs start at zero: each target's mean, with its usual deviation. */
function initialise(network: Network, random: Random): Network {
  const { first, later, bias } = NETWORKS.initial;
  const { parameters, layers } = network.initialise(random, 0);
  for (let at = 0; at < parameters.length; at++) {
    if (at < layers[0].bias) parameters[at] *= first;
    else if (at < layers[1].weight) parameters[at] = bias * random.gaussian();
    else parameters[at] *= later;
  }
  return network;
}

/**
 * Trains `head` towards `targets`, one column each. It starts from fresh weights, and keeps those that score best on the held-out
 * rows. It gives up if the first `trialChecks` checks show no gain.
 */
export function trainHead<H extends Head>(
  head: H,
  data: Transitions,
  targets: readonly Float64Array[],
  { training, heldOut, steps }: Split,
  random: Random,
  trialChecks: number = NETWORKS.patience,
): H {
  const { base, epochs, most } = NETWORKS.steps;
  const { batch, checkEvery, checkRows, patience, leastGain, hopelessRatio } = NETWORKS;
  const network = initialise(head.network, random);
  const pick = standardise(head, data, targets);
  const trained = [...targets.keys()].filter((i) => head.gain[i] > 0);
  const drawn = (count: number): Examples =>
    pick(new Int32Array(count).map(() => training[random.integer(0, training.length)]));
  // A handful of steps has no fold to spare.
  const checked = heldOut.length > 0 ? pick(random.shuffle(heldOut.slice()).subarray(0, checkRows)) : pick(training);
  const untrained = scoresOf(network, checked, trained);
  const optimiser = new Soap(network);
  const scale = new Float64Array(targets.length).fill(1);

  let rate: number = NETWORKS.rate;
  let end = Math.min(base + Math.round((epochs * steps) / batch), most);
  const stalledAfter = Math.max(patience * checkEvery, NETWORKS.patienceShare * end);
  let best = { loss: Infinity, parameters: network.parameters.slice() };
  let [lastGain, isPromising] = [{ loss: Infinity, step: 0 }, false];
  for (let step = 1; step <= end && trained.length > 0; step++) {
    const { input, target } = drawn(batch);
    network.gradient(input, batch, slopeOf(target, trained, scale), optimiser.gradient);
    optimiser.step(rate);
    countWork(batch * network.parameters.length);
    rate -= rate / (end + 1 - step);
    if (step % checkEvery !== 0 && step < end) continue;

    const scores = scoresOf(network, checked, trained);
    const loss = mean(scores.map((each) => each.loss));
    if (loss < best.loss) best = { loss, parameters: network.parameters.slice() };
    if (loss < lastGain.loss - leastGain) lastGain = { loss, step };
    if (step >= lastGain.step + stalledAfter) end = Math.min(end, 2 * step);
    isPromising ||= scores.some(({ squaredError }, k) => squaredError < hopelessRatio * untrained[k].squaredError);
    if (!isPromising && step >= trialChecks * checkEvery) break;
  }
  network.parameters.set(best.parameters);

  for (const [k, { deviations }] of scoresOf(network, pick(training), trained).entries()) {
    head.usualDeviation[trained[k]] = deviation(deviations, 0);
    head.largestDeviation[trained[k]] = deviations.reduce((a, b) => Math.max(a, b));
  }
  return head;
}
