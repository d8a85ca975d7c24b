/** The outlines of an ellipsoid and of a box, in the plane of two variables. */
import type { Interval } from "../../../numerics/bounds/tape.ts";
import type { Point } from "../../report/chart.ts";
import { axesOf, type Ellipsoid } from "../ellipsoid.ts";

/** The places of the variable across, and of the one up. */
export type Plane = readonly [across: number, up: number];

const POINTS = 96;

const dot = (a: readonly number[], b: readonly number[]): number =>
  a.reduce((total, each, i) => total + each * b[i], 0);

/** The closed curve centre + L (cos t, sin t), where L Lᵀ = [[xx, xy], [xy, yy]]. */
function ellipse([x, y]: Point, xx: number, xy: number, yy: number): Point[] {
  const [first, shear] = [Math.sqrt(xx), xy / Math.sqrt(xx)];
  const second = Math.sqrt(Math.max(yy - shear ** 2, 0));
  return Array.from({ length: POINTS + 1 }, (_, k) => {
    const [cos, sin] = [Math.cos((2 * Math.PI * k) / POINTS), Math.sin((2 * Math.PI * k) / POINTS)];
    return [x + first * cos, y + shear * cos + second * sin];
  });
}

/** The points of the plane that are in the ellipsoid for some values of the other variables. */
export function projectionOf(ellipsoid: Ellipsoid, [i, j]: Plane): Point[] {
  const [axes, { centre }] = [axesOf(ellipsoid), ellipsoid];
  return ellipse([centre[i], centre[j]], dot(axes[i], axes[i]), dot(axes[i], axes[j]), dot(axes[j], axes[j]));
}

/** Those that are in it while the other variables are at its centre. */
export function sliceOf({ centre, matrix }: Ellipsoid, [i, j]: Plane): Point[] {
  const [a, b] = [i, j].map((column) => matrix.map((row) => row[column]));
  const determinant = dot(a, a) * dot(b, b) - dot(a, b) ** 2;
  return ellipse([centre[i], centre[j]], dot(b, b) / determinant, -dot(a, b) / determinant, dot(a, a) / determinant);
}

export function rectangleOf([left, right]: Interval, [bottom, top]: Interval): Point[] {
  return [
    [left, bottom],
    [right, bottom],
    [right, top],
    [left, top],
    [left, bottom],
  ];
}
