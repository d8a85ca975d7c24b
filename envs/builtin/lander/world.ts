/**
 * What the lander's world is made of, as plain data that any solver can build: a hull, two hinged legs and the ground.
 * Lengths are in metres, in the world's frame, whose origin is the field's lower left corner.
 */
import type { Random } from "../../core/plugin.ts";
import { GROUND_POINTS } from "./description.ts";

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** Gymnasium gives its sizes in pixels. */
export const PIXELS_PER_METRE = 30;

function pixels(x: number, y: number): Point {
  return { x: x / PIXELS_PER_METRE, y: y / PIXELS_PER_METRE };
}

const { x: WIDTH, y: HEIGHT } = pixels(600, 400);
const PAD_LEVEL = HEIGHT / 4;
/** From the hull's origin to a leg's centre, along the leg's own axes. */
const LEG_REACH = pixels(20, 18);

/** Where the state's x and y are zero. */
export const ORIGIN: Point = { x: WIDTH / 2, y: PAD_LEVEL + LEG_REACH.y };

export interface Part {
  /** A convex polygon around the part's own origin, anticlockwise. */
  readonly outline: readonly Point[];
  /** kg/m² */
  readonly density: number;
  readonly friction: number;
  /** The pose at which an episode starts. */
  readonly position: Point;
  readonly angle: number;
}

/** A leg turns about the hull's origin. A motor, in place of a spring, swings it inwards against a joint limit. */
export interface Leg extends Part {
  /** The hinge, in the leg's frame. */
  readonly anchor: Point;
  /** The joint limits, in radians from the angle at which the leg starts. */
  readonly lower: number;
  readonly upper: number;
  /** rad/s */
  readonly motorSpeed: number;
  /** N·m */
  readonly maxMotorTorque: number;
}

export const HULL: Part = {
  outline: [pixels(17, -10), pixels(17, 0), pixels(14, 17), pixels(-14, 17), pixels(-17, 0), pixels(-17, -10)],
  density: 5,
  friction: 0.1,
  position: { x: WIDTH / 2, y: HEIGHT },
  angle: 0,
};

/** `side` is 1 on the right. A leg starts away from its hinge, and the first step pulls it into place. */
function legOn(side: 1 | -1): Leg {
  return {
    outline: [pixels(2, -8), pixels(2, 8), pixels(-2, 8), pixels(-2, -8)],
    density: 1,
    friction: 0.2,
    position: { x: HULL.position.x + side * LEG_REACH.x, y: HULL.position.y },
    angle: -0.05 * side,
    anchor: { x: -side * LEG_REACH.x, y: LEG_REACH.y },
    lower: side > 0 ? 0.4 : -0.9,
    upper: side > 0 ? 0.9 : -0.4,
    motorSpeed: -0.3 * side,
    maxMotorTorque: 40,
  };
}

/** Leg 0 is on the right. */
export const LEGS: readonly Leg[] = [legOn(1), legOn(-1)];

/** Parts are numbered by their place here. They collide with the ground, and not with each other. */
export const PARTS: readonly Part[] = [HULL, ...LEGS];

/** A straight piece of ground with no thickness. */
export interface Segment {
  readonly from: Point;
  readonly to: Point;
  readonly friction: number;
}

/** Draws the heights of the terrain's points, with the pad in the middle. */
export function drawTerrain(random: Random): number[] {
  // One height more than there are points: it is the outer neighbour of both ends.
  const rough: number[] = [];
  for (let i = 0; i <= GROUND_POINTS; i++) rough.push(random.uniform(0, HEIGHT / 2));
  const middle = GROUND_POINTS >> 1;
  rough.fill(PAD_LEVEL, middle - 2, middle + 3);
  const heights: number[] = [];
  // 0.33, not a third, so the pad lies a little below PAD_LEVEL.
  for (let i = 0; i < GROUND_POINTS; i++)
    heights.push(0.33 * (rough[i > 0 ? i - 1 : GROUND_POINTS] + rough[i] + rough[i + 1]));
  return heights;
}

/** The floor of the field, then the terrain from left to right. */
export function groundOf(heights: readonly number[]): Segment[] {
  const points = heights.map((y, i) => ({ x: (WIDTH / (GROUND_POINTS - 1)) * i, y }));
  return [
    { from: { x: 0, y: 0 }, to: { x: WIDTH, y: 0 }, friction: 0.2 },
    ...points.slice(1).map((to, i) => ({ from: points[i], to, friction: 0.1 })),
  ];
}
