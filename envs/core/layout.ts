/** Where each declared variable lives in the state and in the observation, and the conversion between the two. */
import type { Expression } from "../../numerics/expression/expression.ts";
import { parse } from "../../numerics/expression/parse.ts";
import { Program } from "../../numerics/expression/program.ts";
import { type Quantity, widthOf } from "../../protocol/spec.ts";
import type { Derived, Structure, Variable } from "./description.ts";

/** The same direction, within the turn that begins at `from`. */
export function wrapAngle(angle: number, from = -Math.PI): number {
  return angle - 2 * Math.PI * Math.floor((angle - from) / (2 * Math.PI));
}

/** For each variable, its one or two places in the observation. Those that state none take the free ones in order. */
export function placesOf(
  variables: readonly Pick<Variable, "at" | "observedAs">[],
  derived: readonly Derived[] = [],
): number[][] {
  const taken = new Set([...variables, ...derived].flatMap(({ at }) => at ?? []));
  let next = 0;
  const free = (): number => {
    while (taken.has(next)) next++;
    return next++;
  };
  return variables.map(({ at, observedAs }) =>
    at !== undefined ? [at].flat() : observedAs ? [free(), free()] : [free()],
  );
}

export class Layout {
  readonly variables: readonly Variable[];
  readonly derived: readonly Derived[];
  readonly scene: readonly Quantity[];
  readonly stateWidth: number;
  readonly sceneWidth: number;
  readonly observationWidth: number;
  readonly actionWidth: number;
  /** Seconds per step, or 1 where time is counted in steps. */
  readonly dt: number;
  /** For each variable: its place in the observation, or its cosine's; and its sine's place, or -1. */
  readonly slots: Int32Array;
  readonly sineSlots: Int32Array;
  /** For each variable: its scale, which is 0 for a cosine and sine. */
  private readonly scales: Float64Array;
  /** Whether the observation is the state itself, so that a batch can be converted in one call. */
  private readonly observesState: boolean;
  /** By the number of rows: the program for the derived components, and its column for each variable. */
  private readonly programs = new Map<number, { program: Program; columns: Float64Array[] }>();

  constructor(structure: Structure) {
    this.observationWidth = widthOf(structure.observationSpace);
    this.actionWidth = widthOf(structure.actionSpace);
    this.variables =
      structure.variables ??
      Array.from({ length: this.observationWidth }, (_, i) => ({ name: `obs_${i}`, unit: "", kind: "other" }));
    this.derived = structure.derived ?? [];
    this.scene = structure.scene ?? [];
    this.stateWidth = this.variables.length;
    this.sceneWidth = this.scene.length;
    this.dt = structure.dt ?? 1;
    this.scales = Float64Array.from(this.variables, ({ observedAs, scale }) => (observedAs ? 0 : (scale ?? 1)));
    const places = placesOf(this.variables, this.derived);
    this.slots = Int32Array.from(places, ([first]) => first);
    this.sineSlots = Int32Array.from(places, ([, second = -1]) => second);
    this.observesState =
      this.derived.length === 0 &&
      this.variables.every(({ clip }, i) => this.scales[i] === 1 && this.slots[i] === i && !clip);
  }

  indexOf(name: string): number {
    return this.variables.findIndex((variable) => variable.name === name);
  }

  /** The variable that a place in the observation shows, or -1 for a derived component. */
  variableAt(slot: number): number {
    return Math.max(this.slots.indexOf(slot), this.sineSlots.indexOf(slot));
  }

  /** What each place in the observation is called. `wave` names the cosine or sine of an angle. */
  namesBy<T>(plain: (name: string) => T, wave: (part: "cos" | "sin", angle: string) => T): T[] {
    return Array.from({ length: this.observationWidth }, (_, slot) => {
      const i = this.variableAt(slot);
      if (i < 0) return plain(this.derived.find(({ at }) => at === slot)?.name ?? `obs_${slot}`);
      const { name, observedAs } = this.variables[i];
      return observedAs ? wave(slot === this.slots[i] ? "cos" : "sin", name) : plain(name);
    });
  }

