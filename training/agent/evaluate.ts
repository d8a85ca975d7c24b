import type { AnyBatchEnv, Seed } from "../../protocol/batch-env.ts";
import { Driver } from "./driver.ts";
import type { Actor } from "./policy.ts";

/** The return of one episode in each row. Only first episodes count, so that short ones are not favoured. */
export async function evaluate(env: AnyBatchEnv, actor: Actor, seed: Seed): Promise<Float64Array> {
  const driver = await Driver.start(env, seed);
  const returns = new Float64Array(env.rows);
  const done = new Uint8Array(env.rows);
  actor.reset?.();
  while (done.includes(0)) {
    await driver.step(actor(driver.observation));
    actor.reset?.(driver.ended);
    for (let row = 0; row < env.rows; row++) {
      if (!done[row]) returns[row] += driver.reward[row];
      done[row] |= driver.ended[row];
    }
  }
  return returns;
}
