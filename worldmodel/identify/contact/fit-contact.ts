/** Fits the contact model to the recorded steps near the ground, given the smooth dynamics. */
import type { Structure } from "../../../envs/core/description.ts";
import { FIRST_DECLARED_ENDING } from "../../../envs/core/world.ts";
import { evaluate } from "../../../numerics/expression/expression.ts";
import { deviation, quantile } from "../../../numerics/moments.ts";
import type { Random } from "../../../numerics/random.ts";
import { pickTransitions, type Transitions } from "../../data/transitions.ts";
import type { Contact } from "../../model/contact/contact.ts";
import type { Geometry } from "../../model/contact/geometry.ts";
import { ContactSolver, type Material } from "../../model/contact/response.ts";
import type { Surroundings } from "../../model/contact/surroundings.ts";
import { parametersOf } from "../../model/dynamics/equations.ts";
import { Symbols } from "../../model/dynamics/symbols.ts";
import { vectorFieldOf } from "../../model/dynamics/vector-field.ts";
import { noiseSpread } from "../../model/noise.ts";
import type { SmoothDynamics } from "../../model/smooth-dynamics.ts";
import { Predictor } from "../../runtime/predictor.ts";
import { type ContactStep, fitResponses } from "./fit-response.ts";
import { imaginedStillness } from "./imagined-stillness.ts";

/**
 * The steps that began near the ground. A step in which physics ended the episode may have been cut short, and is left
 * out. So are the steps of a long rest after its first two, which would swamp the others with repeats.
 */
function contactStepsIn(
  structure: Structure,
  smoothDynamics: SmoothDynamics,
  data: Transitions,
  around: Surroundings,
): ContactStep[] {
  const { vx, vy, spin } = around.geometry.pose;
  const rows = Array.from(data.ending.keys()).filter(
    (row) => around.before[row].count > 0 && data.ending[row] < FIRST_DECLARED_ENDING && around.still[row] <= 2,
  );
  if (rows.length === 0) return [];
  const step = pickTransitions(data, rows);
  const [width, dt] = [step.state.length / step.rows, structure.dt ?? 1];
  const derivatives = new Predictor({ ...smoothDynamics, structure }, 0, step).derivatives();
  const spread = noiseSpread({ ...smoothDynamics, structure }, step);
  return rows.map((row, k) => ({
    near: around.before[row],
    stillness: around.still[row] > 0 ? around.stillness : Infinity,
    free: [vx, vy, spin].map((i) => step.state[k * width + i] + dt * derivatives[i][k]),
    observed: [vx, vy, spin].map((i) => step.next[k * width + i]),
    scatter: [vx, vy, spin].map((i) => dt * spread[i][k]),
  }));
}

/**
 * The centre of mass in the body's frame. It is read from the kinematic equations: a spin about it moves the body's x
 * and y.
 */
function centreOf(structure: Structure, smoothDynamics: SmoothDynamics, { pose }: Geometry): [number, number] {
  const symbols = new Symbols({ ...smoothDynamics, structure });
  const [equations] = smoothDynamics.members;
  const [{ kinematics }, parameters, spin] = [vectorFieldOf(equations, symbols), parametersOf(equations), 1e-3];
  const valueOfSymbol = (name: string): number =>
    name === symbols.variables[pose.spin].name ? spin : (parameters.get(name) ?? 0);
  return [0 - evaluate(kinematics[pose.y], valueOfSymbol) / spin, evaluate(kinematics[pose.x], valueOfSymbol) / spin];
}

/**
 * The least gap that a dream lets a part reach. For a part that yields, it is the least recorded gap, and for a rigid
 * one its standoff. For a part that never bore a load, perhaps because its touch ends the episode, it is the median of
 * its close gaps, so that the event trees meet the gaps that they were fitted to.
 */
function deepestOf({ fitted, standoff }: Material, part: number, { geometry, after }: Surroundings): number {
  const close = geometry.reach / 4;
  const gaps = Float64Array.from(after, (near) => near.gaps[part])
    .filter((gap) => gap < close)
    .sort();
  if (fitted) return gaps[0] < standoff - close ? gaps[0] : standoff;
  return gaps.length > 0 ? quantile(gaps, 0.5) : 0;
}

export function fitContact(
  structure: Structure,
  smoothDynamics: SmoothDynamics,
  data: Transitions,
  around: Surroundings,
  random: Random,
): Contact {
  const contactSteps = contactStepsIn(structure, smoothDynamics, data, around);
  const responses = fitResponses(
    structure,
    around.geometry,
    centreOf(structure, smoothDynamics, around.geometry),
    contactSteps,
    smoothDynamics.members.length,
    random,
  );
  const solver = new ContactSolver(responses[0], structure.dt ?? 1);
  const residuals = contactSteps.map(({ near, free, observed }) => {
    const rates = Float64Array.from(free);
    solver.solve(near, rates);
    return rates.map((rate, i) => rate - observed[i]);
  });
  const errors = [0, 1, 2].map(
    (i) =>
      deviation(
        residuals.map((residual) => residual[i]),
        0,
      ) || 0,
  );
  const deepest = responses[0].materials.map((material, part) => deepestOf(material, part, around));
  for (const { materials } of responses) {
    for (const [part, material] of materials.entries()) if (!material.fitted) material.standoff = deepest[part];
  }
  const stillness = imaginedStillness({ ...smoothDynamics, structure }, responses[0], data, around, random);
  return { responses, deepest, steps: contactSteps.length, errors, stillness };
}
