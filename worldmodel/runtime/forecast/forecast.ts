/**
 * A forecast: the particles' mean, and a prediction band of half-width `width × (particles' deviation + floor)`. The
 * calibration gives the width and the floor, which are interpolated between its horizons and levels.
 */
import type { Task } from "../../../envs/core/description.ts";
import { Layout } from "../../../envs/core/layout.ts";
import { Batch, NO_ENDING } from "../../../envs/core/world.ts";
import { interpolate } from "../../../numerics/moments.ts";
import type { Situation as Standing } from "../../../protocol/batch-env.ts";
import type { Forecast, ForecastOptions } from "../../../protocol/forecast.ts";
import { clipped } from "../../../protocol/spec.ts";
import { type Band, HORIZONS, LEVELS, NORMAL_WIDTHS, SITUATIONS, type Situation } from "../../model/bands.ts";
import type { Dynamics, WorldModel } from "../../model/model.ts";
import { priorOf } from "../hidden-estimate.ts";
import { ImaginedWorld } from "../imagined-world.ts";
import { couldBeStart, roundingOf, situationOf } from "./band-choice.ts";
import { playParticles } from "./particles.ts";

type Calibrated = Dynamics & Pick<WorldModel, "calibration">;

/** The Gaussian band, for a model without a calibration. */
const NORMAL: Band = { floor: 1e-9, widths: NORMAL_WIDTHS };

/** [steps, variables]: the floor and the width that hold in one situation. One that was seldom met takes those of free motion. */
function bandsFor(
  { calibration, errors }: Calibrated,
  situation: Situation,
  level: number,
  steps: number,
): [number, number][] {
  const { [situation]: own = [], free = [] } = calibration?.bands ?? {};
  const known = own.length > 0 ? own : free.length > 0 ? free : [errors.map(() => NORMAL)];
  return Array.from({ length: steps * errors.length }, (_, at) => {
    const [bands, horizon] = [known.map((each) => each[at % errors.length]), 1 + Math.floor(at / errors.length)];
    const floors = bands.map(({ floor }) => floor);
    const widths = bands.map((band) => interpolate(LEVELS, band.widths, level));
    return [interpolate(HORIZONS, floors, horizon), interpolate(HORIZONS, widths, horizon)];
  });
}

/** The least and greatest cosine of the angles from `low` to `high`. */
function cosineRange(low: number, high: number): [number, number] {
  const passes = (angle: number): boolean =>
    Math.floor((high - angle) / (2 * Math.PI)) >= Math.ceil((low - angle) / (2 * Math.PI));
  const ends = [Math.cos(low), Math.cos(high)];
  return [passes(Math.PI) ? -1 : Math.min(...ends), passes(0) ? 1 : Math.max(...ends)];
}

type Bands = Pick<Forecast, "mean" | "low" | "high">;

function asObserved(latent: Bands, { variables, stateWidth, observationWidth }: Layout): Bands {
  const [mean, low, high] = [0, 1, 2].map(() => new Float64Array((latent.mean.length / stateWidth) * observationWidth));
  for (let at = 0, to = 0; at < latent.mean.length; at++) {
    const { scale = 1, observedAs } = variables[at % stateWidth];
    // A sine is the cosine a quarter of a turn earlier.
    for (let wave = 0; observedAs && wave < 2; wave++, to++) {
      const shift = (wave * Math.PI) / 2;
      mean[to] = Math.cos(latent.mean[at] - shift);
      [low[to], high[to]] = cosineRange(latent.low[at] - shift, latent.high[at] - shift);
    }
    if (observedAs) continue;
    mean[to] = latent.mean[at] / scale;
    low[to] = latent.low[at] / scale;
    high[to++] = latent.high[at] / scale;
  }
  return { mean, low, high };
}

/** Whether a row whose episode goes on stands outside the model's experience. */
function hasUnfamiliarStart(model: Dynamics, layout: Layout, { state, scene, ending }: Standing): boolean {
  const batch = new Batch(layout, ending.length);
  batch.state.set(state);
  batch.scene.set(scene);
  const world = new ImaginedWorld(model, batch, ["unfamiliar"], {});
  for (let row = 0; row < batch.rows; row++) if (ending[row] === NO_ENDING) world.place(row);
  return world.info.unfamiliar.includes(1);
}

/** `actions` is [steps, rows, plans, action], and has been checked. */
export function forecast(
  model: Calibrated,
  task: Task | undefined,
  from: Standing,
  actions: ArrayLike<number>,
  { level, plans, latent }: Required<ForecastOptions>,
): Forecast {
  const { state, scene, elapsed, ending } = from;
  const layout = new Layout(model.structure);
  const { variables, stateWidth, sceneWidth, actionWidth } = layout;
  const space = model.structure.actionSpace;
  const count = elapsed.length * plans;
  const steps = actions.length / (count * actionWidth);
  const prior = priorOf(model, "start");
  const starts = Array.from(elapsed, (taken, row) => {
    const own = state.subarray(row * stateWidth, (row + 1) * stateWidth);
    const hidden = from.hidden?.subarray(row * prior.length, (row + 1) * prior.length);
    // The bands of first steps were calibrated with nothing known of the hidden state.
    const isUnknown = prior.every((value, i) => value === hidden?.[i]);
    return {
      state: own,
      hidden,
      scene: scene.subarray(row * sceneWidth, (row + 1) * sceneWidth),
      hasEnded: ending[row] !== 0,
      isFirst: taken === 0 && isUnknown && couldBeStart(model, own),
    };
  });
  const { mean, deviation, touched, reward, survival } = playParticles(model, task, {
    count,
    steps,
    start: (sequence) => starts[Math.floor(sequence / plans)],
    action: (step, sequence, i) => clipped(space, i, actions[(step * count + sequence) * actionWidth + i]),
  });

  const bands = Object.fromEntries(
    SITUATIONS.map((situation) => [situation, bandsFor(model, situation, level, steps)]),
  );
  // Held-out episodes say nothing of the errors from a start that is unlike any of theirs.
  let calibratedSteps = hasUnfamiliarStart(model, layout, from) ? 0 : steps;
  const [low, high] = [mean.slice(), mean.slice()];
  for (let place = 0; place < steps * count; place++) {
    const situation = situationOf(touched[place], starts[Math.floor((place % count) / plans)].isFirst);
    const [own, step] = [bands[situation], Math.floor(place / count)];
    const calibrated = HORIZONS[(model.calibration?.bands[situation].length ?? 0) - 1] ?? 0;
    if (step >= calibrated) calibratedSteps = Math.min(calibratedSteps, step);
    for (let i = 0, at = place * stateWidth; i < stateWidth; i++, at++) {
      const [floor, width] = own[step * stateWidth + i];
      const half = width * (deviation[at] + floor) + roundingOf(mean[at], 1 + step);
      low[at] -= half;
      high[at] += half;
      if (variables[i].kind !== "flag") continue;
      // A flag's mean is its chance. Its band holds the likelier value, and the other too unless that is unlikely.
      const unlikely = Math.min(mean[at], 1 - mean[at]) < 1 - level && (mean[at] < 0.5 ? high[at] < 1 : low[at] > 0);
      [low[at], high[at]] = unlikely ? [Math.round(mean[at]), Math.round(mean[at])] : [0, 1];
    }
  }
  return {
    ...(latent ? { mean, low, high } : asObserved({ mean, low, high }, layout)),
    reward,
    survival,
    calibratedSteps,
  };
}
