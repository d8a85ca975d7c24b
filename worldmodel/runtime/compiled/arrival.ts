/**
 * The kernel for what follows a move: the body is lifted out of the ground, flags and endings are drawn, and the step is tested
 * against the model's experience. ../interpreted-step.ts is the reference implementation.
 */
import { Layout } from "../../../envs/core/layout.ts";
import { stepParser, stepSymbols } from "../../../envs/core/step-expressions.ts";
import { FIRST_DECLARED_ENDING } from "../../../envs/core/world.ts";
import { writeExpressions } from "../../../numerics/expression/compile.ts";
import type { Expression } from "../../../numerics/expression/expression.ts";
import { Random } from "../../../numerics/random.ts";
import type { Tree } from "../../../numerics/tree.ts";
import { drawUniform } from "../../../numerics/wasm/generators.ts";
import { compile, type Kernel, type KernelWriter } from "../../../numerics/wasm/kernel.ts";
import { lookUp, type Port } from "../../../numerics/wasm/storage.ts";
import type { Value } from "../../../numerics/wasm/value.ts";
import type { Variable } from "../../../numerics/wasm/writer.ts";
import { mapTransitions } from "../../data/transitions.ts";
import type { Contact } from "../../model/contact/contact.ts";
import { Geometry } from "../../model/contact/geometry.ts";
import { LiveSurroundings } from "../../model/contact/surroundings.ts";
import { Regimes } from "../../model/equations/regimes.ts";
import { familiarRanges, type Range } from "../../model/events/experience.ts";
import { eventFeatures, measured } from "../../model/events/features.ts";
import type { Dynamics } from "../../model/model.ts";
import { EVENTS } from "../../settings/fit.ts";
import { writeUntaken } from "./actions.ts";
import { contactGaps } from "./contact.ts";
import { Measurement, NEARNESS } from "./geometry.ts";

function speedOf({ pose, radius }: Geometry, states: Port): Value {
  const [vx, vy, spin] = [pose.vx, pose.vy, pose.spin].map((i) => states.read(i));
  return vx.mul(vx).add(vy.mul(vy)).sqrt().add(spin.abs().mul(radius));
}

class Arrival {
  private readonly writer: KernelWriter;
  private readonly model: Dynamics;
  private readonly layout: Layout;
  private readonly next: Port;
  /** The values of the symbols in `measured`. */
  private readonly surroundings = new Map<string, Value>();
  /** Features are defined on a step. These are only asked for their expressions. */
  private readonly step = mapTransitions(1, () => new Float64Array(0));
  private readonly around: LiveSurroundings | undefined;

  constructor(writer: KernelWriter, model: Dynamics) {
    const geometry = Geometry.of(model.structure);
    this.writer = writer;
    this.model = model;
    this.layout = new Layout(model.structure);
    this.next = writer.port("next", this.layout.stateWidth);
    this.around = geometry && model.contact && new LiveSurroundings(geometry, this.step, model.contact.stillness);
  }

  survey(): void {
    const { writer, surroundings, around } = this;
    const { contact } = this.model;
    if (!around || !contact) return;
    const { geometry } = around;
    const kept = writer.port("nearness", NEARNESS.width(geometry.parts.length));
    const near = this.lift(geometry, contact);
    const isNear = near.touches.length.get().gt(0);
    surroundings.set(measured.near("before"), kept.read(NEARNESS.isNear)).set(measured.near("after"), isNear.and(1));
    kept.write(NEARNESS.isNear, isNear.and(1));
    const gaps = near.gaps.map((gap) => gap.get());
    const lowest = gaps.map((gap, part) => {
      const piece = near.pieces[part].get();
      const least = piece.ge(0).select(gap.min(kept.read(NEARNESS.lowest(part))), gap);
      surroundings
        .set(measured.gap("before", part), kept.read(NEARNESS.gap(part)))
        .set(measured.gap("after", part), gap);
      surroundings
        .set(measured.piece("before", part), kept.read(NEARNESS.piece(part)))
        .set(measured.piece("after", part), piece);
      kept.write(NEARNESS.gap(part), gap);
      kept.write(NEARNESS.piece(part), piece);
      kept.write(NEARNESS.lowest(part), least);
      return least;
    });

    const counts = writer.port("still");
    const still = speedOf(geometry, this.next).lt(contact.stillness).and(counts.read().add(1));
    counts.write(0, still);
    surroundings
      .set(measured.still, still)
      .set(measured.speed, speedOf(geometry, writer.port("state", this.next.width)));
    const isTouching = writer.any(contactGaps(contact.responses[0], lowest).map((limit, part) => gaps[part].le(limit)));
    writer.port("mode", 1, "u8").write(0, isNear.and(isTouching).and(still.gt(0).select(2, 1)));
  }

  drawEvents(): void {
    const { layout } = this;
    const { events, structure } = this.model;
    if (events.cues.length === 0) return;
    const features = new Map(
      eventFeatures(structure, this.step, this.around)
        .reverse()
        .map(({ name, value }) => [name, value]),
    );
    const cues = events.cues.map(({ name }) => features.get(name) as Expression);
    for (const { name, tree } of events.flags) this.next.write(layout.indexOf(name), this.happens(tree, cues).and(1));
    for (const [i, event] of events.endings.entries()) if ("tree" in event) this.end(i, this.happens(event.tree, cues));
  }

