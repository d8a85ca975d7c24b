import { expect } from "chai";
import fc from "fast-check";
import { describe as describePlugin } from "../../../envs/core/real.ts";
import { structureOf } from "../../../envs/core/schema.ts";
import { Kalman } from "../../../numerics/kalman-series.ts";
import { dot, factorise, leastSquares } from "../../../numerics/least-squares.ts";
import { deviation } from "../../../numerics/moments.ts";
import { Random } from "../../../numerics/random.ts";
import { Camera } from "../../../worldmodel/perception/camera.ts";
import { dynamicsFromPoses } from "../../../worldmodel/perception/tracks/dynamics-from-poses.ts";
import { smoothnessPrior, smoothTrack } from "../../../worldmodel/perception/tracks/track.ts";
import { hiddenVariable } from "../../../worldmodel/perception/visibility.ts";
import { recordSpring, springPlugin } from "../../support/hidden-systems.ts";
import { largestGap, randomPlay } from "../../support/models.ts";
import { pathsOf } from "../../support/poses.ts";

const tracks = fc
  .record({
    frames: fc.integer({ min: 1, max: 25 }),
    dt: fc.constantFrom(0.02, 0.2, 1),
    positions: fc.constantFrom(0.3, 0.7, 1),
    rates: fc.constantFrom(0, 0.2, 1),
    seed: fc.nat(),
  })
  .map(({ frames, dt, positions, rates, seed }) => {
    const random = new Random(seed);
    const variances = () => Float64Array.from({ length: 2 * frames }, () => 10 ** random.uniform(-2, 1));
    const readings = Float64Array.from({ length: 2 * frames }, (_, at) =>
      random.random() < (at < frames ? positions : rates) ? random.gaussian() : Number.NaN,
    );
    return { frames, dt, readings, sensor: variances(), process: variances().fill(0, 0, frames) };
  });

/**
 * The smoother's reference implementation. The unknowns are the first p and v and each step's acceleration, and every p and v
 * is a linear form in them.
 */
function solveDensely({ frames, dt, readings, sensor, process }) {
  const unknowns = frames + 1;
  const unit = (i) => Array.from({ length: unknowns }, (_, j) => +(i === j));
  const [p, v, accelerations] = [[unit(0)], [unit(1)], Array.from({ length: frames - 1 }, (_, t) => unit(t + 2))];
  for (const [t, a] of accelerations.entries()) {
    v.push(v[t].map((each, i) => each + dt * a[i]));
    p.push(p[t].map((each, i) => each + dt * v[t + 1][i]));
  }
  const losses = [
    ...[p[0], v[0]].map((form) => [form, 0, 1e3]),
    ...accelerations.map((form, t) => [form, 0, process[frames + t + 1]]),
    ...[...p, ...v].map((form, at) => [form, readings[at], sensor[at]]),
  ].filter(([, value]) => !Number.isNaN(value));
  const columns = Array.from({ length: unknowns }, (_, i) =>
    Float64Array.from(losses, ([form, , variance]) => form[i] / Math.sqrt(variance)),
  );
  const fit = leastSquares(
    columns,
    Float64Array.from(losses, ([, value, variance]) => value / Math.sqrt(variance)),
  );
  const { r } = factorise(columns);
  const varianceOf = (form) => {
    // The covariance is (rᵀ r)⁻¹, so this is |z|² where rᵀ z = form.
    const z = new Float64Array(unknowns);
    for (const [j, column] of r.entries()) z[j] = (form[j] - dot(column, z)) / column[j];
    return dot(z, z);
  };
  const forms = p.flatMap((form, t) => [form, v[t]]);
  return {
    states: forms.map((form) => fit.coefficients.reduce((sum, each, i) => sum + each * form[i], 0)),
    variances: forms.map(varianceOf),
  };
}

const beginsOf = (frames) => new Uint8Array(frames).fill(1, 0, 1);