  /** The derived components, as expressions of the variables. It throws if one cannot be parsed. */
  derivedExpressions(): Expression[] {
    const names = this.variables.map(({ name }) => name);
    return this.derived.map(({ value }) => parse(value, names));
  }

  /** An angle that is observed as a cosine and a sine has no count of turns, so its state is kept within ±π. */
  wrap(state: Float64Array): void {
    const { scales, stateWidth } = this;
    for (let i = 0; i < stateWidth; i++) {
      for (let at = i; scales[i] === 0 && at < state.length; at += stateWidth) state[at] = wrapAngle(state[at]);
    }
  }

  /** Writes the observations of rows `from` to `to` - 1. */
  observe(state: Float64Array, observation: Float32Array | Float64Array, from: number, to: number): void {
    const { stateWidth, observationWidth } = this;
    if (this.observesState && to - from > 1) {
      observation.set(state.subarray(from * stateWidth, to * stateWidth), from * stateWidth);
      return;
    }
    for (let i = 0; i < stateWidth; i++) {
      const { clip, amplitudes } = this.variables[i];
      const scale = this.scales[i];
      const toSine = this.sineSlots[i] - this.slots[i];
      let at = from * observationWidth + this.slots[i];
      for (let row = from; row < to; row++, at += observationWidth) {
        const value = state[row * stateWidth + i];
        if (clip) observation[at] = Math.min(Math.max(value / scale, clip[0] ?? -Infinity), clip[1] ?? Infinity);
        else if (scale === 1) observation[at] = value;
        else if (scale !== 0) observation[at] = value / scale;
        else {
          observation[at] = (amplitudes?.[0] ?? 1) * Math.cos(value);
          observation[at + toSine] = (amplitudes?.[1] ?? 1) * Math.sin(value);
        }
      }
    }
    if (this.derived.length > 0) this.derive(state, observation, from, to);
  }

  /** The cosine and sine of variable `i`, in the observation that begins at `offset`. */
  cosSinOf(i: number, observations: ArrayLike<number>, offset: number): [cos: number, sin: number] {
    const [ofCos, ofSin] = this.variables[i].amplitudes ?? [1, 1];
    return [observations[offset + this.slots[i]] / ofCos, observations[offset + this.sineSlots[i]] / ofSin];
  }

  /** The states, in SI units, of any number of observations. A clipped reading is taken as it stands. */
  statesOf(observations: ArrayLike<number>): Float64Array {
    const { stateWidth, observationWidth } = this;
    const states = new Float64Array((observations.length / observationWidth) * stateWidth);
    for (let at = 0; at < states.length; at++) {
      const i = at % stateWidth;
      const offset = Math.floor(at / stateWidth) * observationWidth;
      if (this.scales[i] !== 0) states[at] = observations[offset + this.slots[i]] * this.scales[i];
      else {
        const [cos, sin] = this.cosSinOf(i, observations, offset);
        states[at] = Math.atan2(sin, cos);
      }
    }
    return states;
  }

  /** Whether a reading of the recorded state in `row` stands at its clip, so that the true value is unknown. */
  isClipped(states: Float64Array, row: number): boolean {
    return this.variables.some(({ clip }, i) =>
      clip?.some(
        (end) => end !== null && Math.fround(states[row * this.stateWidth + i] / this.scales[i]) === Math.fround(end),
      ),
    );
  }

  private derive(state: Float64Array, observation: Float32Array | Float64Array, from: number, to: number): void {
    const { stateWidth, observationWidth, variables } = this;
    const rows = to - from;
    let compiled = this.programs.get(rows);
    if (!compiled) {
      const columns = variables.map(() => new Float64Array(rows));
      const inputs = new Map(variables.map(({ name }, i) => [name, columns[i]]));
      compiled = { columns, program: new Program(this.derivedExpressions(), inputs, rows).assign(new Map()) };
      this.programs.set(rows, compiled);
    }
    for (const [i, column] of compiled.columns.entries())
      for (let row = 0; row < rows; row++) column[row] = state[(from + row) * stateWidth + i];
    for (const [k, values] of compiled.program.run().entries())
      for (let row = 0; row < rows; row++)
        observation[(from + row) * observationWidth + this.derived[k].at] = values[row];
  }
}
