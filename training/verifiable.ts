/**
 * Tunes an agent together with an invariant ellipsoid, so that it can be proved. First comes an ellipsoid from each point of which
 * some action stays inside. The agent then learns such actions where a wrong one would leave, and keeps its own everywhere else.
 */
import { Adam } from "../numerics/adam.ts";
import { Random } from "../numerics/random.ts";
import { deriveSeed } from "../numerics/seed-sequence.ts";
import { softmax } from "../numerics/softmax.ts";
import type { Seed } from "../protocol/batch-env.ts";
import { choiceCounts } from "../protocol/spec.ts";
import { concatenate } from "../worldmodel/data/transitions.ts";
import type { Dream } from "../worldmodel/runtime/dream.ts";
import { evenly } from "../worldmodel/validate/trajectories.ts";
import type { Claim } from "../worldmodel/verify/claim.ts";
import { fitsEllipsoid, type Invariant, Obligation } from "../worldmodel/verify/obligation.ts";
import { type Premises, premisesOf } from "../worldmodel/verify/premises.ts";
import type { Effort } from "../worldmodel/verify/search/branch-and-bound.ts";
import { EllipsoidFit } from "../worldmodel/verify/search/ellipsoid-fit.ts";
import { proveInvariant } from "../worldmodel/verify/search/invariant.ts";
import { statesAt } from "../worldmodel/verify/search/particles.ts";
import { PointLoop } from "../worldmodel/verify/search/points.ts";
import { policyScorer } from "../worldmodel/verify/search/policy-scorer.ts";
import { runTrials, unboundedMaker } from "../worldmodel/verify/trials.ts";
import type { Agent } from "./agent/agent.ts";
import { SafeActions } from "./safe-actions.ts";
import { VERIFIABLE } from "./settings.ts";

/** The network's inputs in the agent's own play, and what it gave there before the tuning. */
interface Anchors {
  readonly states: readonly Float64Array[];
  readonly outputs: Float32Array;
}

function anchorsOf(dream: Dream, { policy }: Agent, claim: Claim, points: PointLoop, seed: Seed): Anchors {
  const { episodes, steps } = VERIFIABLE.anchors;
  const options = {
    rows: episodes,
    steps: Math.min(dream.description.maxEpisodeSteps, steps),
    seed,
    keepsStates: true,
  };
  const trials = runTrials(dream, unboundedMaker(dream), policy.actor(), { ...claim, safe: {} }, options);
  const states = trials.flatMap(({ start, states: run }) =>
    run.map((state) => Float64Array.from([...state, ...start.slice(state.length)])),
  );
  const outputs = new Float32Array(states.length * policy.network.outputs);
  const inputs = points.inputs(concatenate(states), new Float64Array(states.length * points.generators));
  policy.network.forward(new Float32Array(inputs), states.length, outputs);
  return { states, outputs };
}

class Tuner {
  private readonly agent: Agent;
  private readonly points: PointLoop;
  private readonly fit: EllipsoidFit;
  private readonly safe: SafeActions;
  private readonly anchors: Anchors;
  private readonly random: Random;
  private readonly adam: Adam;

  constructor(agent: Agent, points: PointLoop, fit: EllipsoidFit, anchors: Anchors, random: Random) {
    this.agent = agent;
    this.points = points;
    this.fit = fit;
    this.safe = new SafeActions(points);
    this.anchors = anchors;
    this.random = random;
    this.adam = new Adam(agent.policy.network.parameters);
  }

