/** The one-sided bound of Clopper and Pearson (1934). */

/** The chance of at most `events` in `trials`, where each trial has this `chance`. */
function atMost(events: number, trials: number, chance: number): number {
  let [logTerm, total] = [trials * Math.log1p(-chance), 0];
  for (let k = 0; k <= events; k++) {
    total += Math.exp(logTerm);
    logTerm += Math.log(((trials - k) / (k + 1)) * (chance / (1 - chance)));
  }
  return total;
}

/** With this `confidence`, an event that came so often in independent trials has at most this chance. */
export function binomialUpperBound(events: number, trials: number, confidence: number): number {
  if (events >= trials) return 1;
  let [low, high] = [0, 1];
  while (high - low > 1e-12) {
    const middle = (low + high) / 2;
    if (atMost(events, trials, middle) > 1 - confidence) low = middle;
    else high = middle;
  }
  return high;
}
