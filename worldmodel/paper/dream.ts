/** The paper's model as an environment. Its episodes begin with frames, and its own heads give rewards and endings. */
import { type Description, endingNames, endingsOf } from "../../envs/description.ts";
import { Episodes } from "../../envs/episodes.ts";
import { Layout } from "../../envs/layout.ts";
import { staleness } from "../../envs/schema.ts";
import { specOf } from "../../envs/spec.ts";
import type { Batch, World, WorldSource } from "../../envs/world.ts";
import { choose, softmax } from "../../numerics/softmax.ts";
import type { Engine } from "../../numerics/tensorflow.ts";
import type { BatchEnv, MakeOptions } from "../../protocol/batch-env.ts";
import { invalid } from "../../protocol/errors.ts";
import { sizeOf } from "../../protocol/frames.ts";
import type { EnvSpec } from "../../protocol/spec.ts";
import { encodeFrames } from "./fit.ts";
import { MOST_STARTS, type PaperModel, paperFingerprint } from "./model.ts";
import { resampler } from "./resample.ts";
import { Stepper } from "./stepper.ts";
import { LATENTS } from "./vae.ts";

class LatentWorld implements World {
  private readonly model: PaperModel;
  private readonly batch: Batch;
  private readonly stepper: Stepper;
  private readonly isFlag: readonly boolean[];
  private readonly chances: Float64Array;

  constructor(model: PaperModel, batch: Batch) {
    this.model = model;
    this.batch = batch;
    this.stepper = new Stepper(model, batch.rows);
    this.isFlag = new Layout(model.structure).variables.map(({ kind }) => kind === "flag");
    this.chances = new Float64Array(model.endings.length);
  }

  start(row: number): void {
    const { starts, startCount, scales } = this.model;
    const start = this.batch.random[row].integer(0, startCount);
    this.stepper.forget(row);
    this.stepper.see(row, starts, start);
    this.setState(row, (i) => scales[i].mean + scales[i].deviation * starts[start * LATENTS + i]);
  }

  advance(): void {
    const { rows, action, moving, random, ending, reward } = this.batch;
    const { endings, scales } = this.model;
    const output = this.stepper.step(action, moving);
    const states = this.stepper.states("readout");
    for (let row = 0; row < rows; row++) {
      if (!moving[row]) continue;
      this.setState(row, (i) => states[row * scales.length + i]);
      const logits = (row * output.length) / rows + LATENTS;
      softmax(output, logits, endings.length, this.chances);
      ending[row] = choose(this.chances, endings.length, random[row].random());
      const { mean, deviation } = endings[ending[row]].reward;
      reward[row] = mean + deviation * output[logits + endings.length + ending[row]];
    }
  }

  save(): ArrayLike<number>[] {
    return [this.stepper.memory];
  }

  load([memory]: readonly Float64Array[]): void {
    this.stepper.memory.set(memory);
  }

  private setState(row: number, read: (variable: number) => number): void {
    for (const [i, isFlag] of this.isFlag.entries())
      this.batch.views.state[row][i] = isFlag ? +(read(i) > 0.5) : read(i);
  }
}

export class PaperDream {
  readonly model: PaperModel;
  readonly spec: EnvSpec;
  private readonly description: Description;
  private readonly source: WorldSource;

  /** `declared` is the real environment's description. Of its task, only the time limit and the endings' names are used. */
  constructor(id: string, model: PaperModel, declared: Description) {
    const { env, settings } = model.origin;
    const sameEndings = `${model.endings.map(({ name }) => name)}` === `${endingNames(declared.task)}`;
    const stale = sameEndings ? staleness(model.structure, declared) : "task";
    if (stale) throw new Error(`${env} now declares another ${stale} than ${id} was fitted on: fit it again`);
    this.model = model;
    this.description = { ...declared, task: { endings: endingsOf(declared.task) } };
    this.source = {
      id,
      kind: "dream",
      settings,
      fingerprint: paperFingerprint(model),
      capabilities: ["snapshot"],
      outputs: [],
      resetOptions(given) {
        const [name] = Object.keys(given);
        if (name === undefined) return given;
        throw invalid(`options.${name}`, `is not for ${id}, which starts from recorded frames`);
      },
      create: (batch) => new LatentWorld(model, batch),
    };
    this.spec = specOf(this.shown(), this.source);
  }

  make(options: MakeOptions = {}): BatchEnv {
    const { id, settings } = this.spec;
    const changed = Object.entries(options.settings ?? {}).find(([name, value]) => settings[name] !== value);
    if (changed) throw invalid(`settings.${changed[0]}`, `is ${changed[1]}, which ${id} was not fitted with`);
    if (Object.keys(options.whatIf ?? {}).length > 0) throw invalid("whatIf", `needs equations, and ${id} has none`);
    return new Episodes(this.shown(), this.source, options);
  }

  /** The same dream, with each episode beginning at one of these small frames in place of the recorded ones. */
  startingFrom(engine: Engine, frames: readonly Uint8Array[]): PaperDream {
    const { model } = this;
    if (frames.length < 1 || frames.length > MOST_STARTS || frames.some((frame) => sizeOf(frame, 1) !== "small")) {
      throw invalid("frames", `must be 1 to ${MOST_STARTS} frames of 80 by 120`);
    }
    const starts = encodeFrames(engine, model, frames.map(resampler(model.shape)));
    return new PaperDream(this.spec.id, { ...model, starts, startCount: frames.length }, this.description);
  }

  /** The scene is somewhere in the latent, and has no names there. */
  private shown(): Description {
    return { ...this.description, scene: undefined };
  }
}