describe("the smoother of a track", () => {
  it("gives the estimates and variances of a dense least-squares solve", () => {
    const property = fc.property(tracks, (track) => {
      const { frames, dt, readings } = track;
      const kalman = new Kalman(smoothnessPrior(beginsOf(frames), dt), track, {
        forcing: new Float64Array(2 * frames),
        readings,
      });
      const variances = new Float64Array(2 * frames);
      const found = { variances, states: kalman.smooth(variances).states };
      for (const [name, values] of Object.entries(solveDensely(track)))
        expect(largestGap(found[name], values), name).to.be.below(1e-6 * Math.max(1, ...values.map(Math.abs)));
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it("finds the size of the readings' errors, and is not moved by a wild one", () => {
    const [frames, error, random] = [400, 0.01, new Random(2)];
    const truth = Float64Array.from({ length: frames }, (_, t) => Math.sin(t / 20));
    const values = new Float64Array(2 * frames).map((_, t) => truth[t] + error * random.gaussian());
    values[200] += 100 * error;
    const variances = values.map(() => (error / 3) ** 2);
    const measured = { values, variances, isRead: new Uint8Array(frames).fill(1), finest: 1e-12 };
    const { states, noise } = smoothTrack(beginsOf(frames), 0.1, measured, 0.01);
    expect(Math.sqrt(noise[0])).to.be.closeTo(error, 0.2 * error);
    expect(states[2 * 200]).to.be.closeTo(truth[200], 2 * error);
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
    const read = (y, t) => (isSeen(t) ? y + NOISE * random.gaussian() : Number.NaN);
    return { structure, episodes, paths: pathsOf(structure, episodes, read, NOISE ** 2) };
  }

  for (const lead of [0, 1]) {
    it(`finds gravity, the thrust and the rates, and that the height moves with its ${lead ? "new" : "old"} rate`, () => {
      const { structure, episodes, paths } = readingsOf(hopper(lead), (t) => t < 20 || t > 22);
      const [equations] = dynamicsFromPoses(structure, paths, new Random(2)).smoothDynamics.members;
      expect(equations.integrator).to.deep.equal({ method: lead ? "semi-implicit" : "euler", substeps: 1 });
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
    expect(dynamicsFromPoses(structure, paths, new Random(2))).to.equal(undefined);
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

describe("a spring whose readings are smoothly distorted", () => {
  const view = { left: -2, bottom: -1.3, width: 4, parts: [{ name: "mass", x: "x" }] };
  const fitted = (changes) => {
    const [structure, random] = [structureOf({ ...describePlugin(springPlugin(changes)), view }), new Random(3)];
    const read = (x) => x + 0.004 * Math.sin(4 * x + 1) + 0.0005 * random.gaussian();
    const paths = pathsOf(structure, recordSpring(changes, { steps: 750 }), read, 1e-5);
    return dynamicsFromPoses(structure, paths, random).smoothDynamics;
  };

  for (const [name, changes, expected] of [
    ["no hidden state or delay", {}, { hidden: [], delays: [] }],
    ["its delay", { delay: 2 }, { hidden: [], delays: [2] }],
    ["its lag", { lag: 6 }, { hidden: ["u_lagged"], delays: [] }],
  ]) {
    it(`gets its own terms and ${name}, and nothing for the distortion`, () => {
      const { members, hidden, delays, guards, controls, residuals, errors } = fitted(changes);
      expect({ hidden: hidden.map((each) => each.name), delays: delays.map(({ steps }) => steps) }).to.eql(expected);
      const own = members[0].terms.filter(({ variable }) => variable === "v");
      const truth = { x: -4, v: -1.5, [changes.lag ? "u_lagged" : "u"]: 3 };
      expect(own.map(({ basis }) => basis)).to.have.members(Object.keys(truth));
      for (const { basis, value } of own) expect(value / truth[basis], basis).to.be.closeTo(1, 0.02);
      expect([guards, controls.length, residuals[0], errors[0]]).to.eql([[], 1, undefined, 0]);
    });
  }
});
