/** The random choices that make a system. */
import { Random } from "../../numerics/random.ts";

export class Draws extends Random {
  pick<T>(all: readonly T[]): T {
    return all[this.integer(0, all.length)];
  }

  chance(share: number): boolean {
    return this.random() < share;
  }

  logUniform(low: number, high: number): number {
    return low * (high / low) ** this.random();
  }
}
