/**
 * How a policy's outputs become choices, with the derivatives that PPO needs.
 * A choice is an action in the policy's own units: for a continuous action, -1 and 1 are the ends of its range.
 */
import type { Random } from "../../numerics/random.ts";
import { argmax, choose, softmax } from "../../numerics/softmax.ts";
import { type BoxSpace, choiceCounts, type Space } from "../../protocol/spec.ts";

/** In every method, `output` is [rows, inputs] and `choices` is [rows, width]. */
export interface Distribution {
  readonly inputs: number;
  readonly width: number;
  /** Parameters of its own, which do not depend on the observation. */
  readonly parameters: Float32Array;
  mode(output: Float32Array, row: number, choices: Float64Array): void;
  /** It returns the choice's `logProbability`. */
  sample(output: Float32Array, row: number, random: Random, choices: Float64Array): number;
  /** The logarithm of the probability, or density up to a constant, of the row's choice. */
  logProbability(output: Float32Array, row: number, choices: Float64Array): number;
  /**
   * Differentiates `weight` × the log probability + `entropyWeight` × the entropy. It writes the row of `slope`,
   * which is shaped like `output`, and adds to `gradient`, which is shaped like `parameters`. It must follow
   * `logProbability` of the same row, whose work it reuses.
   */
  differentiate(
    at: ChoiceRow,
    weight: number,
    entropyWeight: number,
    slope: Float32Array,
    gradient: Float32Array,
  ): void;
  /** `actions` may be the same array as `choices`. */
  toActions(choices: Float64Array, actions: Float64Array): void;
}

export interface ChoiceRow {
  readonly output: Float32Array;
  readonly choices: Float64Array;
  row: number;
}

/** Independent discrete components, whose logits lie side by side. */
class Categorical implements Distribution {
  readonly inputs: number;
  readonly width: number;
  readonly parameters = new Float32Array(0);
  private readonly counts: readonly number[];
  /** For each component, in the row that was last looked at. */
  private readonly probabilities: readonly Float64Array[];

  constructor(counts: readonly number[]) {
    this.counts = counts;
    this.width = counts.length;
    this.inputs = counts.reduce((a, b) => a + b);
    this.probabilities = counts.map((count) => new Float64Array(count));
  }

  mode(output: Float32Array, row: number, choices: Float64Array): void {
    const { counts, width } = this;
    for (let k = 0, at = row * this.inputs; k < width; at += counts[k++]) {
      choices[row * width + k] = argmax(output, at, counts[k]);
    }
  }

  sample(output: Float32Array, row: number, random: Random, choices: Float64Array): number {
    const { counts, width, probabilities } = this;
    let sum = 0;
    for (let k = 0, at = row * this.inputs; k < width; at += counts[k++]) {
      const normaliser = softmax(output, at, counts[k], probabilities[k]);
      const choice = choose(probabilities[k], counts[k], random.random());
      choices[row * width + k] = choice;
      sum += output[at + choice] - normaliser;
    }
    return sum;
  }

  logProbability(output: Float32Array, row: number, choices: Float64Array): number {
    const { counts, width, probabilities } = this;
    let sum = 0;
    for (let k = 0, at = row * this.inputs; k < width; at += counts[k++]) {
      sum += output[at + choices[row * width + k]] - softmax(output, at, counts[k], probabilities[k]);
    }
    return sum;
  }

  differentiate({ output, choices, row }: ChoiceRow, weight: number, entropyWeight: number, slope: Float32Array): void {
    const { counts, width } = this;
    for (let k = 0, at = row * this.inputs; k < width; at += counts[k++]) {
      const count = counts[k];
      const probabilities = this.probabilities[k];
      let meanLogit = 0;
      for (let i = 0; i < count; i++) meanLogit += probabilities[i] * output[at + i];
      for (let i = 0; i < count; i++) {
        const chosen = i === choices[row * width + k] ? 1 : 0;
        slope[at + i] =
          weight * (chosen - probabilities[i]) - entropyWeight * probabilities[i] * (output[at + i] - meanLogit);
      }
    }
  }

  toActions(choices: Float64Array, actions: Float64Array): void {
    actions.set(choices);
  }
}

/** Independent normal components. `parameters` holds the logarithm of each one's deviation. */
class Gaussian implements Distribution {
  readonly inputs: number;
  readonly width: number;
  readonly parameters: Float32Array;
  private readonly space: BoxSpace;

  constructor(space: BoxSpace) {
    this.space = space;
    this.inputs = this.width = space.low.length;
    this.parameters = new Float32Array(this.width).fill(-0.5);
  }

  mode(output: Float32Array, row: number, choices: Float64Array): void {
    for (let at = row * this.width; at < (row + 1) * this.width; at++) choices[at] = output[at];
  }

  sample(output: Float32Array, row: number, random: Random, choices: Float64Array): number {
    let sum = 0;
    for (let i = 0, at = row * this.width; i < this.width; i++, at++) {
      const z = random.gaussian();
      choices[at] = output[at] + Math.exp(this.parameters[i]) * z;
      sum -= 0.5 * z * z + this.parameters[i];
    }
    return sum;
  }

  logProbability(output: Float32Array, row: number, choices: Float64Array): number {
    let sum = 0;
    for (let i = 0, at = row * this.width; i < this.width; i++, at++) {
      const z = (choices[at] - output[at]) * Math.exp(-this.parameters[i]);
      sum -= 0.5 * z * z + this.parameters[i];
    }
    return sum;
  }

  differentiate(
    { output, choices, row }: ChoiceRow,
    weight: number,
    entropyWeight: number,
    slope: Float32Array,
    gradient: Float32Array,
  ): void {
    for (let i = 0, at = row * this.width; i < this.width; i++, at++) {
      const precision = Math.exp(-this.parameters[i]);
      const z = (choices[at] - output[at]) * precision;
      slope[at] = weight * z * precision;
      gradient[i] += weight * (z * z - 1) + entropyWeight;
    }
  }

  toActions(choices: Float64Array, actions: Float64Array): void {
    for (let at = 0; at < choices.length; at++) {
      const low = this.space.low[at % this.width];
      const high = this.space.high[at % this.width];
      const action = Number.isFinite(high - low) ? low + ((choices[at] + 1) * (high - low)) / 2 : choices[at];
      actions[at] = Math.min(Math.max(action, low), high);
    }
  }
}

export function distributionFor(space: Space): Distribution {
  return space.type === "box" ? new Gaussian(space) : new Categorical(choiceCounts(space));
}
