import { expect } from "chai";
import { Random } from "../../../numerics/random.ts";
import { Agent } from "../../../training/agent/agent.ts";
import { certificateProblem } from "../../../worldmodel/verify/check.ts";
import { claimOf } from "../../../worldmodel/verify/default-claim.ts";
import { axesOf, squaredRadius } from "../../../worldmodel/verify/ellipsoid.ts";
import { Obligation } from "../../../worldmodel/verify/obligation.ts";
import { premisesOf } from "../../../worldmodel/verify/premises.ts";
import { cover } from "../../../worldmodel/verify/search/cells.ts";
import { runTrials, unboundedMaker } from "../../../worldmodel/verify/trials.ts";
import { verify } from "../../../worldmodel/verify/verify.ts";
import { force, modelOf, stepOf, structureWith } from "../../support/equations.ts";
import { boxOf, trustedDream } from "../../support/proofs.ts";

const OPTIONS = { seed: 0, threads: 1 };

/** An inverted pendulum, whose motor cannot hold it past 0.78 rad. */
function pendulum(isDiscrete, more) {
  const plain = structureWith([["q", "angle", "rad"]], ["push"], 0.02);
  const structure = isDiscrete
    ? { ...plain, actions: ["left", "right"], actionSpace: { type: "discrete", n: 2 } }
    : { ...plain, actionSpace: { type: "box", low: [-1], high: [1] } };
  const motor = isDiscrete ? [force("q_dot", "[right]", 14), force("q_dot", "1", -7)] : [force("q_dot", "push", 7)];
  return modelOf(structure, [force("q_dot", "sin(q)", 10), ...motor], { method: "euler", stderr: 1e-6, ...more });
}

/** It pushes with 2 tanh(-(ofAngle q + ofRate q_dot) / 2). */
function controller(dream, ofAngle = 4, ofRate = 1) {
  const agent = Agent.create(dream.spec, 0, [1]);
  const last = agent.policy.network.outputs === 1 ? [2, 0] : [0, 2, 0, 0];
  agent.policy.network.parameters.set([-ofAngle / 2, -ofRate / 2, 0, ...last]);
  return agent;
}

const CLAIM = { start: boxOf(["q", "q_dot"], 0.1), safe: { q: [-0.5, 0.5] }, avoids: [], steps: null };

