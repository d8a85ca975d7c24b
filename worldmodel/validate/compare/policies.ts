/**
 * Policies from good to bad: ε-greedy versions of one base policy, with ε chosen so that their returns are evenly
 * spaced.
 */

import { mean } from "../../../numerics/moments.ts";
import { Random } from "../../../numerics/random.ts";
import { deriveSeed } from "../../../numerics/seed-sequence.ts";
import { widthOf } from "../../../protocol/spec.ts";
import { distributionFor } from "../../../training/agent/distributions.ts";
import { type Actor, randomActor, type Spaces } from "../../../training/agent/policy.ts";
import { COMPARISON } from "../../settings/comparison.ts";
import { sum } from "../statistics.ts";
import type { DreamPlayer, RealPlayer } from "./players.ts";

/** Its actor is deterministic. */
export interface NamedActor {
  readonly name: string;
  readonly actor: Actor;
}

export interface MixedPolicy extends NamedActor {
  readonly randomShare: number;
}

/** The policy's actor for one episode. With the same seed it takes the same random actions at the same steps. */
export function actorOf({ actor, randomShare }: MixedPolicy, spaces: Spaces, seed: number): Actor {
  const random = new Random(deriveSeed(seed, "actions"));
  const atRandom = randomActor(spaces, random);
  const mixed: Actor = (observation) => {
    if (random.random() >= randomShare) return actor(observation);
    const action = atRandom(observation);
    // An actor with memory must see every step, and the action that was really taken.
    if (actor.override) {
      actor(observation);
      actor.override(action);
    }
    return action;
  };
  mixed.reset = actor.reset;
  return mixed;
}

function linearRule({ observationSpace, actionSpace }: Spaces, random: Random): Actor {
  const distribution = distributionFor(actionSpace);
  const width = widthOf(observationSpace);
  const weights = Float64Array.from({ length: distribution.inputs * width }, () => random.gaussian());
  const [output, action] = [new Float32Array(distribution.inputs), new Float64Array(distribution.width)];
  return (observation) => {
    output.fill(0);
    for (let at = 0; at < weights.length; at++) output[Math.floor(at / width)] += weights[at] * observation[at % width];
    distribution.mode(output, 0, action);
    distribution.toActions(action, action);
    return action;
  };
}

/** For a model without an agent: of some linear rules drawn at random, the best in the dream, a middling one and the worst. */
export function linearRules(dream: DreamPlayer, spaces: Spaces, seed: number): NamedActor[] {
  const random = new Random(seed);
  const rules = Array.from({ length: COMPARISON.policies.linear }, () => {
    const actor = linearRule(spaces, random);
    const returns = Array.from({ length: COMPARISON.policies.linearEpisodes }, (_, i) =>
      sum(dream.play(actor, seed + i).rewards),
    );
    return { actor, score: mean(returns) };
  });
  rules.sort((a, b) => b.score - a.score);
  const places = {
    "good rule": 0,
    "middling rule": COMPARISON.policies.linear / 2,
    "bad rule": COMPARISON.policies.linear - 1,
  };
  return Object.entries(places).map(([name, place]) => ({ name, actor: rules[place].actor }));
}

/** The shares of random actions, from 0 to 1 whose returns lie about evenly apart, given the returns of evenly spaced shares. */
export function spreadShares(returns: readonly number[]): number[] {
  const last = returns.length - 1;
  const fall = returns[0] - returns[last];
  let fallen = 0;
  const progress = returns.map((value, i) => {
    fallen = fall === 0 ? i / last : Math.min(Math.max(fallen, (returns[0] - value) / fall), 1);
    return (1 - COMPARISON.policies.evenSpacing) * fallen + (COMPARISON.policies.evenSpacing * i) / last;
  });
  return Array.from({ length: COMPARISON.policies.levels }, (_, level) => {
    const wanted = (progress[last] * level) / (COMPARISON.policies.levels - 1);
    const below = Math.max(
      progress.findLastIndex((each, i) => each < wanted && i < last),
      0,
    );
    const place = below + (wanted - progress[below]) / (progress[below + 1] - progress[below]);
    return Math.round((100 * place) / last) / 100;
  });
}

/** The pilot run's `episodes` for each share choose the levels, and count towards no figure. */
export function mixedPolicies(
  base: NamedActor,
  real: RealPlayer,
  spaces: Spaces,
  episodes: number,
  seed: number,
): MixedPolicy[] {
  const returns = Array.from({ length: COMPARISON.policies.grid + 1 }, (_, i) => {
    const policy = { ...base, randomShare: i / COMPARISON.policies.grid };
    const seeds = Array.from({ length: episodes }, (_, episode) => seed + episode);
    return mean(seeds.map((each) => sum(real.play(actorOf(policy, spaces, each), each).rewards)));
  });
  return spreadShares(returns).map((randomShare) => {
    const mixed = randomShare === 1 ? "random" : `${base.name}, ${Math.round(100 * randomShare)}% random`;
    return { name: randomShare === 0 ? base.name : mixed, actor: base.actor, randomShare };
  });
}
