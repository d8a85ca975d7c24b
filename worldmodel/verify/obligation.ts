/**
 * What must be shown of each cell of a box for a claim to hold. There are two arguments:
 *
 * - Reachable sets: the box is the start box, and every path from it stays within the limits for all the steps.
 * - An invariant set: the box holds an ellipsoid, which holds the start box and lies within the limits. Every path from the
 *   ellipsoid is back in it after at most `returns` steps, and stays within the limits on its way. By induction, that holds for ever.
 */
import { z } from "zod";
import {
  CENTRE,
  combination,
  FIRST_SYMBOL,
  type Form,
  REMAINDER,
  radiusOf,
  rangeOf,
  restricted,
  slack,
} from "../../numerics/bounds/affine.ts";
import type { Interval } from "../../numerics/bounds/tape.ts";
import { contains, cornersOf, MOST_CORNER_VARIABLES } from "./claim.ts";
import { axesOf, ellipsoidSchema } from "./ellipsoid.ts";
import { linearOf, type Quadratic, squaredRadiusOf } from "./lagrangian.ts";
import type { Loop } from "./loop.ts";
import { type Path, Stepper } from "./paths.ts";

export const invariantSchema = z.object({
  kind: z.literal("invariant set"),
  ellipsoid: ellipsoidSchema,
  returns: z.int().min(1).max(64),
});

export const argumentSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("reachable sets"), steps: z.int().min(1) }),
  invariantSchema,
]);

export type Invariant = z.infer<typeof invariantSchema>;
export type Argument = z.infer<typeof argumentSchema>;

/** For each variable: a part of [-1, 1]. */
export type Cell = readonly Interval[];

/**
 * A certificate lists the cells depth first. A cell that is halved is the number of its axis, and then its two halves. Any other is
 * `CLOSED`. For an invariant set, each of its paths then follows, depth first too: `GOES_ON`, or else the number of its multipliers
 * and their values.
 */
export const [CLOSED, GOES_ON] = [-1, 0];

export function halvesOf(cell: Cell, axis: number): Cell[] {
  const [low, high] = cell[axis];
  return [cell.with(axis, [low, (low + high) / 2]), cell.with(axis, [(low + high) / 2, high])];
}

/** Registers hold whole numbers and copies, which no ellipsoid follows. */
export const fitsEllipsoid = ({ names, variables }: Loop): boolean =>
  names.length <= Math.min(variables, MOST_CORNER_VARIABLES);

/** The box is this much wider than the ellipsoid, which makes up for the rounding in the inverse of its matrix. */
const OVERHANG = 2 ** -16;

export class Obligation {
  readonly stepper: Stepper;
  readonly argument: Argument;
  /** The most steps on any path. */
  readonly steps: number;
  readonly whole: Cell;
  private readonly loop: Loop;
  private readonly root: Path;

  constructor(loop: Loop, argument: Argument) {
    this.loop = loop;
    this.argument = argument;
    this.steps = argument.kind === "invariant set" ? argument.returns : argument.steps;
    this.stepper = new Stepper(loop, argument.kind === "reachable sets" || this.steps > 1);
    this.whole = Array.from({ length: loop.variables }, () => [-1, 1]);
    const symbols = this.whole.map((interval, k) => this.stepper.formOf(interval, k));
    if (argument.kind === "invariant set" && argument.ellipsoid.centre.length !== loop.names.length)
      throw new Error(
        `the invariant set has ${argument.ellipsoid.centre.length} variables, and the state ${loop.names.length}`,
      );
    const state =
      argument.kind === "invariant set"
        ? axesOf(argument.ellipsoid).map((row, i) =>
            combination(
              row.map((weight) => weight * (1 + OVERHANG)),
              symbols,
              argument.ellipsoid.centre[i],
            ),
          )
        : loop.start.map((interval, i) => this.stepper.formOf(interval, i < loop.variables ? i : undefined));
    this.root = { steps: 0, state, origin: this.ownCoordinates(state), conditions: [] };
  }

  /** Which of the conditions that concern no single cell fails, if any. */
  problem(): string | undefined {
    const { loop, root, stepper } = this;
    const outside = (ranges: readonly Interval[]): string | undefined =>
      loop.names.find((_, i) => !contains(loop.limits[i], ranges[i]));
    if (outside(loop.start)) return `the start box is not within the limits of ${outside(loop.start)}`;
    if (this.argument.kind === "reachable sets") return undefined;
    if (!fitsEllipsoid(loop)) return "the state has too many variables for an invariant set";

    // If z = (1 + OVERHANG) ε but for less than that, each z of the unit ball comes from an ε of that ball.
    const offBy = root.origin.reduce((total, form, k) => {
      const error = form.with(FIRST_SYMBOL + k, form[FIRST_SYMBOL + k] - (1 + OVERHANG));
      return total + Math.abs(error[CENTRE]) + radiusOf(error);
    }, 0);
    if (!(offBy < OVERHANG / 2)) return "the ellipsoid's matrix is too near to being singular";
    const ranges = root.state.map((form): Interval => {
      const half = Math.hypot(...form.subarray(FIRST_SYMBOL));
      const reach = half + form[REMAINDER] + slack(half + Math.abs(form[CENTRE]));
      return [form[CENTRE] - reach, form[CENTRE] + reach];
    });
    if (outside(ranges)) return `the ellipsoid is not within the limits of ${outside(ranges)}`;
    const holds = (corner: readonly number[]): boolean =>
      squaredRadiusOf(this.ownCoordinates(corner.map((value) => stepper.formOf([value, value]))), 0, 1)[0] <= 0;
    return cornersOf(loop.start).every(holds) ? undefined : "the ellipsoid does not hold the start box";
  }

  /** It is undefined for a cell that lies wholly outside the ellipsoid. */
  pathFrom(cell: Cell): Path | undefined {
    const [state, origin] = [this.root.state, this.root.origin].map((forms) =>
      forms.map((form) => restricted(form, cell)),
    );
    const nearest = origin.map(rangeOf).reduce((total, [low, high]) => total + Math.max(low, -high, 0) ** 2, 0);
    return nearest > 1 + slack(nearest) ? undefined : { ...this.root, state, origin };
  }

  /** The box of states that holds the cell. */
  statesIn(cell: Cell): Interval[] {
    return this.root.state.slice(0, cell.length).map((form) => rangeOf(restricted(form, cell)));
  }

  /** For ./lagrangian.ts: how far outside the ellipsoid the path ends, and then the first `multipliers` of what is known of its start. */
  quadraticsOf(path: Path, multipliers: number): Quadratic[] {
    const n = this.loop.variables;
    return [
      squaredRadiusOf(this.ownCoordinates(path.state), n, 1),
      squaredRadiusOf(path.origin, n, -1),
      ...path.conditions.slice(0, multipliers - 1).map((form) => linearOf(form, n)),
    ];
  }

  private ownCoordinates(state: readonly Form[]): Form[] {
    if (this.argument.kind !== "invariant set") return [];
    const { centre, matrix } = this.argument.ellipsoid;
    const centred = state.map((form, i) => combination([1], [form], -centre[i]));
    return matrix.map((row) => combination(row, centred));
  }
}
