/** Bounds the reader's error on decoded frames, reading - pose, over one cell of poses and over a whole box. */
import {
  blankForm,
  CENTRE,
  combination,
  FIRST_SYMBOL,
  type Form,
  REMAINDER,
  rangeOf,
  setInterval,
} from "../../../numerics/bounds/affine.ts";
import { Enclosure } from "../../../numerics/bounds/enclosure.ts";
import type { Interval } from "../../../numerics/bounds/tape.ts";
import { WIDTH } from "../../perception/camera.ts";
import type { BoundedDecoder, FrameBound } from "./frame-bounds.ts";
import { ROUNDING } from "./part-bounds.ts";
import type { PoseBox } from "./poses.ts";
import { headTape, type ReaderWeights } from "./reader.ts";

export class ReaderBounds {
  private readonly weights: ReaderWeights;
  private readonly pixelsPerUnit: readonly number[];
  private readonly frameOver: (cell: PoseBox) => FrameBound;
  private readonly head: Enclosure;
  private readonly symbols: number;

  constructor(decoder: BoundedDecoder, weights: ReaderWeights) {
    this.weights = weights;
    this.pixelsPerUnit = decoder.pixelsPerUnit;
    this.frameOver = decoder.bounds(weights.filters);
    this.symbols = decoder.pixelsPerUnit.length;
    if (weights.linear.length !== this.symbols) throw new Error("the pose reader does not fit the view's variables");
    this.head = new Enclosure(headTape(weights), this.symbols);
  }

  /** For each variable, the greatest size that its error can have in the cell. It is infinite where no bound is found. */
  errorOver(cell: PoseBox): number[] {
    const frame = this.frameOver(cell);
    const readings = this.head.of(this.weights.filters.flatMap((_, f) => this.momentsOver(frame, f)));
    return readings.map((reading, k) => {
      const [low, high] = rangeOf(combination([1, -1], [reading, setInterval(blankForm(this.symbols), cell[k], k)]));
      return Number.isFinite(high - low) ? Math.max(-low, high) : Infinity;
    });
  }

  /**
   * Bounds cell after cell of `box`. Unless `settles` accepts a cell, it is halved along the variable that moves a part most.
   * `pixels` is how far that is. `onProgress` gets the share of the box that is settled.
   */
  subdivide(
    box: PoseBox,
    settles: (error: number[], cell: PoseBox, pixels: number) => boolean,
    onProgress?: (done: number) => void,
  ): void {
    let done = 0;
    for (const open = [{ cell: box, share: 1 }]; open.length > 0; ) {
      const { cell, share } = open.pop() as (typeof open)[number];
      const moves = cell.map(([low, high], k) => (high - low) * this.pixelsPerUnit[k]);
      const widest = moves.indexOf(Math.max(...moves));
      if (settles(this.errorOver(cell), cell, moves[widest])) {
        done += share;
        onProgress?.(done);
        continue;
      }
      const [low, high] = cell[widest];
      const halves: Interval[] = [
        [(low + high) / 2, high],
        [low, (low + high) / 2],
      ];
      open.push(...halves.map((half) => ({ cell: cell.with(widest, half), share: share / 2 })));
    }
  }

  /** The head's inputs for one filter. It turns that filter's forms into those of the pixels' weights. */
  private momentsOver({ count, pixels, forms }: FrameBound, filter: number): Form[] {
    const { threshold, filters, order } = this.weights;
    const stride = FIRST_SYMBOL + this.symbols;
    const weighted: number[] = [];
    let [mass, columns, rows] = [0, 0, 0];
    for (let n = 0; n < count; n++) {
      const at = (n * filters.length + filter) * stride;
      const centre = forms[at + CENTRE] - threshold;
      let radius = forms[at + REMAINDER];
      for (let k = FIRST_SYMBOL; k < stride; k++) radius += Math.abs(forms[at + k]);
      const rounding = ROUNDING * (Math.abs(centre) + radius + threshold);
      radius += rounding;
      if (centre + radius <= 0) continue;
      // Across its kink, max(a, 0) lies between slope × a and the chord, which is `gap` above that.
      const slope = centre >= radius ? 1 : (centre + radius) / (2 * radius);
      const gap = centre >= radius ? 0 : slope * (radius - centre);
      forms[at + CENTRE] = slope * centre + gap / 2;
      // This rounding also covers the pixel's share of each sum below, which has under 10,000 terms.
      forms[at + REMAINDER] = slope * forms[at + REMAINDER] + gap / 2 + rounding;
      for (let k = FIRST_SYMBOL; k < stride; k++) forms[at + k] *= slope;
      weighted.push(n);
      mass += forms[at + CENTRE];
      columns += forms[at + CENTRE] * (pixels[n] % WIDTH);
      rows += forms[at + CENTRE] * Math.floor(pixels[n] / WIDTH);
    }

    const [x0, y0] = [columns / mass, rows / mass];
    const sums = new Float64Array((((order + 1) * (order + 2)) / 2) * stride);
    for (const n of weighted) {
      const at = (n * filters.length + filter) * stride;
      const x = (pixels[n] % WIDTH) - x0;
      const y = Math.floor(pixels[n] / WIDTH) - y0;
      for (let i = 0, to = 0, ofX = 1; i <= order; i++, ofX *= x) {
        for (let j = 0, lever = ofX; i + j <= order; j++, lever *= y, to += stride) {
          sums[to + CENTRE] += lever * forms[at + CENTRE];
          sums[to + REMAINDER] += Math.abs(lever) * forms[at + REMAINDER];
          for (let k = FIRST_SYMBOL; k < stride; k++) sums[to + k] += lever * forms[at + k];
        }
      }
    }
    return [
      ...[x0, y0].map((origin) => setInterval(blankForm(this.symbols), [origin, origin])),
      ...Array.from({ length: sums.length / stride }, (_, m) => sums.subarray(m * stride, (m + 1) * stride)),
    ];
  }
}
