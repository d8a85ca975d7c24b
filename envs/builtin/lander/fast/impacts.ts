/**
 * Continuous collision. After a step, a body whose sweep strikes the ground goes back to that moment and takes the rest
 * of the step again. As in Box2D it does so alone: the hinges pass nothing on until the next step.
 */
import { DT } from "../description.ts";
import { VELOCITY_ITERATIONS } from "../solver.ts";
import type { Contact } from "./contact.ts";
import type { Ground } from "./ground.ts";
import { LINEAR_SLOP } from "./tolerances.ts";

/** A contact that has had more impacts than this in one step gets no more. */
const MAX_IMPACTS = 8;
/** An impact later than this fraction of the step is left to the next step. Box2D's margin is ten float32 epsilons. */
const LATEST = 1 - 10 * 2 ** -23;

/** Overlap at an impact is undone faster and further than in a full step. */
const LIFT_ITERATIONS = 20;
const LIFT_RATE = 0.75;
const OVERLAP_ALLOWED = 1.5 * LINEAR_SLOP;

export function resolveImpacts(ground: Ground): void {
  for (const contact of ground.contacts) {
    contact.impactTime = Number.NaN;
    contact.impacts = 0;
    contact.missed = false;
  }
  let now = 0;
  for (let first = earliest(ground, now); first; first = earliest(ground, now)) {
    const time = first.impactTime;
    if (!rewindTo(first, ground)) continue;
    now = time;
    rebound(first, ground, time);
  }
}

/** The contact with the first impact after the fraction `now` of the step, if there is one. */
function earliest({ contacts }: Ground, now: number): Contact | undefined {
  let first: Contact | undefined;
  for (const contact of contacts) {
    if (contact.missed || contact.impacts > MAX_IMPACTS) continue;
    if (Number.isNaN(contact.impactTime)) {
      if (contact.body.time0 < now) contact.body.trimSweep(now);
      contact.impactTime = contact.edge.impactTime(contact.body);
    }
    if (contact.impactTime < (first?.impactTime ?? LATEST)) first = contact;
  }
  return first;
}

/** Puts the body at its moment of impact. If it turns out not to touch there, puts it back and returns false. */
function rewindTo(contact: Contact, { listener }: Ground): boolean {
  const { body } = contact;
  const { x, y, angle, x0, y0, angle0, time0 } = body;
  body.trimSweep(contact.impactTime);
  body.x = body.x0;
  body.y = body.y0;
  body.angle = body.angle0;
  contact.update(listener);
  contact.impacts++;
  if (contact.count > 0) return true;

  contact.missed = true;
  Object.assign(body, { x, y, angle, x0, y0, angle0, time0 });
  body.orient();
  return false;
}

/** Solves the struck body against everything that it touches, then moves it from `time` to the end of the step. */
function rebound(struck: Contact, ground: Ground, time: number): void {
  const { body } = struck;
  const touching = [struck];
  for (const contact of ground.contacts) {
    if (contact.body !== body) continue;
    contact.impactTime = Number.NaN;
    contact.missed = false;
    if (contact === struck) continue;
    contact.update(ground.listener);
    if (contact.count > 0) touching.push(contact);
  }

  for (let pass = 0, done = false; pass < LIFT_ITERATIONS && !done; pass++) {
    done = true;
    for (const contact of touching) done = contact.solvePosition(LIFT_RATE, OVERLAP_ALLOWED) && done;
  }
  body.beginSweep(time);

  // The full step has already applied the kept impulses, and these are too large to be worth keeping.
  for (const contact of touching) contact.prepare(false);
  for (let pass = 0, done = false; pass < VELOCITY_ITERATIONS && !done; pass++) {
    done = true;
    for (const contact of touching) done = contact.solveVelocity() && done;
  }
  body.move((1 - time) * DT);
  ground.follow([body]);
}
