/** Where a declared body is near its ground. This is geometry alone, and nothing here is learned. */
import type { Structure } from "../../../envs/core/description.ts";
import { CONTACT } from "../../settings/contact.ts";
import { type Pose, poseOf } from "./pose.ts";

/** A place where a part is within reach of the ground. Directions are the world's. */
export class Touch {
  part = 0;
  /** From the body's x and y to the place. */
  rx = 0.5;
  ry = 0.5;
  /** The unit direction in which the ground would push. */
  nx = 0.5;
  ny = 0.5;
  /** Negative where the outline is in the ground. */
  gap = 0.5;
}

/** Where a body is near the ground in one state. The first `count` touches are in use. */
export class Nearness {
  readonly touches: Touch[] = [];
  count = 0;
  sin = 0.5;
  cos = 0.5;
  /** For each part: its least gap, or the reach if that is less; and the piece of ground there, or -1. */
  readonly gaps: Float64Array;
  readonly pieces: Int32Array;
  /** For each part: its least gap since it came within reach. */
  readonly lowest: Float64Array;

  constructor(parts: number, reach: number) {
    this.gaps = new Float64Array(parts).fill(reach);
    this.pieces = new Int32Array(parts).fill(-1);
    this.lowest = this.gaps.slice();
  }

  /** Carries on the history of the measurement one step earlier. */
  follow(earlier: Nearness): void {
    const { lowest, pieces } = this;
    for (let part = 0; part < lowest.length; part++) {
      if (pieces[part] >= 0 && earlier.lowest[part] < lowest[part]) lowest[part] = earlier.lowest[part];
    }
  }
}

export class Geometry {
  readonly pose: Pose;
  readonly parts: readonly string[];
  /** From the body's x and y to its farthest corner. */
  readonly radius: number;
  readonly reach: number;
  /** For each part: x, y of each corner, and the outward normal of the edge that leaves it. */
  readonly outlines: readonly Float64Array[];
  readonly groundX: Float64Array;
  /** For each point of the ground: its place in the scene, or -1 and its fixed height. */
  readonly sources: Int32Array;
  readonly fixed: Float64Array;
  private readonly heights: Float64Array;
  private readonly normalX: Float64Array;
  private readonly normalY: Float64Array;

  static of(structure: Structure): Geometry | undefined {
    const pose = poseOf(structure);
    return pose && structure.body && new Geometry(pose, structure.body, structure.scene ?? []);
  }

  private constructor(
    pose: Pose,
    { parts, ground }: NonNullable<Structure["body"]>,
    scene: readonly { name: string }[],
  ) {
    this.pose = pose;
    this.parts = parts.map(({ name }) => name);
    this.radius = Math.max(...parts.flatMap(({ outline }) => outline.map(([x, y]) => Math.hypot(x, y))));
    this.reach = CONTACT.reach * this.radius;
    this.outlines = parts.map(({ outline }) =>
      Float64Array.from(
        outline.flatMap(([x, y], i) => {
          const [toX, toY] = outline[(i + 1) % outline.length];
          const length = Math.hypot(toX - x, toY - y);
          return [x, y, (toY - y) / length, (x - toX) / length];
        }),
      ),
    );
    this.groundX = Float64Array.from(ground, ([x]) => x);
    this.sources = Int32Array.from(ground, ([, height]) => scene.findIndex(({ name }) => name === height));
    this.fixed = Float64Array.from(ground, ([, height]) => (typeof height === "number" ? height : 0));
    [this.heights, this.normalX, this.normalY] = [0, 1, 2].map(() => new Float64Array(ground.length));
  }

  nearness(): Nearness {
    return new Nearness(this.parts.length, this.reach);
  }

