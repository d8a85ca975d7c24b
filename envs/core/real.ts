/** Turns a plugin into a real environment: one simulator for each row. */
import type { BatchEnv, MakeOptions, PieceOptions } from "../../protocol/batch-env.ts";
import { invalid } from "../../protocol/errors.ts";
import type { Capability, EnvSpec, Settings } from "../../protocol/spec.ts";
import { checkDrawing } from "../render/drawing.ts";
import { movedDrawing, type Values } from "../render/moved.ts";
import { ShapePainter } from "../render/painter.ts";
import { type Description, endingsOf, type View } from "./description.ts";
import { Episodes } from "./episodes.ts";
import { stepKernel } from "./expression-step.ts";
import { Layout } from "./layout.ts";
import type { Plugin, Simulator } from "./plugin.ts";
import { resolveSettings, type SettingSpecs, type SettingValues } from "./settings.ts";
import { specOf } from "./spec.ts";
import { type Batch, FIRST_DECLARED_ENDING, type Painter, type World, type WorldSource } from "./world.ts";

/** Settings that have passed `resolveSettings`, as a plugin of unknown type takes them. */
type Checked = SettingValues<SettingSpecs>;

const CAPABILITIES: Record<NonNullable<Plugin["memory"]> | "unknown", Capability[]> = {
  none: ["snapshot", "state"],
  saved: ["snapshot"],
  unknown: [],
};

function refusePromise(call: string, result: unknown): void {
  if (!(result instanceof Promise)) return;
  // Nothing else will see it, and an unhandled rejection ends the process.
  result.catch(() => {});
  throw new Error(`its ${call} returned a promise, and a simulator cannot be async`);
}

/** A Gymnasium habit such as `terminated: true` would otherwise be ignored, and the episode would go on. */
function checkOutcome(outcome: object): void {
  refusePromise("step", outcome);
  // An arrow function may well end in `state.fill(0)`.
  if (ArrayBuffer.isView(outcome)) return;
  for (const key in outcome) {
    if (key === "ending" || key === "reward") continue;
    const returned = Array.isArray(outcome) ? "an array" : `"${key}"`;
    throw new Error(`its step returned ${returned}: it writes to state, and may return only { ending, reward }`);
  }
}

class Simulators implements World {
  readonly painter?: (latent?: Values) => Painter;

  private readonly batch: Batch;
  private readonly simulators: readonly Simulator<Checked>[];
  private readonly endings: readonly string[];
  private readonly reportsReward: boolean;
  private readonly saves: boolean;
  /** Each simulator's `step`, as it was made. */
  private readonly steps: readonly object[];
  /** Moves every row at once, while those are the steps and they are expressions. */
  private stepAll: (() => unknown) | undefined;

  constructor(plugin: Plugin, description: Description, settings: Settings, batch: Batch) {
    const { task, view } = description;
    const { state, scene, action } = batch.views;
    this.batch = batch;
    this.endings = endingsOf(task);
    this.reportsReward = task?.reward === undefined;
    this.saves = plugin.memory === "saved";
    this.simulators = batch.random.map((random, row) =>
      plugin.simulate({ state: state[row], scene: scene[row], action: action[row], random }, settings as Checked),
    );
    this.steps = this.simulators.map(({ step }) => step);
    const kernel = this.reportsReward ? undefined : stepKernel(this.steps, batch);
    this.stepAll = kernel?.bind(batch.ports(), 0, batch.rows);
    if (this.saves && !(this.simulators[0].save && this.simulators[0].load)) {
      throw new Error('its memory is "saved", so its simulator needs save and load');
    }
    if (view) {
      if (typeof this.simulators[0].draw !== "function")
        throw new Error("it declares a view, so its simulator needs draw");
      this.painter = (latent) => this.painterOf(description, view, latent);
    }
  }

  start(row: number, options: Settings): void {
    refusePromise("reset", this.simulators[row].reset(options as Checked));
    this.noticeNewStep(row);
  }

