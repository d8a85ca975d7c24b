/**
 * Fits the parameters of the contact law to the recorded steps that began near the ground. It minimises a Cauchy loss
 * on the rates after each step, with an L1 penalty on restitution:
 *
 *     Σ log(1 + ((predicted − observed) / scale)²) + penalty × Σ restitution
 *
 * The loss is not smooth and has local minima, so the search is differential evolution on separate islands, first with
 * a wide scale and then with a narrow one. The islands' best points then evolve together. Each island and each member has
 * a seed of its own, so they can run on any threads.
 */
import type { Structure } from "../../../envs/core/description.ts";
import { evolve, type Loss, wander } from "../../../numerics/evolution.ts";
import { quantile } from "../../../numerics/moments.ts";
import { Random } from "../../../numerics/random.ts";
import { drawRows } from "../../../numerics/rows.ts";
import { defineTask, parallelMap } from "../../../numerics/threads/pool.ts";
import type { Geometry, Nearness } from "../../model/contact/geometry.ts";
import { ContactSolver, type Response } from "../../model/contact/response.ts";
import { CONTACT, type SearchStage } from "../../settings/contact.ts";
import { mirroredPartsOf, randomPoint, responseAt, type SearchSpace } from "./search-space.ts";

const { islands, islandSize, migrants, stages, memberScatter, memberSlack } = CONTACT.search;
const { extendedLaw } = CONTACT;

/** One recorded step. The arrays hold vx, vy and spin. */
export interface ContactStep {
  readonly near: Nearness;
  /**
   * The rates that the smooth dynamics predict without contact, the recorded ones, and the process noise's standard
   * deviation.
   */
  readonly free: readonly number[];
  readonly observed: readonly number[];
  readonly scatter: readonly number[];
  /** If the body ended the step still: the speed that it stayed under. A response that lets it creep is then wrong. */
  readonly stillness: number;
}

/** The loss multiplies its terms' arguments up to this before it takes a logarithm. */
const LARGEST_PRODUCT = 1e12;

/** The Cauchy loss. Its heavy tails keep a contact that came a step early or late from dominating the fit. */
function lossOn(steps: readonly ContactStep[], space: SearchSpace, stage: SearchStage): Loss {
  const { radius, dt } = space;
  // For each step: the free rates, the observed ones, and the inverses of their scales.
  const table = new Float64Array(9 * steps.length);
  for (const [k, { free, observed, scatter, stillness }] of steps.entries()) {
    const precision = Math.min((stage.tolerance * radius) / dt, stillness);
    const inverses = scatter.map((each, i) => 1 / (each + (i === 2 ? precision / radius : precision)));
    table.set([...free, ...observed, ...inverses], 9 * k);
  }
  const nears = steps.map(({ near }) => near);
  const rates = new Float64Array(3);
  return (point, limit = Infinity) => {
    const response = responseAt(point, space);
    const solver = new ContactSolver(response, dt);
    let sum = 0;
    for (const { restitution } of response.materials) sum += CONTACT.restitutionPenalty * restitution;
    let product = 1;
    for (let k = 0, at = 0; k < nears.length && sum <= limit; k++, at += 9) {
      for (let i = 0; i < 3; i++) rates[i] = table[at + i];
      solver.solve(nears[k], rates);
      for (let i = 0; i < 3; i++) {
        const error = (rates[i] - table[at + 3 + i]) * table[at + 6 + i];
        product *= 1 + error * error;
      }
      if (product < LARGEST_PRODUCT) continue;
      sum += Math.log(product);
      product = 1;
    }
    return sum + Math.log(product);
  };
}

/**
 * For each step, how many share its bin of depth and approach speed. Most contacts are gentle, while the few hard ones
 * decide what the body survives.
 */
function binCountsOf(steps: readonly ContactStep[], { reach, dt }: SearchSpace): number[] {
  const kinds = steps.map(({ near, free: [vx, vy, spin] }) => {
    const { gap, rx, ry, nx, ny } = near.touches.slice(0, near.count).reduce((a, b) => (b.gap < a.gap ? b : a));
    const approach = -((vx - spin * ry) * nx + (vy + spin * rx) * ny);
    return [(4 * gap) / reach, (20 * approach * dt) / reach].map((size) => Math.round(Math.asinh(size))).join();
  });
  const counts = new Map<string, number>();
  for (const kind of kinds) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  return kinds.map((kind) => counts.get(kind) ?? 1);
}

/** The population after a stage, best first. */
function evolved(loss: Loss, start: readonly Float64Array[], stage: SearchStage, random: Random): Float64Array[] {
  return evolve(loss, start, stage.generations, random).map(({ point }) => point);
}

interface Island {
  readonly seed: number;
  /** The steps that each of its stages is fitted to. */
  readonly rough: readonly ContactStep[];
  readonly strict: readonly ContactStep[];
  /** Coordinates at which half of it begins. */
  readonly given?: Float64Array;
}

