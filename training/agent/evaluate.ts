import type { AnyBatchEnv, Seed } from "../../protocol/batch-env.ts";
import { Driver } from "./driver.ts";
import type { Actor } from "./policy.ts";

/** One episode in each row, which can be played in parts. Only first episodes count, so that short ones are not favoured. */
export class Evaluation {
  private readonly driver: Driver;
  private readonly actor: Actor;
  private readonly returns: Float64Array;
  private readonly done: Uint8Array;

  private constructor(driver: Driver, actor: Actor) {
    this.driver = driver;
    this.actor = actor;
    this.returns = new Float64Array(driver.reward.length);
    this.done = new Uint8Array(driver.reward.length);
    actor.reset?.();
  }

  static async start(env: AnyBatchEnv, actor: Actor, seed: Seed): Promise<Evaluation> {
    return new Evaluation(await Driver.start(env, seed), actor);
  }

  /** Plays on until every episode has ended, or for at most `steps`. It gives each row's return so far. */
  async play(steps = Infinity): Promise<Float64Array> {
    const { driver, actor, returns, done } = this;
    for (let step = 0; step < steps && done.includes(0); step++) {
      await driver.step(actor(driver.observation));
      actor.reset?.(driver.ended);
      for (let row = 0; row < done.length; row++) {
        if (!done[row]) returns[row] += driver.reward[row];
        done[row] |= driver.ended[row];
      }
    }
    return returns;
  }
}

/** The return of one episode in each row. */
export async function evaluate(env: AnyBatchEnv, actor: Actor, seed: Seed): Promise<Float64Array> {
  return (await Evaluation.start(env, actor, seed)).play();
}
