/**
 * Fits the equations under sensor noise, by maximum likelihood in a state-space model. Rounds of extended Kalman
 * smoothing alternate with updates of the noise variances, Gauss-Newton steps on the coefficients, and one-term edits.
 */
import type { Structure } from "../../../envs/core/description.ts";
import { deviation, mean } from "../../../numerics/moments.ts";
import type { Random } from "../../../numerics/random.ts";
import { ebicPenalty } from "../../../numerics/subset-search.ts";
import { columnOf, pickTransitions } from "../../data/transitions.ts";
import type { FeatureLibrary } from "../../model/equations/feature-library.ts";
import type { Equations } from "../../model/equations/motion.ts";
import { Regimes } from "../../model/equations/regimes.ts";
import { DesignMatrix } from "../equations/design-matrix.ts";
import { fitNoise } from "../fit-noise.ts";
import type { OneStepDynamics } from "../one-step-dynamics.ts";
import { continuations, outliersIn } from "./detect.ts";
import { ExtendedSmoother, movingOf, type Readings } from "./extended-smoother.ts";
import type { NoiseLevels } from "./noise-levels.ts";
import { candidateModelsOf, covarianceOf, edited, formOf, formsOf, refitted } from "./refine.ts";

/** Noise of this share of a rate's spread swamps it. */
const SWAMPED = 0.25;

const LONGEST_SEGMENT = 100;

/** The most rounds of smoothing and editing, and the passes over the noise's levels in each. */
const [ROUNDS, PASSES] = [6, 7];

/** The filter's work and memory for a step grow with the square of the state's width. */
export const mostSteps = (library: FeatureLibrary): number => Math.floor(5e5 / movingOf(library).length ** 2);

/** The row numbers of each run of steps that the equations cover. */
function segmentsOf(design: DesignMatrix, regimes: Regimes, residuals: readonly Float64Array[]): number[][] {
  const [continues, outliers] = [continuations(design.transitions), outliersIn(design, regimes, residuals)];
  const segments: number[][] = [];
  for (let row = 0; row < continues.length; row++) {
    if (outliers.some((each) => each[row])) continue;
    const last = segments.at(-1);
    if (continues[row] && last?.at(-1) === row - 1 && last.length < LONGEST_SEGMENT) last.push(row);
    else segments.push([row]);
  }
  return segments;
}

/** Segments at random, until they hold `count` steps. */
function drawn(segments: readonly number[][], count: number, random: Random): number[][] {
  let steps = 0;
  return Array.from(random.shuffle(Int32Array.from(segments.keys())), (i) => segments[i]).filter(({ length }) => {
    steps += length;
    return steps - length < count;
  });
}

/** A first guess, which blames the one-step errors on every kind of noise. */
function firstLevels({ library, regimes, steps }: Readings, equations: Equations): NoiseLevels {
  const { dt, stateWidth } = library.layout;
  const design = new DesignMatrix(library, steps);
  const [moving, residuals] = [movingOf(library), design.residuals(equations)];
  const squares = moving.map((i) => deviation(residuals[i], 0) ** 2);
  const fixed = squares.map((square) => (square * dt * dt) / 4);
  return {
    least: moving.map((i) => Math.max(((design.floors[i] * dt) / 2) ** 2, 1e-30)),
    fixed,
    relative: moving.map((i, k) => fixed[k] / (deviation(columnOf(steps.state, stateWidth, i), 0) ** 2 || 1) / 2),
    processNoise: squares.map((square) => new Array(regimes.count).fill(square / 10)),
  };
}

/** Sets a variable's process noise to zero, unless it lowers the deviance by more than an EBIC penalty. */
function pruneProcessNoise(smoother: ExtendedSmoother, equations: Equations): void {
  let deviance = smoother.deviance(equations, smoother.levels);
  for (const [k, own] of smoother.levels.processNoise.entries()) {
    if (own.every((push) => push === 0)) continue;
    const levels = {
      ...smoother.levels,
      processNoise: smoother.levels.processNoise.with(k, new Array(own.length).fill(0)),
    };
    const without = smoother.deviance(equations, levels);
    if (without < deviance + ebicPenalty(smoother.moving.length, smoother.readings.steps.rows))
      [smoother.levels, deviance] = [levels, without];
  }
  for (let pass = 0; pass < 2; pass++) smoother.smooth(equations, 2);
}

/** `start` is the one-step fit to `design`. There are `members` in the ensemble. */
export function fitUnderSensorNoise(
  structure: Structure,
  design: DesignMatrix,
  start: Equations,
  members: number,
  random: Random,
): { smoothDynamics: Omit<OneStepDynamics, "limits">; levels: NoiseLevels } {
  const { library, transitions } = design;
  const { controls, layout } = library;
  const regimes = new Regimes(structure.actionSpace, controls);
  const readingsOf = (some: readonly number[][]): Readings => ({
    library,
    regimes,
    steps: pickTransitions(transitions, some.flat()),
    begins: Uint8Array.from(some.flatMap((rows) => rows.map((_, i) => +(i === 0)))),
  });
  const segments = drawn(segmentsOf(design, regimes, design.residuals(start)), mostSteps(library), random);
  const readings = readingsOf(segments);
  const smoother = new ExtendedSmoother(readings, firstLevels(readings, start));

  let [equations, forms]: [Equations, Equations[]] = [start, []];
  smoother.smooth(equations, 2);
  for (let round = 0, before = ""; round < ROUNDS && (round < 2 || before !== formOf(equations)); round++) {
    before = formOf(equations);
    smoother.smooth(equations, 1);
    ({ equations } = refitted(smoother, equations, 2));
    smoother.smooth(equations, PASSES);
    if (round > 0) pruneProcessNoise(smoother, equations);
    equations = edited(smoother, equations, smoother.moving);
    // A declared body is rigid, and has no links.
    if (round === 1 && !structure.body) [equations, ...forms] = formsOf(smoother, equations);
  }
  smoother.smooth(equations, PASSES);
  pruneProcessNoise(smoother, equations);
  ({ equations } = refitted(smoother, equations, 3));
  const processNoise = smoother.processNoise(smoother.smooth(equations, 1));

  const others = Array.from({ length: members - 1 }, () => {
    const half = new ExtendedSmoother(readingsOf(drawn(segments, readings.steps.rows / 2, random)), smoother.levels);
    for (let pass = 0; pass < 2; pass++) half.smooth(equations, 1);
    return edited(half, equations, library.dynamic);
  });
  const { after } = smoother.variances({ ...smoother.levels, least: smoother.moving.map(() => 0) });
  const errors = layout.variables.map((_, i) => {
    const k = smoother.moving.indexOf(i);
    return k < 0 ? 0 : Math.sqrt(mean(columnOf(after, smoother.moving.length, k)));
  });
  const swamped = library.dynamic.some(
    (i) => errors[i] > SWAMPED * deviation(columnOf(readings.steps.state, layout.stateWidth, i)),
  );
  const smoothDynamics = {
    controls: [...controls],
    members: [equations, ...others],
    covariance: covarianceOf(smoother, equations),
    rivals: candidateModelsOf(smoother, equations, forms),
    errors: processNoise.map((column) => deviation(column, 0)),
    noise: fitNoise(structure, controls, smoother.estimated, processNoise),
    residuals: new Array(members).fill(undefined),
    sensors: { errors, swamped, steps: readings.steps.rows },
  };
  return { smoothDynamics, levels: smoother.levels };
}
