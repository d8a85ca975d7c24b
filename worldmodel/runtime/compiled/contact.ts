/** The contact law and its impulse solver, in a kernel. ../../model/contact/response.ts is the reference implementation. */
import { choose, List, lookUp } from "../../../numerics/wasm/storage.ts";
import type { Value } from "../../../numerics/wasm/value.ts";
import type { Variable, Writer } from "../../../numerics/wasm/writer.ts";
import type { Material, Response } from "../../model/contact/response.ts";
import { CONTACT } from "../../settings/contact.ts";
import type { Measurement, Touch } from "./geometry.ts";

const SOLVER = CONTACT.solver;

// biome-ignore format: in the order of the reference's `Constraint`
const CONSTRAINT = [
  "part", "nx", "ny", "normalSpin", "tangentSpin", "aim", "pushX", "pushY", "pushSpin", "slipX", "slipY", "slipSpin",
  "coupling", "alongNormal", "alongTangent", "friction", "viscousImpulse", "normalImpulse", "tangentImpulse",
] as const;

/** For each part: the gap at or below which it is in contact, from its least gap since it came within reach. */
export function contactGaps({ margin, play, materials }: Response, lowest: readonly Value[]): Value[] {
  return materials.map(({ standoff }, part) =>
    lowest[part].le(standoff + margin).select(standoff + margin + play, standoff + margin),
  );
}

export class Impulses {
  /** The vx, vy and spin that the body has after the step. */
  readonly rates: readonly Variable[];
  private readonly writer: Writer;
  private readonly response: Response;
  private readonly dt: number;
  private readonly inverseInertia: number;
  private readonly constraints: List<(typeof CONSTRAINT)[number]>;
  /** For each part: how much more impulse it can take in this step. */
  private readonly spare: readonly Variable[];
  private readonly near: Measurement;

  /** `free` are the rates that it would have without contact. */
  constructor(writer: Writer, response: Response, dt: number, near: Measurement, free: readonly Value[]) {
    this.writer = writer;
    this.response = response;
    this.dt = dt;
    this.near = near;
    this.inverseInertia = 1 / (response.gyration * response.gyration);
    this.rates = free.map((rate) => writer.variable(rate));
    this.constraints = new List(writer, CONSTRAINT, near.capacity);
    this.spare = response.materials.map(() => writer.variable(0));
  }

  /** Projected Gauss-Seidel. It gives the rows that had any contact. */
  solve(turn: Record<"sin" | "cos", Value>, lowest: readonly Value[]): Value {
    const { writer } = this;
    const gaps = contactGaps(this.response, lowest);
    this.near.touches.each((touch) => this.prepare(touch, turn, choose(gaps, touch.part)));
    const count = this.constraints.length.get();
    const [iteration, moved] = [writer.variable(0), writer.variable(count)];
    writer.while(
      () => iteration.get().lt(SOLVER.iterations).and(moved.get().gt(SOLVER.tolerance)),
      () => {
        moved.set(0);
        this.sweep(moved);
        iteration.set(iteration.get().add(1));
      },
    );
    return count.gt(0);
  }

  private sweep(moved: Variable): void {
    const { rates } = this;
    this.constraints.each((c, _, set) => {
      const [vx, vy, spin] = rates.map((rate) => rate.get());
      const less = (total: Value, x: Value, y: Value, turn: Value): Value =>
        total.sub(vx.mul(x)).sub(vy.mul(y).add(spin.mul(turn)));
      const spare = choose(
        this.spare.map((each) => each.get()),
        c.part,
      );
      const impulse = less(c.aim, c.pushX, c.pushY, c.pushSpin)
        .min(spare.div(c.alongNormal))
        .max(c.normalImpulse.neg());
      const normalImpulse = c.normalImpulse.add(impulse);

      const sticking = less(c.tangentImpulse, c.slipX, c.slipY, c.slipSpin).sub(impulse.mul(c.coupling));
      const frictionLimit = c.friction.mul(normalImpulse).add(c.viscousImpulse);
      const tangentImpulse = sticking.min(frictionLimit).max(frictionLimit.neg());
      const drag = tangentImpulse.sub(c.tangentImpulse);

      rates[0].set(vx.add(impulse.mul(c.nx)).add(drag.mul(c.ny)));
      rates[1].set(vy.add(impulse.mul(c.ny)).sub(drag.mul(c.nx)));
      rates[2].set(spin.add(impulse.mul(c.normalSpin)).add(drag.mul(c.tangentSpin)));
      set("normalImpulse", normalImpulse);
      set("tangentImpulse", tangentImpulse);
      this.setSpare(c.part, spare.sub(impulse.mul(c.alongNormal)).sub(drag.mul(c.alongTangent)));
      moved.set(moved.get().add(impulse.abs().add(drag.abs())));
    });
  }

