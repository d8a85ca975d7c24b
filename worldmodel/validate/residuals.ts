/**
 * Residual analysis. A right model's one-step errors are noise, so no regression on the state, the actions
 * or earlier errors can predict them.
 */
import type { Structure } from "../../envs/core/description.ts";
import { Layout } from "../../envs/core/layout.ts";
import { addScaled, dot, leastSquares } from "../../numerics/least-squares.ts";
import { deviation, mean } from "../../numerics/moments.ts";
import { pickRows } from "../../numerics/rows.ts";
import { project, type Stepwise, stepwise } from "../../numerics/stepwise.ts";
import type { Quantity } from "../../protocol/spec.ts";
import { derivativeUnit } from "../model/equations/units.ts";
import type { Dynamics } from "../model/model.ts";
import { type Condition, conditionsOf } from "./conditions.ts";
import type { Steps } from "./one-step.ts";
import { type Outliers, outliersOf, regimesOf } from "./outliers.ts";
import { autocovariance, pastResiduals, type Regressors, standardised } from "./regressors.ts";
import { type StateSource, VALIDATION } from "./settings.ts";
import { rootMeanSquare } from "./statistics.ts";

const REWARD = "reward";

/** The mean residual under one condition. */
interface Bias {
  /** The steps on which it is clearest, and how many they are. */
  readonly where: string;
  readonly steps: number;
  /** Imagined less real. */
  readonly bias: number;
  readonly stderr: number;
}

/** The sizes are root mean squares. */
export interface ResidualTest extends Bias {
  /** A variable that is not a flag, or `reward`. A variable with a hidden rate tests the equation of that, and has its name. */
  readonly variable: string;
  /** The place in the state of what was read. The reward's is one past the last. */
  readonly index: number;
  /** Of the figures: the variable's per second, or per step where no time step is declared. Empty if unknown. */
  readonly unit: string;
  /** The real change in a step, less its sensor noise. */
  readonly usual: number;
  /** The part of the residual that is predictable beyond doubt, and the part that is not. */
  readonly predictable: number;
  readonly noise: number;
  /** The share of the noise's variance that the sensors do not account for. */
  readonly processShare: number;
  /** The whole error, with nothing clipped, and the standard deviation of the real values. */
  readonly error: number;
  readonly spread: number;
  readonly outliers: Outliers;
  /** How large a steady error could have gone unseen. */
  readonly detectable: number;
  readonly allowance: number;
  /** The predictable part in allowances. Above 1, the model is wrong. */
  readonly score: number;
}

/** In SI units: the variance of each reading, and the covariance of what one step adds to the state. */
export interface NoiseLevels {
  readonly sensor: readonly number[];
  readonly process: readonly (readonly number[])[];
}

function clearestBias(residual: Float64Array, conditions: readonly Condition[]): Bias {
  const [overall, ...others] = conditions.map(({ text, rows }) => {
    const own = pickRows(residual, 1, rows);
    const { size, stderr } = project(
      own,
      own.map(() => 1),
    );
    return { where: text, steps: rows.length, bias: size, stderr };
  });
  const sure = ({ bias, stderr }: Bias): number => Math.abs(bias) - VALIDATION.residuals.standardErrors * stderr;
  const clearest = others.reduce((best, each) => (sure(each) > sure(best) ? each : best), overall);
  // A bias that is much the same everywhere is best told without a condition.
  return sure(overall) > 0 && Math.abs(overall.bias) > 0.8 * Math.abs(clearest.bias) ? overall : clearest;
}

/**
 * The part of a residual that follows the next action, as when each row of a log holds the action that led to it. But a
 * controller's next action also answers to this step's noise, by pushing against it. So it counts only where the state moved
 * the way that the model says this action pushes, or where it explains most of the residual.
 */
function byNextInput(
  { linear, nextInputs }: Regressors,
  residual: Float64Array,
  predicted: Float64Array,
): Stepwise | undefined {
  const { standardErrors } = VALIDATION.residuals;
  const free = stepwise(nextInputs, residual, standardErrors);
  if (free.chosen.length === 0) return undefined;
  if (rootMeanSquare(free.remainder) ** 2 < rootMeanSquare(residual) ** 2 / 2) return free;
  const gains = leastSquares(linear, predicted).coefficients.slice(-nextInputs.length);
  const effect = new Float64Array(residual.length);
  for (const [i, column] of nextInputs.entries()) addScaled(effect, gains[i], column);
  return dot(effect, residual) < 0 ? stepwise([effect], residual, standardErrors) : undefined;
}

/** A residual, split into what is predictable and what is noise. The sizes are root mean squares, in one step. */
interface Parts {
  readonly predictable: number;
  readonly remainder: Float64Array;
  readonly noise: number;
  /** The variance of a reading, and the share of the remainder's that is left for process noise. */
  readonly sensorVariance: number;
  readonly processShare: number;
}

