/** Measures the one-step errors of the equations as a proof bounds them: without any residual network, noise or limit. */
import { pointEvaluator, TapeBuilder } from "../../numerics/bounds/tape.ts";
import { FLOAT32_SPACING, resolutionOf } from "../data/resolution.ts";
import { parametersOf } from "../model/dynamics/equations.ts";
import { actionSymbols, encodeAction, recordStep } from "../model/dynamics/step-tape.ts";
import { Symbols } from "../model/dynamics/symbols.ts";
import type { ErrorBound } from "../model/error-bound.ts";
import type { Dynamics } from "../model/model.ts";
import { VALIDATION } from "./settings.ts";
import { rootMeanSquare } from "./statistics.ts";
import {
  difference,
  effectiveActionAt,
  filteredStateAt,
  isWarmUp,
  stateAt,
  type Trajectory,
  type TrajectoryStep,
} from "./trajectories.ts";

/** Errors within this many steps of the recording's resolution are rounding. */
const ROUNDINGS = 4;

const momentsOf = (trajectories: readonly Trajectory[]): TrajectoryStep[] =>
  trajectories
    .flatMap((trajectory) => Array.from({ length: trajectory.steps }, (_, first) => ({ trajectory, first })))
    .filter((moment) => !isWarmUp(moment));

const hiddenAt = ({ hidden }: Dynamics, { trajectory, first }: TrajectoryStep, later: number): number[] =>
  hidden.map((_, i) => trajectory.filtered?.meanAt(first + later, i) ?? 0);

/** The variables, the hidden ones, the scene and the action. */
function pointAt(model: Dynamics, moment: TrajectoryStep): number[] {
  const action = encodeAction(model.structure.actionSpace, effectiveActionAt(moment));
  return [...filteredStateAt(moment), ...hiddenAt(model, moment, 0), ...moment.trajectory.episode.scene, ...action];
}

/** For each variable, and then each hidden one, in each step: its next value, its change, and the error in that. */
function errorsOf(
  model: Dynamics,
  trajectories: readonly Trajectory[],
): Record<"values" | "changes" | "errors", number[]>[] {
  const symbols = new Symbols(model);
  const names = symbols.variables.map(({ name }) => name);
  const inputs = [
    ...names,
    ...symbols.layout.scene.map(({ name }) => name),
    ...actionSymbols(model.structure.actionSpace),
  ];
  const tape = new TapeBuilder(inputs).assign([...parametersOf(model.members[0])]);
  recordStep(tape, symbols, model.members[0]);
  const step = pointEvaluator(tape.finish(names));
  const steps = momentsOf(trajectories).map((moment) => {
    const point = pointAt(model, moment);
    return { point, predicted: [...step(point)], next: [...stateAt(moment, 1), ...hiddenAt(model, moment, 1)] };
  });
  return symbols.variables.map((variable, i) => ({
    values: steps.map(({ next }) => next[i]),
    changes: steps.map(({ point, next }) => difference(variable, next[i], point[i])),
    errors: steps.map(({ predicted, next }) => difference(variable, predicted[i], next[i])),
  }));
}

const largestOf = (values: readonly number[] = []): number =>
  values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);

/**
 * Each error is the larger of `model`'s in the `recorded` steps, which hold its estimates, and of the hold-out model's in the steps
 * that it has not seen. It is undefined for a model with contact, and where the errors cannot be measured.
 */
export function errorBoundOf(
  model: Dynamics,
  recorded: readonly Trajectory[],
  heldOut: { readonly model: Dynamics; readonly trajectories: readonly Trajectory[] },
): ErrorBound | undefined {
  if (model.contact || !model.hasEquations) return undefined;
  const { variables, layout } = new Symbols(model);
  const own = errorsOf(model, recorded);
  const unseen = errorsOf(heldOut.model, heldOut.trajectories).slice(0, layout.stateWidth);
  const points = momentsOf(recorded).map((moment) => pointAt(model, moment));
  const largest = own.map(({ errors }, i) => Math.max(largestOf(errors), largestOf(unseen[i]?.errors)));
  const steps = unseen[0].errors.length;
  if (steps === 0 || points.length === 0 || !largest.every(Number.isFinite)) return undefined;

  const resolutions = resolutionOf(
    recorded.map(({ episode }) => episode),
    layout,
  );
  const roundings = own.map(
    ({ values }, i) => FLOAT32_SPACING * (variables[i].observedAs ? 1 : rootMeanSquare(values)),
  );
  const allWithin = (allowed: (i: number) => number): boolean =>
    own.every(({ errors }, i) => rootMeanSquare(errors) <= Math.max(ROUNDINGS * roundings[i], allowed(i)));
  const isSmall = allWithin((i) =>
    Math.max(ROUNDINGS * (resolutions[i] ?? 0), VALIDATION.leastOfChange.exact * rootMeanSquare(own[i].changes)),
  );
  const ranges = points[0].map((first, i) =>
    points.reduce<[number, number]>(
      ([low, high], point) => [Math.min(low, point[i]), Math.max(high, point[i])],
      [first, first],
    ),
  );
  const width = variables.length + layout.sceneWidth;
  return {
    steps,
    largest: largest.map((error, i) => Math.max(error, roundings[i])),
    level: allWithin(() => 0) ? "rounding" : isSmall ? "small" : "noise",
    states: ranges.slice(0, width),
    actions: ranges.slice(width),
  };
}
