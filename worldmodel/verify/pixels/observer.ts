/**
 * A Luenberger observer: it predicts with the model's own step, and corrects by a fixed gain on the pose's innovation.
 *
 *     estimate ← prediction + L (reading - C prediction)
 *
 * Its first estimate is the first reading, with every other variable at the middle of the start box.
 */
import { type Interval, pointEvaluator, type Tape } from "../../../numerics/bounds/tape.ts";
import { middleOf } from "../claim.ts";
import type { Matrix } from "./linearise.ts";

export class Observer {
  private readonly step: (point: ArrayLike<number>) => Float64Array;
  private readonly start: readonly Interval[];
  private readonly places: readonly number[];
  private readonly gain: Matrix;
  private estimate: readonly number[] = [];

  /** `places` are those of the pose in the state, and `gain` is [state, pose]. */
  constructor(step: Tape, start: readonly Interval[], places: readonly number[], gain: Matrix) {
    this.step = pointEvaluator(step);
    this.start = start;
    this.places = places;
    this.gain = gain;
  }

  begin(reading: readonly number[]): readonly number[] {
    this.estimate = this.start.map((interval, i) => reading[this.places.indexOf(i)] ?? middleOf(interval));
    return this.estimate;
  }

  /** `action` was taken since the last reading, and is encoded as the step takes it. */
  update(action: readonly number[], reading: readonly number[]): readonly number[] {
    const prediction = this.step([...this.estimate, ...action]);
    const innovation = this.places.map((place, k) => reading[k] - prediction[place]);
    this.estimate = this.gain.map((row, i) =>
      row.reduce((total, each, k) => total + each * innovation[k], prediction[i]),
    );
    return this.estimate;
  }
}
