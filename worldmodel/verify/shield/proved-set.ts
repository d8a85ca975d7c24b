/** What a shield asks of a proof: where a state lies, where an action may take it, and whether the proof still holds. */
import { blankForm, rangeOf, setInterval, slack } from "../../../numerics/bounds/affine.ts";
import { Enclosure } from "../../../numerics/bounds/enclosure.ts";
import type { Interval } from "../../../numerics/bounds/tape.ts";
import { encodeAction } from "../../model/dynamics/step-tape.ts";
import type { WorldModel } from "../../model/model.ts";
import { contains } from "../claim.ts";
import type { Loop } from "../loop.ts";
import type { Invariant } from "../obligation.ts";
import { stateReader, unrounded } from "./readings.ts";

/** An interval for each variable, in SI units. */
export type States = readonly Interval[];

/** What is known of one episode. */
export interface Standing {
  /** Holds the present state. */
  readonly states: States;
  /** The proof holds from it; or it is `outside` the proved set; or a step of this episode has `contradicted` the proof's model. */
  readonly status: "covered" | "outside" | "contradicted";
  /** For how many steps in a row it has surely been outside the ellipsoid. */
  readonly stepsOutside: number;
}

const overlap = (first: States, second: States): boolean =>
  first.every(([low, high], i) => low <= second[i][1] && second[i][0] <= high);

export class ProvedSet {
  private readonly loop: Pick<Loop, "step" | "limits" | "actions" | "actionSpace">;
  private readonly invariant: Invariant;
  private readonly read: (observation: ArrayLike<number>) => States;
  private readonly step: Enclosure;

  constructor(model: Pick<WorldModel, "structure" | "wraps">, loop: ProvedSet["loop"], invariant: Invariant) {
    this.loop = loop;
    this.invariant = invariant;
    this.read = stateReader(model, invariant.ellipsoid.centre);
    // A box of states is only as wide as float32's rounding, so it needs no noise symbols.
    this.step = new Enclosure(loop.step, 0);
  }

  /** Holds every next state, for an action of the space. It is undefined where the model is not credible, or gives no bound. */
  successors(states: States, action: ArrayLike<number>): States | undefined {
    const { limits, actions, actionSpace } = this.loop;
    const encoded = encodeAction(actionSpace, action);
    const isCredible =
      states.every((interval, i) => contains(limits[i], interval)) &&
      encoded.every((value, i) => contains(actions[i], [value, value]));
    if (!isCredible) return undefined;
    const inputs = encoded.map((value): Interval => (actionSpace.type === "box" ? unrounded(value) : [value, value]));
    const next = this.step.of([...states, ...inputs].map((each) => setInterval(blankForm(0), each))).map(rangeOf);
    return next.every(([low, high]) => Number.isFinite(high - low)) ? next : undefined;
  }

  /** Holds the squared radius of each of the states. That is at most 1 within the ellipsoid. */
  squaredRadii(states: States): Interval {
    const { centre, matrix } = this.invariant.ellipsoid;
    if (!states.every(([low, high]) => Number.isFinite(high - low))) return [0, Infinity];
    let [least, most] = [0, 0];
    for (const row of matrix) {
      let [middle, radius] = [0, 0];
      for (const [j, [low, high]] of states.entries()) {
        middle += row[j] * ((low + high) / 2 - centre[j]);
        radius += Math.abs(row[j]) * ((high - low) / 2 + slack(Math.abs(low) + Math.abs(high) + Math.abs(centre[j])));
      }
      least += Math.max(Math.abs(middle) - radius, 0) ** 2;
      most += (Math.abs(middle) + radius) ** 2;
    }
    return [least - slack(least), most + slack(most)];
  }

  /**
   * A state is covered if it is surely in the ellipsoid, or by induction from one that was. Without `before`, an episode begins.
   * `expected` is what `successors` gave for the step that was taken.
   */
  standingAt(observation: Float32Array, before?: Standing, expected?: States): Standing {
    const states = this.read(observation);
    const [least, most] = this.squaredRadii(states);
    const stepsOutside = least > 1 ? (before?.stepsOutside ?? 0) + 1 : 0;
    const standing = (status: Standing["status"]): Standing => ({ states, status, stepsOutside });
    const isRuledOut = !observation.every(Number.isFinite) || (expected && !overlap(states, expected));
    if (isRuledOut || before?.status === "contradicted") return standing("contradicted");
    if (most <= 1) return standing("covered");
    if (before?.status !== "covered") return standing("outside");
    return standing(
      stepsOutside < this.invariant.returns && overlap(states, this.loop.limits) ? "covered" : "contradicted",
    );
  }
}
