/** A world model as people read it. All of it is plain data that can cross the wire, and every number is finite. */
import type { Quantity, Settings } from "./spec.ts";

export interface Estimate {
  readonly value: number;
  readonly stderr: number;
  readonly unit: string;
}

export interface ExplainedTerm extends Estimate {
  /** What the coefficient multiplies, such as `theta_dot^2*sin(theta)`; `1` for a constant. */
  readonly term: string;
  /** The share of the ensemble's members that also chose this term. */
  readonly support: number;
}

/** The time derivative of `variable` is the sum of the terms. */
export interface ExplainedEquation {
  readonly variable: string;
  /** The derivative's unit. */
  readonly unit: string;
  /** The equation on one line. */
  readonly text: string;
  readonly terms: readonly ExplainedTerm[];
  /** Root mean square of what the equation leaves unexplained, in `unit`. */
  readonly error: number;
}

export interface Explanation {
  /** The real environment that the model was fitted on. */
  readonly env: string;
  /** That environment's settings, kept as a record. The fit never sees them. */
  readonly settings: Settings;
  readonly realSteps: number;
  readonly variables: readonly Quantity[];
  /** What each symbol that stands for the action means. */
  readonly controls: readonly { readonly name: string; readonly meaning: string }[];
  readonly equations: readonly ExplainedEquation[];
  readonly constants: readonly (Estimate & { readonly name: string })[];
  /** Sentences: how contact acts, and when each flag and ending comes about. */
  readonly rules: readonly string[];
  /** Sentences: what the environment declared, what was learned, and what the data could not settle. */
  readonly given: readonly string[];
  readonly learned: readonly string[];
  readonly warnings: readonly string[];
}
