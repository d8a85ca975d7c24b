/** Fits the contact response to the recorded steps that began near the ground. */
import type { Structure } from "../../envs/description.ts";
import { evolve } from "../../numerics/evolution.ts";
import type { Random } from "../../numerics/random.ts";
import { sampleRows } from "../data/transitions.ts";
import type { Geometry, Nearness } from "./geometry.ts";
import { ContactSolver, type Material, type Response } from "./response.ts";

/**
 * The loss has false minima. So several islands first search apart, under a forgiving loss, and their best then search
 * together under a strict one. `tolerance` is a share of the body's radius in each step.
 */
const [ISLANDS, ISLAND_SIZE, EMIGRANTS] = [5, 20, 7];
const STAGES = {
  rough: { rows: 400, generations: 40, tolerance: 2e-3 },
  fine: { rows: 1200, generations: 60, tolerance: 4e-4 },
  member: { rows: 500, generations: 10, tolerance: 4e-4 },
};

type Stage = (typeof STAGES)["fine"];

/** The loss that a full bounce must save to be believed. A part that gives way hardly shows its restitution. */
const BOUNCE_PRICE = 10;

/** A part that was this close to the ground in fewer steps has too little to say about its material. */
const MIN_STEPS = 8;

/** One recorded step. The arrays hold vx, vy and spin. */
export interface Encounter {
  readonly near: Nearness;
  /** What the equations predict for free flight, what happened, and the scatter of the flight's noise. */
  readonly free: Float64Array;
  readonly observed: Float64Array;
  readonly scatter: Float64Array;
  /** If the body ended the step still: the speed that it stayed under. A response that lets it creep is then wrong. */
  readonly stillness: number;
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

/** What is settled before the search. */
interface Known {
  readonly geometry: Geometry;
  readonly dt: number;
  readonly centre: Response["centre"];
  readonly twins: readonly number[];
  /** For each part: whether the data say anything of its material. */
  readonly touched: readonly boolean[];
}

/**
 * The response at a point of the unit cube, whose coordinates `next` gives one by one. The ranges are wide, and are set by
 * the body's size and the time step alone.
 */
function responseAt(next: () => number, { geometry: { radius, reach }, dt, centre, twins, touched }: Known): Response {
  const even = (low: number, high: number): number => low + (high - low) * next();
  const logarithmic = (low: number, high: number): number => Math.exp(even(Math.log(low), Math.log(high)));
  const materials: Material[] = [];
  for (const [part, twin] of twins.entries()) {
    if (twin !== part) materials.push({ ...materials[twin], give: -materials[twin].give });
    else if (touched[part]) {
      // The search is over the upright load and speed, which the data show whatever the direction of give.
      const give = even(-1, 1);
      materials.push({
        fitted: true,
        friction: logarithmic(0.01, 2),
        restitution: Math.max(even(-1, 1), 0),
        strength: logarithmic(1e-4, 1) * (radius / dt ** 2) * Math.cos(give),
        give,
        recovery: (logarithmic(1e-4, 0.1) * (radius / dt)) / Math.cos(give),
        standoff: even(-0.5, 0.5) * reach,
      });
    } else {
      const rigid = { strength: radius / dt ** 2, give: 0, recovery: reach / dt, standoff: 0 };
      materials.push({ fitted: false, friction: 0, restitution: 0, ...rigid });
    }
  }
  const [margin, play] = [even(0, 0.25) * reach, even(0, 0.25) * reach];
  return { gyration: logarithmic(0.1, 1) * radius, centre, margin, play, materials };
}

/** A loss with heavy tails, so that a contact which came a step early or late does not rule the fit. */
function lossOf(
  response: Response,
  encounters: readonly Encounter[],
  { radius }: Geometry,
  dt: number,
  stage: Stage,
): number {
  const solver = new ContactSolver(response, dt);
  const rates = new Float64Array(3);
  let sum = response.materials.reduce((price, { restitution }) => price + BOUNCE_PRICE * restitution, 0);
  for (const { near, free, observed, scatter, stillness } of encounters) {
    const precision = Math.min((stage.tolerance * radius) / dt, stillness);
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
  centre: Response["centre"],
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
  const known = { geometry, dt: structure.dt ?? 1, centre, twins, touched };
  const at = (point: Float64Array): Response => {
    let used = 0;
    return responseAt(() => point[used++], known);
  };
  const search = (stage: Stage, start: readonly Float64Array[], share = 1): Float64Array[] => {
    const count = Math.min(stage.rows, Math.ceil(share * encounters.length));
    const sample = Array.from(sampleRows(encounters.length, count, random), (row) => encounters[row]);
    const loss = (point: Float64Array): number => lossOf(at(point), sample, geometry, known.dt, stage);
    return evolve(loss, start, stage.generations, random).map(({ point }) => point);
  };
  const anywhere = (): Float64Array => {
    const point: number[] = [];
    responseAt(() => point[point.push(random.random()) - 1], known);
    return Float64Array.from(point);
  };
  const island = (): Float64Array[] =>
    search(STAGES.rough, Array.from({ length: ISLAND_SIZE }, anywhere)).slice(0, EMIGRANTS);

  const best = search(STAGES.fine, Array.from({ length: ISLANDS }, island).flat());
  return Array.from({ length: members }, (_, member) => {
    if (member === 0) return at(best[0]);
    // A settled population cannot move, so each member starts from a scattered one.
    const scattered = best.map((point) =>
      point.map((value) => Math.min(Math.max(value + 0.03 * random.gaussian(), 0), 1)),
    );
    return at(search(STAGES.member, scattered, 0.5)[0]);
  });
}
