/** Sizes each part's image from the masks: large enough to hold the part, and as fine as the budget allows. */
import { quantile } from "../../../numerics/moments.ts";
import type { Camera, Placement } from "../camera.ts";
import { HEIGHT, WIDTH } from "../camera.ts";
import { eachPixel } from "./decoder.ts";
import { FRAME_BOX, Layer, type LayerShape } from "./layer.ts";

/** The most parameters that the parts' images may have together. */
const BUDGET = 13_000;
/** Texels to a pixel, at most. A fixed part is only ever seen on the frame's own grid. */
const DENSITY = { fixed: 1, moving: 2.5, ground: 8 };
/** The ground's profile reaches this many pixels to each side of its line. */
const PROFILE = 2;
/** A mask above this shows the part. */
const SHOWN = 12;

/** A frame, with the state and scene that it shows as well as they are known. */
export interface Sample {
  readonly frame: Uint8Array;
  readonly masks: Uint8Array | undefined;
  readonly quantities: Float64Array;
}

type Extent = readonly [left: number, bottom: number, right: number, top: number];

/** The part's reach in its own frame, in all but the odd frame. */
function extentOf(camera: Camera, part: Placement, samples: readonly Sample[]): Extent {
  if (part.kind === "ground") return [0, -PROFILE, 0, PROFILE];
  const probe = new Layer(camera, part, { left: 0, bottom: 0, density: 1, columns: 2, rows: 2 }, new Float32Array(0));
  const first = camera.parts.indexOf(part) * WIDTH * HEIGHT;
  const reaches = samples.flatMap(({ masks, quantities }) => {
    const reach = [-Infinity, -Infinity, -Infinity, -Infinity];
    probe.place(quantities);
    eachPixel("small", FRAME_BOX, (x, y, at) => {
      if (!masks || masks[first + at] <= SHOWN) return;
      const [u, v] = [probe.localX(x, y), probe.localY(x, y)];
      for (const [i, each] of [-u, -v, u, v].entries()) reach[i] = Math.max(reach[i], each);
    });
    return Number.isFinite(reach[0]) ? [reach] : [];
  });
  if (reaches.length === 0) return [0, 0, 0, 0];
  const margin = part.kind === "fixed" ? 1 : 0.5;
  const share = part.kind === "fixed" ? 1 : 0.95;
  const [left, bottom, right, top] = [0, 1, 2, 3].map(
    (i) => margin + quantile(Float64Array.from(reaches, (reach) => reach[i]).sort(), share),
  );
  return [-left, -bottom, right, top];
}

export function shapesFor(camera: Camera, masked: readonly Sample[]): LayerShape[] {
  const extents = camera.parts.map((part) => extentOf(camera, part, masked));
  const shapeOf = ([left, bottom, right, top]: Extent, density: number): LayerShape => {
    const count = (length: number): number => Math.max(Math.ceil(length * density) + 1, 2);
    return { left, bottom, density, columns: count(right - left), rows: count(top - bottom) };
  };
  const shapes = extents.map((extent, i) => shapeOf(extent, DENSITY[camera.parts[i].kind]));
  for (;;) {
    const sizes = shapes.map(({ rows, columns }) => 4 * rows * columns);
    if (sizes.reduce((sum, size) => sum + size) <= Math.max(BUDGET, 16 * sizes.length)) return shapes;
    const largest = sizes.indexOf(Math.max(...sizes));
    shapes[largest] = shapeOf(extents[largest], 0.95 * shapes[largest].density);
  }
}
