/** The variances of the process noise and the sensor noise, and their maximum-likelihood update by Fisher scoring. */

import { innerProducts } from "../../../numerics/inner-products.ts";
import type { ByNoise, Drive, Kalman, Smoothed } from "../../../numerics/kalman-series.ts";
import { deviation, mean } from "../../../numerics/moments.ts";
import { Regimes } from "../../model/equations/regimes.ts";
import { ESTIMATOR, SEARCH } from "../../settings/search.ts";
import type { StateSpace } from "./state-space.ts";

/**
 * One variable's variances. `process` is that of the noise on its derivative, times a factor for each regime of the action, with a mean of 1. A
 * reading has the variance `sensor`, plus `relative` times its square over the mean square.
 */
export type Levels = Readonly<Record<Source, number>> & { readonly regimes?: readonly number[] };

export type Source = "process" | "sensor" | "relative";

/** By the variable's name. */
export type NoiseLevels = ReadonlyMap<string, Levels>;

/** One variance that is fitted. In each frame it counts `profile` times. */
interface Component {
  readonly name: string;
  readonly source: Source;
  readonly kind: keyof ByNoise;
  /** Its row in the filter's arrays of that kind. */
  readonly place: number;
  readonly floor: number;
}

export class NoiseModel {
  /** Each variable's least variances. */
  readonly floors: NoiseLevels;
  private readonly space: StateSpace;
  private readonly components: Component[];
  private readonly fitted: Component[];
  /** [components, frames]: further process noise, in the steps that the equations do not cover. */
  readonly slack: Float64Array;
  private readonly spare: Float64Array;
  private readonly regimeOf: Int32Array;
  private readonly regimeCounts: number[];
  private readonly profiles = new Map<Component, Float64Array>();

  /** `floor` is a share of each variable's change in a step. The variances for which `isFitted` is false stay at their floors. */
  constructor(space: StateSpace, floor: number, isFitted: (name: string, source: Source) => boolean) {
    const { series, symbols, names, measured } = space;
    const regimes = new Regimes(symbols.form.structure.actionSpace, symbols.form.controls);
    const { runSteps } = series.recording;
    this.space = space;
    this.spare = new Float64Array(series.frames);
    this.slack = new Float64Array(names.length * series.frames);
    this.regimeOf = new Int32Array(series.frames).map((_, f) => regimes.of(space.action, f));
    this.regimeCounts = new Array(regimes.count).fill(0);
    for (const regime of this.regimeOf) this.regimeCounts[regime]++;
    const floors = names.map((_, k): Levels => {
      const readings = space.readingsOf(k);
      const values = readings?.every(Number.isFinite) ? readings : space.referenceOf(k);
      // A variable that never changes has no scale of its own.
      const change = deviation(series.changes(values, space.isAngle(k)), 0) || floor * (deviation(values, 0) || 1);
      // Values can be round by nature, so the final fit finds for itself whether they have been rounded.
      const rounding = floor > ESTIMATOR.floor.final ? (series.resolutions[symbols.moving[k]] || 0) ** 2 / 12 : 0;
      const least = (ESTIMATOR.floor.final * change) ** 2;
      const process = (measured.includes(k) ? (floor * change) ** 2 : least) / series.layout.dt ** 2;
      const tolerated =
        runSteps && readings ? (SEARCH.freeRuns.tolerance * series.spreadOf(values, space.isAngle(k))) ** 2 : 0;
      return {
        process,
        sensor: Math.max(rounding, least, tolerated) / series.weight,
        relative: ESTIMATOR.floor.final * least,
      };
    });
    this.floors = new Map(names.map((name, k) => [name, floors[k]]));
    const all = names.flatMap((name, k): Component[] => {
      const place = measured.indexOf(k);
      const process: Component = { name, source: "process", kind: "process", place: k, floor: floors[k].process };
      if (place < 0) return [process];
      const sensors = (["sensor", "relative"] as const).map(
        (source): Component => ({ name, source, kind: "sensor", place, floor: floors[k][source] }),
      );
      const readings = space.readingsOf(k) as Float64Array;
      const square = mean(readings.filter(Number.isFinite).map((value) => value ** 2));
      this.profiles.set(sensors[0], series.variances[symbols.moving[k]]);
      // A reading's own noise must not set its weight, and one near zero is not perfect.
      this.profiles.set(
        sensors[1],
        space.referenceOf(k).map((value) => (square > 0 ? value ** 2 / square : 0) + ESTIMATOR.quietest ** 2),
      );
      return [process, ...sensors];
    });
    this.components = all;
    this.fitted = all.filter(
      ({ name, source, kind, place }) =>
        isFitted(name, source) && (kind === "sensor" || (!runSteps && symbols.groups[symbols.moving[place]] !== "lag")),
    );
  }

  /** `known` where it has them. The other variables' are guessed from `forcing`, since sensor noise makes its successive values cancel. */
  initial(known: NoiseLevels | undefined, forcing: Float64Array): NoiseLevels {
    const { series, names, symbols } = this.space;
    const { frames, begins, layout } = series;
    const levels = names.map((name, k): [string, Levels] => {
      const own = forcing.slice(k * frames, (k + 1) * frames).map((value, f) => (begins[f] ? 0 : value));
      const variance = deviation(own, 0) ** 2;
      const least = ESTIMATOR.quietest ** 2 * variance;
      if (symbols.groups[symbols.moving[k]] === "dynamic" && symbols.moving[k] < layout.stateWidth)
        for (const f of series.uncovered) this.slack[k * frames + f] = (own[f] ** 2 + least) / layout.dt ** 2;
      const sensor = Math.min(Math.max(-mean(own.map((value, f) => value * (own[f - 1] ?? 0))), least), variance / 2);
      const process = Math.max(variance - 2 * sensor, least) / layout.dt ** 2;
      // A free run's first guess may be far off, and must not pass for outliers.
      const spread = deviation(this.space.referenceOf(k)) ** 2;
      const guess = known?.get(name) ?? {
        process,
        sensor: series.recording.runSteps ? spread / series.weight : sensor,
        relative: 0,
      };
      const floors = this.floors.get(name) as Levels;
      const clipped = (source: Source): number =>
        this.fitted.some((each) => each.name === name && each.source === source)
          ? Math.max(guess[source] || 0, floors[source])
          : floors[source];
      const regimes =
        guess.regimes?.length === this.regimeCounts.length && clipped("process") > floors.process
          ? guess.regimes
          : undefined;
      return [name, { process: clipped("process"), sensor: clipped("sensor"), relative: clipped("relative"), regimes }];
    });
    return new Map(levels);
  }

