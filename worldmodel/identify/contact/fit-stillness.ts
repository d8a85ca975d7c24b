/**
 * Chooses the speed below which a body counts as still, by how well the rule "still for at least n steps" predicts the
 * endings. The score is the rule's gain in Bernoulli log likelihood, less a BIC penalty for one parameter.
 */
import { FIRST_DECLARED_ENDING } from "../../../envs/core/world.ts";
import { bernoulliLoss } from "../../../numerics/tree.ts";
import type { Transitions } from "../../data/transitions.ts";
import type { Geometry } from "../../model/contact/geometry.ts";
import { stillCounts } from "../../model/contact/stillness.ts";
import { CONTACT } from "../../settings/contact.ts";

/** The candidate speeds, in ascending order. */
export function candidateLevels({ radius }: Geometry, dt: number): number[] {
  const { least, count, perDecade } = CONTACT.stillness;
  return Array.from({ length: count }, (_, i) => (least * 10 ** (i / perDecade) * radius) / dt);
}

/** The score of the best n for the ending `code`, in nats, or 0 if no n has a positive one. */
function gainOf(counts: Float64Array, ending: Float64Array, code: number): number {
  const longest = counts.reduce((most, count) => Math.max(most, count), 0);
  const [rowsAt, eventsAt] = [new Float64Array(longest + 1), new Float64Array(longest + 1)];
  for (let row = 0; row < counts.length; row++) {
    rowsAt[counts[row]]++;
    if (ending[row] === code) eventsAt[counts[row]]++;
  }
  const events = eventsAt.reduce((sum, each) => sum + each);
  let [best, rowsFrom, eventsFrom] = [0, 0, 0];
  for (let n = longest; n >= CONTACT.stillness.fewestSteps; n--) {
    rowsFrom += rowsAt[n];
    eventsFrom += eventsAt[n];
    if (eventsFrom * counts.length <= events * rowsFrom) continue;
    const left = bernoulliLoss(eventsFrom, rowsFrom) + bernoulliLoss(events - eventsFrom, counts.length - rowsFrom);
    best = Math.max(best, bernoulliLoss(events, counts.length) - left - 0.5 * Math.log(counts.length));
  }
  return best;
}

/**
 * The best speed, or the middle one of several that tie. If none predicts an ending, it is the lowest: at a higher one,
 * a long slow drift would pass for evidence that holding still ends nothing.
 */
export function fitStillness(geometry: Geometry, data: Transitions, endings: number, dt: number): number {
  const levels = candidateLevels(geometry, dt);
  const gains = levels.map((level) => {
    const counts = stillCounts(geometry, data, level);
    return Array.from({ length: endings }, (_, i) => gainOf(counts, data.ending, FIRST_DECLARED_ENDING + i)).reduce(
      (a, b) => a + b,
      0,
    );
  });
  if (Math.max(...gains) === 0) return levels[0];
  const best = levels.filter((_, i) => gains[i] > Math.max(...gains) - 1e-6);
  return best[best.length >> 1];
}
