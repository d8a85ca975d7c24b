/** Friction and inputs, sized to the mechanism that they act on. */
import type { Draws } from "./draws.ts";
import type { Mechanism } from "./mechanism.ts";
import { slidingDirection } from "./simulate.ts";

/** One is picked at random, so a kind that is listed more often is commoner. */
export const FRICTIONS = [
  "no",
  "viscous",
  "viscous",
  "viscous",
  "quadratic",
  "viscous and quadratic",
  "dry",
  "viscous and dry",
] as const;

export type Friction = (typeof FRICTIONS)[number];

export function addFriction(m: Mechanism, friction: Friction, draws: Draws): void {
  for (const [i, { inertia, size, rate }] of m.coordinates.entries()) {
    if (friction.includes("viscous")) {
      const [damping, joint] = [draws.uniform(0.05, 0.3) * inertia * m.frequency, jointOf(m, i)];
      for (const [j, a] of joint.entries()) for (const [k, b] of joint.entries()) m.force(j, -damping * a * b, m.v(k));
    }
    if (friction.includes("quadratic")) {
      const drag = (draws.uniform(0.08, 0.3) * inertia) / size;
      m.force(i, -drag, m.v(i), { text: `abs(${rate})`, at: ({ v }) => Math.abs(v[i]) });
    }
    if (friction.includes("dry") && i === 0) {
      m.force(i, -draws.uniform(0.02, 0.08) * inertia * size * m.frequency ** 2, slidingDirection(rate));
    }
  }
}

const jointOf = ({ coordinates }: Mechanism, i: number): readonly number[] =>
  coordinates[i].joint ?? coordinates.map((_, j) => +(i === j));

/** The first joint is driven, and sometimes the last one too. */
export function addInputs(m: Mechanism, symbols: readonly string[], draws: Draws): void {
  for (const [k, text] of symbols.entries()) {
    const i = k === 0 ? 0 : m.coordinates.length - 1;
    const gain = draws.uniform(0.4, 1) * m.coordinates[i].inertia * m.coordinates[i].size * m.frequency ** 2;
    for (const [j, share] of jointOf(m, i).entries()) m.force(j, gain * share, { text, at: ({ u }) => u[k] });
  }
}
