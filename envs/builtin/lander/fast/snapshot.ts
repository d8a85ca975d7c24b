/**
 * A mechanism as a list of numbers, and back. It holds what a step reads before it writes: the motion, the impulses
 * that the iterations start from, and the boxes and the order of the contacts, which depend on the path taken.
 */
import { GROUND_POINTS } from "../description.ts";
import { Contact } from "./contact.ts";
import type { Mechanism } from "./mechanism.ts";

const BODY = ["x", "y", "angle", "vx", "vy", "spin"] as const;
const BOX = ["left", "bottom", "right", "top"] as const;
const HINGE = ["pinX", "pinY", "motor", "limit", "limitSign"] as const;
const POINT = ["key", "keptNormal", "keptFriction"] as const;

export function saveMechanism({ bodies, hinges, ground, stillSteps }: Mechanism): number[] {
  const saved = [...ground.heights, stillSteps];
  const write = <Field extends string>(from: Record<Field, number>, fields: readonly Field[]): void => {
    for (const field of fields) saved.push(from[field]);
  };

  for (const body of bodies) {
    write(body, BODY);
    write(body.box, BOX);
  }
  for (const hinge of hinges) write(hinge, HINGE);
  for (const { body, edge, count, points } of ground.contacts) {
    saved.push(body.part, edge.index, count);
    for (const point of points.slice(0, count)) write(point, POINT);
  }
  return saved;
}

export function loadMechanism(mechanism: Mechanism, saved: Float64Array): void {
  let at = GROUND_POINTS;
  const read = <Field extends string>(into: Record<Field, number>, fields: readonly Field[]): void => {
    for (const field of fields) into[field] = saved[at++];
  };

  mechanism.reset([...saved.subarray(0, GROUND_POINTS)]);
  const { bodies, hinges, ground } = mechanism;
  mechanism.stillSteps = saved[at++];
  for (const body of bodies) {
    read(body, BODY);
    read(body.box, BOX);
    body.beginSweep(0);
    body.trace();
  }
  for (const hinge of hinges) read(hinge, HINGE);
  while (at < saved.length) {
    const contact = new Contact(bodies[saved[at++]], ground.edge(saved[at++]));
    contact.count = saved[at++];
    for (const point of contact.points.slice(0, contact.count)) read(point, POINT);
    ground.contacts.push(contact);
  }
}
