/** The contact law's parameters as a point of the unit cube, which is where the search moves. */
import type { Structure } from "../../../envs/core/description.ts";
import type { Random } from "../../../numerics/random.ts";
import type { Material, Response } from "../../model/contact/response.ts";

/**
 * For each part: the index of the earlier part that is its mirror image, and so shares its material, or else its own.
 */
export function mirroredPartsOf({ body, symmetries }: Structure): number[] {
  const parts = body?.parts ?? [];
  const mirrored = symmetries?.mirror?.negate.includes(body?.x ?? "");
  const written = (points: readonly (readonly number[])[]): string =>
    points
      .map((point) => point.map((value) => Math.round(1e6 * value)).join())
      .sort()
      .join(" ");
  return parts.map(({ outline }, i) => {
    const image = written(outline.map(([x, y]) => [-x, y]));
    const original = parts.findIndex((other) => written(other.outline) === image);
    return mirrored && original >= 0 && original < i ? original : i;
  });
}

/** What is settled before the search, as plain data. */
export interface SearchSpace {
  /** The body's, as in its `Geometry`. */
  readonly radius: number;
  readonly reach: number;
  readonly dt: number;
  readonly centre: Response["centre"];
  readonly mirroredParts: readonly number[];
  /** For each part: the most that its standoff can be, or undefined if the data say nothing of its material. */
  readonly standoffs: readonly (number | undefined)[];
  /**
   * Whether the law is the extended one, with `viscosity`, `drag`, `foresight` and `bounceFrom`. Their coordinates come
   * last.
   */
  readonly extended: boolean;
}

/**
 * Maps a point of the unit cube, whose coordinates `next` gives one by one, to the law's parameters. Their ranges are
 * wide, and are set by the body's size and the time step alone.
 */
function responseFrom(
  next: () => number,
  { radius, reach, dt, centre, mirroredParts, standoffs, extended }: SearchSpace,
): Response {
  const even = (low: number, high: number): number => low + (high - low) * next();
  const logarithmic = (low: number, high: number): number => Math.exp(even(Math.log(low), Math.log(high)));
  const materials: Material[] = [];
  for (const [part, original] of mirroredParts.entries()) {
    if (original !== part) materials.push({ ...materials[original], give: -materials[original].give });
    else if (standoffs[part] !== undefined) {
      // The search is over the vertical load and speed, which the data determine whatever the axis of yielding.
      const give = even(-1, 1);
      const strength = logarithmic(1e-4, 1) * (radius / dt ** 2) * Math.cos(give);
      materials.push({
        fitted: true,
        friction: logarithmic(0.01, 2),
        restitution: Math.max(even(-1, 1), 0),
        strength,
        preload: even(0.1, 1) * strength,
        yieldSpeed: logarithmic(0.02, 0.2) * (reach / dt),
        give,
        recovery: (logarithmic(1e-4, 0.1) * (radius / dt)) / Math.cos(give),
        standoff: even(-0.5 * reach, standoffs[part]),
      });
    } else {
      const rigid = {
        strength: radius / dt ** 2,
        preload: radius / dt ** 2,
        yieldSpeed: reach / dt,
        give: 0,
        recovery: 0,
        standoff: 0,
      };
      materials.push({ fitted: false, friction: 0, restitution: 0, ...rigid });
    }
  }
  const [margin, play] = [even(0, 0.5) * reach, even(0, 0.25) * reach];
  const plain = { gyration: logarithmic(0.1, 1) * radius, centre, margin, play, materials };
  if (!extended) return plain;
  for (const [part, material] of materials.entries()) {
    if (!material.fitted) continue;
    const original = materials[mirroredParts[part]];
    material.viscosity = original.viscosity ?? logarithmic(1e-3, 1) / dt;
    material.drag = original.drag ?? logarithmic(1e-2, 10) / radius;
  }
  return { ...plain, foresight: even(0, 1.5), bounceFrom: logarithmic(0.1, 3) * (reach / dt) };
}

export function responseAt(point: Float64Array, space: SearchSpace): Response {
  let used = 0;
  return responseFrom(() => point[used++], space);
}

/** A point that begins with `given`, and is random from there on. */
export function randomPoint(space: SearchSpace, random: Random, given: ArrayLike<number> = []): Float64Array {
  const point: number[] = [];
  responseFrom(() => point[point.push(given[point.length] ?? random.random()) - 1], space);
  return Float64Array.from(point);
}
