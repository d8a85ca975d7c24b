/** A dream: a world model served as an environment, under the task that the real environment declares. */
import { type Description, endingsOf } from "../envs/description.ts";
import { Episodes, quantitiesOutput, specOf } from "../envs/episodes.ts";
import { Layout } from "../envs/layout.ts";
import type { WorldSource } from "../envs/world.ts";
import type { BatchEnv, MakeOptions } from "../protocol/batch-env.ts";
import { invalid } from "../protocol/errors.ts";
import type { Explanation } from "../protocol/explanation.ts";
import type { EnvSpec, Settings } from "../protocol/spec.ts";
import { explain } from "./explain.ts";
import { ImaginedWorld } from "./imagined-world.ts";
import type { WorldModel } from "./model.ts";
import { fingerprintOf } from "./model-file.ts";
import { widenStarts } from "./starts.ts";

export class Dream {
  readonly model: WorldModel;
  readonly spec: EnvSpec;
  private readonly description: Description;
  private readonly source: WorldSource;

  /** `declared` is the real environment's description. It supplies the task, which a file cannot hold. */
  constructor(id: string, model: WorldModel, declared: Description) {
    const { env, settings } = model.origin;
    const { variables } = new Layout(model.structure);
    const names = (list: readonly { name: string }[]): string => list.map(({ name }) => name).join();
    if (
      names(variables) !== names(new Layout(declared).variables) ||
      names(model.endings) !== endingsOf(declared.task).join() ||
      !(model.reward ?? declared.task?.reward)
    ) {
      throw new Error(`${env} now declares other variables or another task than ${id} was fitted on: fit it again`);
    }
    this.model = model;
    this.description = { ...declared, ...model.structure };
    this.source = {
      id,
      kind: "dream",
      settings,
      fingerprint: fingerprintOf(model),
      capabilities: ["snapshot", "state"],
      outputs: [quantitiesOutput("uncertainty", variables)],
      resetOptions(given) {
        const [name] = Object.keys(given);
        if (name === undefined) return given;
        throw invalid(
          `options.${name}`,
          "is not for a dream, which has learned where to start: give it a state instead",
        );
      },
      create: (batch, outputs) => new ImaginedWorld(model, batch, outputs),
    };
    this.spec = specOf(this.description, this.source);
  }

  make(options: MakeOptions = {}): BatchEnv {
    this.checkSettings(options.settings ?? {});
    return new Episodes(this.description, this.source, options);
  }

  /** The same dream with its start states spread `factor` times as widely. */
  widened(factor: number): Dream {
    const starts = widenStarts(this.model.starts, new Layout(this.model.structure), factor);
    return new Dream(this.spec.id, { ...this.model, starts }, this.description);
  }

  explain(): Explanation {
    return explain(this.model, this.description);
  }

  /** A dream has the physics that it was fitted on, and no other. */
  private checkSettings(given: Settings): void {
    const { id, settings } = this.spec;
    for (const [name, value] of Object.entries(given)) {
      if (!Object.hasOwn(settings, name)) {
        throw invalid(`settings.${name}`, `is unknown: ${id} has ${Object.keys(settings).join(", ") || "no settings"}`);
      }
      if (settings[name] !== value) {
        const remedy = `fit a model with --set ${name}=${value} to dream of that`;
        throw invalid(`settings.${name}`, `is ${value}, but ${id} was fitted with ${settings[name]}: ${remedy}`);
      }
    }
  }
}
