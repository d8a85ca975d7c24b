/**
 * The decoder of one part: a small learned image, and a map from the frame into it that reads only the part's own
 * variables. A moving part's image is carried by its pose. The ground's is a profile across the line of its heights.
 */
import { z } from "zod";
import { ANGLE, type Camera, HEIGHT, type Placement, valueIn, WIDTH, X, Y } from "../camera.ts";

export const layerSchema = z.object({
  /** Where the first texel lies in the part's own frame, in pixels, and how many texels there are to a pixel. */
  left: z.number(),
  bottom: z.number(),
  density: z.number().positive(),
  columns: z.int().min(2).max(1000),
  rows: z.int().min(2).max(1000),
});

export type LayerShape = z.infer<typeof layerSchema>;

/** Pixels of a small frame, with y up: from `left` to `right` - 1, and from `bottom` to `top` - 1. */
export type Box = Readonly<Record<"left" | "bottom" | "right" | "top", number>>;

export const FRAME_BOX: Box = { left: 0, bottom: 0, right: WIDTH, top: HEIGHT };

export class Layer {
  readonly part: Placement;
  readonly shape: LayerShape;
  /** [rows, columns, 4]: red, green, blue and opacity from 0 to 1, premultiplied. */
  readonly texels: Float32Array;
  /** What the last `look` found: the colour, and the first of the four texels that it was mixed from, with the shares. */
  readonly colour = new Float64Array(4);
  corner = 0;
  fu = 0.5;
  fv = 0.5;
  private readonly camera: Camera;
  private readonly pose = new Float64Array(3);
  private cos = 0.5;
  private sin = 0.5;
  /** For each piece of the ground: its height at x = 0, its slope, and its cosine. */
  private readonly pieces: Float64Array;
  private readonly pieceAt: Int32Array;

  constructor(camera: Camera, part: Placement, shape: LayerShape, texels: Float32Array) {
    this.camera = camera;
    this.part = part;
    this.shape = shape;
    this.texels = texels;
    this.pieces = new Float64Array(3 * camera.ground.length);
    this.pieceAt = Int32Array.from(
      { length: part.kind === "ground" ? WIDTH : 0 },
      (_, x) => camera.groundAt(x + 0.5).piece,
    );
  }

  /** A part whose pose is NaN shows nowhere. */
  place(quantities: ArrayLike<number>, at = 0): void {
    const { ground } = this.camera;
    for (let i = 0; i < 3; i++) this.pose[i] = valueIn(this.part.pose[i], quantities, at);
    [this.cos, this.sin] = [Math.cos(this.pose[ANGLE]), Math.sin(this.pose[ANGLE])];
    for (let i = 0; this.part.kind === "ground" && i + 1 < ground.length; i++) {
      const height = valueIn(ground[i].height, quantities, at);
      const slope = (valueIn(ground[i + 1].height, quantities, at) - height) / (ground[i + 1].x - ground[i].x);
      this.pieces.set([height - slope * ground[i].x, slope, 1 / Math.hypot(1, slope)], 3 * i);
    }
  }

  /** A point of the frame in the part's own frame. For the ground, that is 0 and the distance above its line. */
  localX(x: number, y: number): number {
    return this.part.kind === "ground" ? 0 : this.cos * (x - this.pose[X]) + this.sin * (y - this.pose[Y]);
  }

  localY(x: number, y: number): number {
    if (this.part.kind !== "ground") return this.cos * (y - this.pose[Y]) - this.sin * (x - this.pose[X]);
    const at = 3 * this.pieceAt[x | 0];
    return (y - this.pieces[at] - this.pieces[at + 1] * x) * this.pieces[at + 2];
  }

  /** Sets `colour` to the part's at a point of the frame, unless the point is outside its image. */
  look(x: number, y: number): boolean {
    const { left, bottom, density, columns, rows } = this.shape;
    const u = (this.localX(x, y) - left) * density;
    let v = (this.localY(x, y) - bottom) * density;
    if (this.part.kind === "ground") v = Math.min(Math.max(v, 0), rows - 1.000001);
    if (!(u >= 0 && v >= 0 && u < columns - 1 && v < rows - 1)) return false;
    const { texels, colour } = this;
    const fu = u - (u | 0);
    const fv = v - (v | 0);
    const corner = 4 * ((v | 0) * columns + (u | 0));
    for (let c = 0, low = corner, high = corner + 4 * columns; c < 4; c++, low++, high++) {
      const under = texels[low] + fu * (texels[low + 4] - texels[low]);
      colour[c] = under + fv * (texels[high] + fu * (texels[high + 4] - texels[high]) - under);
    }
    this.corner = corner;
    this.fu = fu;
    this.fv = fv;
    return true;
  }

  /** The pixels that the part can show in, as it is placed. */
  box(): Box {
    if (this.part.kind === "ground") return FRAME_BOX;
    const { left, bottom, density, columns, rows } = this.shape;
    const { cos, sin, pose } = this;
    const [halfWidth, halfHeight] = [(columns - 1) / density / 2, (rows - 1) / density / 2];
    const [u, v] = [left + halfWidth, bottom + halfHeight];
    const [x, y] = [pose[X] + cos * u - sin * v, pose[Y] + sin * u + cos * v];
    const across = Math.abs(cos) * halfWidth + Math.abs(sin) * halfHeight;
    const up = Math.abs(sin) * halfWidth + Math.abs(cos) * halfHeight;
    const within = (value: number, most: number): number => Math.min(Math.max(value, 0), most) || 0;
    return {
      left: within(Math.floor(x - across), WIDTH),
      bottom: within(Math.floor(y - up), HEIGHT),
      right: within(Math.ceil(x + across), WIDTH),
      top: within(Math.ceil(y + up), HEIGHT),
    };
  }
}
