/**
 * The signed error of single steps, which says which equation is off. Over longer horizons one wrong equation spoils
 * every variable, and an error without its sign cannot be told from noise.
 */
import type { Variable } from "../../envs/description.ts";
import { Layout } from "../../envs/layout.ts";
import { mean, quantile } from "../../numerics/moments.ts";
import type { AnyDream } from "../../worldmodel/any-dream.ts";
import { type Condition, conditionsOf } from "./conditions.ts";
import { rootMeanSquare, standardError } from "./statistics.ts";
import { actionsFrom, difference, type Moment, situationAt, stateAt } from "./tracks.ts";

/** Each step is imagined this often, with fresh noise. A forecast would repeat its draws, and so their mean's error. */
const DRAWS = 12;
/**
 * A step's allowance joins, in quadrature: shares of the dream's noise in that step and in a usual one; a multiple of its
 * ensemble's disagreement; and one of the `FLOORS`.
 */
const ALLOWED = { noise: 0.25, usualNoise: 0.05, ensemble: 3 };
/** Shares of the usual change. */
const FLOORS = {
  exact: 0.002,
  /** Every member of an ensemble that learned from frames has the encoder's bias, so their disagreement leaves it out. */
  learnedFromFrames: 0.05,
  /** The states that it is held against are themselves estimates. */
  perceived: 0.25,
  /** A network may have learned it. */
  reward: 0.25,
};
/** A bias counts by what is left of it after this many standard errors. They come from the means of `BATCHES` runs of steps. */
const [STANDARD_ERRORS, BATCHES] = [4, 20];
/** This share of the misses at each end is drawn in, so that a few jolts do not pass for a bias. */
const TAIL = 0.02;

const REWARD = "reward";

export interface VariableBias {
  /** A variable that is not a flag, or `reward`. */
  readonly variable: string;
  /** Of the figures below: the variable's per second, or per step where the environment declares no time step. */
  readonly unit: string;
  /** The steps on which the bias is clearest, and how many they are. */
  readonly where: string;
  readonly steps: number;
  /** The mean of imagined less real, in which a step counts by how little it is allowed. */
  readonly bias: number;
  readonly stderr: number;
  readonly allowance: number;
  /** The root mean square of the real value, over all steps. */
  readonly usual: number;
  /** The bias that is beyond doubt, in allowances. Above 1, the dream is wrong. */
  readonly score: number;
}

export interface Bias {
  /** The steps that were judged. */
  readonly steps: number;
  /** The share of the sampled steps that lay outside the model's experience. They are judged only if most did. */
  readonly unfamiliar: number;
  /** Empty where there were too few steps. */
  readonly variables: readonly VariableBias[];
}

/** By moment: the real value, and the dream's mean, deviation and ensemble's disagreement. */
type Channel = Record<"real" | "mean" | "noise" | "ensemble", number[]>;

/** A channel for each variable's derivative, and then one for the reward. */
function imagineSteps(
  dream: AnyDream,
  moments: readonly Moment[],
  seed: number,
): { channels: Channel[]; isUnfamiliar: boolean[] } {
  const { variables, stateWidth: width, dt } = new Layout(dream.model.structure);
  const rows = moments.length;
  const env = dream.make({ rows, outputs: ["latent", "uncertainty", "unfamiliar"] });
  const [situation, actions] = [situationAt(moments), actionsFrom(moments, 1)];
  const [sums, squares] = [0, 1].map(() => new Float64Array(rows * (width + 1)));
  const { info } = env.enter(situation, seed);
  for (let draw = 0; draw < DRAWS; draw++) {
    env.enter(situation);
    const { reward } = env.step(actions);
    for (let row = 0, to = 0; row < rows; row++) {
      for (let i = 0, at = row * width; i <= width; i++, at++, to++) {
        const value = i < width ? difference(variables[i], info.latent[at], situation.state[at]) / dt : reward[row];
        sums[to] += value;
        squares[to] += value * value;
      }
    }
  }
  const channels = Array.from({ length: width + 1 }, (_, i): Channel => {
    const means = moments.map((_, row) => sums[row * (width + 1) + i] / DRAWS);
    return {
      real: moments.map((moment) =>
        i < width
          ? difference(variables[i], stateAt(moment, 1)[i], stateAt(moment)[i]) / dt
          : moment.track.episode.rewards[moment.first],
      ),
      mean: means,
      noise: means.map((centre, row) => Math.sqrt(Math.max(squares[row * (width + 1) + i] / DRAWS - centre ** 2, 0))),
      ensemble: moments.map((_, row) => (i < width ? info.uncertainty[row * width + i] / dt : 0)),
    };
  });
  return { channels, isUnfamiliar: Array.from(info.unfamiliar, Boolean) };
}