for (const isDiscrete of [false, true]) {
  describe(`verify, with ${isDiscrete ? "discrete" : "continuous"} actions`, () => {
    const dream = trustedDream(pendulum(isDiscrete));
    const agent = controller(dream);
    const loopOf = (other = agent, claim = CLAIM) => premisesOf(dream.model, other, claim).loop;
    let [argument, certificate] = [];

    before(async () => {
      const answer = await verify(dream, agent, CLAIM, OPTIONS);
      expect(answer.verification.status).to.equal("proved");
      [argument, certificate] = [answer.verification.argument, answer.certificate];
    });

    it("proves a set that no sampled state leaves for longer than it says", () => {
      const { ellipsoid, returns } = argument;
      const [axes, step, act] = [axesOf(ellipsoid), stepOf(dream.model), agent.policy.actor()];
      for (let k = 0; k < 3000; k++) {
        const z = [Math.cos(k), Math.sin(k)].map((value) => value * (k % 3 ? 1 : (k / 3000) ** 0.5));
        let state = axes.map(([a, b], i) => ellipsoid.centre[i] + a * z[0] + b * z[1]);
        const radii = Array.from({ length: returns }, () => {
          state = step(state, act(Float32Array.from(state)));
          return squaredRadius(ellipsoid, state);
        });
        expect(Math.min(...radii)).to.be.at.most(1);
      }
    });

    it("gives a certificate that the checker takes, and no changed one", () => {
      expect(certificateProblem(loopOf(), argument, certificate)).to.equal(undefined);
      const scaled = (factor) => ({
        ...argument,
        ellipsoid: {
          ...argument.ellipsoid,
          matrix: argument.ellipsoid.matrix.map((row) => row.map((value) => factor * value)),
        },
      });
      expect(certificateProblem(loopOf(), scaled(0.2), certificate)).to.match(/not within the limits of q/);
      expect(certificateProblem(loopOf(), scaled(20), certificate)).to.match(/does not hold the start box/);
      expect(certificateProblem(loopOf(), scaled(0), certificate)).to.match(/singular/);
      expect(certificateProblem(loopOf(controller(dream, 1)), argument, certificate)).to.be.a("string");
      const damaged = [
        certificate.slice(0, -1),
        Float32Array.of(...certificate, -1),
        Float32Array.of(-1),
        certificate.with(0, 7),
        certificate.with(-1, -5),
      ];
      for (const each of damaged) expect(certificateProblem(loopOf(), argument, each)).to.be.a("string");
    });

    it("never closes the cells of an agent that leaves the set, by however little", async () => {
      const { ellipsoid } = argument;
      const [axes, step, random] = [axesOf(ellipsoid), stepOf(dream.model), new Random(3)];
      const outcomes = { leaves: 0, closed: 0 };
      for (let run = 0; run < 16; run++) {
        const other = controller(dream, 4 * Math.exp(0.25 * random.gaussian()), Math.exp(0.25 * random.gaussian()));
        const act = other.policy.actor();
        const leaves = Array.from({ length: 2000 }, (_, k) =>
          axes.map(([a, b], i) => ellipsoid.centre[i] + a * Math.cos(k) + b * Math.sin(k)),
        ).some((state) => squaredRadius(ellipsoid, step(state, act(Float32Array.from(state)))) > 1);
        const { open } = cover(
          new Obligation(loopOf(other), { ...argument, returns: 1 }),
          [
            [-1, 1],
            [-1, 1],
          ],
          3000,
        );
        expect(leaves && open.length === 0).to.equal(false);
        outcomes.leaves += +leaves;
        outcomes.closed += +(open.length === 0);
      }
      expect(Math.min(outcomes.leaves, outcomes.closed)).to.be.above(0);
    });

    it("refutes a weak agent, with a start that replays", async () => {
      const weak = controller(dream, 0.5, 0);
      const claim = { ...CLAIM, start: { ...CLAIM.start, q_dot: [-3, 3] } };
      const { status, counterexample } = (await verify(dream, weak, claim, OPTIONS)).verification;
      expect([status, counterexample.cause]).to.deep.equal(["refuted", "q"]);
      const [step, act] = [stepOf(dream.model), weak.policy.actor()];
      let state = [counterexample.state.q, counterexample.state.q_dot];
      for (let t = 0; t < counterexample.steps; t++) state = step(state, act(Float32Array.from(state)));
      expect(Math.abs(state[0])).to.be.above(0.5);
    });

    it("proves an agent that falls for the steps before it does, and no more", async () => {
      const falling = controller(dream, -4, 0.1);
      const answerFor = async (steps) => (await verify(dream, falling, { ...CLAIM, steps }, OPTIONS)).verification;
      const { steps } = (await answerFor(null)).counterexample;
      expect((await answerFor(steps)).status).to.equal("refuted");
      expect(await answerFor(steps - 1)).to.deep.include({
        status: "proved",
        argument: { kind: "reachable sets", steps: steps - 1 },
      });
    });
  });
}

