/**
 * Sorts actions into regimes that may each have noise of their own: a combination of the discrete components' values,
 * or of the sides of thresholds.
 */
import { choiceCounts, type Space, widthOf } from "../../../protocol/spec.ts";
import { type Control, sideOf, type Threshold } from "./controls.ts";

/** Components after the first count only while the combinations stay this few. Stored models depend on it. */
const MOST_COMBINATIONS = 32;

export class Regimes {
  readonly count: number;
  /** How many components of the action can scale the noise within a regime. */
  readonly levels: number;
  /** The length of `taken`'s result. */
  readonly flags: number;
  private readonly width: number;
  readonly counts: readonly number[];
  /** How many discrete components, from the first, make up a regime. */
  readonly combined: number;
  readonly thresholds: readonly { component: number; threshold: Threshold }[];

  constructor(space: Space, controls: readonly Control[]) {
    this.thresholds = controls.flatMap((control) =>
      "form" in control && control.threshold && control.form === "one"
        ? [{ component: control.component, threshold: control.threshold }]
        : [],
    );
    this.width = widthOf(space);
    this.levels = space.type === "box" ? this.width : 0;
    this.counts = choiceCounts(space);
    const combinations = (components: number): number => this.counts.slice(0, components).reduce((a, b) => a * b, 1);
    this.combined = this.counts.filter((_, i) => i === 0 || combinations(i + 1) <= MOST_COMBINATIONS).length;
    this.count = 3 ** this.thresholds.length * combinations(this.combined);
    this.flags = this.firstFlagOf(this.counts.length);
  }

  /** `action` is [rows, action]. */
  of(action: Float64Array, row: number): number {
    const at = row * this.width;
    if (this.levels === 0) {
      let regime = action[at];
      for (let i = 1; i < this.combined; i++) regime = regime * this.counts[i] + action[at + i];
      return regime;
    }
    let regime = 0;
    for (const { component, threshold } of this.thresholds) {
      regime = 3 * regime + 1 + sideOf(threshold, action[at + component]);
    }
    return regime;
  }

  /** The row numbers of each regime. */
  split(action: Float64Array): number[][] {
    const rows: number[][] = Array.from({ length: this.count }, () => []);
    for (let row = 0; row < action.length / this.width; row++) rows[this.of(action, row)].push(row);
    return rows;
  }

  /** Whether `action` holds each regime, and then each value of each discrete component that is no part of a regime. */
  taken(action: Float64Array): boolean[] {
    const { counts, width } = this;
    const taken = new Array<boolean>(this.flags).fill(false);
    for (let row = 0; row < action.length / width; row++) {
      taken[this.of(action, row)] = true;
      for (let i = this.combined, first = this.count; i < counts.length; first += counts[i++])
        taken[first + action[row * width + i]] = true;
    }
    return taken;
  }

  /** Whether a row of `action` is among those that were `taken`. */
  isTaken(taken: readonly boolean[], action: Float64Array, row: number): boolean {
    const { counts, width } = this;
    for (let i = this.combined, first = this.count; i < counts.length; first += counts[i++])
      if (!taken[first + action[row * width + i]]) return false;
    return taken[this.of(action, row)];
  }

  /** Whether a discrete component had `value` in any action that was `taken`. */
  isValueTaken(taken: readonly boolean[], component: number, value: number): boolean {
    const { counts, combined } = this;
    if (component >= combined) return taken[this.firstFlagOf(component) + value];
    const stride = counts.slice(component + 1, combined).reduce((a, b) => a * b, 1);
    return taken
      .slice(0, this.count)
      .some((was, regime) => was && Math.floor(regime / stride) % counts[component] === value);
  }

  /** Where the values of a component that is no part of a regime begin, in the result of `taken`. */
  firstFlagOf(component: number): number {
    return this.counts.slice(this.combined, component).reduce((a, b) => a + b, this.count);
  }
}
