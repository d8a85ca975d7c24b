/**
 * Fits the smooth dynamics, which hold away from contact: the equations with their hidden states, guards and ensemble, then the
 * networks for what they miss, and the process noise.
 */
import { Layout } from "../../envs/core/layout.ts";
import { FIRST_DECLARED_ENDING } from "../../envs/core/world.ts";
import { deviation } from "../../numerics/moments.ts";
import type { Random } from "../../numerics/random.ts";
import { derivativesOf, pickTransitions } from "../data/transitions.ts";
import { longestDelay } from "../model/dynamics/hidden.ts";
import { Motion } from "../model/dynamics/motion.ts";
import { Symbols } from "../model/dynamics/symbols.ts";
import type { SmoothDynamics } from "../model/smooth-dynamics.ts";
import { FIT, NETWORKS } from "../settings/fit.ts";
import { ESTIMATOR } from "../settings/search.ts";
import { inUsualMode, residualsOf } from "./equation-errors.ts";
import { materialNoise } from "./estimator/final-fit.ts";
import type { Model } from "./estimator/model.ts";
import { sensorsOf } from "./estimator/sensors.ts";
import type { Recording } from "./estimator/series.ts";
import { type KnownSteps, type Smoother, smoothedSteps } from "./estimator/smoothed-steps.ts";
import { fitNoise } from "./fit-noise.ts";
import { fitResiduals } from "./fit-residual.ts";
import { byLikelihood, choose, type Starts } from "./search/choose.ts";
import { withBoundedDisturbances, withHiddenStatistics } from "./search/hidden-states.ts";
import { withInitialInputs } from "./search/initial-inputs.ts";
import { posteriorOf } from "./search/posterior.ts";
import { Search } from "./search/search.ts";

export interface SmoothFitOptions extends Starts {
  /** With false, all of the motion is left to the networks, but that positions follow their rates. */
  readonly equations?: boolean;
  /** With false, no residual network is tried. */
  readonly triesNetworks?: boolean;
  /** The steps as they were recorded, where they had to be made regular. The equations are fitted to these. */
  readonly irregular?: Recording;
  readonly onProgress?: (done: number) => void;
}

export interface SmoothFit {
  readonly smoothDynamics: SmoothDynamics;
  /** What it takes to estimate the states of any recorded steps. */
  readonly smoother: Smoother;
}

/** The steps in which no guard acts. */
function unguarded<Steps extends KnownSteps>(model: Model, steps: Steps): Steps {
  if (model.guards.length === 0) return steps;
  const [guarded, free] = [model, { ...model, guards: [] }].map((form) =>
    new Motion(new Symbols(form), model.equations, steps.rows).step(steps),
  );
  const rows = Array.from(steps.elapsed.keys()).filter((row) =>
    free.every((column, i) => column[row] === guarded[i][row]),
  );
  return rows.length > 0 ? pickTransitions(steps, rows) : steps;
}

export function fitSmoothDynamics(recording: Recording, random: Random, options: SmoothFitOptions = {}): SmoothFit {
  const { equations: useEquations = true, triesNetworks = true, warm, irregular, onProgress } = options;
  const { structure } = recording;
  const layout = new Layout(structure);
  const covered = irregular ? recording : inUsualMode(recording);
  const search = new Search(irregular ?? covered, random);
  const { estimate, decisive, rivals, likeliest } = useEquations
    ? choose(search, options, (done) => onProgress?.(0.7 * done))
    : byLikelihood(search.bare());
  const { runSteps } = decisive.series.recording;
  const { members: drawn, covariance } = posteriorOf(decisive, rivals, random, likeliest);
  const sensors = useEquations ? sensorsOf(estimate) : undefined;
  const model = withInitialInputs(withHiddenStatistics(estimate), estimate.noise, covered);
  const members = drawn.map((member) => withBoundedDisturbances(member, model));
  const isNoisy =
    !!sensors || layout.variables.some((_, i) => !estimate.series.isMeasured[i] && estimate.space.symbols.groups[i]);
  const smoother = { model, noise: estimate.noise, isNoisy, runSteps };

  // A step that physics ends may hold a crash, which is no noise on the other steps.
  const { elapsed, ending } = recording.steps;
  const known = recording.rows.filter(
    (row) => elapsed[row] >= longestDelay(model.delays) && ending[row] < FIRST_DECLARED_ENDING,
  );
  const isCovered = new Float64Array(recording.steps.rows);
  for (const row of covered.rows) isCovered[row] = 1;
  const steps = unguarded(
    model,
    pickTransitions({ ...smoothedSteps(smoother, covered), isCovered }, known.length > 0 ? known : recording.rows),
  );
  const observed = derivativesOf(steps, layout);
  const missed = members.map((member) => residualsOf(estimate.space.symbols, member, steps, observed));
  // Smoothing hides part of each step's process noise, so then its size is the filter's.
  const isSmoothed = isNoisy || model.hidden.length > 0;
  // A position that strays from an unmeasured rate shows how its distorted readings drift, and no motion.
  const { bias = 0 } = recording;
  const { rates } = estimate.space.symbols;
  const isDrift = (i: number): boolean => bias > 0 && rates[i] >= 0 && !estimate.series.isMeasured[rates[i]];
  const hasOtherMode = covered !== recording;
  const sizes = missed[0].map((column) =>
    deviation(
      column.filter((_, row) => steps.isCovered[row]),
      0,
    ),
  );
  const errors = layout.variables.map(({ name, kind }, i) =>
    kind === "flag" || isDrift(i) ? 0 : isSmoothed ? materialNoise(estimate, name, "process") : sizes[i],
  );
  // Outliers alone are no noise.
  const isLoose = (name: string): boolean =>
    materialNoise(estimate, name, "process") + materialNoise(estimate, name, "sensor") > 0;
  const changesMode = (i: number): boolean =>
    hasOtherMode && deviation(missed[0][i], 0) > Math.max(sizes[i], ESTIMATOR.floor.search * deviation(observed[i], 0));
  const inexact = layout.variables.map(
    ({ name, kind }, i) => (errors[i] > 0 && (isSmoothed || isLoose(name))) || (kind !== "flag" && changesMode(i)),
  );
  // With no equations to fall back on, networks are tried from a step for each fold. They would learn a distortion as a force, and
  // what was left out for the sake of long runs.
  const fewestRows =
    bias > 0 || runSteps || !triesNetworks ? Infinity : useEquations ? NETWORKS.residual.fewestRows : NETWORKS.folds;
  const { networks, unexplained } = fitResiduals(structure, steps, missed, inexact, random, {
    fewestRows,
    hasOtherMode,
    // A position that errs by less than the noise on its rate moves it in a step.
    negligible: errors.map((error, i) => error < layout.dt * errors[rates[i]]),
    trialChecks: warm && !warm.hasNetworks ? NETWORKS.residual.retrialChecks : undefined,
  });
  const scaled = unexplained.map((column, i) => {
    const factor = isSmoothed ? errors[i] / sizes[i] || 0 : 1;
    return column.map((value) => factor * value);
  });
  const smoothDynamics = {
    controls: [...model.controls],
    hidden: [...model.hidden],
    delays: [...model.delays],
    guards: [...model.guards],
    members,
    covariance,
    ...(rivals.length > 0 && { rivals }),
    errors,
    limits: observed.map(
      (column) => FIT.derivativeHeadroom * column.reduce((most, d) => Math.max(most, Math.abs(d)), 1),
    ),
    noise: fitNoise(structure, model.controls, steps, scaled),
    ...(sensors && { sensors }),
    residuals: networks,
  };
  return { smoothDynamics, smoother };
}