describe("what verify rests on", () => {
  const answerOf = async (dream, claim = CLAIM) =>
    (await verify(dream, controller(dream), claim, OPTIONS)).verification;
  const finite = { ...CLAIM, steps: 30 };

  it("proves nothing of a model that is not faithful, or has no error bound", async () => {
    for (const status of ["doubtful", "wrong", "undecided"]) {
      const answer = await answerOf(trustedDream(pendulum(false), { status }));
      expect([answer.status, answer.reason]).to.satisfy(
        ([found, reason]) => found === "unknown" && reason.includes(status),
      );
    }
    const dream = trustedDream(pendulum(false));
    expect(premisesOf({ ...dream.model, validation: undefined }, controller(dream), CLAIM)).to.match(
      /no bound on its error/,
    );
  });

  it("keeps to the recorded range, or to twice that where the errors are rounding", async () => {
    const states = [
      [-0.08, 0.08],
      [-1, 1],
    ];
    const outside = await answerOf(trustedDream(pendulum(false), { states }), finite);
    expect(outside.status).to.equal("unknown");
    expect(outside.reason).to.include("credible for q from -0.08 to 0.08");
    const doubled = await answerOf(trustedDream(pendulum(false), { states, level: "rounding" }), finite);
    expect(doubled.status).to.equal("proved");
    expect(doubled.assumptions.credibleRange.q).to.deep.equal([-0.16, 0.16]);
  });

  it("counts the errors, the parameters' intervals and the recorded actions against the proof", () => {
    const closes = (dream) => {
      const obligation = new Obligation(premisesOf(dream.model, controller(dream), finite).loop, {
        kind: "reachable sets",
        steps: 30,
      });
      return cover(obligation, obligation.whole, 3000).open.length === 0;
    };
    expect(closes(trustedDream(pendulum(false)))).to.equal(true);
    expect(closes(trustedDream(pendulum(false), { largest: [0.02, 0] }))).to.equal(false);
    expect(closes(trustedDream(pendulum(false, { stderr: 5 })))).to.equal(false);
    expect(closes(trustedDream(pendulum(false), { actions: [[-0.2, 0.2]] }))).to.equal(false);
  });

  it("gives a model with noise a statistical bound, which holds on other seeds", async () => {
    const model = pendulum(false);
    const dream = trustedDream(
      { ...model, noise: model.noise.map(() => ({ sources: [[0, 13]] })) },
      { level: "noise" },
    );
    const { status, failureChance } = await answerOf(dream);
    expect([status, failureChance.real]).to.deep.equal(["unknown", null]);
    const trials = runTrials(dream, unboundedMaker(dream), controller(dream).policy.actor(), CLAIM, {
      rows: 4000,
      steps: 100,
      seed: 99,
    });
    const share = trials.filter(({ cause }) => cause).length / trials.length;
    expect(share).to.be.within(0.01, failureChance.bound);
    expect(failureChance.bound).to.be.below(share + 0.06);
  });

  it("avoids every ending that is not said to be a goal, even one that pays", async () => {
    const rules = { reward: "-1", terminated: "q >= 0.3 or q^2 + q_dot^2 > 4" };
    const dream = trustedDream(pendulum(false), { rules });
    const { status, limits } = await answerOf(dream, claimOf(dream, { steps: 20 }));
    expect(status).to.equal("proved");
    expect(limits.q[1]).to.be.within(0.1, 0.3);
    expect(Math.hypot(...Object.values(limits).map(([low, high]) => Math.max(-low, high)))).to.be.at.most(2);
    expect((await answerOf(dream, claimOf(dream, { start: { q_dot: [0, 1.99] } }))).reason).to.include(
      "--goal out-of-bounds",
    );
    expect(() => claimOf(dream, { goal: ["out-of-bounds"] })).to.throw(/say what is safe/);
    expect(() => claimOf(dream, { goal: ["rest"] })).to.throw(/no ending of the model/);
  });

  it("refuses half a line as the safe range of an angle that wraps", () => {
    const dream = trustedDream({ ...pendulum(false), wraps: [{ name: "q", from: -Math.PI }] });
    expect(() => claimOf(dream, { safe: { q: [2, Infinity] } })).to.throw(/that angle wraps/);
  });

  it("reports the cells that it leaves open, where the errors could be unsafe and no run is", async () => {
    const dream = trustedDream(pendulum(false), { largest: [0.002, 0] });
    const claim = { start: { q: [0, 0.1], q_dot: [0, 0] }, safe: { q: [-1, 0.101] }, avoids: [], steps: 1 };
    const { status, openCells } = await answerOf(dream, claim);
    expect(status).to.equal("unknown");
    expect(openCells.share).to.be.within(0.03, 0.04);
    for (const { q } of openCells.cells) expect(q[1]).to.be.above(0.0969);
  });
});