function partsOf(steps: Steps, regressors: Regressors, index: number): Parts {
  const { residual, predicted, filtering } = steps.channels[index];
  const columns = [
    ...regressors.present,
    ...regressors.hysteresis,
    ...regressors.disturbances,
    ...regressors.pastInputs.map(({ column }) => column),
    standardised(predicted),
    ...pastResiduals(steps, regressors, index),
  ];
  const found = stepwise(columns, residual, VALIDATION.residuals.standardErrors);
  const isReward = index === steps.channels.length - 1;
  const next = isReward ? undefined : byNextInput(regressors, found.remainder, predicted);
  const { remainder } = next ?? found;
  const noise = rootMeanSquare(remainder);
  const predictable = Math.hypot(found.explained, next?.explained ?? 0);
  // Innovations are white, whatever their source. What the filter keeps of them is as large as the process noise.
  if (filtering)
    return {
      predictable,
      remainder,
      noise,
      sensorVariance: filtering.sensorVariance,
      processShare: filtering.gain ** 2,
    };
  // The remainder is e[t + 1] - e[t] + w[t], for sensor noise e and process noise w, so its autocovariance is -var(e).
  const sensorVariance = Math.min(Math.max(-autocovariance(remainder, steps.history), 0), noise ** 2 / 2);
  return {
    predictable,
    remainder,
    noise,
    sensorVariance,
    processShare: noise > 0 ? 1 - (2 * sensorVariance) / noise ** 2 : 0,
  };
}

function noiseLevelsOf(parts: readonly (Parts | undefined)[], resolutions: readonly number[]): NoiseLevels {
  const covariance = (a?: Parts, b?: Parts): number =>
    a && b ? (Math.sqrt(a.processShare * b.processShare) * dot(a.remainder, b.remainder)) / a.remainder.length : 0;
  return {
    sensor: parts.map((each, i) => Math.max(each?.sensorVariance ?? 0, resolutions[i] ** 2 / 12)),
    process: parts.map((a) => parts.map((b) => covariance(a, b))),
  };
}

function unitOf(structure: Structure, variable: string, rate?: Quantity): string {
  if (!rate) return derivativeUnit(structure, variable);
  return derivativeUnit({ ...structure, variables: [{ ...rate, kind: "other" }] }, rate.name);
}

/** `resolutions` are the steps between the values that the recording can hold, by variable. */
export function testResiduals(
  model: Dynamics,
  steps: Steps,
  regressors: Regressors,
  resolutions: readonly number[],
  source: StateSource,
): { tests: ResidualTest[]; noise: NoiseLevels } {
  const { standardErrors, ofNoise, mostOfChange } = VALIDATION.residuals;
  const { structure } = model;
  const regimes = regimesOf(model, steps.moments);
  const { variables, dt } = new Layout(structure);
  const conditions = conditionsOf(steps.moments, structure).filter(({ rows }) => rows.length >= VALIDATION.fewestSteps);
  const parts = steps.channels.map((_, i) =>
    variables.at(i)?.kind === "flag" ? undefined : partsOf(steps, regressors, i),
  );

  const tests = parts.flatMap((own, index): ResidualTest[] => {
    if (!own) return [];
    const { predictable, remainder, noise, sensorVariance, processShare } = own;
    const { real, error, residual, filtering } = steps.channels[index];
    const variable = variables.at(index);
    const change = mean(real.map((value) => value ** 2));
    const moved = Math.sqrt(Math.max(change - 2 * sensorVariance, change / 16));
    // The innovations that would follow if the tested equation missed its whole change.
    const { gain = 1 } = filtering?.rate ?? filtering ?? {};
    const usual = (filtering?.rate?.usual ?? moved) / gain;
    // A position need not be finer than what its rate's noise does to it in one step.
    const rate = variable && parts[variables.findIndex(({ of }) => of === variable.name)];
    const effectiveNoise = Math.hypot(noise, rate ? dt * rate.noise : 0);
    const allowance = Math.max(
      Math.min(ofNoise * effectiveNoise, mostOfChange * usual),
      VALIDATION.leastOfChange[variable ? source : REWARD] * Math.min(usual, moved),
      resolutions[index] ?? 0,
      Number.MIN_VALUE,
    );
    // Sensor noise cancels along a run, so this is far smaller than the noise of one step suggests.
    const detectable = standardErrors * project(remainder, regressors.linear[0]).stderr;
    const readingError = Math.max(Math.sqrt(2 * sensorVariance), resolutions[index] ?? 0);
    const { bias, stderr, ...condition } = clearestBias(residual, conditions);
    const perTime = variable ? gain / dt : 1;
    return [
      {
        variable: (filtering?.rate ?? variable)?.name ?? REWARD,
        index,
        unit: variable ? unitOf(structure, variable.name, filtering?.rate) : "a step",
        ...condition,
        bias: bias * perTime,
        stderr: stderr * perTime,
        usual: usual * perTime,
        predictable: predictable * perTime,
        noise: noise * perTime,
        processShare,
        error: rootMeanSquare(error) * perTime,
        spread: deviation(real) * perTime,
        outliers: outliersOf(steps, index, regimes, { change: Math.min(usual, moved), readingError }),
        detectable: detectable * perTime,
        allowance: allowance * perTime,
        score: Math.min(predictable / allowance, 1e9),
      },
    ];
  });
  return { tests, noise: noiseLevelsOf(parts.slice(0, -1), resolutions) };
}