  /** Measures the state that begins at `state[at]`, in the scene that begins at `scene[sceneAt]`. */
  measure(state: Float64Array, at: number, scene: Float64Array, sceneAt: number, into: Nearness): Nearness {
    const { groundX, heights, normalX, normalY, sources, reach, pose } = this;
    const x = state[at + pose.x];
    const y = state[at + pose.y];
    into.count = 0;
    for (let part = 0; part < into.gaps.length; part++) {
      into.gaps[part] = into.lowest[part] = reach;
      into.pieces[part] = -1;
    }

    // The points of the ground from `first` to `last` span all that the body could touch.
    const span = this.radius + reach;
    let first = 0;
    while (first + 2 < groundX.length && groundX[first + 1] < x - span) first++;
    let last = first + 1;
    while (last + 1 < groundX.length && groundX[last] < x + span) last++;
    let top = -Infinity;
    for (let i = first; i <= last; i++) {
      heights[i] = sources[i] < 0 ? this.fixed[i] : scene[sceneAt + sources[i]];
      if (heights[i] > top) top = heights[i];
    }
    if (!(y - span < top)) return into;

    for (let i = first; i < last; i++) {
      const slope = (heights[i + 1] - heights[i]) / (groundX[i + 1] - groundX[i]);
      normalY[i] = 1 / Math.sqrt(1 + slope * slope);
      normalX[i] = -slope * normalY[i];
    }
    into.sin = Math.sin(state[at + pose.angle]);
    into.cos = Math.cos(state[at + pose.angle]);
    for (let part = 0; part < this.outlines.length; part++) this.measureCorners(part, x, y, first, last, into);
    for (let i = first + 1; i < last; i++) {
      if (normalX[i] > normalX[i - 1]) this.measurePeak(i, groundX[i] - x, heights[i] - y, into);
    }
    return into;
  }

  /** Each corner against the piece of ground below it. */
  private measureCorners(part: number, x: number, y: number, first: number, last: number, into: Nearness): void {
    const { groundX, heights, normalX, normalY } = this;
    const { sin, cos } = into;
    const outline = this.outlines[part];
    for (let at = 0; at < outline.length; at += 4) {
      const rx = cos * outline[at] - sin * outline[at + 1];
      const ry = sin * outline[at] + cos * outline[at + 1];
      let i = first;
      while (i < last && groundX[i + 1] < x + rx) i++;
      if (i === last || x + rx < groundX[first]) continue;
      const gap = normalX[i] * (x + rx - groundX[i]) + normalY[i] * (y + ry - heights[i]);
      if (gap >= this.reach) continue;
      const touch = this.add(into, part, i, gap);
      touch.rx = rx;
      touch.ry = ry;
      touch.nx = normalX[i];
      touch.ny = normalY[i];
    }
  }

  /** A peak of the ground can meet an edge between two corners. It lies at (rx, ry) from the body. */
  private measurePeak(piece: number, rx: number, ry: number, into: Nearness): void {
    const { sin, cos } = into;
    const x = cos * rx + sin * ry;
    const y = cos * ry - sin * rx;
    for (let part = 0; part < this.outlines.length; part++) {
      const outline = this.outlines[part];
      let gap = -Infinity;
      let edge = 0;
      for (let at = 0; at < outline.length && gap < this.reach; at += 4) {
        const distance = outline[at + 2] * (x - outline[at]) + outline[at + 3] * (y - outline[at + 1]);
        if (distance > gap) {
          gap = distance;
          edge = at;
        }
      }
      const nx = sin * outline[edge + 3] - cos * outline[edge + 2];
      const ny = -sin * outline[edge + 2] - cos * outline[edge + 3];
      // A peak can only push in a direction between those of its two slopes. Otherwise a corner gets there first.
      if (gap >= this.reach || ny <= 0 || nx < this.normalX[piece - 1] || nx > this.normalX[piece]) continue;
      const touch = this.add(into, part, piece, gap);
      touch.rx = rx;
      touch.ry = ry;
      touch.nx = nx;
      touch.ny = ny;
    }
  }

  private add(into: Nearness, part: number, piece: number, gap: number): Touch {
    if (gap < into.gaps[part]) {
      into.gaps[part] = into.lowest[part] = gap;
      into.pieces[part] = piece;
    }
    into.touches[into.count] ??= new Touch();
    const touch = into.touches[into.count++];
    touch.part = part;
    touch.gap = gap;
    return touch;
  }
}
