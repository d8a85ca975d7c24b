import { expect } from "chai";
import fc from "fast-check";
import { describe as describePlugin } from "../../../envs/core/real.ts";
import { structureOf } from "../../../envs/core/schema.ts";
import { dot, factorise, leastSquares } from "../../../numerics/least-squares.ts";
import { deviation } from "../../../numerics/moments.ts";
import { Random } from "../../../numerics/random.ts";
import { Camera } from "../../../worldmodel/perception/camera.ts";
import { dynamicsFromPoses } from "../../../worldmodel/perception/tracks/dynamics-from-poses.ts";
import { smooth } from "../../../worldmodel/perception/tracks/smoother.ts";
import { Trajectories } from "../../../worldmodel/perception/tracks/trajectories.ts";
import { hiddenVariable } from "../../../worldmodel/perception/visibility.ts";
import { largestGap, randomPlay } from "../../support/models.ts";

const problems = fc
  .record({
    frames: fc.integer({ min: 1, max: 25 }),
    dt: fc.constantFrom(0.02, 0.2, 1),
    lead: fc.constantFrom(0, 1),
    positions: fc.constantFrom(0.3, 0.7, 1),
    rates: fc.constantFrom(0, 0.2, 1),
    seed: fc.nat(),
  })
  .map(({ frames, dt, lead, positions, rates, seed }) => {
    const random = new Random(seed);
    const values = (length) => Float64Array.from({ length }, () => random.gaussian());
    const variances = (length) => Float64Array.from({ length }, () => 10 ** random.uniform(-2, 1));
    const measured = (share) => {
      const variance = variances(frames).map((each) => (random.random() < share ? each : Infinity));
      return { value: values(frames).map((each, t) => (variance[t] < Infinity ? each : Number.NaN)), variance };
    };
    const [position, rate] = [measured(positions), rates > 0 ? measured(rates) : undefined];
    return { dt, lead, position, rate, drift: values(frames - 1), spread: variances(frames - 1) };
  });

/**
 * The smoother's reference implementation. The unknowns are the first p and v and each step's disturbance. Every p and v is a linear form in
 * them, whose last element is its constant.
 */
function solveDensely({ dt, lead, position, rate, drift, spread }) {
  const unknowns = drift.length + 2;
  const unit = (i) => Array.from({ length: unknowns + 1 }, (_, j) => +(i === j));
  const [p, v, disturbances] = [[unit(0)], [unit(1)], Array.from(drift, (_, t) => unit(t + 2))];
  for (const [t, disturbance] of disturbances.entries()) {
    const a = disturbance.with(unknowns, drift[t]);
    p.push(p[t].map((each, i) => each + dt * v[t][i] + lead * dt * dt * a[i]));
    v.push(v[t].map((each, i) => each + dt * a[i]));
  }
  const losses = [
    ...[p[0], v[0]].map((form) => [form, 0, 1e3]),
    ...disturbances.map((form, t) => [form, 0, spread[t]]),
    ...p.map((form, t) => [form, position.value[t], position.variance[t]]),
    ...v.map((form, t) => [form, rate?.value[t], rate?.variance[t] ?? Infinity]),
  ].filter(([, , variance]) => variance < Infinity);
  const columns = Array.from({ length: unknowns }, (_, i) =>
    Float64Array.from(losses, ([form, , variance]) => form[i] / Math.sqrt(variance)),
  );
  const fit = leastSquares(
    columns,
    Float64Array.from(losses, ([form, value, variance]) => (value - form[unknowns]) / Math.sqrt(variance)),
  );
  const { r } = factorise(columns);
  const meanOf = (form) => fit.coefficients.reduce((sum, each, i) => sum + each * form[i], form[unknowns]);
  const varianceOf = (form) => {
    // The covariance is (rᵀ r)⁻¹, so this is |z|² where rᵀ z = form.
    const z = new Float64Array(unknowns);
    for (const [j, column] of r.entries()) z[j] = (form[j] - dot(column, z)) / column[j];
    return dot(z, z);
  };
  return {
    p: p.map(meanOf),
    v: v.map(meanOf),
    variance: p.map(varianceOf),
    disturbance: disturbances.map(meanOf),
    disturbanceVariance: disturbances.map(varianceOf),
  };
}

