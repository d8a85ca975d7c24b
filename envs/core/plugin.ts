/**
 * The plugin contract. A plugin is the default export of one file, and has two halves: a description, which a world
 * model may see, and a simulator, which it may not. The framework owns batches, seeding, time limits and autoreset.
 */
import type { Random } from "../../numerics/random.ts";
import type { Labels, Settings } from "../../protocol/spec.ts";
import type { Drawing } from "../render/drawing.ts";
import type { Description } from "./description.ts";
import type { SettingSpecs, SettingValues } from "./settings.ts";

export type * from "../render/drawing.ts";
export { expressionReward } from "./declared-task.ts";
export type * from "./description.ts";
export { expressionStep } from "./expression-step.ts";
export type { Labels, Random, SettingSpecs };

/** One row of a batch, as its simulator sees it. The arrays are the row's own, and stay the same arrays for life. */
export interface Row {
  /** The declared variables, in SI units. The simulator keeps them current. */
  readonly state: Float64Array;
  /** The declared scene variables. The simulator writes them at reset. */
  readonly scene: Float64Array;
  /** The action of the step in hand: one integer, or components clipped to the action space. */
  readonly action: Float64Array;
  /** The only source of randomness that a simulator may use. */
  readonly random: Random;
}

export interface Outcome {
  /** One of the task's `endings`. It takes the place of an out-of-bounds ending in the same step. */
  readonly ending?: string;
  /** Needed on every step where the task declares no reward. */
  readonly reward?: number;
}

/** The physics of one row. */
export interface Simulator<ResetOptions = Settings> {
  reset(options: ResetOptions): void;
  // biome-ignore lint/suspicious/noConfusingVoidType: a step with nothing to report need not have a return statement
  step(): Outcome | void;
  /** With a `view`: the row as it now stands. It changes nothing, and draws no random numbers. */
  draw?(): Drawing;
  /** With `memory: "saved"`: everything that the simulator holds beyond its `Row`, as numbers. */
  save?(): ArrayLike<number>;
  /** Called after the `Row` has been restored, possibly on a simulator that was never reset. */
  load?(saved: Float64Array): void;
}

export interface Plugin<
  Options extends SettingSpecs = SettingSpecs,
  Physics extends SettingSpecs = SettingSpecs,
  Reset extends SettingSpecs = SettingSpecs,
> {
  readonly id: string;
  /** The id of a plugin that is this one with other defaults. Under the same settings, the two share their dreams. */
  readonly variantOf?: string;
  /** Settings that change the task or the spaces. Both halves see them. */
  readonly options?: Options;
  /** Settings that change the physics. The description never sees them. */
  readonly physics?: Physics;
  readonly resetOptions?: Reset;
  /** Says what is wrong with a combination of reset options, if anything. */
  checkResetOptions?(options: SettingValues<Reset>): string | undefined;
  /**
   * What a simulator remembers beyond its `Row`:
   * - `none`: nothing. It gets snapshots, and can be reset to any state.
   * - `saved`: what `save` returns. It gets snapshots.
   * - left out: unknown. It gets neither.
   */
  readonly memory?: "none" | "saved";
  describe(options: SettingValues<Options>): Description;
  simulate(row: Row, settings: SettingValues<Options> & SettingValues<Physics>): Simulator<SettingValues<Reset>>;
}

/** Infers the types of a plugin's settings. A plain object works as well. */
export function definePlugin<
  Options extends SettingSpecs = Record<never, never>,
  Physics extends SettingSpecs = Record<never, never>,
  Reset extends SettingSpecs = Record<never, never>,
>(plugin: Plugin<Options, Physics, Reset>): Plugin {
  return plugin as unknown as Plugin;
}
