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

/** The gap at or below which a part is in contact, from its least gap since it came within reach. */
const contactGapOf = (threshold: number, play: number, lowest: number): number =>
  lowest <= threshold ? threshold + play : threshold;

export function isTouching({ margin, play, materials }: Response, { gaps, lowest }: Nearness): boolean {
  for (let part = 0; part < gaps.length; part++)
    if (gaps[part] <= contactGapOf(materials[part].standoff + margin, play, lowest[part])) return true;
  return false;
}

/** 0 in flight, 1 in contact, and 2 at rest. `still` is for how many steps the body has been still. */
export function modeOf(response: Response, near: Nearness, still: number): number {
  return near.count > 0 && isTouching(response, near) ? (still > 0 ? 2 : 1) : 0;
}

/** A material with every number in place, so that the solver meets objects of one shape. */
class Law {
  readonly friction: number;
  readonly restitution: number;
  readonly strength: number;
  readonly preload: number;
  readonly yieldSpeed: number;
  readonly recovery: number;
  readonly standoff: number;
  readonly viscosity: number;
  readonly drag: number;
  /** The axis of yielding, in the body's frame. */
  readonly giveX: number;
  readonly giveY: number;

  constructor(material: Material) {
    this.friction = material.friction;
    this.restitution = material.restitution;
    this.strength = material.strength;
    this.preload = material.preload;
    this.yieldSpeed = material.yieldSpeed;
    this.recovery = material.recovery;
    this.standoff = material.standoff;
    this.viscosity = material.viscosity ?? 0;
    this.drag = material.drag ?? 0;
    this.giveX = -Math.sin(material.give);
    this.giveY = Math.cos(material.give);
  }
}

/**
 * One touch that is in contact. `n` is its normal, and the tangent is the normal turned clockwise. All that does not change between
 * iterations is multiplied out, since each operation of a sweep waits for the one before.
 */
class Constraint {
  part = 0;
  nx = 0.5;
  ny = 0.5;
  /** The spin that a unit normal and a unit tangential impulse give. */
  normalSpin = 0.5;
  tangentSpin = 0.5;
  /** The normal impulse that reaches the target speed is `aim` less these three times vx, vy and spin. */
  aim = 0.5;
  pushX = 0.5;
  pushY = 0.5;
  pushSpin = 0.5;
  /** Minus the tangential impulse that stops the slip, for a unit of vx, vy and spin, and of a normal impulse. */
  slipX = 0.5;
  slipY = 0.5;
  slipSpin = 0.5;
  coupling = 0.5;
  /** The axis of yielding, along the normal and the tangent. */
  alongNormal = 0.5;
  alongTangent = 0.5;
  friction = 0.5;
  /** The viscous part of the friction impulse, which does not depend on the load. */
  viscousImpulse = 0.5;
  normalImpulse = 0.5;
  tangentImpulse = 0.5;
}

export class ContactSolver {
  /** A `bounceFrom` of -1 stands for none. */
  private readonly response: Required<Omit<Response, "materials" | "centre">> & Record<"centreX" | "centreY", number>;
  private readonly laws: readonly Law[];
  private readonly dt: number;
  /** For each part: how much more impulse it can take in this step. */
  private readonly spare: Float64Array;
  private readonly constraints: Constraint[] = [];

  constructor({ gyration, centre, margin, play, foresight = 0, bounceFrom = -1, materials }: Response, dt: number) {
    this.response = { gyration, centreX: centre[0], centreY: centre[1], margin, play, foresight, bounceFrom };
    this.laws = materials.map((material) => new Law(material));
    this.dt = dt;
    this.spare = new Float64Array(materials.length);
  }

