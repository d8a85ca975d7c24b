/** A *pose* is the values of the state variables that place a view's parts, in SI units and in the order of the state. */
import type { Interval } from "../../../numerics/bounds/tape.ts";
import type { Random } from "../../../numerics/random.ts";
import { ANGLE, type Camera, HEIGHT, WIDTH, X, Y } from "../../perception/camera.ts";
import type { Decoder } from "../../perception/decoder/decoder.ts";
import type { Layer, LayerShape } from "../../perception/decoder/layer.ts";
import { intersection } from "../claim.ts";

/** An interval for each variable of a pose. */
export type PoseBox = readonly Interval[];

/** A part's extent is taken at so many angles. */
const ANGLES = 64;

/** The place in the state of each variable of a pose. */
export function posePlaces(camera: Camera): number[] {
  const sources = camera.parts.flatMap(({ pose }) => pose.map(({ source }) => source));
  const places = [...new Set([...sources, ...camera.groundPlaces])].filter((place) => place >= 0).sort((a, b) => a - b);
  const { stateWidth, scene } = camera.layout;
  const ofScene = places.find((place) => place >= stateWidth);
  if (ofScene !== undefined) {
    const { name } = scene[ofScene - stateWidth];
    throw new Error(`the frames depend on the scene variable ${name}, and a proof from pixels needs a fixed scene`);
  }
  if (places.length === 0) throw new Error("no variable places a part of the view, so a frame shows nothing to read");
  return places;
}

export const poseIn = (box: PoseBox, random: Random): number[] => box.map(([low, high]) => random.uniform(low, high));

/** The corners of a part's image, in pixels from its pivot. */
export function cornersOf({ left, bottom, density, columns, rows }: LayerShape): [u: number, v: number][] {
  const [right, top] = [left + (columns - 1) / density, bottom + (rows - 1) / density];
  return [left, right].flatMap((u) => [bottom, top].map((v): [number, number] => [u, v]));
}

/** How far a part's image reaches from its pivot, in pixels. */
export const reachOf = (shape: LayerShape): number => Math.max(...cornersOf(shape).map(([u, v]) => Math.hypot(u, v)));

/** For each variable of a pose, the most pixels that one unit of it moves a point of any part. */
export function pixelsPerUnit({ camera, layers }: Decoder): number[] {
  const moves = ({ part, shape }: Layer, place: number): number[] =>
    part.pose.map(({ source, gain }, i) =>
      source === place ? Math.abs(gain) * (i === ANGLE ? reachOf(shape) : 1) : 0,
    );
  return posePlaces(camera).map((place) => Math.max(...layers.flatMap((layer) => moves(layer, place))));
}

/**
 * The poses of `box` at which every moving part's image lies wholly in the frame, or without `shapes` its pivot. An angle is kept
 * within one turn.
 */
export function inFrame(camera: Camera, box: PoseBox, shapes?: readonly LayerShape[]): PoseBox {
  const places = posePlaces(camera);
  const narrowed = new Map(places.map((place, k) => [place, box[k]]));
  const narrow = (place: number, interval: Interval): Interval => {
    const [low, high] = intersection(narrowed.get(place) ?? interval, interval);
    if (!(low <= high)) {
      const { name } = camera.layout.variables[place];
      throw new Error(`at no safe value of ${name} do the moving parts lie wholly in the frame`);
    }
    narrowed.set(place, [low, high]);
    return [low, high];
  };
  for (const [i, { pose }] of camera.parts.entries()) {
    const turning = pose[ANGLE];
    const [from, to] = turning.source < 0 ? [0, 0] : narrow(turning.source, [-Math.PI, Math.PI]);
    const points = Array.from({ length: ANGLES + 1 }, (_, step) => {
      const angle = turning.gain * (from + ((to - from) * step) / ANGLES);
      const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
      return shapes ? cornersOf(shapes[i]).map(([u, v]) => [cos * u - sin * v, sin * u + cos * v]) : [[0, 0]];
    }).flat();
    for (const axis of [X, Y].filter((each) => pose[each].source >= 0)) {
      const { source, offset, gain } = pose[axis];
      const [along, room] = [points.map((point) => point[axis]), axis === X ? WIDTH : HEIGHT];
      narrow(source, [(-Math.min(...along) - offset) / gain, (room - Math.max(...along) - offset) / gain]);
    }
  }
  return [...narrowed.values()];
}
