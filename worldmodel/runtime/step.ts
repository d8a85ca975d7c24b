/** The stages of a dream's step. ./compiled/step.ts runs them as kernels, and ./interpreted-step.ts is its reference implementation. */
import type { Layout } from "../../envs/core/layout.ts";
import type { Batch } from "../../envs/core/world.ts";
import type { Transitions } from "../data/transitions.ts";
import type { Dynamics } from "../model/model.ts";
import type { HiddenRows } from "./hidden-rows.ts";

/** How the rows sample the model. By default they all follow the ensemble's first member, each with its own noise. */
export interface Sampling {
  /** Shares the rows out among the ensemble's members. */
  readonly ensemble?: boolean;
  /** For each row: the sign that its noise is given, or 0 for none. Two rows with one seed and opposite signs are antithetic variates. */
  readonly signs?: Int8Array;
  /** For each row, the length of its next step, which the caller sets. Noise then adds up in proportion to time. */
  readonly durations?: Float64Array;
  /** Takes the reference implementation even where the model can be compiled. */
  readonly isInterpreted?: boolean;
}

/** The rows that a step works on. */
export interface DreamRows {
  readonly model: Dynamics;
  readonly layout: Layout;
  readonly batch: Batch;
  readonly sampling: Sampling;
  /** The step in hand, as the model's parts read it; and the same with the action that takes effect. */
  readonly step: Transitions;
  readonly acting: Transitions;
  /** The length of each row's step. */
  readonly lengths: Float64Array;
  readonly hidden: HiddenRows | undefined;
  readonly info: Readonly<{ unfamiliar: Uint8Array; mode: Uint8Array }>;
  /** Member i moves the rows from `shares[i]` up to `shares[i + 1]`. */
  readonly shares: readonly number[];
  /** Whether the outputs `unfamiliar` and `uncertainty` are wanted. */
  readonly watches: boolean;
  readonly compares: boolean;
}

export interface Step {
  /** The row stands somewhere new, and has no history. */
  place(row: number): void;
  /** It comes before the other stages of a step. */
  depart?(): void;
  /** With `compares`: for each member and variable, the derivative in every row, without noise. */
  memberDerivatives(): (readonly Float64Array[])[];
  /** Draws the noise, and integrates the derivatives. */
  move(): void;
  /** Lifts the body out of the ground, draws flags and endings, and sets the outputs. */
  arrive(): void;
  /** Where the reward was learned as an expression: its value in each row. */
  readonly formula: (() => Float64Array) | undefined;
  /** Each row's history: its count of still steps, and each part's lowest gap. */
  save(): number[];
  load(history: Float64Array): void;
}