  /**
   * `rates` holds the vx, vy and spin that the body would have after the step without contact, and gets those that it
   * has after the contacts in `near`. It returns whether there were any. The method is projected Gauss-Seidel.
   */
  solve(near: Nearness, rates: Float64Array): boolean {
    const count = this.prepare(near, rates);
    const { constraints, spare } = this;
    const { iterations, tolerance } = SOLVER;
    let vx = rates[0];
    let vy = rates[1];
    let spin = rates[2];
    for (let iteration = 0, moved = count; iteration < iterations && moved > tolerance; iteration++) {
      moved = 0;
      for (let i = 0; i < count; i++) {
        const c = constraints[i];
        const wanted = c.aim - vx * c.pushX - (vy * c.pushY + spin * c.pushSpin);
        const impulse = Math.max(Math.min(wanted, spare[c.part] / c.alongNormal), -c.normalImpulse);
        c.normalImpulse += impulse;

        const sticking = c.tangentImpulse - vx * c.slipX - (vy * c.slipY + spin * c.slipSpin) - impulse * c.coupling;
        const frictionLimit = c.friction * c.normalImpulse + c.viscousImpulse;
        const drag = Math.max(Math.min(sticking, frictionLimit), -frictionLimit) - c.tangentImpulse;
        c.tangentImpulse += drag;

        vx = vx + impulse * c.nx + drag * c.ny;
        vy = vy + impulse * c.ny - drag * c.nx;
        spin = spin + impulse * c.normalSpin + drag * c.tangentSpin;
        spare[c.part] = spare[c.part] - impulse * c.alongNormal - drag * c.alongTangent;
        moved += Math.abs(impulse) + Math.abs(drag);
      }
    }
    rates[0] = vx;
    rates[1] = vy;
    rates[2] = spin;
    return count > 0;
  }

  private prepare({ touches, count: length, lowest, sin, cos }: Nearness, rates: Float64Array): number {
    const { dt } = this;
    const { gyration, centreX, centreY, margin, play, foresight, bounceFrom } = this.response;
    const inverseInertia = 1 / (gyration * gyration);
    let count = 0;
    for (let i = 0; i < length; i++) {
      const { part, nx, ny, gap } = touches[i];
      const law = this.laws[part];
      const early = gap - contactGapOf(law.standoff + margin, play, lowest[part]);
      if (early > 0 && foresight === 0) continue;
      const rx = touches[i].rx - (cos * centreX - sin * centreY);
      const ry = touches[i].ry - (sin * centreX + cos * centreY);
      const normalArm = rx * ny - ry * nx;
      const approach = -(rates[0] * nx + rates[1] * ny + rates[2] * normalArm);
      if (early > 0 && early > foresight * approach * dt) continue;
      const tangentArm = -rx * nx - ry * ny;
      const giveX = cos * law.giveX - sin * law.giveY;
      const giveY = sin * law.giveX + cos * law.giveY;

      this.constraints[count] ??= new Constraint();
      const c = this.constraints[count++];
      c.part = part;
      c.nx = nx;
      c.ny = ny;
      c.normalSpin = normalArm * inverseInertia;
      c.tangentSpin = tangentArm * inverseInertia;
      c.alongNormal = Math.max(giveX * nx + giveY * ny, SOLVER.leastAlignment);
      c.alongTangent = giveX * ny - giveY * nx;

      const back = Math.min((law.standoff - gap) / dt, law.recovery * c.alongNormal);
      // An approach that is no faster than a fall through the margin is a resting contact, and does not bounce.
      const bouncing = bounceFrom < 0 ? approach - margin / dt : approach > bounceFrom ? approach : 0;
      const normalMass = 1 / (1 + normalArm * c.normalSpin);
      c.aim = normalMass * Math.max(back, law.restitution * bouncing, 0);
      c.pushX = normalMass * nx;
      c.pushY = normalMass * ny;
      c.pushSpin = normalMass * normalArm;

      // A part that yields or recovers drags its foot along the ground, at this multiple of its normal speed.
      const lean = c.alongTangent / c.alongNormal;
      const tangentMass = 1 / (1 + tangentArm * c.tangentSpin);
      c.slipX = tangentMass * (ny - lean * nx);
      c.slipY = tangentMass * (-nx - lean * ny);
      c.slipSpin = tangentMass * (tangentArm - lean * normalArm);
      c.coupling = c.slipX * nx + c.slipY * ny + c.slipSpin * c.normalSpin;

      const slip = Math.abs(rates[0] * ny - rates[1] * nx + rates[2] * tangentArm);
      c.friction = law.friction;
      c.viscousImpulse = (law.viscosity + law.drag * slip) * slip * dt;
      c.normalImpulse = c.tangentImpulse = 0;
      const damping = Math.min(Math.max(approach / law.yieldSpeed, 0), 1);
      this.spare[part] = (law.preload + damping * (law.strength - law.preload)) * dt;
    }
    return count;
  }
}
