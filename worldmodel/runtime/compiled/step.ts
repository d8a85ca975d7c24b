/** A dream's step as kernels. Placing a single row, and the residual networks, are left to the model's own parts. */
import type { Arrays, Kernel } from "../../../numerics/wasm/kernel.ts";
import { sliceTransitions } from "../../data/transitions.ts";
import { Geometry } from "../../model/contact/geometry.ts";
import { modeOf } from "../../model/contact/response.ts";
import type { Surroundings } from "../../model/contact/surroundings.ts";
import { type RowTest, startNoveltyTest } from "../../model/events/experience.ts";
import type { DreamRows, Step } from "../step.ts";
import { arrivalKernel, formulaKernel } from "./arrival.ts";
import { derivativeKernel, derivativePort, moveKernel, noisePort } from "./departure.ts";
import { NEARNESS } from "./geometry.ts";

interface Kernels<T = Kernel> {
  readonly movers: readonly T[];
  readonly members: readonly T[];
  readonly arrival: T;
  /** One, or none. */
  readonly formula: readonly T[];
}

export class CompiledStep implements Step {
  readonly formula: Step["formula"];
  private readonly rows: DreamRows;
  /** For the row that is being placed. All rows share one `Nearness`, and keep what they need of it in `nearness`. */
  private readonly around: Surroundings | undefined;
  private readonly nearness: Float64Array;
  private readonly startsUnfamiliar: RowTest | undefined;
  private readonly movers: readonly (() => unknown)[];
  private readonly hiddenDerivatives: readonly Float64Array[];
  private readonly members: readonly (() => readonly Float64Array[])[];
  readonly arrive: () => void;

  /** Undefined if the model cannot be compiled. */
  static of(rows: DreamRows): CompiledStep | undefined {
    const { model, sampling, shares } = rows;
    const variant = { isSigned: !!sampling.signs, isUneven: !!sampling.durations };
    const kernels: Kernels<Kernel | undefined> = {
      movers: shares.slice(1).map((_, member) => moveKernel(model, member, variant)),
      members: rows.compares ? model.members.map((_, member) => derivativeKernel(model, member, variant.isUneven)) : [],
      arrival: arrivalKernel(model, rows.watches),
      formula: model.rewardFormula ? [formulaKernel(model, model.rewardFormula.text)] : [],
    };
    return Object.values(kernels).flat().includes(undefined) ? undefined : new CompiledStep(rows, kernels as Kernels);
  }

  private constructor(rows: DreamRows, kernels: Kernels) {
    const { model, layout, batch, sampling, step, hidden, shares } = rows;
    const column = (): Float64Array => new Float64Array(batch.rows);
    const named = (port: (i: number) => string, columns: readonly Float64Array[], first: number): Arrays =>
      Object.fromEntries(columns.map((each, i) => [port(first + i), each]));
    const geometry = model.contact && Geometry.of(model.structure);
    const shared = geometry ? new Array(batch.rows).fill(geometry.nearness()) : [];
    const stillness = model.contact?.stillness ?? 0;
    this.rows = rows;
    this.around = geometry && { geometry, before: shared, after: shared, stillness, still: column() };
    this.nearness = new Float64Array(geometry ? batch.rows * NEARNESS.width(geometry.parts.length) : 0);
    this.startsUnfamiliar = rows.watches
      ? startNoveltyTest(model.experience, model.structure, step, this.around)
      : undefined;
    this.hiddenDerivatives = model.hidden.map(column);

    const arrays: Arrays = {
      ...rows.info,
      ...batch.ports(),
      acting: rows.acting.action,
      hidden: hidden?.values,
      signs: sampling.signs && Float64Array.from(sampling.signs),
      durations: sampling.durations,
      nearness: this.nearness,
      still: this.around?.still,
      ...named(noisePort, hidden?.noise ?? [], layout.stateWidth),
      ...named(derivativePort, this.hiddenDerivatives, layout.stateWidth),
    };
    const residual = model.residuals.some(Boolean) ? [0, 1].map(() => new Float32Array(batch.state.length)) : [];
    this.movers = kernels.movers.map((kernel, i) =>
      this.bindMember(kernel, arrays, residual, i, shares[i], shares[i + 1]),
    );
    this.members = kernels.members.map((kernel, i) => {
      const derivatives = layout.variables.map(column);
      const run = this.bindMember(
        kernel,
        { ...arrays, ...named(derivativePort, derivatives, 0) },
        residual,
        i,
        0,
        batch.rows,
      );
      return () => {
        run();
        return derivatives;
      };
    });
    this.arrive = kernels.arrival.bind(arrays, 0, batch.rows);
    [this.formula] = kernels.formula.map((kernel) => {
      const formula = column();
      const run = kernel.bind({ ...arrays, formula }, 0, batch.rows);
      return () => {
        run();
        return formula;
      };
    });
  }

