/**
 * Bounds one part's decoder alone over a cell of poses. Each pixel gets an affine form, with one noise symbol for each variable.
 *
 * Over the cell, a pixel's centre stays in a small rectangle of the part's image. The image less a plane is bilinear between
 * texels, so its extremes in that rectangle lie where the rectangle's edges and the texels' lines cross.
 */
import { CENTRE, FIRST_SYMBOL, REMAINDER } from "../../../numerics/bounds/affine.ts";
import { ANGLE, HEIGHT, WIDTH, X, Y } from "../../perception/camera.ts";
import type { Box, Layer } from "../../perception/decoder/layer.ts";
import { cornersOf, type PoseBox, reachOf } from "./poses.ts";

/**
 * Outward rounding: each place, in texels, and each value is widened by this share of the greatest one. A result takes under a
 * hundred operations, whose errors add up to about 1e-14 of it.
 */
export const ROUNDING = 1e-11;

export interface PartBound extends Box {
  /** [pixels of the box, from the lowest row up]: 0 where the part cannot show. Its forms then mean nothing. */
  readonly shows: Uint8Array;
  /** [pixels of the box, channels, form] */
  readonly forms: Float64Array;
}

export class PartBounds {
  /** The variables of a pose that place this part. */
  readonly variables: readonly number[];
  private readonly layer: Layer;
  private readonly corners: readonly (readonly number[])[];
  private readonly reach: number;
  private readonly texels: Float64Array;
  private readonly channels: number;
  private readonly stride: number;
  private readonly valueRounding: number;
  /** The variable behind the part's x, y and angle, or -1. */
  private readonly sources: readonly number[];
  /** Of the pixel in hand: the slopes of its place in the image, by noise symbol. */
  private readonly uSlopes: Float64Array;
  private readonly vSlopes: Float64Array;
  /** The crossings: their coordinates, and the image there as [v, u, channels]. */
  private readonly us: Float64Array;
  private readonly vs: Float64Array;
  private readonly values: Float64Array;

  /** `texels` is [rows, columns, channels], and stands in for the layer's own. `places` are those of `posePlaces`. */
  constructor(layer: Layer, texels: Float64Array, places: readonly number[]) {
    const { rows, columns } = layer.shape;
    this.layer = layer;
    [this.corners, this.reach] = [cornersOf(layer.shape), reachOf(layer.shape)];
    this.texels = texels;
    this.channels = texels.length / (rows * columns);
    this.stride = FIRST_SYMBOL + places.length;
    this.valueRounding = ROUNDING * (rows + columns) * texels.reduce((most, each) => Math.max(most, Math.abs(each)), 0);
    this.sources = layer.part.pose.map(({ source }) => places.indexOf(source));
    this.variables = [...new Set(this.sources)].filter((variable) => variable >= 0);
    [this.uSlopes, this.vSlopes] = [new Float64Array(places.length), new Float64Array(places.length)];
    [this.us, this.vs] = [new Float64Array(columns + 2), new Float64Array(rows + 2)];
    this.values = new Float64Array((columns + 2) * (rows + 2) * this.channels);
  }

  over(cell: PoseBox): PartBound {
    const { layer, sources, uSlopes, vSlopes, channels, stride } = this;
    const { left, bottom, density, columns, rows } = layer.shape;
    const [centres, moves] = [
      [0, 0, 0],
      [0, 0, 0],
    ];
    for (const [i, { offset, gain }] of layer.part.pose.entries()) {
      const [low, high] = sources[i] < 0 ? [0, 0] : cell[sources[i]];
      centres[i] = offset + (gain * (low + high)) / 2;
      moves[i] = (gain * (high - low)) / 2;
    }
    const [cos, sin] = [Math.cos(centres[ANGLE]), Math.sin(centres[ANGLE])];
    const [turn, shift] = [Math.abs(moves[ANGLE]), Math.hypot(moves[X], moves[Y])];
    const rounding = ROUNDING * (WIDTH + Math.hypot(centres[X], centres[Y]) + shift) * (1 + Math.abs(centres[ANGLE]));
    const box = this.boxOver(centres, moves);
    const area = (box.right - box.left) * (box.top - box.bottom);
    const [shows, forms] = [new Uint8Array(area), new Float64Array(area * channels * stride)];

    // A shift of the part moves every pixel's place alike.
    const [uShifts, vShifts] = [new Float64Array(uSlopes.length), new Float64Array(uSlopes.length)];
    for (const axis of [X, Y].filter((each) => sources[each] >= 0)) {
      uShifts[sources[axis]] -= density * moves[axis] * (axis === X ? cos : sin);
      vShifts[sources[axis]] -= density * moves[axis] * (axis === X ? -sin : cos);
    }
    const turning = sources[ANGLE];
    const turnSlope = density * moves[ANGLE];
    for (let up = box.bottom, pixel = 0; up < box.top; up++) {
      for (let column = box.left; column < box.right; column++, pixel++) {
        const dx = column + 0.5 - centres[X];
        const dy = up + 0.5 - centres[Y];
        const localX = cos * dx + sin * dy;
        const localY = cos * dy - sin * dx;
        // A turn by δ differs from its first order by at most δ²/2 of the distance, and moves a shift by at most δ of it.
        const curve = density * (turn * ((Math.sqrt(dx * dx + dy * dy) * turn) / 2 + shift) + rounding);
        let uRadius = curve;
        let vRadius = curve;
        for (let k = 0; k < uSlopes.length; k++) {
          uSlopes[k] = uShifts[k] + (k === turning ? turnSlope * localY : 0);
          vSlopes[k] = vShifts[k] - (k === turning ? turnSlope * localX : 0);
          uRadius += Math.abs(uSlopes[k]);
          vRadius += Math.abs(vSlopes[k]);
        }
        const u = (localX - left) * density;
        const v = (localY - bottom) * density;
        if (u + uRadius <= 0 || v + vRadius <= 0 || u - uRadius >= columns - 1 || v - vRadius >= rows - 1) continue;
        shows[pixel] = 1;
        this.boundImage(forms, pixel * channels * stride, u, v, uRadius, vRadius, curve);
      }
    }
    return { ...box, shows, forms };
  }

