/** Scores a point by the least squared radius that a policy brings it to within some steps, or by more if it passes a limit on the way. */
import type { Policy } from "../../../training/agent/policy.ts";
import { concatenate } from "../../data/transitions.ts";
import { type Particle, placeIn, type Scorer, statesAt } from "./particles.ts";
import type { PointLoop } from "./points.ts";

/** A point's signs are those of each generator of the misreading, in each step. */
export function policyScorer(points: PointLoop, policy: Policy, returns: number): Scorer {
  const { generators, loop, next } = points;
  const controller = points.controllerOf(policy);
  const [n, width] = [loop.names.length, loop.actions.length];
  return {
    signs: returns * generators,
    score(ellipsoid, starts, held) {
      const { centre, matrix } = ellipsoid;
      const reach = matrix.map((row) => row.map((weight, j) => weight * loop.errors[j]));
      const results = starts.map(({ z, signs }) => ({
        z,
        signs,
        score: Infinity,
        ends: [] as Particle["ends"],
        actions: [] as Float64Array[],
      }));
      const passed = new Float64Array(starts.length);
      const misreading = new Float64Array(starts.length * generators);
      let states = statesAt(ellipsoid, starts);
      for (let step = 0; step < returns; step++) {
        for (let at = 0; at < misreading.length; at++)
          misreading[at] = starts[Math.floor(at / generators)].signs[step * generators + (at % generators)];
        const actions =
          held && loop.actionSpace.type !== "box"
            ? concatenate(held.map((particle) => particle.actions[step]))
            : controller(states, misreading);
        states = next(states, actions);
        for (let row = 0; row < results.length; row++) {
          const result = results[row];
          const end: number[] = [];
          placeIn(ellipsoid, states, row, end);
          // Each step's error is taken to push outward.
          for (let j = 0; j < n; j++) {
            let outward = 0;
            for (let i = 0; i < n; i++) outward += end[i] * reach[i][j];
            for (let i = 0; i < n; i++) end[i] += (step + 1) * Math.sign(outward) * reach[i][j];
          }
          const squares = end.reduce((sum, value) => sum + value * value, 0);
          result.actions.push(actions.subarray(row * width, (row + 1) * width));
          if (Math.max(squares, passed[row]) < result.score) {
            result.score = Math.max(squares, passed[row]);
            result.ends = squares < passed[row] ? [] : [{ z: end, weight: 1 }];
          }
          for (let i = 0; i < n && step + 1 < returns; i++) {
            const offset = states[row * n + i] - centre[i];
            passed[row] = Math.max(passed[row], (offset / (loop.limits[i][+(offset > 0)] - centre[i])) ** 2);
          }
        }
      }
      return results;
    },
  };
}
