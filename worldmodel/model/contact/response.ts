/**
 * The contact law and its impulse solver: Coulomb and viscous friction, restitution, and parts that yield under load
 * and recover. The form is general mechanics, and every parameter is fitted. Forces and impulses are per unit of the
 * body's mass.
 */
import { z } from "zod";
import { CONTACT } from "../../settings/contact.ts";
import type { Nearness } from "./geometry.ts";

const materialSchema = z.object({
  /** False for a part that the data never show bearing a load. */
  fitted: z.boolean(),
  friction: z.number().min(0),
  /** The share of an approach speed that comes back as a bounce. */
  restitution: z.number().min(0),
  /** The part yields under more than this load, in m/s², along the axis `give`. */
  strength: z.number().positive(),
  /**
   * It bears only `preload` while it recovers. Like a damper it resists an approach more, fully from `yieldSpeed` m/s.
   */
  preload: z.number().positive(),
  yieldSpeed: z.number().positive(),
  /** The axis of yielding, in radians anticlockwise from the body's up. */
  give: z.number(),
  /** The speed, in m/s, at which a part that has yielded recovers. */
  recovery: z.number().min(0),
  /** The gap, in m, at which the part stands on the ground. */
  standoff: z.number(),
  /** Friction that grows with the slip and not with the load, in 1/s. */
  viscosity: z.number().min(0).optional(),
  /** The same, with the square of the slip, in 1/m. */
  drag: z.number().min(0).optional(),
});

export const responseSchema = z.object({
  /** The body's radius of gyration, in m. */
  gyration: z.number().positive(),
  /** The centre of mass, whose velocity the rates are, in the body's frame. */
  centre: z.tuple([z.number(), z.number()]),
  /** Contact begins this far, in m, before a part's standoff. */
  margin: z.number().min(0),
  /**
   * Hysteresis, in m: once a part has touched, it is in contact this much further out until it leaves the ground's
   * reach.
   */
  play: z.number().min(0),
  /** Speculative contact: a part is in contact if its approach brings it there within this share of the step. */
  foresight: z.number().min(0).optional(),
  /** In m/s: a faster approach bounces in full, and a slower one not at all. Without it, the bounce sets in gradually. */
  bounceFrom: z.number().min(0).optional(),
  /** One for each part. */
  materials: z.array(materialSchema),
});

export type Material = z.infer<typeof materialSchema>;
export type Response = z.infer<typeof responseSchema>;

const SOLVER = CONTACT.solver;

/** The gap at or below which a part is in contact. */
function contactGapOf({ margin, play, materials }: Response, { lowest }: Nearness, part: number): number {
  const threshold = materials[part].standoff + margin;
  return lowest[part] <= threshold ? threshold + play : threshold;
}

export function isTouching(response: Response, near: Nearness): boolean {
  for (let part = 0; part < near.gaps.length; part++)
    if (near.gaps[part] <= contactGapOf(response, near, part)) return true;
  return false;
}

/** 0 in flight, 1 in contact, and 2 at rest. `still` is for how many steps the body has been still. */
export function modeOf(response: Response, near: Nearness, still: number): number {
  return near.count > 0 && isTouching(response, near) ? (still > 0 ? 2 : 1) : 0;
}

/** One touch that is in contact. `n` is its normal, and the tangent is the normal turned clockwise. */
class Constraint {
  part = 0;
  nx = 0.5;
  ny = 0.5;
  /** The moment arms of a normal and a tangential impulse, and the masses that they meet. */
  normalArm = 0.5;
  tangentArm = 0.5;
  normalMass = 0.5;
  tangentMass = 0.5;
  /** The axis of yielding, along the normal and the tangent. */
  alongNormal = 0.5;
  alongTangent = 0.5;
  /** The normal speed that the contact tries to reach. */
  target = 0.5;
  friction = 0.5;
  /** The viscous part of the friction impulse, which does not depend on the load. */
  viscousImpulse = 0.5;
  normalImpulse = 0.5;
  tangentImpulse = 0.5;
}

export class ContactSolver {
  private readonly response: Response;
  private readonly dt: number;
  private readonly giveX: Float64Array;
  private readonly giveY: Float64Array;
  /** For each part: how much more impulse it can take in this step. */
  private readonly spare: Float64Array;
  private readonly constraints: Constraint[] = [];

  constructor(response: Response, dt: number) {
    this.response = response;
    this.dt = dt;
    this.giveX = Float64Array.from(response.materials, ({ give }) => -Math.sin(give));
    this.giveY = Float64Array.from(response.materials, ({ give }) => Math.cos(give));
    this.spare = new Float64Array(response.materials.length);
  }