  /** The pixels whose centres the image can cover. */
  private boxOver(centres: readonly number[], moves: readonly number[]): Box {
    const [cos, sin] = [Math.cos(centres[ANGLE]), Math.sin(centres[ANGLE])];
    const swing = this.reach * Math.min(Math.abs(moves[ANGLE]), 2);
    const corners = this.corners.map(([u, v]) => [cos * u - sin * v, sin * u + cos * v]);
    // Whole pixels leave half a pixel to spare, which covers rounding.
    const [[left, right], [bottom, top]] = [X, Y].map((axis) => {
      const [along, spread] = [corners.map((corner) => corner[axis]), Math.abs(moves[axis]) + swing];
      const ends = [
        Math.floor(centres[axis] + Math.min(...along) - spread),
        Math.ceil(centres[axis] + Math.max(...along) + spread),
      ];
      return ends.map((end) => Math.min(Math.max(end, 0), axis === X ? WIDTH : HEIGHT));
    });
    return { left, bottom, right, top };
  }

  /** Writes each channel's form for the rectangle u ± uRadius, v ± vRadius. `curve` is the part of those that is not affine. */
  private boundImage(
    forms: Float64Array,
    first: number,
    u: number,
    v: number,
    uRadius: number,
    vRadius: number,
    curve: number,
  ): void {
    const { texels, channels, stride, us, vs, values, uSlopes, vSlopes } = this;
    const { columns, rows } = this.layer.shape;
    const across = crossings(us, u - uRadius, u + uRadius, columns - 1);
    const down = crossings(vs, v - vRadius, v + vRadius, rows - 1);
    for (let j = 0, at = 0; j < down; j++) {
      const row = Math.min(vs[j] | 0, rows - 2);
      const fv = vs[j] - row;
      for (let i = 0; i < across; i++) {
        const column = Math.min(us[i] | 0, columns - 2);
        const fu = us[i] - column;
        let low = channels * (row * columns + column);
        for (let c = 0, high = low + channels * columns; c < channels; c++, low++, high++) {
          const under = texels[low] + fu * (texels[low + channels] - texels[low]);
          values[at++] = under + fv * (texels[high] + fu * (texels[high + channels] - texels[high]) - under);
        }
      }
    }

    // Beyond its edge the image drops to zero, so no plane fits there.
    const inside = u - uRadius > 0 && v - vRadius > 0 && u + uRadius < columns - 1 && v + vRadius < rows - 1;
    const toRight = (across - 1) * channels;
    const toTop = (down - 1) * across * channels;
    for (let c = 0, to = first; c < channels; c++, to += stride) {
      const rising = values[c + toTop + toRight] - values[c];
      const falling = values[c + toRight] - values[c + toTop];
      const uGain = inside ? (rising + falling) / (4 * uRadius) : 0;
      const vGain = inside ? (rising - falling) / (4 * vRadius) : 0;
      let least = inside ? Infinity : 0;
      let most = -least;
      for (let j = 0, at = c; j < down; j++) {
        for (let i = 0; i < across; i++, at += channels) {
          const rest = values[at] - uGain * (us[i] - u) - vGain * (vs[j] - v);
          if (rest < least) least = rest;
          if (rest > most) most = rest;
        }
      }
      forms[to + CENTRE] = (least + most) / 2;
      forms[to + REMAINDER] = (most - least) / 2 + (Math.abs(uGain) + Math.abs(vGain)) * curve + this.valueRounding;
      for (let k = 0; k < uSlopes.length; k++) forms[to + FIRST_SYMBOL + k] = uGain * uSlopes[k] + vGain * vSlopes[k];
    }
  }
}

/** Writes the ends of the interval, cut to the image, and the whole numbers between them. It returns how many there are. */
function crossings(into: Float64Array, from: number, to: number, last: number): number {
  const end = Math.min(to, last);
  into[0] = Math.max(from, 0);
  let count = 1;
  for (let line = Math.floor(into[0]) + 1; line < end; line++) into[count++] = line;
  into[count] = end;
  return count + 1;
}