  applyConditions(): void {
    const { events, structure } = this.model;
    for (const [i, event] of events.endings.entries())
      if ("condition" in event) this.end(i, this.evaluate(stepParser(structure, "terminated")(event.condition)).gt(0));
  }

  testNovelty(): void {
    const { writer, around, surroundings } = this;
    const { experience, structure, controls } = this.model;
    const always = writer.false.not();
    const isOutside = (ranges: readonly Range[] | undefined): Value => {
      const tests = ranges?.map(({ value, low, high }) => {
        const own = this.evaluate(value);
        return own.lt(low).or(own.gt(high));
      });
      return tests ? writer.any(tests) : always;
    };
    const [free, near] = familiarRanges(experience, structure, this.step, around);
    const isNovel = writer.variable(isOutside(free));
    if (around) {
      writer.when((surroundings.get(measured.near("before")) as Value).gt(0), () => {
        const ratio = this.evaluate(measured.speed).div(around.stillness);
        const octave = writer.sum(experience.speeds.map((_, i) => ratio.gt(2 ** i).and(1)));
        isNovel.set(isOutside(near).or(lookUp(writer, [...experience.speeds, 0], octave).lt(EVENTS.familiarAfter)));
      });
    }
    const action = writer.port("action", this.layout.actionWidth).readAll();
    const isUntaken = writeUntaken(writer, new Regimes(structure.actionSpace, controls), experience.actions, action);
    writer.port("unfamiliar", 1, "u8").write(0, isNovel.get().or(isUntaken).and(1));
  }

  /** Moves the body out wherever a part is deeper in the ground than it can be, and gives the measurement of where it then is. */
  private lift(geometry: Geometry, { deepest }: Contact): Measurement {
    const { writer, next } = this;
    const { pose } = geometry;
    const near = new Measurement(writer, geometry, this.layout.sceneWidth);
    const [x, y] = [pose.x, pose.y].map((i) => writer.variable(next.read(i)));
    const [hasMoved, passed] = [writer.variable(writer.false.not()), writer.variable(0)];
    writer.while(hasMoved.get, () => {
      near.measure(x.get(), y.get(), next.read(pose.angle));
      hasMoved.set(0);
      near.touches.each(({ part, gap, nx, ny }, index) => {
        const excess = lookUp(writer, deepest, part).sub(gap);
        writer.when(excess.gt(0).and(index.ge(passed.get())).unless(hasMoved.get()), () => {
          x.set(x.get().add(excess.mul(nx)));
          y.set(y.get().add(excess.mul(ny)));
          passed.set(index.add(1));
          hasMoved.set(writer.mask);
        });
      });
    });
    next.write(pose.x, x.get());
    next.write(pose.y, y.get());
    return near;
  }

  private happens(tree: Tree, cues: readonly Expression[]): Value {
    const { writer } = this;
    const variable = writer.variable(0);
    this.descend(tree, cues, variable);
    const chance = variable.get();
    const outcome = writer.variable(chance.gt(0));
    writer.when(chance.gt(0).and(chance.lt(1)), () =>
      outcome.set(drawUniform(writer, writer.port("random", Random.WORDS, "u32")).lt(chance)),
    );
    return outcome.get();
  }

  private descend(tree: Tree, cues: readonly Expression[], chance: Variable): void {
    if ("chance" in tree) {
      chance.set(tree.chance);
      return;
    }
    const isBelow = this.evaluate(cues[tree.feature]).lt(tree.threshold);
    if ("chance" in tree.below && "chance" in tree.above) {
      chance.set(isBelow.select(tree.below.chance, tree.above.chance));
      return;
    }
    this.writer.when(isBelow, () => this.descend(tree.below, cues, chance));
    this.writer.when(isBelow.not(), () => this.descend(tree.above, cues, chance));
  }

  private end(index: number, where: Value): void {
    this.writer.when(where, () => this.writer.port("ending", 1, "u8").write(0, FIRST_DECLARED_ENDING + index));
  }

  private evaluate(expression: Expression): Value {
    const ofStep = stepSymbols(this.writer, this.layout);
    return writeExpressions(this.writer, [expression], (symbol) => this.surroundings.get(symbol) ?? ofStep(symbol))[0];
  }
}

/** With `watches`, it fills the port `unfamiliar`. */
export function arrivalKernel(model: Dynamics, watches: boolean): Kernel | undefined {
  const { structure, controls, contact, events, experience } = model;
  return compile([arrivalKernel, structure, controls, contact, events, watches && experience], (writer) => {
    if (!contact && !watches && events.flags.length + events.endings.length === 0) return;
    const arrival = new Arrival(writer, model);
    writer.when(writer.port("moving", 1, "u8").read().gt(0), () => {
      arrival.survey();
      arrival.drawEvents();
      if (watches) arrival.testNovelty();
      arrival.applyConditions();
    });
  });
}

/** It gives a learned reward's expression at the port `formula`. */
export function formulaKernel({ structure }: Dynamics, text: string): Kernel | undefined {
  return compile([formulaKernel, structure, text], (writer) => {
    const [reward] = writeExpressions(
      writer,
      [stepParser(structure, "reward")(text)],
      stepSymbols(writer, new Layout(structure)),
    );
    writer.port("formula").write(0, reward.add(0));
  });
}