  private prepare(touch: Touch, { sin, cos }: Record<"sin" | "cos", Value>, contactGap: Value): void {
    const { writer, dt, inverseInertia } = this;
    const { centre, margin, foresight = 0, bounceFrom, materials } = this.response;
    const { part, nx, ny, gap } = touch;
    const own = (read: (material: Material) => number | undefined): Value =>
      lookUp(
        writer,
        materials.map((material) => read(material) ?? 0),
        part,
      );
    const [vx, vy, spin] = this.rates.map((rate) => rate.get());
    const rx = touch.rx.sub(cos.mul(centre[0]).sub(sin.mul(centre[1])));
    const ry = touch.ry.sub(sin.mul(centre[0]).add(cos.mul(centre[1])));
    const normalArm = rx.mul(ny).sub(ry.mul(nx));
    const approach = vx.mul(nx).add(vy.mul(ny)).add(spin.mul(normalArm)).neg();

    writer.when(gap.sub(contactGap).le(approach.mul(foresight).mul(dt).max(0)), () => {
      const [axisX, axisY] = [own(({ give }) => -Math.sin(give)), own(({ give }) => Math.cos(give))];
      const giveX = cos.mul(axisX).sub(sin.mul(axisY));
      const giveY = sin.mul(axisX).add(cos.mul(axisY));
      const tangentArm = rx.neg().mul(nx).sub(ry.mul(ny));
      const [normalSpin, tangentSpin] = [normalArm, tangentArm].map((arm) => arm.mul(inverseInertia));
      const normalMass = normalArm.mul(normalSpin).add(1).reciprocal();
      const tangentMass = tangentArm.mul(tangentSpin).add(1).reciprocal();
      const alongTangent = giveX.mul(ny).sub(giveY.mul(nx));
      const alongNormal = giveX.mul(nx).add(giveY.mul(ny)).max(SOLVER.leastAlignment);
      const back = own(({ standoff }) => standoff)
        .sub(gap)
        .div(dt)
        .min(own(({ recovery }) => recovery).mul(alongNormal));
      const bouncing = bounceFrom === undefined ? approach.sub(margin / dt) : approach.gt(bounceFrom).and(approach);
      const slip = vx.mul(ny).sub(vy.mul(nx)).add(spin.mul(tangentArm)).abs();
      const lean = alongTangent.div(alongNormal);
      const slipX = tangentMass.mul(ny.sub(lean.mul(nx)));
      const slipY = tangentMass.mul(nx.neg().sub(lean.mul(ny)));
      const slipSpin = tangentMass.mul(tangentArm.sub(lean.mul(normalArm)));
      this.constraints.push({
        part,
        nx,
        ny,
        normalSpin,
        tangentSpin,
        aim: normalMass.mul(back.max(own(({ restitution }) => restitution).mul(bouncing)).max(0)),
        pushX: normalMass.mul(nx),
        pushY: normalMass.mul(ny),
        pushSpin: normalMass.mul(normalArm),
        slipX,
        slipY,
        slipSpin,
        coupling: slipX.mul(nx).add(slipY.mul(ny)).add(slipSpin.mul(normalSpin)),
        alongNormal,
        alongTangent,
        friction: own(({ friction }) => friction),
        viscousImpulse: own(({ drag }) => drag)
          .mul(slip)
          .add(own(({ viscosity }) => viscosity))
          .mul(slip)
          .mul(dt),
        normalImpulse: 0,
        tangentImpulse: 0,
      });
      const damping = approach
        .div(own(({ yieldSpeed }) => yieldSpeed))
        .max(0)
        .min(1);
      const extra = damping.mul(own(({ strength, preload }) => strength - preload));
      this.setSpare(
        part,
        own(({ preload }) => preload)
          .add(extra)
          .mul(dt),
      );
    });
  }

  private setSpare(part: Value, impulse: Value): void {
    for (const [i, spare] of this.spare.entries()) spare.set(part.eq(i).select(impulse, spare.get()));
  }
}
