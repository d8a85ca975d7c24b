/**
 * Calibrates the forecasts' bands by split conformal prediction. On held-out episodes, each forecast gets the score
 *
 *     |error| / (particles' deviation + floor),
 *
 * and a band's width is a quantile of those scores, for each situation, horizon and variable.
 */
import type { Description } from "../../envs/core/description.ts";
import { Layout, wrapAngle } from "../../envs/core/layout.ts";
import { interpolate, mean } from "../../numerics/moments.ts";
import type { Random } from "../../numerics/random.ts";
import { DEFAULT_LEVEL } from "../../protocol/forecast.ts";
import type { Episode } from "../data/dataset.ts";
import { type Band, type Calibration, HORIZONS, LEVELS, NORMAL_WIDTHS, SITUATIONS } from "../model/bands.ts";
import type { Dynamics } from "../model/model.ts";
import { roundingOf, situationOf } from "../runtime/forecast/band-choice.ts";
import { playParticles } from "../runtime/forecast/particles.ts";
import { CALIBRATION } from "../settings/forecast.ts";
import { isStart, isTooEarly, plainTrajectoryOf, sourceOf, stateAt, withEstimates } from "./trajectories.ts";

interface Score {
  readonly error: number;
  readonly deviation: number;
}

/**
 * The floor keeps a band open where the particles agree and are wrong. It is the candidate with the least pinball loss.
 */
function bandOf(scores: readonly Score[], independent: number): Band {
  const size = Math.max(mean(scores.map(({ error }) => error)), 1e-12);
  const candidates = CALIBRATION.floors.map((share) => {
    const floor = share * size;
    const sorted = Float64Array.from(scores, ({ error, deviation }) => error / (deviation + floor)).sort();
    // The conformal rank, ⌈(n + 1) × level⌉, with the level raised by one binomial standard error.
    const raised = (level: number): number => level + Math.sqrt((level * (1 - level)) / independent);
    // Few independent scores cannot give a high quantile. The largest is then extrapolated with a Gaussian tail.
    const [count, normal] = [sorted.length, (level: number): number => interpolate(LEVELS, NORMAL_WIDTHS, level)];
    const widthAt = (level: number): number =>
      sorted[Math.min(Math.ceil((count + 1) * raised(level)), count) - 1] *
      Math.max(normal(level) / normal(independent / (independent + 1)), 1);
    const width = widthAt(DEFAULT_LEVEL);
    const losses = scores.map(({ error, deviation }) => {
      const over = error - width * (deviation + floor);
      return over * (over > 0 ? DEFAULT_LEVEL : DEFAULT_LEVEL - 1);
    });
    return { floor, widths: LEVELS.map(widthAt), loss: mean(losses) };
  });
  const { floor, widths } = candidates.reduce((best, each) => (each.loss < best.loss ? each : best));
  return { floor: Number(floor.toPrecision(4)), widths: widths.map((width) => Number(width.toPrecision(4))) };
}

/** One forecast: the share of the variables whose real values its 90% bands held. Flags count only where there is nothing else. */
export interface BandScore {
  readonly horizon: number;
  /** Forecasts of one block are not independent. */
  readonly block: number | string;
  readonly held: number;
}

/**
 * `episodes` hold every state, and played no part in `model`. `startEpisodes` are more, whose first steps alone are wanted.
 * Bands hold on the forecasts that set them, so `scores` are cross-validated: the even episodes' under the bands that the
 * odd ones alone would give, and the other way round.
 */
