/** Keeps a batch's observations, and the outputs that were asked for, in step with its state. */
import { writeExpressions } from "../../numerics/expression/compile.ts";
import { sinCos } from "../../numerics/wasm/elementary.ts";
import { compile, type KernelWriter } from "../../numerics/wasm/kernel.ts";
import type { Value } from "../../numerics/wasm/value.ts";
import type { Observed } from "../../protocol/batch-env.ts";
import type { Pictures } from "../render/pictures.ts";
import type { Layout } from "./layout.ts";
import type { Batch, World } from "./world.ts";

/** All that `writeObservation` reads of a layout. */
export const observationKey = ({ variables, derived, observationWidth }: Layout): string =>
  JSON.stringify([variables, derived, observationWidth]);

/**
 * Fills the port `observation` from the port `next`, and gives its values. `Layout.observe` is the reference implementation.
 */
export function writeObservation(
  writer: KernelWriter,
  layout: Layout,
  state = writer.port("next", layout.stateWidth).readAll(),
): Value[] {
  const { variables, derived, slots, sineSlots, observationWidth } = layout;
  const shown: Value[] = [];
  for (const [i, { observedAs, amplitudes = [1, 1], scale = 1, clip }] of variables.entries()) {
    if (observedAs) {
      const { sin, cos } = sinCos(writer, state[i]);
      shown[slots[i]] = cos.mul(amplitudes[0]);
      shown[sineSlots[i]] = sin.mul(amplitudes[1]);
    } else {
      const reading = state[i].div(scale);
      shown[slots[i]] = clip ? reading.max(clip[0] ?? -Infinity).min(clip[1] ?? Infinity) : reading;
    }
  }
  const values = writeExpressions(writer, layout.derivedExpressions(), (name) => state[layout.indexOf(name)]);
  for (const [k, { at }] of derived.entries()) shown[at] = values[k];
  writer.port("observation", observationWidth, "f32").writeAll(shown);
  return shown;
}

export interface Watched {
  readonly layout: Layout;
  readonly batch: Batch;
  readonly world: World;
  readonly pictures: Pictures;
  /** The number of the batch's first row, in messages. */
  readonly firstRow: number;
}

export class Observer {
  readonly observed: Observed;
  private readonly watched: Watched;
  /** The `latent` output, where it holds more than the state. */
  private readonly latent: Float64Array | undefined;
  /** Writes every observation, and no other output. */
  readonly write: () => void;

  /** `hidden` is the number of the world's hidden variables. */
  constructor(watched: Watched, outputs: readonly string[], hidden: number) {
    const { layout, batch, world, pictures } = watched;
    const { rows, state, scene, ending } = batch;
    const observation = new Float32Array(rows * layout.observationWidth);
    this.watched = watched;
    this.latent =
      hidden && outputs.includes("latent") ? new Float64Array(rows * (layout.stateWidth + hidden)) : undefined;
    const offered: Observed["info"] = { latent: this.latent ?? state, scene, ending, ...world.info, ...pictures.info };
    this.observed = { observation, info: Object.fromEntries(outputs.map((name) => [name, offered[name]])) };
    const kernel = compile([Observer, observationKey(layout)], (writer) => writeObservation(writer, layout));
    this.write =
      kernel?.bind({ next: state, observation }, 0, rows) ?? (() => layout.observe(state, observation, 0, rows));
  }

  checkFinite(from: number, to: number): void {
    const { observation } = this.observed;
    const width = this.watched.layout.observationWidth;
    for (let at = from * width; at < to * width; at++) {
      if (!Number.isFinite(observation[at]))
        throw new Error(
          `the observation of row ${this.watched.firstRow + Math.floor(at / width)} holds ${observation[at]}`,
        );
    }
  }

  /** Writes the other outputs of the rows from `from` to `to` - 1. */
  show(from: number, to: number): void {
    const { latent } = this;
    const { batch, layout, world, pictures } = this.watched;
    const { hidden } = world;
    for (let row = from; latent && hidden && row < to; row++) {
      const width = latent.length / batch.rows;
      latent.set(batch.views.state[row], row * width);
      for (let i = layout.stateWidth, at = (row * hidden.length) / batch.rows; i < width; i++)
        latent[row * width + i] = hidden[at++];
    }
    pictures.paint(from, to);
  }
}
