/** Episode logic, written once for real and imagined worlds: the checks of each call, seeding and snapshots. ./stepper.ts takes the steps. */

import {
  checkFinite,
  checkFlag,
  checkForecast,
  checkLength,
  checkMakeOptions,
  checkMask,
  checkRenderOptions,
  checkRolloutActions,
  hasEnded,
  notStarted,
  requireCapability,
  seedsOf,
} from "../../protocol/arguments.ts";
import type {
  AutoresetMode,
  BatchEnv,
  GivenState,
  MakeOptions,
  Observed,
  Past,
  PieceOptions,
  ResetOptions,
  Rollout,
  Situation,
  Stepped,
  Work,
} from "../../protocol/batch-env.ts";
import { LucidError, messageOf } from "../../protocol/errors.ts";
import type { Forecast, ForecastOptions } from "../../protocol/forecast.ts";
import type { Rendered, RenderOptions } from "../../protocol/frames.ts";
import { checkDrawnLatent } from "../../protocol/latent.ts";
import type { Capability, EnvSpec, NumberArray } from "../../protocol/spec.ts";
import { actionScreen } from "./action-screen.ts";
import type { Description } from "./description.ts";
import { checkGivenState } from "./given-state.ts";
import { History } from "./history.ts";
import { copyRow, rolloutLike, steppedArrays } from "./results.ts";
import { packSnapshot, unpackSnapshot } from "./snapshot.ts";
import { specOf } from "./spec.ts";
import { Stepper } from "./stepper.ts";
import { NO_ENDING, type WorldSource } from "./world.ts";

export class Episodes implements BatchEnv {
  readonly spec: EnvSpec;
  readonly rows: number;
  readonly autoreset: AutoresetMode;
  readonly outputs: readonly string[];

  private readonly firstRow: number;
  private readonly source: WorldSource;
  private readonly stepper: Stepper;
  private readonly checkActions: (actions: ArrayLike<number>) => void;
  private phase: "unstarted" | "running" | "closed" = "unstarted";

  constructor(description: Description, source: WorldSource, options: MakeOptions & PieceOptions = {}) {
    const spec = specOf(description, source);
    checkMakeOptions(options, spec);
    this.spec = { ...spec, maxEpisodeSteps: options.maxEpisodeSteps ?? spec.maxEpisodeSteps };
    this.rows = options.rows ?? 1;
    this.autoreset = options.autoreset ?? "next-step";
    this.outputs = [...new Set(options.outputs)];
    this.firstRow = options.firstRow ?? 0;
    this.source = source;
    this.checkActions = actionScreen(spec.actionSpace, this.rows);
    const resolved = { ...options, rows: this.rows, autoreset: this.autoreset, outputs: this.outputs };
    this.stepper = this.guarded(() => new Stepper(description, source, this.spec, resolved));
  }

  reset({ seed, mask, state, scene, options = {}, ...past }: ResetOptions = {}): Observed {
    const { rows, stepper } = this;
    const { layout, batch, world, stepped } = stepper;
    this.requireOpen();
    const seeds = seedsOf(seed, rows, this.firstRow);
    const resolved = this.source.resetOptions(options);
    if (mask !== undefined) checkMask(mask, rows);
    if (mask !== undefined && Array.from(mask).includes(0)) this.requireRunning();
    this.checkState({ state, mask, ...past });
    if (scene !== undefined) this.requireCapability("state", "start in a given scene", "scene");
    if (scene !== undefined) checkFinite("scene", scene, rows, layout.sceneWidth);

    const given = [state && layout.statesOf(state), scene && Float64Array.from(scene)];
    return this.guarded(() => {
      for (let row = 0; row < rows; row++) {
        if (mask?.[row] === 0) continue;
        const rowSeed = seeds[row];
        if (rowSeed !== null) batch.random[row].seed(rowSeed);
        stepper.begin(row, resolved);
        stepped.terminated[row] = stepped.truncated[row] = 0;
        if (given[0]) copyRow([given[0]], [batch.state], row, rows);
        if (given[1]) copyRow([given[1]], [batch.scene], row, rows);
        if (state || scene) world.place?.(row);
      }
      if (state) this.takePast(past, mask);
      return this.observeAll();
    });
  }

