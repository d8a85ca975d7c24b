/**
 * One segment of the ground, and the two questions that a body asks of it: where they touch, and when they first do.
 * planck answers both, but only after a cheap test has failed to show that the body is too far away to matter.
 */
import { CollideEdgePolygon, EdgeShape, Manifold, TimeOfImpact, TOIInput, TOIOutput, TOIOutputState } from "planck";
import type { Segment } from "../world.ts";
import type { Body } from "./body.ts";
import { LINEAR_SLOP, SKIN } from "./tolerances.ts";

/** Shapes touch at two skins apart along a face's normal. Off a right-angled corner that is √2 times as far. */
const TOUCH_RANGE = 2 * SKIN * Math.SQRT2;
/** An impact is the moment at which the shapes, without their skins, come within this distance. */
const IMPACT_RANGE = 1.25 * LINEAR_SLOP;

// Scratch space for planck, shared by all edges. Nothing in it outlives the use of one answer.
const IDENTITY = { p: { x: 0, y: 0 }, q: { c: 1, s: 0 } };
const pose = { p: { x: 0, y: 0 }, q: { c: 1, s: 0 } };
const manifold = new Manifold();
const question = new TOIInput();
const answer = new TOIOutput();

export class Edge {
  /** Its place in the ground's list of segments. */
  readonly index: number;
  readonly friction: number;

  private readonly shape: EdgeShape;
  private readonly fromX: number;
  private readonly fromY: number;
  private readonly length: number;
  /** The unit vector along it. */
  private readonly alongX: number;
  private readonly alongY: number;

  constructor({ from, to, friction }: Segment, index: number) {
    this.index = index;
    this.friction = friction;
    this.shape = new EdgeShape(from, to);
    this.fromX = from.x;
    this.fromY = from.y;
    this.length = Math.hypot(to.x - from.x, to.y - from.y);
    this.alongX = (to.x - from.x) / this.length;
    this.alongY = (to.y - from.y) / this.length;
  }

  /** Where the body touches it, if it does. The body must be on its traced sweep. Valid until the next call. */
  touching(body: Body): Manifold | undefined {
    if (this.isClearOf(body, TOUCH_RANGE)) return undefined;
    body.orient();
    pose.p.x = body.originX;
    pose.p.y = body.originY;
    pose.q.c = body.cos;
    pose.q.s = body.sin;
    CollideEdgePolygon(manifold, this.shape, IDENTITY, body.shape, pose);
    return manifold.pointCount > 0 ? manifold : undefined;
  }

  /** The fraction of the step at which the body's sweep strikes it, or 1 if it does not. */
  impactTime(body: Body): number {
    if (this.isClearOf(body, IMPACT_RANGE)) return 1;
    const sweep = question.sweepB;
    sweep.localCenter.setNum(body.centreX, body.centreY);
    sweep.c0.setNum(body.x0, body.y0);
    sweep.c.setNum(body.x, body.y);
    sweep.a0 = body.angle0;
    sweep.a = body.angle;
    question.proxyA.set(this.shape, 0);
    question.proxyB.set(body.shape, 0);
    question.tMax = 1;
    TimeOfImpact(answer, question);
    return answer.state === TOIOutputState.e_touching ? Math.min(body.time0 + (1 - body.time0) * answer.t, 1) : 1;
  }

  /** True only if the body's whole sweep stays more than `range` above it, below it or past one of its ends. */
  private isClearOf({ trail, bulge }: Body, range: number): boolean {
    const { fromX, fromY, alongX, alongY } = this;
    let first = Infinity;
    let last = -Infinity;
    let lowest = Infinity;
    let highest = -Infinity;
    for (let i = 0; i < trail.length; i += 2) {
      const x = trail[i] - fromX;
      const y = trail[i + 1] - fromY;
      const along = alongX * x + alongY * y;
      const above = alongX * y - alongY * x;
      if (along < first) first = along;
      if (along > last) last = along;
      if (above < lowest) lowest = above;
      if (above > highest) highest = above;
    }
    const margin = range + bulge;
    return lowest > margin || highest < -margin || first > this.length + margin || last < -margin;
  }
}
