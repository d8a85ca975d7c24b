/**
 * A what-if is an assignment to the equations' parameters. A parameter is assigned as it is named. A declared constant is
 * solved for the assignment that gives it its new value, and leaves every other constant at its old one.
 */
import type { Constant } from "../../envs/core/description.ts";
import { type Expression, factorsOf } from "../../numerics/expression/expression.ts";
import { leastSquares } from "../../numerics/least-squares.ts";
import { invalid } from "../../protocol/errors.ts";
import { readConstant } from "../explain/constants.ts";
import { Estimates } from "../explain/estimates.ts";
import type { Parameters } from "../explain/readout.ts";
import { assign, type Equations, parameterName, parametersOf } from "../model/dynamics/equations.ts";
import { keepsInertia } from "../model/dynamics/mass-matrix.ts";
import { derivativeUnit } from "../model/equations/units.ts";
import type { WorldModel } from "../model/model.ts";

/** The constants are moved at once or, failing that, by continuation in this many stages, each of a few Newton steps. */
const [STAGES, NEWTON_STEPS] = [12, 6];
/** Forces that agree to this share are taken for one number. */
const EQUAL = 1e-3;
/** A parameter that a solution moves by less than this share is not assigned. */
const UNMOVED = 1e-8;

/**
 * The parameters, in groups that are scaled together. A constant may be read from one force and stand behind several. Those
 * are of one unit, and are equal in size or differ only by sines and cosines, as the components of a thrust do.
 */
function groupsOf({ best, model }: Estimates): string[][] {
  const isWave = (factor: Expression): boolean =>
    typeof factor === "object" && (factor[0] === "^" ? isWave(factor[1]) : ["sin", "cos"].includes(factor[0]));
  const forces = best.equations.terms.flatMap((term) => {
    if (term.kind !== "force" || term.fixed) return [];
    const core = factorsOf(term.basis)
      .filter((factor) => factor !== 1 && !isWave(factor))
      .join();
    const unit = derivativeUnit(model.structure, term.variable);
    return [{ name: parameterName(term), unit, size: Math.abs(term.value), core }];
  });
  const groups = new Map([...best.parameters.keys()].map((name) => [name, [name]]));
  for (const [i, { name, unit, size, core }] of forces.entries()) {
    const kin = forces
      .slice(0, i)
      .find(
        (other) =>
          other.unit === unit && ((core && other.core === core) || Math.abs(other.size - size) <= EQUAL * size),
      );
    const group = kin && groups.get(kin.name);
    if (group) groups.set(name, group).get(name)?.push(name);
  }
  return [...new Set(groups.values())];
}

/** Damped Gauss-Newton: the scales nearest to 1 at which `ratiosAt` gives `ratios`, if there are any. */
function solve(
  ratiosAt: (scales: Float64Array) => number[],
  ratios: readonly number[],
  count: number,
  stages: number,
): Float64Array | undefined {
  const scales = new Float64Array(count).fill(1);
  const isNear = (now: readonly number[], wanted: readonly number[], share: number): boolean =>
    now.every((ratio, i) => Math.abs(ratio - wanted[i]) <= share * (1 + Math.abs(wanted[i])));
  for (let step = 0; step < stages * NEWTON_STEPS; step++) {
    const share = (Math.floor(step / NEWTON_STEPS) + 1) / stages;
    const wanted = ratios.map((ratio) => (ratio > 0 ? ratio ** share : 1 + share * (ratio - 1)));
    const now = ratiosAt(scales);
    if (isNear(now, wanted, 1e-12)) continue;
    // The last rows damp the step, so that a parameter which no constant depends on stays put.
    const columns = Array.from(scales, (scale, j) => {
      const size = Math.abs(scale) || 1;
      const slopes = ratiosAt(scales.with(j, scale + 1e-7 * size)).map((ratio, i) => (ratio - now[i]) / (1e-7 * size));
      return Float64Array.of(...slopes, ...scales.map((_, k) => (k === j ? 1e-4 / size : 0)));
    });
    const misses = Float64Array.of(...wanted.map((ratio, i) => ratio - now[i]), ...scales.map(() => 0));
    for (const [j, change] of leastSquares(columns, misses).coefficients.entries()) scales[j] += change;
  }
  return isNear(ratiosAt(scales), ratios, 1e-6) ? scales : undefined;
}

