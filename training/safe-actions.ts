/** Which actions keep a state within an ellipsoid, and the loss that teaches them to a policy. Arrays are [rows, ...]. */
import { Random } from "../numerics/random.ts";
import { softmax } from "../numerics/softmax.ts";
import { type BoxSpace, choiceCounts } from "../protocol/spec.ts";
import { encodeAction } from "../worldmodel/model/dynamics/step-tape.ts";
import { intersection } from "../worldmodel/verify/claim.ts";
import type { Ellipsoid } from "../worldmodel/verify/ellipsoid.ts";
import type { Loop } from "../worldmodel/verify/loop.ts";
import { type Particle, type Point, placeIn, type Scorer, statesAt } from "../worldmodel/verify/search/particles.ts";
import type { PointLoop } from "../worldmodel/verify/search/points.ts";
import { distributionFor } from "./agent/distributions.ts";
import { actionScaling } from "./agent/onnx/scaling.ts";
import { VERIFIABLE } from "./settings.ts";

/** A continuous action's slope is measured over this share of its half range. */
const NUDGE = 1e-3;

/** The `actionSymbols` of every credible action on a grid, or of a sample where the grid is too large. */
function candidatesOf({ actionSpace: space, actions }: Loop): number[][] {
  const { levels, most } = VERIFIABLE.candidates;
  const values =
    space.type === "box"
      ? actions.map((credible, i) => {
          const [low, high] = intersection(credible, [space.low[i], space.high[i]]);
          return Array.from({ length: levels }, (_, k) => low + ((high - low) * k) / (levels - 1));
        })
      : choiceCounts(space).map((length) => Array.from({ length }, (_, value) => value));
  const random = new Random(0);
  const grid =
    values.reduce((count, { length }) => count * length, 1) <= most
      ? values.reduce<number[][]>((all, each) => all.flatMap((some) => each.map((value) => [...some, value])), [[]])
      : Array.from({ length: most }, () => values.map((each) => each[random.integer(0, each.length)]));
  return grid
    .map((action) => encodeAction(space, action))
    .filter((symbols) => symbols.every((value, i) => value >= actions[i][0] && value <= actions[i][1]));
}

/** Its slopes in the policy's outputs, and the next squared radii of the actions that it weighed. */
interface Loss {
  readonly slopes: Float32Array;
  readonly radii: readonly Float64Array[];
}

export class SafeActions implements Scorer {
  readonly signs = 0;
  private readonly points: PointLoop;
  private readonly candidates: readonly number[][];

  constructor(points: PointLoop) {
    this.points = points;
    this.candidates = candidatesOf(points.loop);
  }

  /** Scores each point by the soft minimum over the candidates, which is the least where two of them tie for it. */
  score(ellipsoid: Ellipsoid, points: readonly Point[]): Particle[] {
    const states = statesAt(ellipsoid, points);
    const reached = this.nextStates(states);
    const { softness } = VERIFIABLE.candidates;
    return points.map(({ z, signs }, row) => {
      const ends = reached.map((next) => {
        const end: number[] = [];
        return { z: end, weight: placeIn(ellipsoid, next, row, end) };
      });
      const least = ends.reduce((smallest, { weight }) => Math.min(smallest, weight), Infinity);
      for (const end of ends) end.weight = Math.exp((least - end.weight) / softness);
      const total = ends.reduce((sum, { weight }) => sum + weight, 0);
      for (const end of ends) end.weight /= total;
      return { z, signs, ends, actions: [], score: Math.max(least - softness * Math.log(total / 2), softness) };
    });
  }