  checkState(given: GivenState): void {
    if (given.state !== undefined) this.requireCapability("state", "start from a given state", "state");
    checkGivenState(given, this.spec, this.stepper.layout, this.rows, this.firstRow);
  }

  step(actions: ArrayLike<number>): Stepped {
    this.checkActions(actions);
    this.requireSteppable();
    this.advance(actions, 0);
    return this.stepper.stepped;
  }

  rollout(actions: ArrayLike<number>): Rollout {
    const work = this.rollOutSlowly(actions);
    for (;;) {
      const { done, value } = work.next();
      if (done) return value;
    }
  }

  *rollOutSlowly(actions: ArrayLike<number>): Work<Rollout> {
    const steps = yield* checkRolloutActions(actions, this.spec.actionSpace, this.rows);
    this.requireSteppable();
    const { batch, stepped } = this.stepper;
    const rollout = rolloutLike(stepped, steps);
    const [from, to] = [steppedArrays(stepped), steppedArrays(rollout)];
    for (let step = 0; step < steps; step++) {
      for (let row = 0; row < this.rows; row++) {
        if (this.autoreset !== "disabled" || batch.moving[row]) rollout.length[row]++;
      }
      this.advance(actions, step * batch.action.length);
      for (const [i, array] of from.entries()) to[i].set(array, step * array.length);
      yield;
    }
    return rollout;
  }

  forecast(actions: ArrayLike<number>, options: ForecastOptions = {}): Forecast {
    const { forecast } = this.source;
    this.requireOpen();
    if (!forecast)
      throw new LucidError(
        "unsupported",
        `${this.spec.id} is real: imagine it, and ask the dream for a forecast`,
        "env",
      );
    return forecast(this.situation(), actions, checkForecast(actions, options, this.spec.actionSpace, this.rows));
  }

  snapshot(): Uint8Array {
    this.requireCapability("snapshot", "take snapshots");
    this.requireRunning();
    return packSnapshot(this.identity(), [...this.savedArrays(), ...this.guarded(() => this.stepper.world.save())]);
  }

  restore(snapshot: Uint8Array): Observed {
    this.requireCapability("snapshot", "restore snapshots");
    const lists = unpackSnapshot(this.identity(), snapshot);
    const arrays = this.savedArrays();
    for (const [i, array] of arrays.entries()) array.set(lists[i]);
    return this.guarded(() => {
      this.stepper.world.load(lists.slice(arrays.length));
      return this.observeAll();
    });
  }

  render(options: RenderOptions = {}): Rendered {
    this.requireCapability("render", "draw itself");
    checkRenderOptions(options, this.spec, this.rows);
    checkDrawnLatent(options, this.spec);
    this.requireRunning();
    return this.guarded(() => this.stepper.pictures.render(options));
  }

  situation(withHistory = false): Situation {
    this.requireRunning();
    const { batch, world, stepped, elapsed, history } = this.stepper;
    return {
      state: batch.state.slice(),
      scene: batch.scene.slice(),
      elapsed: elapsed.slice(),
      ending: batch.ending.slice(),
      truncated: stepped.truncated.map((flag, row) => (batch.moving[row] ? 0 : flag)),
      ...(world.hidden && { hidden: world.hidden.slice() }),
      ...(withHistory && history && { history: history.read() }),
    };
  }

