/**
 * Composes the parts' bounds into bounds on the frame, as seen through colour filters.
 *
 * A filter is linear, so it is applied to the texels before they are bounded. With z = filter · (colour - opacity × background)
 * for a part, and Z = filter · (colour - background) for what lies beneath it, the part leaves z + (1 - opacity) Z. Bounds on
 * red, green, blue and opacity would each forget the others, and be far wider.
 */
import { CENTRE, FIRST_SYMBOL, REMAINDER } from "../../../numerics/bounds/affine.ts";
import { FRAME_BYTES, HEIGHT, WIDTH } from "../../perception/camera.ts";
import { type Decoder, eachPixel } from "../../perception/decoder/decoder.ts";
import { FRAME_BOX, type Layer } from "../../perception/decoder/layer.ts";
import { type PartBound, PartBounds, ROUNDING } from "./part-bounds.ts";
import { type PoseBox, pixelsPerUnit, posePlaces } from "./poses.ts";
import { READER_BOUND } from "./settings.ts";

/** Weights of red, green and blue. */
export type Filter = readonly number[];

/** Bounds on filter · (frame - backdrop). Every pixel that is not listed equals the backdrop's. */
export interface FrameBound {
  readonly count: number;
  /** Places in the frame, from the top row down. */
  readonly pixels: Int32Array;
  /** [pixels, filters, form] */
  readonly forms: Float64Array;
}

/** A map from poses to frames that can be bounded. A frame is [height, width, 3] levels from 0 to 1, not rounded to bytes. */
export interface BoundedDecoder {
  /** The frame without its moving parts. */
  readonly backdrop: Float64Array;
  readonly pixelsPerUnit: readonly number[];
  draw(pose: ArrayLike<number>): Float64Array;
  /** Each call of the function that it returns overwrites the last result. */
  bounds(filters: readonly Filter[]): (cell: PoseBox) => FrameBound;
}

const PIXELS = WIDTH * HEIGHT;

export class PartDecoders implements BoundedDecoder {
  readonly decoder: Decoder;
  readonly places: readonly number[];
  readonly moving: readonly Layer[];
  readonly backdrop = new Float64Array(FRAME_BYTES);
  readonly pixelsPerUnit: readonly number[];

  constructor(decoder: Decoder) {
    this.decoder = decoder;
    this.places = posePlaces(decoder.camera);
    this.moving = decoder.layers.filter(({ part }) => !part.steady);
    this.pixelsPerUnit = pixelsPerUnit(decoder);
    this.place(this.places.map(() => 0));
    const still = decoder.layers.filter(({ part }) => part.steady);
    eachPixel("small", FRAME_BOX, (x, y, pixel) => {
      decoder.shade(x, y, still);
      this.backdrop.set(decoder.colour, 3 * pixel);
    });
  }

  place(pose: ArrayLike<number>): void {
    const quantities = new Float64Array(this.decoder.camera.width);
    for (const [i, place] of this.places.entries()) quantities[place] = pose[i];
    this.decoder.place(quantities);
  }

  draw(pose: ArrayLike<number>): Float64Array {
    const { decoder } = this;
    const frame = this.backdrop.slice();
    this.place(pose);
    for (const layer of this.moving) {
      eachPixel("small", layer.box(), (x, y, pixel) => {
        decoder.shade(x, y, decoder.layers);
        frame.set(decoder.colour, 3 * pixel);
      });
    }
    return frame;
  }

  bounds(filters: readonly Filter[]): (cell: PoseBox) => FrameBound {
    const stride = FIRST_SYMBOL + this.places.length;
    const width = filters.length * stride;
    const layers = this.decoder.layers.map((layer) => this.boundsOf(layer, filters));
    const bare = this.filtered(this.backdrop, 3, filters);
    // No filtered level exceeds the sum of a filter's weights.
    const rounding = ROUNDING * layers.length * Math.max(...filters.map((each) => 3 * Math.hypot(...each)));
    const [pixels, forms] = [new Int32Array(PIXELS), new Float64Array(PIXELS * width)];
    /** For each pixel, its place in `pixels`. An entry counts only if `pixels` points back to it. */
    const listed = new Int32Array(PIXELS);

    return (cell) => {
      const parts = layers.map((bound) => bound(cell));
      let count = 0;
      for (const [i, { left, bottom, right, top, shows }] of parts.entries()) {
        if (this.decoder.layers[i].part.steady) continue;
        for (let up = bottom, own = 0; up < top; up++) {
          for (let pixel = (HEIGHT - 1 - up) * WIDTH + left, end = pixel + right - left; pixel < end; pixel++) {
            if (!shows[own++] || (listed[pixel] < count && pixels[listed[pixel]] === pixel)) continue;
            listed[pixel] = count;
            pixels[count++] = pixel;
          }
        }
      }
      forms.fill(0, 0, count * width);
      for (let n = 0; n < count; n++) {
        const column = pixels[n] % WIDTH;
        const up = HEIGHT - 1 - (pixels[n] - column) / WIDTH;
        for (let i = 0; i < parts.length; i++) {
          const part = parts[i];
          if (column < part.left || column >= part.right || up < part.bottom || up >= part.top) continue;
          const own = (up - part.bottom) * (part.right - part.left) + column - part.left;
          if (part.shows[own]) layOver(forms, n * width, part.forms, own * (width + stride), width, stride);
        }
        for (let f = 0, at = n * width; f < filters.length; f++, at += stride) {
          forms[at + CENTRE] -= bare[pixels[n] * (filters.length + 1) + f];
          forms[at + REMAINDER] += rounding;
        }
      }
      return { count, pixels, forms };
    };
  }

