/** Chains of rigid links, whose inertia depends on the pose. */
import type { Draws } from "./draws.ts";
import { type Coordinate, Mechanism } from "./mechanism.ts";

const GRAVITY = 9.81;

interface Shape {
  readonly links: number;
  /** Whether an angle is measured from the link before it, or from the vertical. */
  readonly relative?: boolean;
  readonly cart?: "free" | "sprung";
  /** A chain in a horizontal plane feels no gravity. */
  readonly horizontal?: boolean;
}

/**
 * In absolute angles θ from the downward vertical, on a cart at x, with the first moments b and the second moments A:
 *
 *     Σ_j A_ij (cos(θi − θj) θj'' + sin(θi − θj) θj'²) + b_i (x'' cos θi + g sin θi) = 0
 *     m x'' + Σ_i b_i (θi'' cos θi − θi'² sin θi) = 0
 *
 * With θ = L q, the equations for the coordinates q are Lᵀ times those.
 */
function planar(draws: Draws, { links, relative, cart, horizontal }: Shape): Mechanism {
  const reach = draws.logUniform(0.15, 1.5);
  const bodies = Array.from({ length: links }, () => {
    const [mass, length] = [draws.logUniform(0.5, 2), reach * draws.uniform(0.7, 1.3)];
    return { mass, length, centre: length * draws.uniform(0.4, 0.8), gyration: length * draws.uniform(0.25, 0.4) };
  });
  const massFrom = (i: number): number => bodies.slice(i).reduce((sum, { mass }) => sum + mass, 0);
  const b = bodies.map(({ mass, length, centre }, i) => mass * centre + massFrom(i + 1) * length);
  const A = bodies.map(({ mass, length, centre, gyration }, i) =>
    bodies.map((_, j) =>
      i === j
        ? mass * (centre ** 2 + gyration ** 2) + massFrom(i + 1) * length ** 2
        : bodies[Math.min(i, j)].length * b[Math.max(i, j)],
    ),
  );
  const first = cart ? 1 : 0;
  const places = Array.from({ length: first + links }, (_, k) => k);
  const L = bodies.map((_, i) => places.map((k) => +(k === first + i || (!!relative && k >= first && k < first + i))));
  const totalMass = massFrom(0) * (1 + draws.logUniform(0.5, 4));
  const angles = bodies.map((_, i): Coordinate => {
    const suffix = links > 1 ? i + 1 : "";
    const joint = L[i].map((own, k) => own - (L[i - 1]?.[k] ?? 0));
    return { name: `theta${suffix}`, rate: `omega${suffix}`, kind: "angle", inertia: A[i][i], size: 1.5, joint };
  });
  const base: Coordinate[] = cart ? [{ name: "x", rate: "v", kind: "position", inertia: totalMass, size: reach }] : [];
  const m = new Mechanism([...base, ...angles], Math.sqrt(GRAVITY / reach));
  // Half of the chains measure their angles from the upright.
  const gravity = horizontal ? 0 : draws.pick([GRAVITY, -GRAVITY]);

  const moving = (i: number): number[] => places.filter((k) => L[i][k] !== 0);
  const squaredRate = (i: number) => moving(i).flatMap((k) => moving(i).map((l) => [m.v(k), m.v(l)]));
  for (const i of bodies.keys()) {
    for (const row of moving(i)) {
      m.force(row, -gravity * b[i], ...m.wave("sin", L[i]));
      for (const j of bodies.keys()) {
        const between = L[i].map((own, k) => own - L[j][k]);
        for (const k of moving(j)) m.mass(row, k, A[i][j], ...m.wave("cos", between));
        for (const rates of squaredRate(j)) m.force(row, -A[i][j], ...m.wave("sin", between), ...rates);
      }
      if (cart) m.mass(row, 0, b[i], ...m.wave("cos", L[i])).mass(0, row, b[i], ...m.wave("cos", L[i]));
    }
    if (cart) for (const rates of squaredRate(i)) m.force(0, b[i], ...m.wave("sin", L[i]), ...rates);
  }
  if (cart) m.mass(0, 0, totalMass);
  if (cart === "sprung") m.force(0, -draws.uniform(0.4, 1.5) * totalMass * m.frequency ** 2, m.q(0));
  return m;
}

/** A pendulum θ on an arm φ that turns about the vertical: T = ½ (J + I sin² θ) φ'² + ½ I θ'² + c cos θ φ' θ'. */
function furuta(draws: Draws): Mechanism {
  const length = draws.logUniform(0.15, 1);
  const arm = length * draws.uniform(0.5, 1.2);
  const [I, J, c] = [length ** 2 / 3, arm ** 2 * draws.uniform(1.4, 3), (arm * length) / 2];
  const m = new Mechanism(
    [
      { name: "phi", rate: "phi_rate", kind: "angle", inertia: J, size: 1.5 },
      { name: "theta", rate: "omega", kind: "angle", inertia: I, size: 1.5 },
    ],
    Math.sqrt(GRAVITY / length),
  );
  const [sin, cos, sin2, cos2] = [1, 2].flatMap((k) => [m.wave("sin", [0, k]), m.wave("cos", [0, k])]);
  return m
    .mass(0, 0, J + I / 2)
    .mass(0, 0, -I / 2, ...cos2)
    .mass(0, 1, c, ...cos)
    .force(0, -I, ...sin2, m.v(0), m.v(1))
    .force(0, c, ...sin, m.v(1), m.v(1))
    .mass(1, 1, I)
    .mass(1, 0, c, ...cos)
    .force(1, I / 2, ...sin2, m.v(0), m.v(0))
    .force(1, (-GRAVITY * length) / 2, ...sin);
}

const SHAPES: Readonly<Record<string, Shape>> = {
  pendulum: { links: 1 },
  "cart and pole": { links: 1, cart: "free" },
  "sprung cart and pole": { links: 1, cart: "sprung" },
  "2 links, absolute": { links: 2 },
  "2 links, relative": { links: 2, relative: true },
  "horizontal arm": { links: 2, relative: true, horizontal: true },
  "3 links, absolute": { links: 3 },
  "3 links, relative": { links: 3, relative: true },
  "cart and 2 links, absolute": { links: 2, cart: "free" },
  "cart and 2 links, relative": { links: 2, cart: "free", relative: true },
};

export const CHAINS: Readonly<Record<string, (draws: Draws) => Mechanism>> = {
  ...Object.fromEntries(Object.entries(SHAPES).map(([name, shape]) => [name, (draws: Draws) => planar(draws, shape)])),
  "Furuta pendulum": furuta,
};
