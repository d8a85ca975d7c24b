/** A dream's step, by the model's own parts. It is the reference implementation, and runs any model that is too large to compile. */
import { wrapAngle } from "../../envs/core/layout.ts";
import { FIRST_DECLARED_ENDING } from "../../envs/core/world.ts";
import { sliceTransitions } from "../data/transitions.ts";
import { Geometry } from "../model/contact/geometry.ts";
import { modeOf } from "../model/contact/response.ts";
import { LiveSurroundings } from "../model/contact/surroundings.ts";
import { Regimes } from "../model/equations/regimes.ts";
import { eventDrawer } from "../model/events/events.ts";
import { noveltyTest, type RowTest, startNoveltyTest } from "../model/events/experience.ts";
import { eventFeatures } from "../model/events/features.ts";
import { stepFunction } from "../model/learned-task.ts";
import { isSilent, noiseDrawer } from "../model/noise.ts";
import { Predictor } from "./predictor.ts";
import type { DreamRows, Step } from "./step.ts";

export class InterpretedStep implements Step {
  readonly formula: Step["formula"];
  private readonly rows: DreamRows;
  private readonly around: LiveSurroundings | undefined;
  /** One for each share of the rows. */
  private readonly movers: readonly Predictor[];
  /** The whole ensemble on every row, where the uncertainty was asked for. */
  private readonly members: readonly Predictor[];
  private readonly drawNoise: (() => readonly Float64Array[]) | undefined;
  /** Stands before the hidden variables' noise, where the declared ones have none. */
  private readonly silence: readonly Float64Array[];
  private readonly drawEvents: ((row: number) => void) | undefined;
  private readonly isUnfamiliar: RowTest | undefined;
  private readonly startsUnfamiliar: RowTest | undefined;
  /** The endings that were learned as conditions, with their codes. */
  private readonly conditions: readonly { readonly code: number; readonly holds: () => Float64Array }[];

  constructor(rows: DreamRows) {
    const { model, layout, batch, step, acting, shares, watches } = rows;
    const { structure, events, contact, experience } = model;
    const { durations } = rows.sampling;
    const predictorOf = (member: number, first: number, end: number): Predictor => {
      const hidden = rows.hidden?.values.subarray(first * model.hidden.length, end * model.hidden.length);
      const own = { ...sliceTransitions(acting, first, end), hidden, durations: durations?.subarray(first, end) };
      return new Predictor({ ...model, isUneven: !!durations }, member, own);
    };
    const geometry = Geometry.of(structure);
    const around = geometry && contact && new LiveSurroundings(geometry, step, contact.stillness);
    this.rows = rows;
    this.around = around;
    this.movers = shares.slice(1).map((end, member) => predictorOf(member, shares[member], end));
    this.members = rows.compares ? model.members.map((_, i) => predictorOf(i, 0, batch.rows)) : [];
    this.drawNoise = isSilent(model.noise) ? undefined : noiseDrawer(model, acting, batch);
    this.silence = model.hidden.length > 0 ? layout.variables.map(() => new Float64Array(batch.rows)) : [];
    this.drawEvents =
      events.cues.length > 0 ? eventDrawer(events, layout, eventFeatures(structure, step, around), batch) : undefined;
    const regimes = new Regimes(structure.actionSpace, model.controls);
    this.isUnfamiliar = watches ? noveltyTest(experience, structure, regimes, step, around) : undefined;
    this.startsUnfamiliar = watches ? startNoveltyTest(experience, structure, step, around) : undefined;
    this.conditions = events.endings.flatMap((event, i) =>
      "condition" in event
        ? [{ code: FIRST_DECLARED_ENDING + i, holds: stepFunction(structure, "terminated", event.condition, step) }]
        : [],
    );
    this.formula = model.rewardFormula && stepFunction(structure, "reward", model.rewardFormula.text, step);
  }

  place(row: number): void {
    this.around?.place(row);
    this.setMode(row);
    this.rows.info.unfamiliar[row] = this.startsUnfamiliar?.(row) ? 1 : 0;
  }

  depart(): void {
    const { rows, moving } = this.rows.batch;
    for (let row = 0; row < rows; row++) if (moving[row]) this.around?.depart(row);
  }

  memberDerivatives(): (readonly Float64Array[])[] {
    return this.members.map((member) => member.derivatives(undefined, this.around?.before));
  }

  move(): void {
    const { model, layout, batch, sampling, hidden, lengths, shares, info } = this.rows;
    const { moving, state } = batch;
    const { stateWidth, dt } = layout;
    const { signs, durations } = sampling;
    const declared = this.drawNoise?.();
    const noise = hidden?.noise.length ? [...(declared ?? this.silence), ...hidden.noise] : declared;
    for (const column of (signs && noise) || [])
      for (let row = 0; row < column.length; row++) column[row] *= signs?.[row] ?? 1;
    for (const column of (durations && noise) || [])
      for (let row = 0; row < column.length; row++) column[row] *= Math.sqrt(dt / lengths[row]);
    for (const [member, predictor] of this.movers.entries()) {
      const [first, end] = [shares[member], shares[member + 1]];
      const ownNoise = noise?.map((column) => column.subarray(first, end));
      for (const [i, derivative] of predictor.derivatives(ownNoise, this.around?.before, first).entries()) {
        if (i >= stateWidth) hidden?.move(i - stateWidth, derivative, first, lengths, info.mode);
        for (let row = first; i < stateWidth && row < end; row++) {
          if (moving[row]) state[row * stateWidth + i] += lengths[row] * derivative[row - first];
        }
      }
    }
    for (const { name, from } of model.wraps) {
      for (let at = layout.indexOf(name); at < state.length; at += stateWidth) state[at] = wrapAngle(state[at], from);
    }
  }

  arrive(): void {
    const { model, batch, info } = this.rows;
    const { rows, moving, ending } = batch;
    for (let row = 0; row < rows; row++) {
      if (!moving[row]) continue;
      this.around?.arrive(row, model.contact?.deepest ?? []);
      this.setMode(row);
      this.drawEvents?.(row);
      if (this.isUnfamiliar) info.unfamiliar[row] = this.isUnfamiliar(row) ? 1 : 0;
    }
    for (const { code, holds } of this.conditions) {
      const values = holds();
      for (let row = 0; row < rows; row++) if (moving[row] && values[row] > 0) ending[row] = code;
    }
  }

  save(): number[] {
    return this.around?.save() ?? [];
  }

  load(history: Float64Array): void {
    this.around?.load(history);
  }

  private setMode(row: number): void {
    const { around } = this;
    const { model, info } = this.rows;
    if (around && model.contact)
      info.mode[row] = modeOf(model.contact.responses[0], around.after[row], around.still[row]);
  }
}
