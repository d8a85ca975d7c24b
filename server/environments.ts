/** The environments of one connection, and the limits on them. Every limit is checked before the work it bounds. */
import { type ArrayInput, readArray, valuesShaped } from "../protocol/arrays.ts";
import type { BatchEnv, Catalogue } from "../protocol/batch-env.ts";
import type { Encoding } from "../protocol/codec.ts";
import { invalid, LucidError } from "../protocol/errors.ts";
import { enforce, type Limits } from "../protocol/limits.ts";
import type { Results, WireMade } from "../protocol/messages.ts";
import type { RequestOf } from "../protocol/requests.ts";
import { bytesPerStep, type ResultLayout, writeObserved, writeRollout, writeStepped } from "../protocol/results.ts";
import { widthOf } from "../protocol/spec.ts";
import { signed, verified } from "./signing.ts";

/** Room in a `restore` request for everything but its snapshot. */
const ENVELOPE_BYTES = 128;

function shaped(input: ArrayInput | undefined, shape: readonly number[], field: string): ArrayLike<number> | undefined {
  return input === undefined ? undefined : valuesShaped(readArray(input, field), shape, field);
}

/** The shape of one step's actions. */
function actionShape({ rows, spec: { actionSpace } }: BatchEnv): number[] {
  return actionSpace.type === "discrete" ? [rows] : [rows, widthOf(actionSpace)];
}

export class Environments {
  private readonly catalogue: Catalogue;
  private readonly limits: Limits;
  private readonly open = new Map<number, BatchEnv>();
  /** Handles are never used twice, so a stale one cannot reach a newer environment. */
  private lastHandle = 0;

  constructor(catalogue: Catalogue, limits: Limits) {
    this.catalogue = catalogue;
    this.limits = limits;
  }

  get handles(): number[] {
    return [...this.open.keys()];
  }

  make(request: RequestOf<"make">, encoding: Encoding): Results["make"] {
    const { name, rows = 1, settings, autoreset = "next-step", outputs = [], maxEpisodeSteps } = request;
    this.requireRoom(name, { rows, autoreset, outputs }, encoding, "rows");
    return this.adopt(this.catalogue.make(name, { rows, settings, autoreset, outputs, maxEpisodeSteps }));
  }

  imagine({ env: handle, dream, seed, outputs }: RequestOf<"imagine">, encoding: Encoding): Results["imagine"] {
    const source = this.find(handle);
    const { spec, rows, autoreset } = source;
    const layout = { rows, autoreset, outputs: outputs ?? source.outputs };
    this.requireRoom(dream ?? (spec.kind === "dream" ? spec.id : `dream/${spec.id}`), layout, encoding, "env");
    const { env, observed } = this.catalogue.imagine(source, { dream, seed, outputs });
    return { ...this.adopt(env), ...writeObserved(observed, env.spec, [rows], encoding) };
  }

  reset(request: RequestOf<"reset">, encoding: Encoding): Results["reset"] {
    const env = this.findForReply(request.env, encoding);
    const { spec, rows } = env;
    const sceneShape = spec.outputs.find(({ name }) => name === "scene")?.shape ?? [0];
    const observed = env.reset({
      seed: request.seed,
      mask: shaped(request.mask, [rows], "mask"),
      state: shaped(request.state, [rows, widthOf(spec.observationSpace)], "state"),
      scene: shaped(request.scene, [rows, ...sceneShape], "scene"),
      options: request.options,
    });
    return writeObserved(observed, spec, [rows], encoding);
  }

  step(request: RequestOf<"step">, encoding: Encoding): Results["step"] {
    const env = this.findForReply(request.env, encoding);
    const actions = valuesShaped(readArray(request.actions, "actions"), actionShape(env), "actions");
    return writeStepped(env.step(actions), env.spec, [env.rows], encoding);
  }

  rollout(request: RequestOf<"rollout">, encoding: Encoding): Results["rollout"] {
    const env = this.find(request.env);
    const given = readArray(request.actions, "actions");
    const steps = given.values.length / (env.rows * widthOf(env.spec.actionSpace));
    if (!Number.isInteger(steps) || steps === 0) {
      throw invalid(
        "actions",
        `must have the shape [steps,${actionShape(env)}] with 1 step or more, not [${given.shape}]`,
      );
    }
    const actions = valuesShaped(given, [steps, ...actionShape(env)], "actions");
    enforce(this.limits, "rolloutWork", steps * env.rows, "actions");
    enforce(this.limits, "replyBytes", steps * bytesPerStep(env, encoding), "actions");
    return writeRollout(env.rollout(actions), env.spec, encoding);
  }

  /** A snapshot's size is known only once it is taken. One that could not be sent back is of no use. */
  snapshot(request: RequestOf<"snapshot">, encoding: Encoding): Results["snapshot"] {
    const snapshot = signed(this.find(request.env).snapshot());
    const bytes = encoding === "json" ? 4 * Math.ceil(snapshot.length / 3) : snapshot.length;
    enforce(this.limits, "messageBytes", bytes + ENVELOPE_BYTES, "env");
    enforce(this.limits, "replyBytes", bytes, "env");
    return { snapshot };
  }

  restore(request: RequestOf<"restore">, encoding: Encoding): Results["restore"] {
    const env = this.findForReply(request.env, encoding);
    if (!env.spec.capabilities.includes("snapshot")) {
      throw new LucidError("unsupported", `${env.spec.id} cannot restore snapshots`, "env");
    }
    return writeObserved(env.restore(verified(request.snapshot)), env.spec, [env.rows], encoding);
  }

  close(handle: number): Results["close"] {
    const env = this.find(handle);
    this.open.delete(handle);
    env.close();
    return {};
  }

  private find(handle: number): BatchEnv {
    const env = this.open.get(handle);
    if (env) return env;
    throw new LucidError("unknown_handle", `env ${handle} is closed, or was not made on this connection`, "env");
  }

  /** An environment that was made in one encoding may be too large for the other. */
  private findForReply(handle: number, encoding: Encoding): BatchEnv {
    const env = this.find(handle);
    enforce(this.limits, "replyBytes", bytesPerStep(env, encoding), "env");
    return env;
  }

  private requireRoom(id: string, layout: Omit<ResultLayout, "spec">, encoding: Encoding, field: string): void {
    const rowsInUse = [...this.open.values()].reduce((sum, { rows }) => sum + rows, 0);
    enforce(this.limits, "rows", layout.rows, field);
    enforce(this.limits, "environments", this.open.size + 1);
    enforce(this.limits, "connectionRows", rowsInUse + layout.rows, field);
    const spec = this.catalogue.list().find((listed) => listed.id === id);
    if (spec) enforce(this.limits, "replyBytes", bytesPerStep({ ...layout, spec }, encoding), field);
  }

  private adopt(env: BatchEnv): WireMade {
    const { spec, rows, autoreset, outputs } = env;
    this.open.set(++this.lastHandle, env);
    return { env: this.lastHandle, spec, rows, autoreset, outputs };
  }
}
