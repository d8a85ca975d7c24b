/** The contact model as a whole, and its fit. */
import { z } from "zod";
import type { Structure } from "../../envs/description.ts";
import { FIRST_DECLARED_ENDING } from "../../envs/world.ts";
import { deviation, quantile } from "../../numerics/moments.ts";
import type { Random } from "../../numerics/random.ts";
import { pickTransitions, type Transitions } from "../data/transitions.ts";
import { Alphabet } from "../equations/alphabet.ts";
import { Motion } from "../equations/motion.ts";
import type { Flight } from "../fit-flight.ts";
import { noiseSpread } from "../noise.ts";
import { Predictor } from "../predictor.ts";
import { type Encounter, fitResponses } from "./fit-response.ts";
import type { Geometry } from "./geometry.ts";
import { ContactSolver, type Material, responseSchema } from "./response.ts";
import type { Surroundings } from "./surroundings.ts";

export const contactSchema = z.object({
  /** One for each member of the ensemble. */
  responses: z.array(responseSchema).min(1),
  /** How many recorded steps it was fitted to, and the root mean square error of vx, vy and spin in them. */
  steps: z.int().min(0),
  errors: z.array(z.number()).length(3),
  /** For each part: the least gap that it can reach. A fast step is stopped there. */
  deepest: z.array(z.number()),
  /** The speed, in m/s, below which the body counts as still. */
  stillness: z.number().positive(),
});

export type Contact = z.infer<typeof contactSchema>;

/**
 * The steps that began near the ground. One in which physics ended the episode may have been cut short, and is left
 * out. So is a long stillness after its first steps, which says the same thing over and over.
 */
function encountersIn(structure: Structure, flight: Flight, data: Transitions, around: Surroundings): Encounter[] {
  const { vx, vy, spin } = around.geometry.pose;
  const rows = Array.from(data.ending.keys()).filter(
    (row) => around.before[row].count > 0 && data.ending[row] < FIRST_DECLARED_ENDING && around.still[row] <= 2,
  );
  if (rows.length === 0) return [];
  const step = pickTransitions(data, rows);
  const [width, dt] = [step.state.length / step.rows, structure.dt ?? 1];
  const derivatives = new Predictor({ ...flight, structure }, 0, step).derivatives();
  const spread = noiseSpread({ ...flight, structure }, step);
  return rows.map((row, k) => ({
    near: around.before[row],
    stillness: around.still[row] > 0 ? around.stillness : Infinity,
    free: Float64Array.from([vx, vy, spin], (i) => step.state[k * width + i] + dt * derivatives[i][k]),
    observed: Float64Array.from([vx, vy, spin], (i) => step.next[k * width + i]),
    scatter: Float64Array.from([vx, vy, spin], (i) => dt * spread[i][k]),
  }));
}

/** The point whose velocity the rates are. The equations show it: a spin about it moves the body's x and y. */
function centreOf(structure: Structure, { controls, members }: Flight, { pose }: Geometry): [number, number] {
  const alphabet = new Alphabet(structure, controls);
  const { stateWidth, actionWidth, sceneWidth } = alphabet.layout;
  const [motion, spin] = [new Motion(alphabet, members[0], 1), 1e-3];
  const state = new Float64Array(stateWidth).fill(spin, pose.spin, pose.spin + 1);
  motion.solveDriven({ state, action: new Float64Array(actionWidth), scene: new Float64Array(sceneWidth) });
  for (const column of motion.derivative) column.fill(0);
  motion.addFollowers();
  return [0 - motion.derivative[pose.y][0] / spin, motion.derivative[pose.x][0] / spin];
}

/**
 * A part that gives way goes as deep as it was ever seen to. A rigid one stops where it stands. One that never bore a load,
 * perhaps because its touch ends the episode, stops where it was usually found, so that the rules for events know the place.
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
  flight: Flight,
  data: Transitions,
  around: Surroundings,
  random: Random,
): Omit<Contact, "stillness"> {
  const encounters = encountersIn(structure, flight, data, around);
  const responses = fitResponses(
    structure,
    around.geometry,
    centreOf(structure, flight, around.geometry),
    encounters,
    flight.members.length,
    random,
  );
  const solver = new ContactSolver(responses[0], structure.dt ?? 1);
  const misses = encounters.map(({ near, free, observed }) => {
    const rates = free.slice();
    solver.solve(near, rates);
    return rates.map((rate, i) => rate - observed[i]);
  });
  const errors = [0, 1, 2].map(
    (i) =>
      deviation(
        misses.map((miss) => miss[i]),
        0,
      ) || 0,
  );
  const deepest = responses[0].materials.map((material, part) => deepestOf(material, part, around));
  for (const { materials } of responses) {
    for (const [part, material] of materials.entries()) if (!material.fitted) material.standoff = deepest[part];
  }
  return { responses, deepest, steps: encounters.length, errors };
}