  /** [colours, filters + 1]: z for each filter, and the opacity. Colours of three channels are opaque. */
  private filtered(colours: ArrayLike<number>, channels: 3 | 4, filters: readonly Filter[]): Float64Array {
    const background = this.decoder.parameters;
    const result = new Float64Array((colours.length / channels) * (filters.length + 1));
    for (let from = 0, to = 0; from < colours.length; from += channels, to++) {
      const opacity = channels === 3 ? 1 : colours[from + 3];
      for (const filter of filters) {
        for (let c = 0; c < 3; c++) result[to] += filter[c] * (colours[from + c] - opacity * background[c]);
        to++;
      }
      result[to] = opacity;
    }
    return result;
  }

  private boundsOf(layer: Layer, filters: readonly Filter[]): (cell: PoseBox) => PartBound {
    if (layer.part.steady) {
      const exact = this.steadyBound(layer, filters);
      return () => exact;
    }
    const bounds = new PartBounds(layer, this.filtered(layer.texels, 4, filters), this.places);
    if (bounds.variables.length === this.places.length) return (cell) => bounds.over(cell);
    const kept = new Map<string, PartBound>();
    return (cell) => {
      const key = bounds.variables.map((variable) => cell[variable]).join();
      const bound = kept.get(key) ?? bounds.over(cell);
      if (kept.size >= READER_BOUND.keptBounds) kept.clear();
      kept.set(key, bound);
      return bound;
    };
  }

  private steadyBound(layer: Layer, filters: readonly Filter[]): PartBound {
    const [channels, stride] = [filters.length + 1, FIRST_SYMBOL + this.places.length];
    const [shows, forms] = [new Uint8Array(PIXELS), new Float64Array(PIXELS * channels * stride)];
    for (let own = 0; own < PIXELS; own++) {
      if (!layer.look((own % WIDTH) + 0.5, Math.floor(own / WIDTH) + 0.5)) continue;
      shows[own] = 1;
      for (const [c, value] of this.filtered(layer.colour, 4, filters).entries())
        forms[(own * channels + c) * stride + CENTRE] = value;
    }
    return { ...FRAME_BOX, shows, forms };
  }
}

/** Z becomes z + (1 - opacity) Z, for each filter of one pixel. The part's opacity follows its `width` numbers of z. */
function layOver(
  frame: Float64Array,
  at: number,
  part: Float64Array,
  from: number,
  width: number,
  stride: number,
): void {
  const opacity = from + width;
  const clear = 1 - part[opacity + CENTRE];
  let clearRadius = part[opacity + REMAINDER];
  for (let k = FIRST_SYMBOL; k < stride; k++) clearRadius += Math.abs(part[opacity + k]);
  for (let to = at, over = from; to < at + width; to += stride, over += stride) {
    const under = frame[to + CENTRE];
    let underRadius = frame[to + REMAINDER];
    for (let k = FIRST_SYMBOL; k < stride; k++) {
      underRadius += Math.abs(frame[to + k]);
      frame[to + k] = part[over + k] + clear * frame[to + k] - under * part[opacity + k];
    }
    const carried = Math.abs(clear) * frame[to + REMAINDER] + Math.abs(under) * part[opacity + REMAINDER];
    frame[to + CENTRE] = part[over + CENTRE] + clear * under;
    frame[to + REMAINDER] = part[over + REMAINDER] + carried + (1 + ROUNDING) * clearRadius * underRadius;
  }
}
