/** What `verify` answers for CartPole agents and claims that the simulator shows to be unsafe. */
import { z } from "zod";
import cartPole from "../../envs/builtin/cartpole.ts";
import { makeReal } from "../../envs/core/real.ts";
import { Random } from "../../numerics/random.ts";
import { Agent } from "../../training/agent/agent.ts";
import { loadAgent } from "../../training/agent/agent-file.ts";
import { shippedModels } from "../../worldmodel/shipped.ts";
import type { Claim } from "../../worldmodel/verify/claim.ts";
import { claimOf } from "../../worldmodel/verify/default-claim.ts";
import { loadInvariant } from "../../worldmodel/verify/invariant-file.ts";
import { runTrials, type Trial, type TrialOptions } from "../../worldmodel/verify/trials.ts";
import { verify } from "../../worldmodel/verify/verify.ts";
import { benchmark } from "../benchmark.ts";
import { shippedDream } from "../shipped-play.ts";

const [EACH, STARTS, STEPS] = [50, 200, 500];

const tallySchema = z.object({
  kind: z.string(),
  proved: z.int(),
  refuted: z.int(),
  unknown: z.int(),
  replayed: z.int(),
});

async function measure(): Promise<z.infer<typeof tallySchema>[]> {
  const folder = shippedModels().get(cartPole.id) ?? cartPole.id;
  const [dream, { agent: shipped }, invariant] = [
    await shippedDream(cartPole),
    await loadAgent(folder),
    await loadInvariant(folder),
  ];
  const usual = claimOf(dream);
  const random = new Random(0);
  const play = (agent: Agent, claim: Claim, more: Partial<TrialOptions> = {}): Trial[] => {
    const options = { rows: STARTS, steps: claim.steps ?? STEPS, seed: random.integer(0, 2 ** 31), ...more };
    const place = (): number[] => Object.values(claim.start).map((interval) => random.uniform(...interval));
    return runTrials(dream, (made) => makeReal(cartPole, made), agent.policy.actor(), claim, { place, ...options });
  };

  const kinds: Record<string, () => [Agent, Claim]> = {
    // The noise grows until some episode falls, so most of these agents are only just unsafe.
    "Agents with noisy weights"() {
      const agent = new Agent(shipped.shape).copy(shipped);
      const { parameters } = agent.policy.network;
      while (!play(agent, usual).some(({ cause }) => cause))
        for (const at of parameters.keys()) parameters[at] += 0.02 * random.gaussian();
      return [agent, usual];
    },
    "Bounds just inside the farthest state"() {
      const names = Object.keys(usual.start);
      const i = random.integer(0, names.length);
      const claim = { ...usual, steps: random.random() < 0.5 ? null : random.integer(1, 30) };
      const runs = play(shipped, claim, { keepsStates: true });
      const most = Math.max(...runs.map(({ states }) => Math.max(...states.map((state) => state[i]))));
      return [shipped, { ...claim, safe: { ...usual.safe, [names[i]]: [-Infinity, most * random.uniform(0.99, 1)] } }];
    },
  };
  const tallies = [];
  for (const [kind, draw] of Object.entries(kinds)) {
    const tally = { kind, proved: 0, refuted: 0, unknown: 0, replayed: 0 };
    for (let seed = 0; seed < EACH; seed++) {
      const [agent, claim] = draw();
      const { status, counterexample } = (await verify(dream, agent, claim, { seed, threads: 1, invariant }))
        .verification;
      tally[status]++;
      if (!counterexample) continue;
      const [replay] = play(agent, claim, {
        rows: 1,
        steps: claim.steps ?? 2 * STEPS,
        place: () => Object.values(counterexample.state),
      });
      if (replay.cause) tally.replayed++;
    }
    console.error(JSON.stringify(tally));
    tallies.push(tally);
  }
  return tallies;
}

export const unsafeClaims = benchmark({
  name: "verify-unsafe",
  about: "verify on 100 agents and claims that simulation shows to be unsafe",
  schema: z.array(tallySchema),
  measure,
});