  variances(levels: NoiseLevels): ByNoise {
    const { series, measured } = this.space;
    const { frames } = series;
    const variances = { process: this.slack.slice(), sensor: new Float64Array(measured.length * frames) };
    for (const component of this.components) {
      const [into, profile] = [variances[component.kind], this.profileOf(component, levels)];
      const level = (levels.get(component.name) as Levels)[component.source];
      for (let f = 0, at = component.place * frames; f < frames; f++, at++) into[at] += level * profile[f];
    }
    return variances;
  }

  /**
   * A function that takes a share of one step of Fisher scoring. The information is the average information of Gilmour,
   * Thompson and Cullis (1995), rescaled to be exact for a single variance however far off it is.
   */
  step(levels: NoiseLevels, kalman: Kalman, { score, expected }: Smoothed): (share: number) => NoiseLevels {
    const { frames } = this.space.series;
    const all = this.fitted.map((component) => {
      const { name, source, kind, place } = component;
      const [level, profile] = [(levels.get(name) as Levels)[source], this.profileOf(component, levels)];
      const [found, wanted] = [0, 1].map(() => new Float64Array(this.regimeCounts.length));
      const values = new Float64Array(frames);
      const [scores, squares, { regimeOf }] = [score[kind], expected[kind], this];
      for (let f = 0, at = place * frames; f < frames; f++, at++) {
        values[f] = level * profile[f] * scores[at];
        found[regimeOf[f]] += values[f] * scores[at];
        wanted[regimeOf[f]] += level * profile[f] * squares[at];
      }
      const [seen, due] = [found, wanted].map((each) => each.reduce((a, b) => a + b));
      return { ...component, level, values, found, wanted, seen, due };
    });
    const open = all.filter(({ level, floor, seen, due }) => seen > 0 && (level > floor || seen > due));
    const information = innerProducts(kalman.whiten(open.map((each) => this.driveOf(each, each.values))));
    const scales = open.map(({ seen, due }) => Math.sqrt(due / seen));
    // Projected Gauss-Seidel, on each variance's relative change.
    const changes = new Float64Array(open.length);
    for (let sweep = 0; sweep < 100; sweep++) {
      for (let k = 0; k < open.length; k++) {
        const { level, floor, seen, due } = open[k];
        let pull = seen - due;
        for (let l = 0; l < changes.length; l++) pull -= scales[k] * scales[l] * information[k][l] * changes[l];
        const free = changes[k] + pull / (scales[k] ** 2 * information[k][k]) || 0;
        changes[k] = Math.max(free, Math.max(floor / level, ESTIMATOR.floor.search) - 1);
      }
    }
    return (share) => {
      const next = new Map(levels);
      for (const [k, { name, source, level, floor, found, wanted, seen, due }] of open.entries()) {
        const own = next.get(name) as Levels;
        const factor = changes[k] > 0 ? 1 + share * changes[k] : (1 + changes[k]) ** share;
        const value = Math.max(level * factor, floor);
        next.set(name, { ...own, [source]: value });
        if (source !== "process") continue;
        const { regimeSteps, quietest } = ESTIMATOR;
        const factors = this.regimeCounts.map((count, r) => {
          const ratio = count < regimeSteps ? 1 : found[r] / wanted[r] / (seen / due) || 1;
          return (own.regimes?.[r] ?? 1) * ratio ** share;
        });
        const least = Math.max(quietest ** 2 * Math.max(...factors), floor / value);
        const raised = factors.map((each) => Math.max(each, least));
        const usual = raised.reduce((sum, each, r) => sum + each * this.regimeCounts[r], 0) / frames;
        next.set(name, { ...own, process: value * usual, regimes: raised.map((each) => each / usual) });
      }
      return next;
    };
  }

  /** A process noise's holds until the next call. */
  private profileOf(component: Component, levels: NoiseLevels): Float64Array {
    const regimes = levels.get(component.name)?.regimes;
    const { regimeOf, spare } = this;
    if (component.kind === "sensor") return this.profiles.get(component) as Float64Array;
    for (let f = 0; f < spare.length; f++) spare[f] = regimes ? regimes[regimeOf[f]] : 1;
    return spare;
  }

  /** How noise of these `values` in each frame enters the filter, with the sign that it has in the innovations. */
  private driveOf({ kind, place }: Component, values: Float64Array): Drive {
    const { system, names, measured } = this.space;
    const [frames, n] = [values.length, names.length];
    if (kind === "sensor") {
      const readings = new Float64Array(measured.length * frames);
      readings.set(values, place * frames);
      return { readings };
    }
    const forcing = new Float64Array(n * frames);
    for (let i = 0; i < n; i++)
      for (let f = 0; f < frames; f++)
        forcing[i * frames + f] = -values[f] * system.directions[(f * n + place) * n + i];
    return { forcing };
  }
}
