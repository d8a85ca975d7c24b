/** The ground, and the list of its contacts with the lander: one for each body and edge whose boxes overlap. */
import { GROUND_POINTS } from "../description.ts";
import type { TouchListener } from "../solver.ts";
import { groundOf, type Segment } from "../world.ts";
import { type Body, Box } from "./body.ts";
import { Contact } from "./contact.ts";
import { Edge } from "./edge.ts";

const scratch = new Box();

export class Ground {
  heights: readonly number[] = [];
  /** Newest first, as in Box2D. The order decides which contact is solved first, and which event a flag ends on. */
  readonly contacts: Contact[] = [];
  readonly listener: TouchListener;

  /** Most episodes come near few of the segments, so an edge is made when it is first needed. */
  private readonly edges: (Edge | undefined)[] = [];
  private segments: readonly Segment[] = [];
  /** The left, bottom, right and top of each segment's box, and the highest top. */
  private readonly boxes = new Float64Array(4 * GROUND_POINTS);
  private top = 0;

  constructor(listener: TouchListener) {
    this.listener = listener;
  }

  reset(heights: readonly number[]): void {
    const { boxes, edges } = this;
    this.heights = heights;
    this.segments = groundOf(heights);
    this.contacts.length = 0;
    this.top = -Infinity;
    for (let i = 0; i < this.segments.length; i++) {
      const { from, to } = this.segments[i];
      scratch.enclose(from.x, Math.min(from.y, to.y), to.x, Math.max(from.y, to.y));
      boxes[4 * i] = scratch.left;
      boxes[4 * i + 1] = scratch.bottom;
      boxes[4 * i + 2] = scratch.right;
      boxes[4 * i + 3] = scratch.top;
      if (scratch.top > this.top) this.top = scratch.top;
      edges[i] = undefined;
    }
  }

  edge(index: number): Edge {
    this.edges[index] ??= new Edge(this.segments[index], index);
    return this.edges[index];
  }

  /** Follows the bodies' new sweeps, and adds a contact for each pair of boxes that has come to overlap. */
  follow(bodies: readonly Body[]): void {
    const { contacts } = this;
    let mayMeet = false;
    for (const body of bodies) if (body.refit() && body.box.bottom <= this.top) mayMeet = true;
    for (let index = 0; mayMeet && index < GROUND_POINTS; index++) {
      for (const body of bodies) {
        if (this.overlaps(body.box, index) && !this.has(body, index))
          contacts.unshift(new Contact(body, this.edge(index)));
      }
    }
    if (contacts.length > 0) for (const body of bodies) body.trace();
  }

  /** Drops the contacts whose boxes have parted, and updates the others. Those that touch are put in `touching`. */
  update(touching: Contact[]): void {
    const { contacts, listener } = this;
    while (touching.length > 0) touching.pop();
    for (let at = 0; at < contacts.length; at++) {
      const contact = contacts[at];
      if (this.overlaps(contact.body.box, contact.edge.index)) {
        contact.update(listener);
        if (contact.count > 0) touching.push(contact);
      } else {
        if (contact.count > 0) listener.touch(contact.body.part, false);
        contacts.splice(at--, 1);
      }
    }
  }

  private overlaps({ left, bottom, right, top }: Box, index: number): boolean {
    const { boxes } = this;
    const at = 4 * index;
    return left <= boxes[at + 2] && boxes[at] <= right && bottom <= boxes[at + 3] && boxes[at + 1] <= top;
  }

  private has(body: Body, index: number): boolean {
    for (const contact of this.contacts) if (contact.body === body && contact.edge.index === index) return true;
    return false;
  }
}
