/**
 * The smooth dynamics of `--no-equations`: networks learn every force, and only the declared kinematics are written down.
 * A network that predicted the positions by itself would not see what contact or noise does to a rate within the step.
 */
import type { Structure } from "../../envs/core/description.ts";
import { apply, product } from "../../numerics/expression/expression.ts";
import { dot, leastSquares } from "../../numerics/least-squares.ts";
import { deviation } from "../../numerics/moments.ts";
import type { Random } from "../../numerics/random.ts";
import { withReflections } from "../data/reflection.ts";
import { derivativesOf, type Transitions } from "../data/transitions.ts";
import { poseOf } from "../model/contact/pose.ts";
import type { Equations, Term } from "../model/dynamics/equations.ts";
import { METHODS } from "../model/dynamics/integrator.ts";
import { Motion } from "../model/dynamics/motion.ts";
import { Symbols } from "../model/dynamics/symbols.ts";
import { controlsFor } from "../model/equations/controls.ts";
import type { SmoothDynamics } from "../model/smooth-dynamics.ts";
import { FIT, NETWORKS } from "../settings/fit.ts";
import { fitNoise } from "./fit-noise.ts";
import { fitResiduals } from "./fit-residual.ts";

/** The observed derivatives less the equations'. A position's is taken with its rate changing as it was seen to. */
function residualsOf(symbols: Symbols, equations: Equations, transitions: Transitions): Float64Array[] {
  const observed = derivativesOf(transitions, symbols.layout);
  const motion = new Motion(symbols, equations, transitions.rows);
  motion.solveDynamic(transitions);
  for (const i of symbols.dynamic) motion.derivative[i].set(observed[i]);
  motion.addKinematic();
  return observed.map((column, i) =>
    column.map((seen, row) => (symbols.groups[i] ? seen - (symbols.rates[i] < 0 ? 0 : motion.derivative[i][row]) : 0)),
  );
}

/** Each position follows its rate, under the integrator that leaves the likeliest errors. */
function declaredRates(symbols: Symbols, transitions: Transitions): Equations {
  const terms = symbols.variables.flatMap(({ name, of }): Term[] =>
    of === undefined ? [] : [{ kind: "force", variable: of, basis: name, value: 1, fixed: true }],
  );
  const candidates = METHODS.map((method) => {
    const equations = { terms, inner: {}, integrator: { method, substeps: 1 } };
    const residuals = residualsOf(symbols, equations, transitions);
    const loss = symbols.kinematic.reduce((sum, i) => sum + Math.log(deviation(residuals[i], 0) + Number.MIN_VALUE), 0);
    return { equations, loss };
  });
  return candidates.reduce((a, b) => (b.loss < a.loss ? b : a)).equations;
}

/**
 * A rigid body spins about its centre of mass, which need not be the point that its x and y give. That adds ω cos θ and
 * ω sin θ to their derivatives, and the contact model reads the centre from those terms.
 */
function withCentreOfMass(
  symbols: Symbols,
  rates: Equations,
  transitions: Transitions,
): { equations: Equations; covariance: number[][] } {
  const { structure } = symbols.form;
  const pose = poseOf(structure);
  if (!pose) return { equations: rates, covariance: [] };
  const data = withReflections(structure, transitions);
  const [spin, angle] = [pose.spin, pose.angle].map((i) => symbols.variables[i].name);
  const before = residualsOf(symbols, rates, data);
  const fitted = [pose.x, pose.y].flatMap((i) => {
    const terms = (["cos", "sin"] as const).map((wave): Term => {
      const basis = product(spin, apply(wave, angle));
      return { kind: "force", variable: symbols.variables[i].name, basis, value: 1 };
    });
    const effects = terms.map((term) => {
      const after = residualsOf(symbols, { ...rates, terms: [...rates.terms, term] }, data)[i];
      return after.map((value, row) => before[i][row] - value);
    });
    const fit = leastSquares(effects, before[i]);
    const influence = fit.influence();
    return terms.map((term, k) => ({ term: { ...term, value: fit.coefficients[k] }, influence: influence[k] }));
  });
  const copies = data.rows / transitions.rows;
  return {
    equations: { ...rates, terms: [...rates.terms, ...fitted.map(({ term }) => term)] },
    covariance: fitted.map((a) => fitted.map((b) => copies * dot(a.influence, b.influence))),
  };
}

/** `transitions` are steps of free motion. The result has no guards: the caller adds any that it has found. */
export function fitNetworksAlone(structure: Structure, transitions: Transitions, random: Random): SmoothDynamics {
  const controls = controlsFor(structure);
  const symbols = new Symbols({ structure, controls, hidden: [], guards: [] });
  const { equations, covariance } = withCentreOfMass(symbols, declaredRates(symbols, transitions), transitions);
  const members = Array.from({ length: FIT.members }, () => equations);
  const residuals = residualsOf(symbols, equations, transitions);
  const { networks, unexplained } = fitResiduals(
    structure,
    transitions,
    members.map(() => residuals),
    residuals.map((column) => column.some((value) => value !== 0)),
    random,
    // There are no equations to fall back on, so a step for each fold is enough to try.
    NETWORKS.folds,
  );
  return {
    controls,
    hidden: [],
    delays: [],
    guards: [],
    members,
    covariance,
    errors: residuals.map((column) => deviation(column, 0)),
    limits: derivativesOf(transitions, symbols.layout).map(
      (column) => FIT.derivativeHeadroom * column.reduce((most, value) => Math.max(most, Math.abs(value)), 1),
    ),
    noise: fitNoise(structure, controls, transitions, unexplained),
    residuals: networks,
  };
}
