/**
 * A model as a state-space system over a series, linearised about a reference trajectory. The filter's state is the true
 * state's deviation from the reference, so the forcing is what each step of the equations misses the reference by.
 */
import { wrapAngle } from "../../../envs/core/layout.ts";
import { type Expression, symbolsIn } from "../../../numerics/expression/expression.ts";
import { Program } from "../../../numerics/expression/program.ts";
import { type Kalman, LANES, type LinearSystem } from "../../../numerics/kalman-series.ts";
import { deviation, mean } from "../../../numerics/moments.ts";
import { concatenate } from "../../data/transitions.ts";
import { parametersOf } from "../../model/dynamics/equations.ts";
import { addProduct, Linearisation, type Matrix } from "../../model/dynamics/linearise.ts";
import { Motion } from "../../model/dynamics/motion.ts";
import { type Conditions, Symbols } from "../../model/dynamics/symbols.ts";
import { vectorFieldOf } from "../../model/dynamics/vector-field.ts";
import type { Model } from "./model.ts";
import type { Series } from "./series.ts";

/** Each variable's value in each frame, by name. */
export type Trajectory = ReadonlyMap<string, Float64Array>;

/** What something adds to the forces on some variables, by their places. */
export type Forces = readonly (readonly [variable: number, force: Expression])[];

/** A step in which a wall or a saturation stops a component, and multiplies any small change of it by `slope`. */
interface Stop {
  readonly component: number;
  readonly frame: number;
  readonly slope: number;
}

/** The arrays of `into` are used for as many columns as it has. */
export type Sensitivities = (
  kalman: Kalman,
  parameters: ReadonlyMap<string, number>,
  into?: readonly Float64Array[],
) => Float64Array[];

/** into += the sum of factors[m] × values[m], entry by entry and in order. The four stages of Runge-Kutta share a pass. */
function addProducts(into: Float64Array, factors: Matrix[0], values: readonly Float64Array[]): void {
  for (let m = 0; m < factors.length; m++) {
    const a = factors[m];
    const b = factors[m + 1];
    const c = factors[m + 2];
    const d = factors[m + 3];
    if (typeof a === "object" && typeof b === "object" && typeof c === "object" && typeof d === "object") {
      const w = values[m++];
      const x = values[m++];
      const y = values[m++];
      const z = values[m];
      for (let f = 0; f < into.length; f++) into[f] = into[f] + a[f] * w[f] + b[f] * x[f] + c[f] * y[f] + d[f] * z[f];
    } else if (a !== 0) addProduct(into, 1, a, values[m]);
  }
}

export class StateSpace {
  readonly series: Series;
  readonly symbols: Symbols;
  /** The moving variables' names. The filter's components are these, in this order. */
  readonly names: readonly string[];
  /** The components that have readings. Rates come before their positions, which then have next to no noise of their own. */
  readonly measured: readonly number[];
  readonly action: Float64Array;
  /** Set by `linearise`. */
  reference!: Trajectory;
  system!: LinearSystem;
  readings!: Float64Array;
  conditions!: Conditions;
  private readonly priors: [mean: number, variance: number][] = [];
  private stopped: readonly Stop[] = [];
  /** The motion without its walls and saturations, where it has any. */
  private readonly unstopped: Motion | undefined;
  readonly motion: Motion;
  private readonly linearisation: Linearisation;

  constructor(series: Series, model: Model) {
    const symbols = new Symbols(model);
    const { moving, variables, dynamic, kinematic } = symbols;
    const field = vectorFieldOf(model.equations, symbols);
    this.series = series;
    this.symbols = symbols;
    this.names = moving.map((i) => variables[i].name);
    this.measured = [...dynamic, ...kinematic].filter((i) => series.isMeasured[i]).map((i) => moving.indexOf(i));
    this.action = series.actions(model.delays);
    this.motion = new Motion(symbols, model.equations, series.frames, field);
    const guards = model.guards.filter(({ kind }) => kind === "limit");
    if (guards.length < model.guards.length)
      this.unstopped = new Motion(new Symbols({ ...model, guards }), model.equations, series.frames, field);
    this.linearisation = new Linearisation(symbols, model.equations, series.frames, field);
  }

  /** Each symbol's value at the start of the step into each frame. */
  get columns(): ReadonlyMap<string, Float64Array> {
    return this.linearisation.points[0].columns;
  }

