/** Order reduction of a zonotope (Girard, 2005), which keeps the number of noise symbols fixed over many steps. */
import { FIRST_SYMBOL, type Form, REMAINDER, radiusOf, slack } from "./affine.ts";

/**
 * Forms that hold the same set, in which each remainder has become a symbol, so that later steps know it for the same error.
 * The first `kept` symbols stay as they are, and those from `end` on are left free. Of the others, those that are nearest to
 * lying along one axis make room, and are merged with the remainders.
 */
export function reduced(forms: readonly Form[], kept: number, end: number): Form[] {
  const radii = forms.map((form) => radiusOf(form) || 1);
  const candidates: { at: number; loss: number }[] = [];
  for (let at = FIRST_SYMBOL + kept; at < forms[0].length; at++) {
    let [total, most] = [0, 0];
    for (let i = 0; i < forms.length; i++) {
      const share = Math.abs(forms[i][at]) / radii[i];
      [total, most] = [total + share, Math.max(most, share)];
    }
    if (total !== 0) candidates.push({ at, loss: total - most });
  }
  candidates.sort((a, b) => b.loss - a.loss);
  const room = end - kept - forms.length;
  return forms.map((form, i) => {
    const result = form.slice().fill(0, FIRST_SYMBOL + kept);
    let merged = form[REMAINDER];
    for (let k = 0; k < candidates.length; k++) {
      if (k < room) result[FIRST_SYMBOL + kept + forms.length + k] = form[candidates[k].at];
      else merged += Math.abs(form[candidates[k].at]);
    }
    result[REMAINDER] = 0;
    result[FIRST_SYMBOL + kept + i] = merged === 0 ? 0 : merged + slack(merged);
    return result;
  });
}
