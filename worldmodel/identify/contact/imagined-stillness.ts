/**
 * The speed below which a dream's body counts as still. A real body gives a little under any push, while Coulomb
 * friction absorbs a small one whole. Under the threshold of the recorded steps, a dream would then hold still through
 * pushes that restart a real rest timer, and that error compounds over the steps to rest. So the threshold is lowered
 * to the one by which imagined steps, taken from recorded still states, best tell which recorded ones ceased to be still.
 */
import type { Structure } from "../../../envs/core/description.ts";
import { FIRST_DECLARED_ENDING } from "../../../envs/core/world.ts";
import type { Random } from "../../../numerics/random.ts";
import { pickTransitions, type Transitions } from "../../data/transitions.ts";
import { ContactSolver, type Response } from "../../model/contact/response.ts";
import { speedOf } from "../../model/contact/stillness.ts";
import type { Surroundings } from "../../model/contact/surroundings.ts";
import { Mixer } from "../../model/noise.ts";
import type { SmoothDynamics } from "../../model/smooth-dynamics.ts";
import { Predictor } from "../../runtime/predictor.ts";
import { CONTACT } from "../../settings/contact.ts";
import { candidateLevels } from "./fit-stillness.ts";

type Model = SmoothDynamics & { readonly structure: Structure };

const { draws } = CONTACT.stillness;

/** A function that draws the body's speed after each of `rows`, from the recorded state before it. */
function speedDrawer(
  model: Model,
  response: Response,
  data: Transitions,
  { geometry, before }: Surroundings,
  rows: readonly number[],
): (random: Random) => Float64Array {
  const step = pickTransitions(data, rows);
  const [width, dt] = [step.state.length / step.rows, model.structure.dt ?? 1];
  const [predictor, mixer] = [new Predictor(model, 0, step), new Mixer(model, step)];
  const [solver, rates, next] = [new ContactSolver(response, dt), new Float64Array(3), new Float64Array(width)];
  const places = [geometry.pose.vx, geometry.pose.vy, geometry.pose.spin];
  return (random) => {
    for (let k = 0; k < step.rows; k++) {
      for (let source = 0; source < mixer.sourcesIn(k); source++) mixer.draws[source] = random.gaussian();
      mixer.mix(k);
    }
    const derivatives = predictor.derivatives(mixer.effects);
    return Float64Array.from(rows, (row, k) => {
      for (const [j, i] of places.entries()) rates[j] = step.state[k * width + i] + dt * derivatives[i][k];
      solver.solve(before[row], rates);
      for (const [j, i] of places.entries()) next[i] = rates[j];
      return speedOf(geometry, next, 0);
    });
  };
}

/** By the one-standard-error rule: the highest threshold whose count of errors is within a standard error of the least. */
export function imaginedStillness(
  model: Model,
  response: Response,
  data: Transitions,
  around: Surroundings,
  random: Random,
): number {
  const { geometry, before, still, stillness } = around;
  const beginsStill = (row: number): boolean =>
    data.elapsed[row] > 0 && still[row - 1] > 0 && before[row].count > 0 && data.ending[row] < FIRST_DECLARED_ENDING;
  const rows = Array.from(data.ending.keys()).filter((row) => beginsStill(row) || beginsStill(row + 1));
  if (rows.every((row) => still[row] > 0)) return stillness;

  const levels = candidateLevels(geometry, model.structure.dt ?? 1).filter((level) => level < stillness);
  levels.push(stillness);
  // For each level: how many imagined steps are still under it, and how many disagree with their recorded ones.
  const [held, errors] = [0, 1].map(() => new Float64Array(levels.length));
  const drawSpeeds = speedDrawer(model, response, data, around, rows);
  for (let draw = 0; draw < draws; draw++) {
    const speeds = drawSpeeds(random);
    for (const [k, row] of rows.entries()) {
      // A dream would soon leave a pose that its law does not hold at rest, so such a pose says nothing of its rests.
      if (!beginsStill(row) || speeds[k - 1] >= levels[0]) continue;
      for (const [i, level] of levels.entries()) {
        const isHeld = speeds[k] < level;
        if (isHeld) held[i] += 1 / draws;
        if (isHeld !== still[row] > 0) errors[i] += 1 / draws;
      }
    }
  }
  // A law that holds few of the poses at rest creeps, and under a lower threshold it might never come to rest.
  if (held[0] < rows.filter((row) => still[row] > 0).length / 2) return stillness;
  const best = errors.indexOf(Math.min(...errors));
  // The variance of the difference of two counts is the number of steps on which their levels disagree.
  return levels[errors.findLastIndex((count, i) => count - errors[best] <= Math.sqrt(Math.abs(held[i] - held[best])))];
}
