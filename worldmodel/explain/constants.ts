/** Reads an environment's named constants off the fitted equations, with standard errors by the delta method. */
import type { Constant } from "../../envs/description.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Explanation } from "../../protocol/explanation.ts";
import { type Alphabet, productName } from "../equations/alphabet.ts";
import { type Equations, Motion } from "../equations/motion.ts";
import type { WorldModel } from "../model.ts";

/** A constant within this many standard errors of zero may not be there at all. */
const SIGNIFICANT = 2;

/** NaN where it needs a term that the equations lack. */
export function valueIn(equations: Equations, alphabet: Alphabet, { name, from }: Constant): number {
  const { layout } = alphabet;
  const motion = new Motion(alphabet, equations, 1);
  try {
    return from(
      (variable, term) =>
        equations[variable]?.find(({ factors }) => productName(factors) === term)?.coefficient ?? Number.NaN,
      (variable, action, given = {}) => {
        const state = Float64Array.from(layout.variables, (each) => given[each.name] ?? 0);
        motion.solveDriven({ state, action: Float64Array.from(action), scene: new Float64Array(layout.sceneWidth) });
        motion.addFollowers();
        return motion.derivative[layout.indexOf(variable)][0];
      },
    );
  } catch (error) {
    throw new Error(`the environment's formula for its constant ${name} failed: ${messageOf(error)}`);
  }
}

/** Undefined where the data do not identify it. */
export function estimateConstant(
  constant: Constant,
  { members: [equations], covariance }: WorldModel,
  alphabet: Alphabet,
): Explanation["constants"][number] | undefined {
  const trial = structuredClone(equations);
  const value = valueIn(trial, alphabet, constant);
  const slopes = Object.values(trial)
    .flat()
    .map((term) => {
      const { coefficient } = term;
      const by = 1e-6 * Math.abs(coefficient) || 1e-12;
      const [above, below] = [by, -by].map((change) => {
        term.coefficient = coefficient + change;
        return valueIn(trial, alphabet, constant);
      });
      term.coefficient = coefficient;
      return (above - below) / (2 * by);
    });
  const variance = slopes.reduce(
    (sum, a, i) => sum + slopes.reduce((row, b, j) => row + a * b * covariance[i][j], 0),
    0,
  );
  const stderr = Math.sqrt(Math.max(variance, 0));
  const isIdentified = Number.isFinite(value) && Math.abs(value) > SIGNIFICANT * stderr;
  return isIdentified ? { name: constant.name, value, unit: constant.unit, stderr } : undefined;
}