  /**
   * `rates` holds the vx, vy and spin that the body would have after the step without contact, and gets those that it
   * has after the contacts in `near`. It returns whether there were any. The method is projected Gauss-Seidel.
   */
  solve(near: Nearness, rates: Float64Array): boolean {
    const count = this.prepare(near, rates);
    const { constraints, spare } = this;
    const inverseInertia = 1 / this.response.gyration ** 2;
    let vx = rates[0];
    let vy = rates[1];
    let spin = rates[2];
    for (let iteration = 0, moved = count; iteration < SOLVER.iterations && moved > SOLVER.tolerance; iteration++) {
      moved = 0;
      for (let i = 0; i < count; i++) {
        const c = constraints[i];
        const { nx, ny } = c;
        const wanted = c.normalMass * (c.target - (vx * nx + vy * ny + spin * c.normalArm));
        const bearable = spare[c.part] / c.alongNormal;
        const impulse = Math.max(Math.min(wanted, bearable), -c.normalImpulse);
        c.normalImpulse += impulse;
        vx += impulse * nx;
        vy += impulse * ny;
        spin += impulse * c.normalArm * inverseInertia;

        // A part that yields or recovers drags its foot along the ground.
        const yielding = -(vx * nx + vy * ny + spin * c.normalArm) / c.alongNormal;
        const slip = vx * ny - vy * nx + spin * c.tangentArm + yielding * c.alongTangent;
        const frictionLimit = c.friction * c.normalImpulse + c.viscousImpulse;
        const drag =
          Math.max(Math.min(c.tangentImpulse - c.tangentMass * slip, frictionLimit), -frictionLimit) - c.tangentImpulse;
        c.tangentImpulse += drag;
        vx += drag * ny;
        vy -= drag * nx;
        spin += drag * c.tangentArm * inverseInertia;

        spare[c.part] -= impulse * c.alongNormal + drag * c.alongTangent;
        moved += Math.abs(impulse) + Math.abs(drag);
      }
    }
    rates[0] = vx;
    rates[1] = vy;
    rates[2] = spin;
    return count > 0;
  }

  private prepare(near: Nearness, rates: Float64Array): number {
    const { touches, sin, cos } = near;
    const { gyration, centre, margin, foresight: lookAhead = 0, bounceFrom, materials } = this.response;
    const inverseInertia = 1 / (gyration * gyration);
    let count = 0;
    for (let i = 0; i < near.count; i++) {
      const { part, nx, ny, gap } = touches[i];
      const early = gap - contactGapOf(this.response, near, part);
      if (early > 0 && lookAhead === 0) continue;
      const { friction, restitution, strength, preload, yieldSpeed, recovery, standoff } = materials[part];
      const { viscosity = 0, drag = 0 } = materials[part];
      const rx = touches[i].rx - (cos * centre[0] - sin * centre[1]);
      const ry = touches[i].ry - (sin * centre[0] + cos * centre[1]);
      const normalArm = rx * ny - ry * nx;
      const approach = -(rates[0] * nx + rates[1] * ny + rates[2] * normalArm);
      if (early > 0 && early > lookAhead * approach * this.dt) continue;
      const giveX = cos * this.giveX[part] - sin * this.giveY[part];
      const giveY = sin * this.giveX[part] + cos * this.giveY[part];

      this.constraints[count] ??= new Constraint();
      const c = this.constraints[count++];
      c.part = part;
      c.nx = nx;
      c.ny = ny;
      c.normalArm = normalArm;
      c.tangentArm = -rx * nx - ry * ny;
      c.normalMass = 1 / (1 + c.normalArm * c.normalArm * inverseInertia);
      c.tangentMass = 1 / (1 + c.tangentArm * c.tangentArm * inverseInertia);
      c.alongNormal = Math.max(giveX * nx + giveY * ny, SOLVER.leastAlignment);
      c.alongTangent = giveX * ny - giveY * nx;
      const back = Math.min((standoff - gap) / this.dt, recovery * c.alongNormal);
      // An approach that is no faster than a fall through the margin is a resting contact, and does not bounce.
      const bouncing = bounceFrom === undefined ? approach - margin / this.dt : approach > bounceFrom ? approach : 0;
      c.target = Math.max(back, restitution * bouncing, 0);
      c.friction = friction;
      const slip = Math.abs(rates[0] * ny - rates[1] * nx + rates[2] * c.tangentArm);
      c.viscousImpulse = (viscosity + drag * slip) * slip * this.dt;
      c.normalImpulse = c.tangentImpulse = 0;
      const damping = Math.min(Math.max(approach / yieldSpeed, 0), 1);
      this.spare[part] = (preload + damping * (strength - preload)) * this.dt;
    }
    return count;
  }
}