  /** About how many time constants, or radians, of the fastest motion a step spans. */
  get stiffness(): number {
    return this.linearisation.stiffness;
  }

  isAngle(component: number): boolean {
    return this.symbols.variables[this.symbols.moving[component]].kind === "angle";
  }

  /** A component's readings, if it has any. */
  readingsOf(component: number): Float64Array | undefined {
    const i = this.symbols.moving[component];
    return this.series.isMeasured[i] ? this.series.readings[i] : undefined;
  }

  referenceOf(component: number): Float64Array {
    return this.reference.get(this.names[component]) as Float64Array;
  }

  /** What the step into each frame starts from, on a trajectory. */
  conditionsAt(trajectory: Trajectory): Conditions {
    const { frames, begins, scene, durations } = this.series;
    const { layout, form } = this.symbols;
    const [state, hidden] = [layout.variables, form.hidden].map((named) => {
      const rows = new Float64Array(frames * named.length);
      for (const [i, { name }] of named.entries()) {
        const column = trajectory.get(name);
        if (column) for (let f = 0; f < frames; f++) rows[f * named.length + i] = column[f - 1 + begins[f]];
      }
      return rows;
    });
    return { state, hidden, action: this.action, scene, durations };
  }

  linearise(reference: Trajectory, parameters: ReadonlyMap<string, number>): void {
    const { begins } = this.series;
    this.reference = reference;
    this.conditions = this.conditionsAt(reference);
    const { transition, directions } = this.linearisation.assign(parameters).run(this.conditions);
    const n = this.names.length;
    this.stopped = this.stoppedUnder(parameters);
    for (const { component, frame, slope } of this.stopped) {
      for (let at = (frame * n + component) * n, j = 0; j < n; j++) transition[at + j] *= slope;
    }
    for (const k of this.names.keys()) if (!this.priors[k] || !this.readingsOf(k)) this.priors[k] = this.priorOf(k);
    const { priors } = this;

    this.system = {
      begins,
      prior: priors.map(([, variance]) => variance),
      transition,
      directions,
      measured: this.measured,
      weight: this.series.weight,
    };
    this.readings = concatenate(
      this.measured.map((k) => {
        const [own, isAngle, gaps] = [
          this.referenceOf(k),
          this.isAngle(k),
          (this.readingsOf(k) as Float64Array).slice(),
        ];
        for (let f = 0; f < gaps.length; f++) {
          gaps[f] -= own[f];
          if (isAngle && Math.abs(gaps[f]) > Math.PI) gaps[f] = wrapAngle(gaps[f]);
        }
        return gaps;
      }),
    );
  }

  /** [components, frames], under other `parameters`. */
  forcing(parameters: ReadonlyMap<string, number>): Float64Array {
    return this.forcingOf(this.motion.assign(parameters), this.conditions);
  }

  /** The same under another model with the same variables. */
  forcingUnder(model: Model): Float64Array {
    const motion = new Motion(new Symbols(model), model.equations, this.series.frames);
    return this.forcingOf(motion.assign(parametersOf(model.equations)), {
      ...this.conditions,
      action: this.series.actions(model.delays),
    });
  }

