/** Where a body is near its ground, in a kernel. ../../model/contact/geometry.ts is the reference implementation. */
import { sinCos } from "../../../numerics/wasm/elementary.ts";
import type { KernelWriter } from "../../../numerics/wasm/kernel.ts";
import { List, lookUp } from "../../../numerics/wasm/storage.ts";
import type { Value } from "../../../numerics/wasm/value.ts";
import type { Variable } from "../../../numerics/wasm/writer.ts";
import type { Geometry } from "../../model/contact/geometry.ts";

/** It keeps rounding from culling a corner that is just within reach. */
const CULLING_SLACK = 1.001;

const TOUCH = ["part", "rx", "ry", "nx", "ny", "gap"] as const;
/** A straight piece of the ground, from (left, height) to `right`, with its normal. */
const PIECE = ["index", "left", "right", "height", "nx", "ny"] as const;

export type Touch = Record<(typeof TOUCH)[number], Value>;
type Piece = Record<(typeof PIECE)[number], Value>;
/** The ground that a body could touch. */
type Span = { readonly ground: List<keyof Piece> } & Record<"leftmost" | "ceiling", Value>;
type Placed = Record<"x" | "y" | "sin" | "cos", Value>;

/** What is kept of a row's `Nearness` between steps: 1 if it has any touch, and then these three numbers for each part. */
export const NEARNESS = Object.freeze({
  width: (parts: number): number => 1 + 3 * parts,
  isNear: 0,
  gap: (part: number): number => 1 + 3 * part,
  piece: (part: number): number => 2 + 3 * part,
  lowest: (part: number): number => 3 + 3 * part,
});

/** An outline's corners, each with the outward normal of the edge that leaves it. */
function cornersOf(outline: Float64Array): Float64Array[] {
  return Array.from({ length: outline.length / 4 }, (_, i) => outline.subarray(4 * i, 4 * i + 4));
}

export class Measurement {
  /** The most touches that a row can have. */
  readonly capacity: number;
  readonly touches: List<keyof Touch>;
  readonly gaps: readonly Variable[];
  readonly pieces: readonly Variable[];
  private readonly writer: KernelWriter;
  private readonly geometry: Geometry;
  private readonly sceneWidth: number;

  constructor(writer: KernelWriter, geometry: Geometry, sceneWidth: number) {
    const { outlines, groundX, reach } = geometry;
    this.writer = writer;
    this.geometry = geometry;
    this.sceneWidth = sceneWidth;
    this.capacity = outlines.reduce((sum, outline) => sum + outline.length / 4 + groundX.length - 2, 0);
    this.touches = new List(writer, TOUCH, this.capacity);
    this.gaps = outlines.map(() => writer.variable(reach));
    this.pieces = outlines.map(() => writer.variable(-1));
  }

  /** Measures the active rows, in the scenes of the port `scene`. */
  measure(x: Value, y: Value, angle: Value): void {
    const { writer } = this;
    const { groundX, radius, reach, outlines } = this.geometry;
    this.touches.length.set(0);
    for (const gap of this.gaps) gap.set(reach);
    for (const piece of this.pieces) piece.set(-1);

    // The points of the ground from `first` to `last` span all that the body could touch.
    const span = radius + reach;
    const pointsBefore = (end: Value): Value => writer.sum([...groundX.subarray(1, -1)].map((at) => end.gt(at).and(1)));
    const first = pointsBefore(x.sub(span));
    const last = pointsBefore(x.add(span)).add(1);
    const top = writer.variable(this.heightAt(first));
    this.eachPoint(first.add(1), last, (point) => top.set(top.get().max(this.heightAt(point))));

    writer.when(y.sub(span).lt(top.get()), () => {
      const ground = new List(writer, PIECE, groundX.length - 1);
      const leastUpright = writer.variable(1);
      this.eachPoint(first, last.sub(1), (point) => {
        const piece = this.pieceFrom(point);
        ground.push(piece);
        leastUpright.set(leastUpright.get().min(piece.ny));
      });
      // A gap is a height above the ground times the y of its normal, so a corner that is higher than this is out of reach.
      const ceiling = top.get().add(
        leastUpright
          .get()
          .reciprocal()
          .mul(CULLING_SLACK * reach),
      );
      const body = { x, y, ...sinCos(writer, angle) };
      const leftmost = lookUp(writer, [...groundX], first);
      for (const [part, outline] of outlines.entries())
        for (const corner of cornersOf(outline)) this.measureCorner(part, corner, body, { ground, leftmost, ceiling });
      const previous = writer.variable(Infinity);
      ground.each((piece) => {
        const before = previous.get();
        writer.when(piece.nx.gt(before), () => this.measurePeak(piece, before, body));
        previous.set(piece.nx);
      });
    });
  }