  place(row: number): void {
    const { around } = this;
    const { model, info } = this.rows;
    if (around && model.contact) {
      this.look(around, row);
      around.still[row] = 0;
      info.mode[row] = modeOf(model.contact.responses[0], around.after[row], 0);
    }
    info.unfamiliar[row] = this.startsUnfamiliar?.(row) ? 1 : 0;
  }

  memberDerivatives(): (readonly Float64Array[])[] {
    return this.members.map((member) => member());
  }

  move(): void {
    const { hidden, lengths, info } = this.rows;
    for (const mover of this.movers) mover();
    for (const [i, derivative] of this.hiddenDerivatives.entries()) hidden?.move(i, derivative, 0, lengths, info.mode);
  }

  save(): number[] {
    const { around, nearness } = this;
    return [...(around?.still ?? [])].flatMap((still, row) => [
      still,
      ...this.lowestPlaces(row).map((at) => nearness[at]),
    ]);
  }

  load(history: Float64Array): void {
    const { around, nearness } = this;
    for (let row = 0, at = 0; around && row < around.still.length; row++) {
      this.look(around, row);
      around.still[row] = history[at++];
      for (const place of this.lowestPlaces(row)) nearness[place] = history[at++];
    }
  }

  private lowestPlaces(row: number): number[] {
    const parts = this.around?.geometry.parts ?? [];
    return parts.map((_, part) => row * NEARNESS.width(parts.length) + NEARNESS.lowest(part));
  }

  private look({ geometry, after }: Surroundings, row: number): void {
    const { nearness } = this;
    const { batch, layout } = this.rows;
    const near = geometry.measure(
      batch.state,
      row * layout.stateWidth,
      batch.scene,
      row * layout.sceneWidth,
      after[row],
    );
    const at = row * NEARNESS.width(near.gaps.length);
    nearness[at + NEARNESS.isNear] = Math.min(near.count, 1);
    for (let part = 0; part < near.gaps.length; part++) {
      nearness[at + NEARNESS.gap(part)] = nearness[at + NEARNESS.lowest(part)] = near.gaps[part];
      nearness[at + NEARNESS.piece(part)] = near.pieces[part];
    }
  }

  /** A function that runs a member's kernel on some rows, after its residual network has filled the arrays of `residual`. */
  private bindMember(
    kernel: Kernel,
    arrays: Arrays,
    residual: readonly Float32Array[],
    member: number,
    first: number,
    end: number,
  ): () => unknown {
    const { model, acting, layout } = this.rows;
    const [corrections, factors] = residual;
    const run = kernel.bind({ ...arrays, corrections, factors }, first, end);
    const at = first * layout.stateWidth;
    const predict = model.residuals[member]?.predictor(
      sliceTransitions(acting, first, end),
      factors.subarray(at, end * layout.stateWidth),
    );
    if (!predict) return run;
    return () => {
      corrections.set(predict(), at);
      run();
    };
  }
}