/** The declared constants that a model has learned. */
interface Reading {
  readonly declared: readonly Constant[];
  readonly estimates: Estimates;
  readonly known: readonly { readonly constant: Constant; readonly name: string; readonly value: number }[];
}

/** Reading them is half the work of a what-if, and is the same for each. */
const readings = new WeakMap<WorldModel, Reading>();

function readingOf(model: WorldModel, declared: readonly Constant[]): Reading {
  const last = readings.get(model);
  if (last?.declared === declared) return last;
  const estimates = new Estimates(model);
  const known = declared.flatMap((constant) => {
    const estimate = model.hasEquations && readConstant(constant, declared, estimates);
    return typeof estimate === "object" ? [{ constant, ...estimate }] : [];
  });
  const reading = { declared, estimates, known };
  readings.set(model, reading);
  return reading;
}

/** The parameters that must change for the `known` constants to have the `asked` values, with their new values. */
function assignmentFor(estimates: Estimates, known: Reading["known"], asked: Parameters): Parameters {
  const { best } = estimates;
  const ratios = known.map(({ name, value }) => (asked.get(name) ?? value) / value);
  const groups = groupsOf(estimates);
  const apart = groups.flat().map((name) => [name]);
  for (const [tied, stages] of [
    [groups, 1],
    [groups, STAGES],
    [apart, STAGES],
  ] as const) {
    const scaled = (scales: Float64Array): Parameters =>
      new Map(tied.flatMap((names, j) => names.map((name) => [name, scales[j] * (best.parameters.get(name) ?? 0)])));
    const ratiosAt = (scales: Float64Array): number[] => {
      const parameters = scaled(scales);
      return known.map(({ constant, value }) => best.constant(constant, parameters) / value);
    };
    const scales = solve(ratiosAt, ratios, tied.length, stages);
    const hasMoved = ([name, value]: [string, number]): boolean =>
      Math.abs(value / (best.parameters.get(name) ?? 0) - 1) > UNMOVED;
    if (scales) return new Map([...scaled(scales)].filter(hasMoved));
  }
  const changed = known.filter(({ name }) => asked.has(name));
  const wishes = changed.map(({ name }) => `${name} = ${asked.get(name)}`).join(" and ");
  const fitted = changed.map(({ value }) => value.toPrecision(4)).join(" and ");
  const opposite = known.find(({ value }, i) => value > 0 && ratios[i] < 0);
  const hint = opposite ? `. If ${opposite.name} is a magnitude, give ${-(asked.get(opposite.name) ?? 0)}` : "";
  throw invalid(
    "whatIf",
    `asks for ${wishes}, which no coefficients of these equations give: the model has ${fitted}${hint}`,
  );
}

/**
 * `model` as it would be with these values of declared constants or of parameters. The constants are solved for first. Its
 * bands are no longer calibrated, since no real episode had the values.
 */
export function withConstants(
  model: WorldModel,
  declared: readonly Constant[],
  values: Readonly<Record<string, number>>,
): WorldModel {
  const { estimates, known } = readingOf(model, declared);
  const { parameters, equations } = estimates.best;
  const isConstant = (name: string): boolean => known.some((each) => each.name === name);
  const asked = new Map(Object.entries(values));
  for (const [name, value] of asked) {
    if (!isConstant(name) && !parameters.has(name)) {
      const learned = known.map((each) => each.name).join(", ") || "none";
      const problem = `is not a constant that the model has learned: it has ${learned}. Nor is it a parameter that explain lists`;
      throw invalid(`whatIf.${name}`, problem);
    }
    if (!Number.isFinite(value)) throw invalid(`whatIf.${name}`, `must be a finite number, not ${value}`);
  }
  const assignment = new Map([
    ...assignmentFor(estimates, known, asked),
    ...[...asked].filter(([name]) => !isConstant(name)),
  ]);
  const best = assign(equations, assignment);
  if (!keepsInertia(equations, best, estimates.symbols))
    throw invalid(
      "whatIf",
      "asks for values at which the mass matrix is not positive definite, so some motion would have no inertia",
    );
  // Equations that lack an assigned parameter cannot follow the what-if, and give way to the chosen ones.
  const changed = (other: Equations): Equations => {
    const own = parametersOf(other);
    return [...assignment.keys()].every((name) => own.has(name)) ? assign(other, assignment) : best;
  };
  const rivals = model.rivals?.map((rival) => ({ ...rival, equations: changed(rival.equations) }));
  return { ...model, members: model.members.map(changed), rivals, calibration: undefined };
}
