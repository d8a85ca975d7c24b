/** The ops on one connection's environments. Every limit is checked before the work it bounds. */
import { type ArrayInput, readArray, readShaped, valuesShaped, writeArray } from "../protocol/arrays.ts";
import type { BatchEnv, Catalogue } from "../protocol/batch-env.ts";
import type { Encoding } from "../protocol/codec.ts";
import { invalid, LucidError } from "../protocol/errors.ts";
import { renderedShape } from "../protocol/frames.ts";
import { enforce, type Limits } from "../protocol/limits.ts";
import type { Results, WireMade } from "../protocol/messages.ts";
import type { RequestOf } from "../protocol/requests.ts";
import {
  bytesOfArray,
  bytesPerStep,
  type ResultLayout,
  writeObserved,
  writeRollout,
  writeStepped,
} from "../protocol/results.ts";
import { actionShape, widthOf } from "../protocol/spec.ts";
import { type Holdings, hasPictures } from "./holdings.ts";
import { signed, verified } from "./signing.ts";

/** Room in a `restore` request for everything but its snapshot. */
const ENVELOPE_BYTES = 128;

function shaped(input: ArrayInput | undefined, shape: readonly number[], field: string): ArrayLike<number> | undefined {
  return input === undefined ? undefined : readShaped(input, shape, field);
}

export class Environments {
  private readonly catalogue: Catalogue;
  private readonly limits: Limits;
  private readonly holdings: Holdings;

  constructor(catalogue: Catalogue, limits: Limits, holdings: Holdings) {
    this.catalogue = catalogue;
    this.limits = limits;
    this.holdings = holdings;
  }

  make(request: RequestOf<"make">, encoding: Encoding): Results["make"] {
    const { name, rows = 1, settings, autoreset = "next-step", outputs = [], maxEpisodeSteps, whatIf } = request;
    this.requireRoom(name, { rows, autoreset, outputs }, encoding, "rows");
    return this.adopt(this.catalogue.make(name, { rows, settings, autoreset, outputs, maxEpisodeSteps, whatIf }));
  }

  imagine(request: RequestOf<"imagine">, encoding: Encoding): Results["imagine"] {
    const { dream, seed, outputs, whatIf, latent } = request;
    const source = this.holdings.env(request.env);
    const { spec, rows, autoreset } = source;
    const layout = { rows, autoreset, outputs: outputs ?? source.outputs };
    this.requireRoom(dream ?? (spec.kind === "dream" ? spec.id : `dream/${spec.id}`), layout, encoding, "env");
    const { env, observed } = this.catalogue.imagine(source, { dream, seed, outputs, whatIf, latent });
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
    const actions = readShaped(request.actions, actionShape(env.spec, env.rows), "actions");
    return writeStepped(env.step(actions), env.spec, [env.rows], encoding);
  }

  rollout(request: RequestOf<"rollout">, encoding: Encoding): Results["rollout"] {
    const env = this.holdings.env(request.env);
    const given = readArray(request.actions, "actions");
    const perStep = actionShape(env.spec, env.rows);
    const steps = given.values.length / (env.rows * widthOf(env.spec.actionSpace));
    if (!Number.isInteger(steps) || steps === 0) {
      throw invalid("actions", `must have the shape [steps,${perStep}] with 1 step or more, not [${given.shape}]`);
    }
    const actions = valuesShaped(given, [steps, ...perStep], "actions");
    enforce(this.limits, "rolloutWork", steps * env.rows, "actions");
    enforce(this.limits, "replyBytes", steps * bytesPerStep(env, encoding), "actions");
    return writeRollout(env.rollout(actions), env.spec, encoding);
  }

  /** A snapshot's size is known only once it is taken. One that could not be sent back is of no use. */
  snapshot(request: RequestOf<"snapshot">, encoding: Encoding): Results["snapshot"] {
    const snapshot = signed(this.holdings.env(request.env).snapshot());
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

  render({ env: handle, size, part, masks, row }: RequestOf<"render">, encoding: Encoding): Results["render"] {
    const env = this.holdings.env(handle);
    const { id, capabilities, parts = [] } = env.spec;
    if (!capabilities.includes("render")) throw new LucidError("unsupported", `${id} cannot render`, "env");
    const options = { size, part, masks, row };
    const bytes = bytesOfArray("uint8", renderedShape(options, env.rows, parts.length), encoding);
    enforce(this.limits, "replyBytes", bytes, row === undefined ? "row" : "size");
    const { data, shape } = env.render(options);
    return { image: writeArray(data, shape, encoding) };
  }

  /** An environment that was made in one encoding may be too large for the other. */
  private findForReply(handle: number, encoding: Encoding): BatchEnv {
    const env = this.holdings.env(handle);
    enforce(this.limits, "replyBytes", bytesPerStep(env, encoding), "env");
    return env;
  }

  private requireRoom(id: string, layout: Omit<ResultLayout, "spec">, encoding: Encoding, field: string): void {
    this.holdings.requireRoom(layout.rows, hasPictures(layout.outputs), field);
    const spec = this.catalogue.list().find((listed) => listed.id === id);
    if (spec) enforce(this.limits, "replyBytes", bytesPerStep({ ...layout, spec }, encoding), field);
  }

  private adopt(env: BatchEnv): WireMade {
    const { spec, rows, autoreset, outputs } = env;
    return { env: this.holdings.add({ kind: "env", item: env }), spec, rows, autoreset, outputs };
  }
}
