/** The lander as Gymnasium shows it, without the exhaust. Sizes are in its pixels. */
import { placed } from "../../drawing/drawing.ts";
import type { Drawing, Point, Shape } from "../../plugin.ts";
import { VIEW } from "./description.ts";
import type { Solver } from "./solver.ts";
import { ORIGIN, PARTS, PIXELS_PER_METRE } from "./world.ts";

const PIXEL = 1 / PIXELS_PER_METRE;
const [SKY, MOON, PAINT, TRIM, CLOTH] = ["#000000", "#ffffff", "#8066e6", "#4d4d80", "#cccc00"];

/** pygame gives the pixels on a polygon's edge to the polygon, and Gymnasium's polygon is the sky. */
const SKY_OVERLAP = 0.5 * PIXEL;

const OUTLINES = PARTS.map(({ outline }) => outline.map(({ x, y }): Point => [x, y]));

/** A flag at one end of the pad. Its pole fills the column of pixels that begins at `x`. */
function flagAt(x: number): Shape[] {
  const at = (right: number, up: number): Point => [VIEW.left + (x + right) * PIXEL, VIEW.bottom + up * PIXEL];
  return [
    { type: "polygon", points: [at(0, 100), at(1, 100), at(1, 151), at(0, 151)], fill: MOON },
    { type: "polygon", points: [at(0, 140), at(26, 145), at(26, 146), at(0, 151)], fill: CLOTH },
  ];
}

const FLAGS = [240, 360].flatMap(flagAt);

function terrainOf(heights: Float64Array): Shape {
  const { left, bottom, width } = VIEW;
  const ridge = Array.from(heights, (y, i): Point => [left + (width * i) / (heights.length - 1), y - SKY_OVERLAP]);
  return { type: "polygon", points: [...ridge, [left + width, bottom], [left, bottom]], fill: MOON };
}

export function drawLander(scene: Float64Array, solver: Solver): Drawing {
  const lander = OUTLINES.map((outline, part): Shape => {
    const { x, y, angle } = solver.poseOf(part);
    const points = placed(outline, x - ORIGIN.x, y - ORIGIN.y, angle);
    return { type: "polygon", points, fill: PAINT, stroke: TRIM };
  });
  return { background: SKY, parts: { terrain: [terrainOf(scene)], lander, flags: FLAGS } };
}