  enter(situation: Situation, seed?: ResetOptions["seed"]): Observed {
    const { state, scene, elapsed, ending, truncated, hidden, history } = situation;
    const { layout, batch, world, stepped } = this.stepper;
    this.requireCapability("state", "start from a given state", "state");
    checkFinite("state", state, this.rows, layout.stateWidth);
    checkFinite("scene", scene, this.rows, layout.sceneWidth);
    for (const [i, { name, kind }] of layout.variables.entries()) {
      for (let row = 0; kind === "flag" && row < this.rows; row++)
        checkFlag(name, state[row * layout.stateWidth + i], this.firstRow + row);
    }
    if (hidden && world.hidden) checkLength("hidden", hidden, this.rows, world.hidden.length / this.rows);
    this.reset({ seed });
    batch.state.set(state);
    batch.scene.set(scene);
    this.stepper.elapsed.set(elapsed);
    stepped.terminated.set(ending.map((code) => (code === NO_ENDING ? 0 : 1)));
    stepped.truncated.set(truncated);
    return this.guarded(() => {
      for (let row = 0; row < this.rows; row++) {
        batch.ending[row] = ending[row];
        batch.moving[row] = ending[row] || truncated[row] ? 0 : 1;
        world.place?.(row);
        if (history) this.stepper.history?.write(row, history);
      }
      if (this.source.hidden) world.hidden?.set(hidden ?? this.source.hidden.estimate(situation));
      return this.observeAll();
    });
  }

  close(): void {
    this.phase = "closed";
  }

  /** The rows in `mask` have just been given a state. What it does not show is estimated from the steps that led up to it. */
  private takePast(past: Past, mask: ArrayLike<number> | undefined): void {
    const { rows, source } = this;
    const { layout, world, batch } = this.stepper;
    const steps = Math.max(source.hidden?.historySteps ?? 0, this.stepper.history?.steps ?? 0);
    if (steps === 0) return;
    const history = past.pastActions && History.given(layout, this.spec.actionSpace, rows, steps, past).read();
    const elapsed = new Int32Array(rows);
    const estimates = source.hidden?.estimate({ state: batch.state, scene: batch.scene, elapsed, history });
    for (let row = 0; row < rows; row++) {
      if (mask?.[row] === 0) continue;
      if (history) this.stepper.history?.write(row, history);
      if (estimates && world.hidden) copyRow([estimates], [world.hidden], row, rows);
    }
  }

  private advance(actions: ArrayLike<number>, offset: number): void {
    this.guarded(() => this.stepper.advance(actions, offset));
    this.phase = "running";
  }

  private observeAll(): Observed {
    this.stepper.refresh();
    this.phase = "running";
    return this.stepper.observer.observed;
  }

  /** A world that fails may have stopped half-way, so the environment then needs a full reset or a restore. */
  private guarded<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      this.phase = "unstarted";
      const failure = new LucidError("env_failed", `${this.spec.id} failed: ${messageOf(error)}`);
      throw Object.assign(failure, { cause: error });
    }
  }

  private savedArrays(): (NumberArray | Uint32Array)[] {
    const { batch, stepped, elapsed, history } = this.stepper;
    return [
      batch.state,
      batch.scene,
      batch.randomWords,
      elapsed,
      batch.moving,
      batch.ending,
      stepped.terminated,
      stepped.truncated,
      ...(history?.arrays ?? []),
    ];
  }

  private identity(): string {
    const { id, settings, maxEpisodeSteps } = this.spec;
    const { history } = this.stepper;
    const kept = history ? [history.steps] : [];
    return JSON.stringify([id, settings, maxEpisodeSteps, this.rows, this.autoreset, this.source.fingerprint, ...kept]);
  }

  private requireOpen(): void {
    if (this.phase === "closed") throw new LucidError("unknown_handle", `this ${this.spec.id} is closed`, "env");
  }

  private requireRunning(): void {
    this.requireOpen();
    if (this.phase === "unstarted") throw notStarted(this.spec.id);
  }

  private requireSteppable(): void {
    this.requireRunning();
    const row = this.autoreset === "disabled" ? this.stepper.batch.moving.indexOf(0) : -1;
    if (row >= 0) throw hasEnded(this.firstRow + row);
  }

  private requireCapability(capability: Capability, doing: string, field?: string): void {
    this.requireOpen();
    requireCapability(this.spec, capability, doing, field);
  }
}
