/**
 * Differential evolution (Storn and Price, 1997): minimises a non-smooth function on the unit cube. A trial moves a
 * point x by F × (elite − x + a − b), for a random elite point and two random others, and replaces x if its loss is no
 * higher.
 */
import type { Random } from "./random.ts";

const CROSSOVER = 0.9;
/** Each trial moves towards one of this share of the best. */
const ELITE = 0.25;

/** Once the loss is known to be above `limit`, any value above `limit` may stand for it. */
export type Loss = (point: Float64Array, limit?: number) => number;

export interface Evolved {
  /** Each coordinate is from 0 to 1. */
  readonly point: Float64Array;
  readonly loss: number;
}

/** The population after `generations`, best first. It stays spread out along whatever the loss does not depend on. */
export function evolve(loss: Loss, start: readonly Float64Array[], generations: number, random: Random): Evolved[] {
  const population = start.map((point) => ({ point, loss: loss(point) }));
  const byLoss = (a: Evolved, b: Evolved): number => a.loss - b.loss;
  const pick = (count: number): Float64Array => population[random.integer(0, count)].point;
  for (let generation = 0; generation < generations; generation++) {
    population.sort(byLoss);
    for (const [i, own] of population.entries()) {
      const [leader, a, b] = [
        pick(Math.ceil(ELITE * population.length)),
        pick(population.length),
        pick(population.length),
      ];
      const step = random.uniform(0.4, 0.9);
      const point = own.point.map((value, k) => {
        const moved = random.random() < CROSSOVER ? value + step * (leader[k] - value + a[k] - b[k]) : value;
        return moved < 0 ? value / 2 : moved > 1 ? (value + 1) / 2 : moved;
      });
      const trial = { point, loss: loss(point, own.loss) };
      if (trial.loss <= own.loss) population[i] = trial;
    }
  }
  return population.sort(byLoss);
}

/** A random walk on the loss's plateau. It redraws each coordinate of `start` a few times, and keeps the draws that raise its loss by less than `slack` in all. */
export function wander(loss: Loss, start: Float64Array, slack: number, random: Random): Float64Array {
  const most = loss(start) + slack;
  let point = start;
  for (let turn = 0; turn < 4 * start.length; turn++) {
    const trial = point.with(turn % start.length, random.random());
    if (loss(trial, most) < most) point = trial;
  }
  return point;
}
