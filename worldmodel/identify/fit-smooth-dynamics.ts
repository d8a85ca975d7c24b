/**
 * Fits the smooth dynamics, which hold away from contact: the equations and their ensemble, the residual networks and
 * the process noise. Where the residuals show sensor noise, the equations are refitted through a Kalman smoother.
 */
import type { Structure } from "../../envs/core/description.ts";
import { deviation } from "../../numerics/moments.ts";
import type { Random } from "../../numerics/random.ts";
import type { Transitions } from "../data/transitions.ts";
import { controlsFor } from "../model/equations/controls.ts";
import { FeatureLibrary } from "../model/equations/feature-library.ts";
import type { Equations } from "../model/equations/motion.ts";
import { noiseSpread } from "../model/noise.ts";
import { MOST_FILTERED } from "../model/sensors.ts";
import { FIT } from "../settings/fit.ts";
import { candidateModelsIn } from "./equations/candidate-models.ts";
import { DesignMatrix } from "./equations/design-matrix.ts";
import { type Discovery, discover } from "./equations/discover.ts";
import { withThresholds } from "./equations/thresholds.ts";
import { weightsFor } from "./equations/weights.ts";
import { fitNoise } from "./fit-noise.ts";
import { fitResiduals } from "./fit-residual.ts";
import type { OneStepDynamics } from "./one-step-dynamics.ts";
import { showsSensorNoise } from "./sensors/detect.ts";
import { movingOf } from "./sensors/extended-smoother.ts";
import { fitUnderSensorNoise } from "./sensors/fit-under-sensor-noise.ts";
import type { NoiseLevels } from "./sensors/noise-levels.ts";

function inexactOf(design: DesignMatrix, residuals: readonly Float64Array[]): boolean[] {
  return residuals.map((column, i) => deviation(column, 0) > FIT.roundingMultiple * design.floors[i]);
}

/**
 * Ordinary least squares comes first. Where it leaves more than rounding, the action's thresholds are searched for, and
 * the terms are selected again by iteratively reweighted least squares.
 */
function bestEquations(
  structure: Structure,
  plain: DesignMatrix,
  random: Random,
): { design: DesignMatrix; best: Discovery } {
  let [design, best] = [plain, discover(plain, random)];
  if (!inexactOf(plain, plain.residuals(best.equations)).includes(true)) return { design, best };

  const { transitions } = plain;
  const controls = withThresholds(plain.sample(FIT.thresholdRows, random), plain.library.controls);
  const library = new FeatureLibrary(structure, controls);
  design = new DesignMatrix(library, transitions);
  if (controls.length > plain.library.controls.length) best = discover(design, random);
  let segment = 0;
  const segments = transitions.elapsed.map((step, row, all) =>
    step % FIT.segmentSteps === 0 || step !== all[row - 1] + 1 ? ++segment : segment,
  );
  for (let pass = 0; pass < FIT.reweightings; pass++) {
    const residuals = design.residuals(best.equations);
    const noise = fitNoise(structure, controls, transitions, residuals);
    const spread = noiseSpread({ structure, controls, noise }, transitions);
    const { variables, dt } = library.layout;
    design = new DesignMatrix(library, transitions, {
      residuals,
      segments,
      weights: residuals.map((column, i) => weightsFor(column, spread[i])),
      tolerances: variables.map(({ name }) => {
        const rate = variables.findIndex(({ of }) => of === name);
        return rate < 0 ? 0 : FIT.kinematicTolerance * dt * deviation(residuals[rate], 0);
      }),
    });
    best = discover(design, random);
  }
  return { design, best };
}

function noEquations({ library }: DesignMatrix): Discovery {
  const moving = library.layout.variables.filter(({ kind }) => kind !== "flag");
  return { equations: Object.fromEntries(moving.map(({ name }) => [name, []])), covariance: () => [] };
}

/** The equations of the ensemble's other members, one at a time. Each is discovered anew on half of the steps. */
export function* subsampledEquations(design: DesignMatrix, random: Random): Generator<Equations> {
  for (let member = 1; member < FIT.members; member++) {
    yield discover(design.sample(Math.ceil(design.transitions.rows / 2), random), random).equations;
  }
}

export function limitsOf({ observed }: DesignMatrix): number[] {
  return observed.map((column) => FIT.derivativeHeadroom * column.reduce((most, d) => Math.max(most, Math.abs(d)), 1));
}

/**
 * Without `useEquations`, all of the motion is left to the networks. `onProgress` gets the share that is done. There are
 * `levels` where the sensors turn out to be noisy.
 */
export function fitSmoothDynamics(
  structure: Structure,
  transitions: Transitions,
  useEquations: boolean,
  random: Random,
  onProgress: (done: number) => void,
): { smoothDynamics: OneStepDynamics; levels?: NoiseLevels } {
  const plain = new DesignMatrix(new FeatureLibrary(structure, controlsFor(structure)), transitions);
  const { design, best } = useEquations
    ? bestEquations(structure, plain, random)
    : { design: plain, best: noEquations(plain) };
  const residuals = design.residuals(best.equations);
  const negligible = design.floors.map((floor) => FIT.roundingMultiple * floor);
  const isNoisy = useEquations && showsSensorNoise(design, residuals, negligible);
  if (isNoisy && movingOf(design.library).length <= MOST_FILTERED) {
    const { smoothDynamics, levels } = fitUnderSensorNoise(structure, design, best.equations, FIT.members, random);
    return { smoothDynamics: { ...smoothDynamics, limits: limitsOf(design) }, levels };
  }
  const inexact = inexactOf(design, residuals);

  const members = [best.equations];
  for (const equations of useEquations
    ? subsampledEquations(design, random)
    : new Array(FIT.members - 1).fill(best.equations)) {
    onProgress(members.length / FIT.members);
    members.push(equations);
  }

  const missed = members.map((equations) => design.residuals(equations));
  const { networks, unexplained } = fitResiduals(structure, transitions, missed, inexact, random);
  const { controls } = design.library;
  const candidates = useEquations ? candidateModelsIn(design, best.equations) : [];
  const smoothDynamics = {
    controls: [...controls],
    members,
    covariance: best.covariance(),
    ...(candidates.length > 0 && { rivals: candidates }),
    errors: residuals.map((column) => deviation(column, 0)),
    limits: limitsOf(design),
    noise: fitNoise(structure, controls, transitions, unexplained),
    ...(isNoisy && { unfiltered: true }),
    residuals: networks,
  };
  return { smoothDynamics };
}