  private eachPoint(first: Value, last: Value, body: (point: Value) => void): void {
    const point = this.writer.variable(first);
    this.writer.while(
      () => point.get().le(last),
      () => {
        body(point.get());
        point.set(point.get().add(1));
      },
    );
  }

  private heightAt(point: Value): Value {
    const { writer } = this;
    const { sources, fixed } = this.geometry;
    if (sources.every((source) => source < 0)) return lookUp(writer, [...fixed], point);
    const source = lookUp(writer, [...sources], point);
    return source.lt(0).select(lookUp(writer, [...fixed], point), writer.port("scene", this.sceneWidth).readAt(source));
  }

  private pieceFrom(index: Value): Piece {
    const ends = [index, index.add(1)];
    const [left, right] = ends.map((point) => lookUp(this.writer, [...this.geometry.groundX], point));
    const [height, nextHeight] = ends.map((point) => this.heightAt(point));
    const slope = nextHeight.sub(height).div(right.sub(left));
    const ny = slope.mul(slope).add(1).sqrt().reciprocal();
    return { index, left, right, height, nx: slope.neg().mul(ny), ny };
  }

  /** A corner against the piece of ground below it. */
  private measureCorner(part: number, corner: Float64Array, body: Placed, { ground, leftmost, ceiling }: Span): void {
    const { writer } = this;
    const ry = body.sin.mul(corner[0]).add(body.cos.mul(corner[1]));
    const y = body.y.add(ry);
    writer.when(y.lt(ceiling), () => {
      const rx = body.cos.mul(corner[0]).sub(body.sin.mul(corner[1]));
      const x = body.x.add(rx);
      const isAhead = writer.variable(x.ge(leftmost));
      ground.each(({ index, left, right, height, nx, ny }) => {
        const isAbove = isAhead.get().and(x.le(right));
        isAhead.set(x.gt(right));
        const gap = nx.mul(x.sub(left)).add(ny.mul(y.sub(height)));
        writer.when(isAbove.and(gap.lt(this.geometry.reach)), () => this.add(part, index, { rx, ry, nx, ny, gap }));
      });
    });
  }

  /** The peak at the left end of `piece` against each part's edges. `before` is the x of the previous piece's normal. */
  private measurePeak(piece: Piece, before: Value, { sin, cos, ...body }: Placed): void {
    const { writer } = this;
    const [rx, ry] = [piece.left.sub(body.x), piece.height.sub(body.y)];
    const x = cos.mul(rx).add(sin.mul(ry));
    const y = cos.mul(ry).sub(sin.mul(rx));
    for (const [part, outline] of this.geometry.outlines.entries()) {
      const corners = cornersOf(outline);
      const distances = corners.map(([atX, atY, outX, outY]) => x.sub(atX).mul(outX).add(y.sub(atY).mul(outY)));
      const gap = distances.reduce((most, distance) => most.max(distance));
      writer.when(gap.lt(this.geometry.reach), () => {
        const [outX, outY] = [2, 3].map((field) =>
          corners.reduceRight((later, corner, i) => distances[i].eq(gap).select(corner[field], later), writer.false),
        );
        const nx = sin.mul(outY).sub(cos.mul(outX));
        const ny = sin.neg().mul(outX).sub(cos.mul(outY));
        const canPush = ny.gt(0).and(nx.ge(before)).and(nx.le(piece.nx));
        writer.when(canPush, () => this.add(part, piece.index, { rx, ry, nx, ny, gap }));
      });
    }
  }

  private add(part: number, piece: Value, touch: Omit<Touch, "part">): void {
    const least = this.gaps[part].get();
    this.pieces[part].set(touch.gap.lt(least).select(piece, this.pieces[part].get()));
    this.gaps[part].set(least.min(touch.gap));
    this.touches.push({ ...touch, part });
  }
}