  /**
   * A function that gives, for each of `all`, how the innovations change when it is added to the forces. Its expressions may
   * hold the `parameters`. A derivative in them is the model's own, so it has none of the readings' noise.
   */
  sensitivities(all: readonly Forces[]): Sensitivities {
    const { frames, begins } = this.series;
    const { moving } = this.symbols;
    const expressions = all.flat().map(([, expression]) => expression);
    const used = symbolsIn(...expressions).filter((name) => this.columns.has(name));
    const compiled = new Map<number, { inputs: Map<string, Float64Array>; program: Program }>();
    const compiledFor = (rows: number) => {
      const inputs = new Map(used.map((name) => [name, new Float64Array(rows)]));
      return { inputs, program: new Program(expressions, inputs, rows) };
    };
    const buffers = Array.from({ length: Math.min(LANES, all.length) }, () => new Float64Array(moving.length * frames));
    const firsts = Array.from(begins.keys()).filter((f) => begins[f]);
    return (kalman, parameters, into = []) => {
      const { points } = this.linearisation;
      const own = compiled.get(points.length) ?? compiledFor(points.length * frames);
      compiled.set(points.length, own);
      const { inputs, program } = own;
      for (const [name, column] of inputs)
        for (const [m, { columns }] of points.entries()) column.set(columns.get(name) ?? [], m * frames);
      const outputs = program.assign(parameters).run();
      const influences = moving.map((_, j) => moving.map((_, i) => points.map(({ influence }) => influence[i][j])));
      const columns: Float64Array[] = [];
      for (let first = 0, output = 0; first < all.length; first += buffers.length) {
        const drives = all.slice(first, first + buffers.length).map((forces, b) => {
          const forcing = buffers[b].fill(0);
          for (const [variable] of forces) {
            const [values, j] = [outputs[output++], moving.indexOf(variable)];
            const atPoints = points.map((_, m) => values.subarray(m * frames, (m + 1) * frames));
            for (let i = 0; i < moving.length; i++)
              addProducts(forcing.subarray(i * frames, (i + 1) * frames), influences[j][i], atPoints);
          }
          for (const f of firsts) for (let at = f; at < forcing.length; at += frames) forcing[at] = 0;
          for (const { component, frame, slope } of this.stopped) forcing[component * frames + frame] *= slope;
          return { forcing };
        });
        columns.push(...kalman.whiten(drives, into.slice(first)));
      }
      return columns;
    };
  }

  /** The reference plus `deviations`, which is [frames, components]. */
  moved(deviations: Float64Array): Trajectory {
    const n = this.names.length;
    const columns = this.names.map((name, k) => {
      const column = this.referenceOf(k).slice();
      for (let f = 0; f < column.length; f++) column[f] += deviations[f * n + k];
      return [name, column] as const;
    });
    return new Map(columns);
  }

  private stoppedUnder(parameters: ReadonlyMap<string, number>): Stop[] {
    const { symbols, series, unstopped } = this;
    if (!unstopped) return [];
    const [stopped, free] = [this.motion, unstopped].map((each) => each.assign(parameters).step(this.conditions));
    return symbols.form.guards.flatMap((guard) => {
      if (guard.kind === "limit") return [];
      const i = symbols.indexOf(guard.variable);
      const frames = Array.from(series.begins.keys()).filter(
        (f) => !series.begins[f] && guard.side * (free[i][f] - stopped[i][f]) > 0,
      );
      const slopes =
        guard.kind === "saturation"
          ? [0]
          : [guard.kind === "wall" ? guard.rebound : guard.restitution, guard.restitution];
      return slopes.flatMap((slope, k) => {
        const component = symbols.moving.indexOf([i, symbols.rates[i]][k]);
        return frames.map((frame) => ({ component, frame, slope: -slope }));
      });
    });
  }

  private forcingOf(motion: Motion, conditions: Conditions): Float64Array {
    const { frames, begins, durations } = this.series;
    const derivatives = motion.step(conditions);
    const forcing = new Float64Array(this.names.length * frames);
    for (const [k, i] of this.symbols.moving.entries()) {
      const [own, derivative, isAngle, centre] = [
        this.referenceOf(k),
        derivatives[i],
        this.isAngle(k),
        this.priors[k][0],
      ];
      for (let f = 0, at = k * frames; f < frames; f++, at++) {
        const miss = begins[f] ? centre - own[f] : durations[f] * derivative[f] + (own[f - 1] - own[f]);
        forcing[at] = isAngle && Math.abs(miss) > Math.PI ? wrapAngle(miss) : miss;
      }
    }
    return forcing;
  }

  /**
   * The mean and variance of a component where a segment begins. With a flat prior, a first reading's noise would be both in the
   * regressors and in the innovations, and would bias the fit.
   */
  private priorOf(component: number): [mean: number, variance: number] {
    const { begins } = this.series;
    const readings = this.readingsOf(component);
    const isKnown = (value: number): boolean => !Number.isNaN(value);
    const all = readings?.filter(isKnown) ?? this.referenceOf(component);
    const firsts = readings?.filter((value, f) => begins[f] === 1 && isKnown(value));
    const starts = firsts?.length ? firsts : all;
    const variance = deviation(starts) ** 2 + deviation(all, mean(starts)) ** 2 / starts.length;
    const known = this.symbols.form.hidden.find(({ name }) => name === this.names[component])?.overall;
    return [mean(starts), Math.max(variance, known ? known[1] ** 2 + (known[0] - mean(starts)) ** 2 : 0, 1e-60)];
  }
}
