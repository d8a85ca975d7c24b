/** The ground, and the list of its contacts with the lander: one for each body and edge whose boxes overlap. */
import type { TouchListener } from "../solver.ts";
import { groundOf } from "../world.ts";
import type { Body } from "./body.ts";
import { Contact } from "./contact.ts";
import { Edge } from "./edge.ts";

export class Ground {
  readonly heights: readonly number[];
  readonly edges: readonly Edge[];
  /** Newest first, as in Box2D. The order decides which contact is solved first, and which event a flag ends on. */
  readonly contacts: Contact[] = [];
  readonly listener: TouchListener;

  constructor(heights: readonly number[], listener: TouchListener) {
    this.heights = heights;
    this.edges = groundOf(heights).map((segment, index) => new Edge(segment, index));
    this.listener = listener;
  }

  /** Follows the bodies' new sweeps, and adds a contact for each pair of boxes that has come to overlap. */
  follow(bodies: readonly Body[]): void {
    let refitted = false;
    for (const body of bodies) {
      body.trace();
      if (body.refit()) refitted = true;
    }
    if (!refitted) return;
    for (const edge of this.edges) {
      for (const body of bodies) {
        if (body.box.overlaps(edge.box) && !this.has(body, edge)) this.contacts.unshift(new Contact(body, edge));
      }
    }
  }

  /** Drops the contacts whose boxes have parted, and updates the others. Those that touch are put in `touching`. */
  update(touching: Contact[]): void {
    const { contacts, listener } = this;
    while (touching.length > 0) touching.pop();
    for (let at = 0; at < contacts.length; at++) {
      const contact = contacts[at];
      if (contact.body.box.overlaps(contact.edge.box)) {
        contact.update(listener);
        if (contact.count > 0) touching.push(contact);
      } else {
        if (contact.count > 0) listener.touch(contact.body.part, false);
        contacts.splice(at--, 1);
      }
    }
  }

  private has(body: Body, edge: Edge): boolean {
    for (const contact of this.contacts) if (contact.body === body && contact.edge === edge) return true;
    return false;
  }
}