  /** A simulator may take another step when it is reset or loaded, as one does that draws its settings for each episode. */
  private noticeNewStep(row: number): void {
    if (this.simulators[row].step !== this.steps[row]) this.stepAll = undefined;
  }

  advance(): void {
    if (this.stepAll) this.stepAll();
    else this.stepEach();
  }

  private stepEach(): void {
    const { simulators, reportsReward } = this;
    const { rows, moving, reward, ending } = this.batch;
    for (let row = 0; row < rows; row++) {
      if (!moving[row]) continue;
      const outcome = simulators[row].step();
      if (outcome) checkOutcome(outcome);
      if (reportsReward) {
        if (outcome?.reward === undefined) throw new Error("its task declares no reward, and its step returned none");
        reward[row] = outcome.reward;
      }
      if (outcome?.ending !== undefined) ending[row] = this.codeOf(outcome.ending);
    }
  }

  save(): ArrayLike<number>[] {
    return this.saves ? this.simulators.map((simulator) => simulator.save?.() ?? []) : [];
  }

  load(saved: readonly Float64Array[]): void {
    for (const [row, memory] of saved.entries()) {
      this.simulators[row].load?.(memory);
      this.noticeNewStep(row);
    }
  }

  private painterOf(description: Description, view: View, latent: Values | undefined): Painter {
    const { state, scene } = this.batch.views;
    const layout = new Layout(description);
    return new ShapePainter(description, view, (row) => {
      const drawing = this.simulators[row].draw?.();
      if (!latent) return drawing;
      const values = [...state[row], ...scene[row]];
      const own = Object.fromEntries([...layout.variables, ...layout.scene].map(({ name }, i) => [name, values[i]]));
      return movedDrawing(checkDrawing(drawing, view), view, own, { ...own, ...latent });
    });
  }

  private codeOf(ending: string): number {
    const index = this.endings.indexOf(ending);
    if (index < 0) throw new Error(`its step returned the ending "${ending}", which task.endings does not list`);
    return FIRST_DECLARED_ENDING + index;
  }
}

/** Every setting of the plugin, with `given` in place of the defaults. */
export function settingsOf(plugin: Plugin, given: Settings = {}): Settings {
  return resolveSettings({ ...plugin.options, ...plugin.physics }, given, "settings");
}

/** The plugin's description under `settings`. The settings of its physics are kept from it. */
export function describe(plugin: Plugin, settings: Settings = {}): Description {
  const all = settingsOf(plugin, settings);
  const options = Object.fromEntries(Object.keys(plugin.options ?? {}).map((name) => [name, all[name]]));
  return plugin.describe(options as Checked);
}

function sourceOf(plugin: Plugin, description: Description, given: Settings | undefined): WorldSource {
  const settings = settingsOf(plugin, given);
  return {
    id: plugin.id,
    kind: "real",
    settings,
    capabilities: [...CAPABILITIES[plugin.memory ?? "unknown"], ...(description.view ? ["render" as const] : [])],
    outputs: [],
    resetOptions(givenOptions) {
      const options = resolveSettings(plugin.resetOptions ?? {}, givenOptions, "options");
      const problem = plugin.checkResetOptions?.(options as Checked);
      if (problem) throw invalid("options", `are invalid: ${problem}`);
      return options;
    },
    create: (batch) => new Simulators(plugin, description, settings, batch),
  };
}

export function realSpec(plugin: Plugin): EnvSpec {
  const description = describe(plugin);
  return specOf(description, sourceOf(plugin, description, {}));
}

export function makeReal(plugin: Plugin, options: MakeOptions & PieceOptions = {}): BatchEnv {
  if (Object.keys(options.whatIf ?? {}).length > 0) {
    throw invalid("whatIf", `is for a dream's learned constants: give ${plugin.id} settings instead`);
  }
  const description = describe(plugin, options.settings);
  return new Episodes(description, sourceOf(plugin, description, options.settings), options);
}