export function calibrate(
  model: Dynamics,
  { task }: Description,
  episodes: readonly Episode[],
  random: Random,
  startEpisodes: readonly Episode[] = [],
): { calibration: Omit<Calibration, "ownSteps">; scores: BandScore[] } {
  const layout = new Layout(model.structure);
  const { variables, stateWidth, actionWidth } = layout;
  const played = withEstimates(
    model,
    [...episodes, ...startEpisodes].map((episode, number) => plainTrajectoryOf(sourceOf(episode, number), layout)),
  );
  // A long episode is weighted by the square root of its length, so that one does not outweigh many short ones.
  const later = played
    .slice(0, episodes.length)
    .flatMap((trajectory) => Array.from({ length: trajectory.steps - 1 }, (_, t) => ({ trajectory, first: t + 1 })))
    .map((each) => ({ ...each, priority: random.random() * Math.sqrt(each.trajectory.steps) }))
    .sort((a, b) => a.priority - b.priority);
  // An episode's start has bands of its own. Any other forecast is made with a history.
  const trials = [
    ...played.slice(0, CALIBRATION.firstForecasts).map((trajectory) => ({ trajectory, first: 0 })),
    ...later.slice(0, CALIBRATION.laterForecasts),
  ].filter((each) => isStart(each) || !isTooEarly(each));
  const longest = episodes.reduce((most, { rewards }) => Math.max(most, rewards.length), 0);
  const {
    mean: expected,
    deviation,
    touched,
  } = playParticles(model, task, {
    count: trials.length,
    steps: Math.min(HORIZONS[HORIZONS.length - 1], longest),
    start(i) {
      const { trajectory, first } = trials[i];
      return {
        state: stateAt(trials[i]),
        scene: trajectory.episode.scene,
        hidden: trajectory.filtered?.estimateAt(first),
      };
    },
    action: (step, i, k) => trials[i].trajectory.episode.actions[(trials[i].first + step) * actionWidth + k] ?? 0,
  });

  const bands: Calibration["bands"] = { free: [], first: [], contact: [] };
  const scores: BandScore[] = [];
  const hasOnlyFlags = variables.every(({ kind }) => kind === "flag");
  const moving = variables.flatMap(({ kind }, i) => (kind === "flag" && !hasOnlyFlags ? [] : [i]));
  for (const [knot, horizon] of HORIZONS.entries()) {
    for (const situation of SITUATIONS.filter((each) => bands[each].length === knot)) {
      const scored = trials.flatMap((trial, i) => {
        const at = (horizon - 1) * trials.length + i;
        const lasts = trial.first + horizon <= trial.trajectory.steps;
        return lasts && situationOf(touched[at], isStart(trial)) === situation
          ? [
              {
                truth: stateAt(trial, horizon),
                at,
                episode: trial.trajectory.number,
                segment: `${trial.trajectory.number} ${Math.floor(trial.first / horizon)}`,
              },
            ]
          : [];
      });
      if (scored.length < CALIBRATION.fewestScores) continue;
      const scoreOf = ({ truth, at }: (typeof scored)[number], i: number): Score => {
        const miss = truth[i] - expected[at * stateWidth + i];
        const error = Math.abs(variables[i].kind === "angle" && Math.abs(miss) > Math.PI ? wrapAngle(miss) : miss);
        return { error, deviation: deviation[at * stateWidth + i] };
      };
      const bandsOf = (some: typeof scored): Band[] => {
        // Forecasts that overlap in time are correlated, so they count as one.
        const independent = new Set(some.map(({ segment }) => segment)).size;
        return variables.map((_, i) =>
          bandOf(
            some.map((each) => scoreOf(each, i)),
            independent,
          ),
        );
      };
      bands[situation].push(bandsOf(scored));

      const halves = [0, 1].map((side) => scored.filter(({ episode }) => episode % 2 === side));
      for (const [side, half] of halves.entries()) {
        if (halves[1 - side].length < CALIBRATION.fewestScores) continue;
        const others = bandsOf(halves[1 - side]);
        for (const each of half) {
          const held = moving.filter((i) => {
            const [{ error, deviation }, { floor, widths }] = [scoreOf(each, i), others[i]];
            const half = widths[LEVELS.indexOf(DEFAULT_LEVEL)] * (deviation + floor);
            return error <= half + roundingOf(each.truth[i], horizon);
          });
          scores.push({ horizon, block: each.episode, held: held.length / moving.length });
        }
      }
    }
  }
  return { calibration: { episodes: played.length, bands }, scores };
}