type Measured = Pick<VariableBias, "where" | "steps" | "bias" | "stderr" | "allowance" | "score">;

function measure(misses: readonly number[], allowances: readonly number[], { text, rows }: Condition): Measured {
  const scaled = rows.map((row) => misses[row] / allowances[row]);
  const sorted = Float64Array.from(scaled).sort();
  const [least, most] = [quantile(sorted, TAIL), quantile(sorted, 1 - TAIL)];
  const drawnIn = scaled.map((value) => Math.min(Math.max(value, least), most));
  // Neighbouring steps are of one episode or one policy, so they are not independent.
  const batches = Array.from({ length: BATCHES }, (_, i) =>
    mean(drawnIn.slice(Math.floor((i * rows.length) / BATCHES), Math.floor(((i + 1) * rows.length) / BATCHES))),
  );
  const [centre, stderr] = [mean(drawnIn), standardError(batches)];
  const allowance = 1 / mean(rows.map((row) => 1 / allowances[row]));
  return {
    where: text,
    steps: rows.length,
    bias: centre * allowance,
    stderr: stderr * allowance,
    allowance,
    score: Math.max(Math.abs(centre) - STANDARD_ERRORS * stderr, 0),
  };
}

/** `floor` is the least that any step is allowed. */
function clearestBias(channel: Channel, conditions: readonly Condition[], floor: number): Measured {
  const misses = channel.mean.map((value, row) => value - channel.real[row]);
  const usualNoise = ALLOWED.usualNoise * rootMeanSquare(channel.noise);
  const allowances = channel.noise.map((noise, row) =>
    Math.hypot(ALLOWED.noise * noise, usualNoise, ALLOWED.ensemble * channel.ensemble[row], floor),
  );
  const [overall, ...others] = conditions.map((condition) => measure(misses, allowances, condition));
  const clearest = others.reduce((best, each) => (each.score > best.score ? each : best), overall);
  // A bias that is much the same everywhere is best told without a condition.
  return overall.score > 1 && Math.abs(overall.bias) > 0.8 * Math.abs(clearest.bias) ? overall : clearest;
}

function rateUnit({ unit }: Variable, hasTime: boolean): string {
  if (!hasTime) return `${unit} a step`.trimStart();
  return unit.endsWith("/s") ? `${unit}^2` : `${unit || 1}/s`;
}

/** `moments` begin steps of free motion. `isExact` says whether their states are the true ones. */
export function measureBias(dream: AnyDream, moments: readonly Moment[], isExact: boolean, seed: number): Bias {
  if (moments.length === 0) return { steps: 0, unfamiliar: 0, variables: [] };
  const { structure, perception } = dream.model;
  const origin = isExact ? (perception?.taughtDynamics ? "learnedFromFrames" : "exact") : "perceived";
  const { variables, dt } = new Layout(structure);
  const { channels, isUnfamiliar } = imagineSteps(dream, moments, seed);
  const unfamiliar = mean(isUnfamiliar.map(Number));
  const judged = <T>(all: readonly T[]): T[] => all.filter((_, row) => unfamiliar > 0.5 || !isUnfamiliar[row]);
  const kept = judged(moments);
  if (kept.length < BATCHES) return { steps: kept.length, unfamiliar, variables: [] };

  const conditions = conditionsOf(kept, structure).filter(({ rows }) => rows.length >= BATCHES);
  const measured = channels.flatMap((all, i): VariableBias[] => {
    const variable: Variable | undefined = variables[i];
    if (variable?.kind === "flag") return [];
    const [real, imagined, noise, ensemble] = [all.real, all.mean, all.noise, all.ensemble].map(judged);
    const usual = rootMeanSquare(real);
    const share = FLOORS[variable ? origin : "reward"];
    // Observations are float32, so a change is known only to within the rounding of the variable itself.
    const rounding = variable ? (2 ** -22 * rootMeanSquare(kept.map((moment) => stateAt(moment)[i]))) / dt : 0;
    const floor = share * Math.max(usual, rootMeanSquare(imagined)) + rounding + 1e-12;
    return [
      {
        variable: variable?.name ?? REWARD,
        unit: variable ? rateUnit(variable, structure.dt !== undefined) : "a step",
        usual,
        ...clearestBias({ real, mean: imagined, noise, ensemble }, conditions, floor),
      },
    ];
  });
  return { steps: kept.length, unfamiliar, variables: measured };
}
