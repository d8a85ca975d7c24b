/** Oscillators, whose masses are constant. Each is drawn with a frequency ω and an amplitude, which size its other constants. */
import type { Draws } from "./draws.ts";
import { type Coordinate, Mechanism } from "./mechanism.ts";

function masses(draws: Draws, count: number, kind: Coordinate["kind"] = "position"): Mechanism {
  const size = kind === "angle" ? 1.5 : draws.logUniform(0.03, 3);
  const [name, rate] = kind === "angle" ? ["theta", "omega"] : ["x", "v"];
  const coordinates = Array.from({ length: count }, (_, i) => {
    const suffix = count > 1 ? i + 1 : "";
    return { name: name + suffix, rate: rate + suffix, kind, size, inertia: draws.logUniform(0.6, 1.7) };
  });
  const mechanism = new Mechanism(coordinates, draws.logUniform(1, 25));
  for (const [i, { inertia }] of coordinates.entries()) mechanism.mass(i, i, inertia);
  return mechanism;
}

/** Adds the force `strength` × q[a] q[b] ... on coordinate i, in units of the frequency and the amplitude. */
function polynomial(m: Mechanism, i: number, strength: number, ...of: number[]): Mechanism {
  const unit = m.frequency ** 2 * m.coordinates[i].size ** (1 - of.length);
  return m.force(i, strength * unit, ...of.map((j) => m.q(j)));
}

/** Masses in a row, with a spring between neighbours. The first is tied to a wall, and each other one may be. */
function row(draws: Draws, count: number): Mechanism {
  const m = masses(draws, count);
  for (let i = 0; i < count; i++) {
    if (i === 0 || draws.chance(0.5)) polynomial(m, i, -draws.uniform(0.6, 1.4), i);
    if (i === 0) continue;
    const link = draws.uniform(0.3, 1.2);
    for (const [a, b] of [
      [i, i - 1],
      [i - 1, i],
    ]) {
      polynomial(polynomial(m, a, -link, a), a, link, b);
    }
  }
  return m;
}

function hardened(draws: Draws, count: number): Mechanism {
  const m = row(draws, count);
  for (let i = 0; i < count; i++) if (i === 0 || draws.chance(0.5)) polynomial(m, i, -draws.uniform(0.3, 2), i, i, i);
  return m;
}

/** Negative damping, which `limit` turns positive at large amplitudes: van der Pol's x² v, or Rayleigh's v³. */
function selfExcited(draws: Draws, count: number, limit: "position" | "rate"): Mechanism {
  const m = row(draws, count);
  for (const [i, { size }] of m.coordinates.entries()) {
    const gain = draws.uniform(0.5, 1.5) * m.frequency;
    const [factor, typical] = limit === "position" ? [m.q(i), size / 2] : [m.v(i), size * m.frequency];
    m.force(i, gain, m.v(i)).force(i, -gain / typical ** 2, factor, factor, m.v(i));
  }
  return m;
}

/** Pendulums on one axis, each pulled towards its neighbours by the sine of the angle between them. */
export function coupledPendulums(draws: Draws, count: number): Mechanism {
  const m = masses(draws, count, "angle");
  const only = (i: number): number[] => m.coordinates.map((_, j) => +(i === j));
  for (let i = 0; i < count; i++) {
    m.force(i, -draws.uniform(0.6, 1.4) * m.frequency ** 2, ...m.wave("sin", only(i)));
    if (i === 0) continue;
    const between = only(i).with(i - 1, -1);
    const pull = [draws.uniform(0.3, 1) * m.frequency ** 2, ...m.wave("sin", between)];
    m.force(i, -1, ...pull).force(i - 1, ...pull);
  }
  return m;
}

export const OSCILLATORS: Readonly<Record<string, (draws: Draws) => Mechanism>> = {
  spring: (draws) => row(draws, 1),
  "hanging spring": (draws) => polynomial(row(draws, 1), 0, -draws.uniform(0.3, 1.5)),
  Duffing: (draws) => hardened(draws, 1),
  "double well": (draws) => polynomial(polynomial(masses(draws, 1), 0, 0.5, 0), 0, -draws.uniform(0.8, 2), 0, 0, 0),
  "Helmholtz-Duffing": (draws) => polynomial(hardened(draws, 1), 0, draws.uniform(0.3, 0.8), 0, 0),
  "van der Pol": (draws) => selfExcited(draws, 1, "position"),
  Rayleigh: (draws) => selfExcited(draws, 1, "rate"),
  "bead on a spinning hoop"(draws) {
    const m = coupledPendulums(draws, 1);
    return m.force(0, draws.uniform(0.2, 1) * m.frequency ** 2, ...m.wave("sin", [2]));
  },
  "2 masses": (draws) => row(draws, 2),
  "2 Duffing masses": (draws) => hardened(draws, 2),
  "2 van der Pol masses": (draws) => selfExcited(draws, 2, "position"),
  "2 modes with quartic coupling"(draws) {
    const [m, coupling] = [masses(draws, 2), draws.uniform(0.4, 1.5)];
    for (const i of [0, 1]) polynomial(polynomial(m, i, -draws.uniform(0.5, 1.5), i), i, -coupling, i, 1 - i, 1 - i);
    return m;
  },
  "2 coupled pendulums": (draws) => coupledPendulums(draws, 2),
  "3 masses": (draws) => row(draws, 3),
  "3 Duffing masses": (draws) => hardened(draws, 3),
  "3 coupled pendulums": (draws) => coupledPendulums(draws, 3),
};