  /** One update on the agent's worst states, on others that are drawn from the ellipsoid, and on some of its own play. */
  step(rate: number): void {
    const { points, fit, anchors, random } = this;
    const { network } = this.agent.policy;
    const { worst, drawn, anchored } = VERIFIABLE.batch;
    const particles = fit.particles.climb(fit.ellipsoid, policyScorer(points, this.agent.policy, 1));
    const inside = [...evenly(particles, worst), ...Array.from({ length: drawn }, () => fit.particles.draw())];
    const picks = Array.from({ length: anchored }, () => random.integer(0, anchors.states.length));
    const states = concatenate([statesAt(fit.ellipsoid, inside), ...picks.map((pick) => anchors.states[pick])]);
    const rows = inside.length + anchored;
    const misreading = new Float64Array(rows * points.generators);
    const inputs = new Float32Array(points.inputs(states, misreading));
    const outputs = new Float32Array(rows * network.outputs);
    network.forward(inputs, rows, outputs);

    const { slopes, isAtRisk } = this.safe.slopes(fit.ellipsoid, states, outputs);
    for (const [k, pick] of picks.entries()) {
      if (!isAtRisk[inside.length + k]) this.anchor(slopes, outputs, inside.length + k, pick);
    }
    network.gradient(
      inputs,
      rows,
      (_, slope, first) => slope.set(slopes.subarray(first * network.outputs, first * network.outputs + slope.length)),
      this.adam.gradient,
    );
    this.adam.step(rate, Infinity);
  }

  /** The slope of the cross-entropy with the earlier choice, or of half the squared distance from it. */
  private anchor(slopes: Float32Array, outputs: Float32Array, row: number, pick: number): void {
    const width = this.agent.policy.network.outputs;
    const [now, before] = [outputs.subarray(row * width), this.anchors.outputs.subarray(pick * width)].map((each) => {
      const values = Float64Array.from(each.subarray(0, width));
      let first = 0;
      for (const count of choiceCounts(this.agent.shape.actionSpace)) {
        softmax(each, first, count, values.subarray(first));
        first += count;
      }
      return values;
    });
    for (let i = 0; i < width; i++) slopes[row * width + i] = VERIFIABLE.anchors.weight * (now[i] - before[i]);
  }
}

/** It throws, with the cause, where no agent could be proved. Call it before any training. */
export function premisesForTuning(dream: Dream, agent: Agent, claim: Claim): Premises {
  const premises = premisesOf(dream.model, agent, claim);
  if (typeof premises === "string") throw new Error(`no agent can be made verifiable. ${premises}`);
  const problem = !fitsEllipsoid(premises.loop)
    ? "the state, with any memory that the agent needs, is too large for an invariant set"
    : new Obligation(premises.loop, { kind: "reachable sets", steps: 1 }).problem();
  if (problem) throw new Error(`no agent can be made verifiable: ${problem}`);
  return premises;
}

/** Changes `agent`, and returns the set in which it is then proved to stay. If there is none, the agent is left as it was. */
export async function tuneVerifiable(
  dream: Dream,
  agent: Agent,
  claim: Claim,
  seed: Seed,
  effort: Effort,
): Promise<Invariant | undefined> {
  const { parameters } = agent.policy.network;
  const before = parameters.slice();
  const random = new Random(deriveSeed(seed, "verifiable"));
  const first = premisesForTuning(dream, agent, claim);
  const points = new PointLoop(first.loop);
  const fit = new EllipsoidFit(first.loop, random);
  const progress = (doing: string) => (done: number) => effort.onProgress?.(done, doing);
  fit.run(new SafeActions(points), 0, progress("looking for a set that some agent can keep to"));
  const tuner = new Tuner(
    agent,
    points,
    fit,
    anchorsOf(dream, agent, claim, points, deriveSeed(seed, "anchors")),
    random,
  );

  for (let round = 0; round < VERIFIABLE.rounds; round++) {
    const [[high, low], steps] = [VERIFIABLE.rate, VERIFIABLE.steps * 2 ** round];
    for (let step = 0; step < steps; step++) {
      tuner.step(high * (low / high) ** (step / steps));
      progress("tuning the agent")(step / steps);
    }
    const worst = fit.run(
      policyScorer(points, agent.policy, 1),
      VERIFIABLE.refitted,
      progress("fitting the set to the agent"),
    );
    // A set that the agent may leave for some steps is the last resort, since a shield then has to take over for as long.
    if (worst >= 1 && round < VERIFIABLE.rounds - 1) continue;
    const known = { kind: "invariant set", ellipsoid: fit.ellipsoid, returns: 1 } as const;
    const attempt = await proveInvariant(premisesForTuning(dream, agent, claim), agent.policy, known, random, effort);
    if (attempt?.covering.open.length === 0) return attempt.argument;
  }
  parameters.set(before);
  return undefined;
}
