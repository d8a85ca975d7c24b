/** Adds to a dream's observations the errors that an agent will meet for real: a state estimator's, or a sensor's. */
import type { Layout } from "../envs/core/layout.ts";
import type { Random } from "../numerics/random.ts";
import type { BatchEnv, Observed } from "../protocol/batch-env.ts";

/** `env`, with normal errors of the given deviations, in SI units, in what `reset` and `step` observe. */
export function withObservationNoise(
  env: BatchEnv,
  layout: Layout,
  errors: readonly number[],
  random: Random,
): BatchEnv {
  const noisy = <T extends Observed>(observed: T): T => {
    const states = layout.statesOf(observed.observation);
    for (let at = 0; at < states.length; at++) {
      const error = errors[at % errors.length];
      if (error > 0) states[at] += error * random.gaussian();
    }
    layout.observe(states, observed.observation, 0, env.rows);
    return observed;
  };
  const calls: Pick<BatchEnv, "reset" | "step"> = {
    reset: (options) => noisy(env.reset(options)),
    step: (actions) => noisy(env.step(actions)),
  };
  return Object.assign(Object.create(env), calls);
}