/** The best points that one island finds. */
export function evolveIsland(space: SearchSpace, island: Island): Float64Array[] {
  const random = new Random(island.seed);
  let points = Array.from({ length: islandSize }, (_, i) =>
    randomPoint(space, random, i % 2 === 0 ? island.given : undefined),
  );
  for (const name of ["rough", "strict"] as const)
    points = evolved(lossOn(island[name], space, stages[name]), points, stages[name], random);
  return points.slice(0, migrants);
}

/** A refit of the `best` population to a member's own steps. */
export function refitMember(
  { space, best }: { readonly space: SearchSpace; readonly best: readonly Float64Array[] },
  { seed, steps }: { readonly seed: number; readonly steps: readonly ContactStep[] },
): Float64Array {
  const random = new Random(seed);
  // Differential evolution cannot move a converged population, so each member starts from a scattered one.
  const scattered = best.map((point) =>
    point.map((value) => Math.min(Math.max(value + memberScatter * random.gaussian(), 0), 1)),
  );
  const loss = lossOn(steps, space, stages.member);
  return wander(loss, evolved(loss, scattered, stages.member, random)[0], memberSlack, random);
}

const ISLAND = defineTask(import.meta.url, evolveIsland);
const MEMBER = defineTask(import.meta.url, refitMember);

/** The search for the parameters of one law. It draws the seeds and the samples that its tasks are given. */
class Search {
  readonly space: SearchSpace;
  private readonly steps: readonly ContactStep[];
  /** Sampling weights, 1 / √(size of the step's bin), which favour rare kinds of contact. */
  private readonly weights: Float64Array;
  private readonly random: Random;

  constructor(space: SearchSpace, steps: readonly ContactStep[], random: Random) {
    this.space = space;
    this.steps = steps;
    this.weights = Float64Array.from(binCountsOf(steps, space), (count) => 1 / Math.sqrt(count));
    this.random = random;
  }

  island(given?: Float64Array): Island {
    return { seed: this.seed(), rough: this.sample(stages.rough), strict: this.sample(stages.strict), given };
  }

  best(): Float64Array[] {
    const { space, random } = this;
    const drawn = Array.from({ length: islands }, () => this.island());
    const loss = lossOn(this.sample(stages.together), space, stages.together);
    return evolved(loss, parallelMap(ISLAND, space, drawn).flat(), stages.together, random);
  }

  /** The best point, and then its refits to random halves of the steps, `count` in all. */
  members(best: readonly Float64Array[], count: number): Response[] {
    const { space } = this;
    const halves = Array.from({ length: count - 1 }, () => ({
      seed: this.seed(),
      steps: this.sample(stages.member, 0.5),
    }));
    return [best[0], ...parallelMap(MEMBER, { space, best }, halves)].map((point) => responseAt(point, space));
  }

  /** The loss on every step. */
  lossAt(point: Float64Array): number {
    return lossOn(this.steps, this.space, stages.together)(point);
  }

  private seed(): number {
    return this.random.integer(0, 2 ** 32);
  }

  private sample(stage: SearchStage, share = 1): ContactStep[] {
    const count = Math.min(stage.rows, Math.ceil(share * this.steps.length));
    return Array.from(drawRows(this.weights, count, this.random), (row) => this.steps[row]);
  }
}

/** A response for each of `members`. The first is the best; each other is refitted to a random half of the steps. */
export function fitResponses(
  structure: Structure,
  geometry: Geometry,
  centre: Response["centre"],
  steps: readonly ContactStep[],
  members: number,
  random: Random,
): Response[] {
  const mirroredParts = mirroredPartsOf(structure);
  const standoffs = mirroredParts.map((_, part) => {
    const alike = mirroredParts.flatMap((original, other) => (original === part ? [other] : []));
    const gaps = Float64Array.from(steps, ({ near }) => Math.min(...alike.map((each) => near.gaps[each])));
    const close = gaps.filter((gap) => gap < geometry.reach / 6).sort();
    return close.length >= CONTACT.fewestSteps ? quantile(close, 0.9) : undefined;
  });
  const space = {
    radius: geometry.radius,
    reach: geometry.reach,
    dt: structure.dt ?? 1,
    centre,
    mirroredParts,
    standoffs,
  };
  const plain = new Search({ ...space, extended: false }, steps, random);
  let [search, best] = [plain, plain.best()];

  // The extended law has a generator of its own, so trying it changes nothing where it is rejected.
  const extended = new Search({ ...space, extended: true }, steps, new Random(random.words[0]));
  const plainLoss = plain.lossAt(best[0]);
  const saving = ([point]: readonly Float64Array[]): number => plainLoss - extended.lossAt(point);
  // It gets a whole search only if one island does better than the plain law's whole search.
  const extendedBest = saving(evolveIsland(extended.space, extended.island(best[0]))) > 0 && extended.best();
  if (extendedBest && saving(extendedBest) > extendedLaw.penalty * (steps.length + extendedLaw.extraSteps))
    [search, best] = [extended, extendedBest];
  return search.members(best, members);
}
