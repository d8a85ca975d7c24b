/** Fits the contact response to the recorded steps that began near the ground. */
import type { Structure } from "../../envs/description.ts";
import { evolve } from "../../numerics/evolution.ts";
import type { Random } from "../../numerics/random.ts";
import type { Geometry, Nearness } from "./geometry.ts";
import { ContactSolver, type Material, type Response } from "./response.ts";

const SEARCH = { rows: 1000, population: 40, generations: 120, memberGenerations: 12 };

/** A part that was this close to the ground in fewer steps has too little to say about its material. */
const MIN_STEPS = 8;

/** One recorded step. The arrays hold vx, vy and spin. */
export interface Encounter {
  readonly near: Nearness;
  /** What the equations predict for free flight, what happened, and the scatter of the flight's noise. */
  readonly free: Float64Array;
  readonly observed: Float64Array;
  readonly scatter: Float64Array;
}

/** For each part: the earlier part that is its mirror image, and so is made alike, or its own number. */
function twinsOf({ body, symmetries }: Structure): number[] {
  const parts = body?.parts ?? [];
  const mirrored = symmetries?.mirror?.negate.includes(body?.x ?? "");
  const written = (points: readonly (readonly number[])[]): string =>
    points
      .map((point) => point.map((value) => Math.round(1e6 * value)).join())
      .sort()
      .join(" ");
  return parts.map(({ outline }, i) => {
    const image = written(outline.map(([x, y]) => [-x, y]));
    const twin = parts.findIndex((other) => written(other.outline) === image);
    return mirrored && twin >= 0 && twin < i ? twin : i;
  });
}

/** Maps the unit cube onto responses. The ranges are wide, and are set by the body's size and the time step alone. */
function responseAt(
  point: ArrayLike<number>,
  structure: Structure,
  { radius, reach }: Geometry,
  twins: number[],
  touched: boolean[],
): { response: Response; used: number } {
  const dt = structure.dt ?? 1;
  let used = 0;
  const even = (low: number, high: number): number => low + (high - low) * (point[used++] ?? 0.5);
  const logarithmic = (low: number, high: number): number => Math.exp(even(Math.log(low), Math.log(high)));
  const materials: Material[] = [];
  for (const [part, twin] of twins.entries()) {
    if (twin !== part) materials.push({ ...materials[twin], give: -materials[twin].give });
    else if (!touched[part]) {
      // Nothing is known of it, so it is taken to be rigid and smooth.
      materials.push({
        fitted: false,
        friction: 0,
        restitution: 0,
        strength: radius / dt ** 2,
        give: 0,
        recovery: reach / dt,
        standoff: 0,
      });
    } else {
      materials.push({
        fitted: true,
        friction: logarithmic(0.01, 2),
        restitution: Math.max(even(-1, 1), 0),
        strength: logarithmic(1e-4, 1) * (radius / dt ** 2),
        give: even(-1.2, 1.2),
        recovery: logarithmic(1e-4, 0.1) * (radius / dt),
        standoff: even(-0.5, 0.5) * reach,
      });
    }
  }
  const centreX = structure.symmetries?.mirror ? 0 : even(-0.5, 0.5) * radius;
  const centre: [number, number] = [centreX, even(-0.5, 0.5) * radius];
  const response = { gyration: logarithmic(0.1, 1) * radius, centre, margin: even(0, 0.5) * reach, materials };
  return { response, used };
}

/** A loss with heavy tails, so that a contact which came a step early or late does not rule the fit. */
function lossOf(response: Response, encounters: readonly Encounter[], { radius }: Geometry, dt: number): number {
  const solver = new ContactSolver(response, dt);
  const rates = new Float64Array(3);
  const precision = (2e-4 * radius) / dt;
  let sum = 0;
  for (const { near, free, observed, scatter } of encounters) {
    for (let i = 0; i < 3; i++) rates[i] = free[i];
    solver.solve(near, rates);
    let product = 1;
    for (let i = 0; i < 3; i++) {
      const tolerance = scatter[i] + (i === 2 ? precision / radius : precision);
      product *= 1 + ((rates[i] - observed[i]) / tolerance) ** 2;
    }
    sum += Math.log(product);
  }
  return sum;
}

/** A response for each of `members`. The first is the best; each other is refitted to a random half of the steps. */
export function fitResponses(
  structure: Structure,
  geometry: Geometry,
  encounters: readonly Encounter[],
  members: number,
  random: Random,
): Response[] {
  const twins = twinsOf(structure);
  const touched = twins.map((_, part) => {
    const close = encounters.filter(({ near }) =>
      twins.some((twin, other) => twin === part && near.gaps[other] < geometry.reach / 6),
    );
    return close.length >= MIN_STEPS;
  });
  const at = (point: ArrayLike<number>) => responseAt(point, structure, geometry, twins, touched);
  const search = (share: number, start: readonly Float64Array[], generations: number): Float64Array[] => {
    const chance = share * Math.min(1, SEARCH.rows / encounters.length);
    const sample = encounters.filter(() => random.random() < chance);
    const loss = (point: Float64Array): number => lossOf(at(point).response, sample, geometry, structure.dt ?? 1);
    return evolve(loss, start, generations, random).map(({ point }) => point);
  };
  const anywhere = (): Float64Array => new Float64Array(at([]).used).map(() => random.random());

  const best = search(1, Array.from({ length: SEARCH.population }, anywhere), SEARCH.generations);
  return Array.from({ length: members }, (_, member) => {
    if (member === 0) return at(best[0]).response;
    // A settled population cannot move, so each member starts from a scattered one.
    const scattered = best.map((point) =>
      point.map((value) => Math.min(Math.max(value + 0.03 * random.gaussian(), 0), 1)),
    );
    return at(search(0.5, scattered, SEARCH.memberGenerations)[0]).response;
  });
}