describe("the smoother", () => {
  it("gives the estimates and variances of a dense least-squares solve", () => {
    const property = fc.property(problems, (problem) => {
      const track = smooth(problem);
      for (const [name, values] of Object.entries(solveDensely(problem))) {
        expect(largestGap(track[name], values), name).to.be.below(1e-6 * Math.max(1, ...values.map(Math.abs)));
      }
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it("gives causal estimates that know nothing of later frames, and judges each position by all the others", () => {
    const property = fc.property(problems, fc.nat(), (problem, choice) => {
      const { position, rate } = problem;
      const [track, t] = [smooth(problem), choice % position.value.length];
      const hiding = (measured, isHidden) =>
        measured && { ...measured, variance: measured.variance.map((each, at) => (isHidden(at) ? Infinity : each)) };
      const later = (at) => at > t;
      const past = solveDensely({ ...problem, position: hiding(position, later), rate: hiding(rate, later) });
      expect(largestGap([track.pastP[t], track.pastV[t]], [past.p[t], past.v[t]])).to.be.below(1e-6);

      const others = solveDensely({ ...problem, position: hiding(position, (at) => at === t) });
      const deletionResidual = (position.value[t] - others.p[t]) / Math.sqrt(others.variance[t] + position.variance[t]);
      expect(track.deletionResidual[t]).to.be.closeTo(position.variance[t] < Infinity ? deletionResidual : 0, 1e-5);
    });
    fc.assert(property, { seed: 2, numRuns: 100 });
  });
});

describe("free motion from noisy poses", () => {
  const [DT, GRAVITY, THRUST, NOISE] = [0.05, 3.7, 8, 0.003];

  /** A craft that falls unless it thrusts. Its height moves with its old rate, or with its new one if `lead` is 1. */
  const hopper = (lead) => ({
    id: "Hopper-v0",
    describe: () => ({
      observationSpace: { type: "box", low: [-Infinity, -Infinity], high: [Infinity, Infinity] },
      actionSpace: { type: "discrete", n: 2 },
      dt: DT,
      maxEpisodeSteps: 40,
      variables: [
        { name: "y", unit: "m", kind: "position" },
        { name: "vy", unit: "m/s", kind: "rate", of: "y" },
      ],
      view: { left: -6, bottom: -4, width: 12, parts: [{ name: "craft", y: "y" }] },
      task: { reward: () => 0 },
    }),
    simulate: ({ state, action, random }) => ({
      reset: () => state.set([random.uniform(-1, 1), random.uniform(-1, 1)]),
      step() {
        const acceleration = THRUST * action[0] - GRAVITY;
        state[0] += DT * (state[1] + lead * DT * acceleration);
        state[1] += DT * acceleration;
      },
      draw: () => ({ background: "#ffffff", parts: { craft: [] } }),
    }),
  });

  /** Unlabelled clips, with a noisy reading of the height in each frame where `isSeen`. */
  function readingsOf(plugin, isSeen) {
    const [structure, episodes, random] = [structureOf(describePlugin(plugin)), randomPlay(plugin, 800), new Random(1)];
    const clips = episodes.map((episode) => {
      const { length } = episode.observations;
      const [labels, within] = [new Float64Array(length).fill(Number.NaN), new Float64Array(length)];
      return { episode: { ...episode, observations: undefined }, first: 0, length: length / 2, labels, within };
    });
    const readings = episodes.map(({ observations }) => {
      const isRead = (at) => at % 2 === 0 && isSeen(at / 2);
      return {
        value: Float64Array.from(observations, (y, at) => (isRead(at) ? y + NOISE * random.gaussian() : Number.NaN)),
        variance: Float64Array.from(observations, (_, at) => (isRead(at) ? NOISE ** 2 : Infinity)),
      };
    });
    return { structure, episodes, paths: new Trajectories(new Camera(structure), clips, readings, false) };
  }

  for (const lead of [0, 1]) {
    it(`finds gravity, the thrust and the rates, and that the height moves with its ${lead ? "new" : "old"} rate`, () => {
      const { structure, episodes, paths } = readingsOf(hopper(lead), (t) => t < 20 || t > 22);
      const [equations] = dynamicsFromPoses(structure, paths, true, new Random(2)).members;
      expect(paths.lead).to.equal(lead);
      const terms = Object.fromEntries(
        equations.terms.filter(({ variable }) => variable === "vy").map(({ basis, value }) => [basis, value]),
      );
      expect(terms).to.have.keys("1", "[action_1]");
      expect(terms[1]).to.be.closeTo(-GRAVITY, 0.01 * GRAVITY);
      expect(terms["[action_1]"]).to.be.closeTo(THRUST, 0.01 * THRUST);
      const errors = episodes.flatMap(({ observations }, i) =>
        Array.from(paths.statesOf(i), (each, at) => each - observations[at]).filter((_, at) => at % 2 === 1),
      );
      // A plain difference of two readings errs by √2 NOISE / DT.
      expect(deviation(errors, 0)).to.be.below((0.2 * Math.SQRT2 * NOISE) / DT);
    });
  }

  it("is not fitted where no few frames in a row are in view", () => {
    const { structure, paths } = readingsOf(hopper(1), (t) => t % 3 > 0);
    expect(dynamicsFromPoses(structure, paths, true, new Random(2))).to.equal(undefined);
  });

  it("names a variable that no frame shows", () => {
    const structure = structureOf(describePlugin(hopper(1)));
    expect(hiddenVariable(new Camera(structure))).to.equal(undefined);
    const withFuel = {
      ...structure,
      observationSpace: { type: "box", low: [-9, -9, 0], high: [9, 9, 1] },
      variables: [...structure.variables, { name: "fuel", unit: "kg", kind: "other" }],
    };
    expect(hiddenVariable(new Camera(withFuel))).to.equal("fuel");
  });
});
