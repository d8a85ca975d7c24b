/** Everything that the fast solver carries from one step to the next. */
import type { TouchListener } from "../solver.ts";
import { LEGS, PARTS } from "../world.ts";
import { Body } from "./body.ts";
import { Ground } from "./ground.ts";
import { Hinge } from "./hinge.ts";

export class Mechanism {
  /** In the order of `PARTS`: the hull, then the legs. */
  readonly bodies: readonly Body[] = PARTS.map((_, part) => new Body(part));
  /** In the order of `LEGS`. */
  readonly hinges: readonly Hinge[] = LEGS.map((leg, i) => new Hinge(this.bodies[0], this.bodies[i + 1], leg));
  readonly ground: Ground;
  /** For how many steps in a row every body has been still. */
  stillSteps = 0;

  constructor(listener: TouchListener) {
    this.ground = new Ground(listener);
  }

  reset(heights: readonly number[]): void {
    for (const body of this.bodies) body.reset();
    for (const hinge of this.hinges) hinge.reset();
    this.ground.reset(heights);
    this.stillSteps = 0;
  }
}