  /**
   * A state is at risk if it lies in the ellipsoid, and some discrete action, or the policy's own continuous one, ends near its surface or beyond. `slopes` are those of the
   * loss in the policy's `outputs`, and are 0 for any other state.
   */
  slopes(
    ellipsoid: Ellipsoid,
    states: Float64Array,
    outputs: Float32Array,
  ): { slopes: Float32Array; isAtRisk: boolean[] } {
    const { actionSpace } = this.points.loop;
    const { slopes, radii } =
      actionSpace.type === "box"
        ? this.ofHinge(ellipsoid, states, outputs, actionSpace)
        : this.ofCrossEntropy(ellipsoid, states, outputs);
    const isAtRisk = Array.from(
      this.radiiOf(ellipsoid, states),
      (now, row) => now < VERIFIABLE.risk.inside && radii.some((next) => next[row] > VERIFIABLE.risk.next),
    );
    const width = outputs.length / isAtRisk.length;
    return { slopes: slopes.map((slope, at) => (isAtRisk[Math.floor(at / width)] ? slope : 0)), isAtRisk };
  }

  /** With the target exp(-next squared radius / temperature), the logits become the radii themselves, most exactly where the best action changes. */
  private ofCrossEntropy(ellipsoid: Ellipsoid, states: Float64Array, outputs: Float32Array): Loss {
    const radii = this.nextStates(states).map((next) => this.radiiOf(ellipsoid, next));
    const width = this.candidates[0].length;
    const slopes = new Float32Array(outputs.length);
    const [logits, target, chances] = [
      new Float32Array(radii.length),
      new Float64Array(radii.length),
      new Float64Array(width),
    ];
    for (let row = 0; row * width < outputs.length; row++) {
      let first = 0;
      for (const count of choiceCounts(this.points.loop.actionSpace)) {
        softmax(outputs, row * width + first, count, chances.subarray(first));
        first += count;
      }
      for (let k = 0; k < radii.length; k++) logits[k] = -radii[k][row] / VERIFIABLE.temperature;
      softmax(logits, 0, radii.length, target);
      for (let i = 0; i < width; i++)
        slopes[row * width + i] = this.candidates.reduce(
          (slope, symbols, k) => slope - target[k] * symbols[i],
          chances[i],
        );
    }
    return { slopes, radii };
  }

  /** The loss is a soft hinge on the next squared radius. An output past the end of the action's range is only ever pulled back. */
  private ofHinge(ellipsoid: Ellipsoid, states: Float64Array, outputs: Float32Array, space: BoxSpace): Loss {
    const { scale } = actionScaling(space);
    const actions = Float64Array.from(outputs);
    distributionFor(space).toActions(actions, actions);
    const after = (taken: Float64Array): Float64Array => this.radiiOf(ellipsoid, this.points.next(states, taken));
    const radii = after(actions);
    const nudged = scale.map((half, i) =>
      after(actions.map((value, at) => (at % scale.length === i ? value + NUDGE * half : value))),
    );
    const slopes = outputs.map((_, at) => {
      const [row, i] = [Math.floor(at / scale.length), at % scale.length];
      const slope = (nudged[i][row] - radii[row]) / NUDGE;
      const isSpent = slope > 0 ? actions[at] <= space.low[i] : actions[at] >= space.high[i];
      const pressure = 1 / (1 + Math.exp((VERIFIABLE.risk.next - radii[row]) / VERIFIABLE.temperature));
      return isSpent ? 0 : (pressure * slope) / VERIFIABLE.hingeScale;
    });
    return { slopes, radii: [radii] };
  }

  private nextStates(states: Float64Array): Float64Array[] {
    const rows = states.length / this.points.loop.names.length;
    return this.candidates.map((symbols) => {
      const actions = new Float64Array(rows * symbols.length).map((_, at) => symbols[at % symbols.length]);
      return this.points.next(states, actions);
    });
  }

  /** Squared. */
  private radiiOf(ellipsoid: Ellipsoid, states: Float64Array): Float64Array {
    const z: number[] = [];
    return new Float64Array(states.length / ellipsoid.centre.length).map((_, row) =>
      placeIn(ellipsoid, states, row, z),
    );
  }
}
