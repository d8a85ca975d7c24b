/**
 * The kernels that move a member's rows: noise, equations, residual, contact and guards in one pass. ../predictor.ts is the
 * reference implementation.
 */
import { sinCos, wrapped } from "../../../numerics/wasm/elementary.ts";
import { compile, type Kernel, type KernelWriter } from "../../../numerics/wasm/kernel.ts";
import type { Value } from "../../../numerics/wasm/value.ts";
import { Geometry } from "../../model/contact/geometry.ts";
import { DURATION, Symbols } from "../../model/dynamics/symbols.ts";
import type { Dynamics } from "../../model/model.ts";
import { isSilent } from "../../model/noise.ts";
import { derivativeLimits } from "../predictor.ts";
import { writeControl } from "./actions.ts";
import { Impulses } from "./contact.ts";
import { Measurement, NEARNESS } from "./geometry.ts";
import { MotionWriter, type Start } from "./motion.ts";
import { writeNoise } from "./noise.ts";

/** Whether the rows have the ports `signs` and `durations`, as in `Sampling`. */
export interface Variant {
  readonly isSigned: boolean;
  readonly isUneven: boolean;
}

/** The ports that hold a column for one variable. */
export const noisePort = (variable: number): string => `noise ${variable}`;
export const derivativePort = (variable: number): string => `derivative ${variable}`;

class Departure {
  readonly symbols: Symbols;
  readonly start: Start;
  private readonly writer: KernelWriter;
  private readonly model: Dynamics;
  private readonly member: number;
  private readonly action: readonly Value[];

  /** `from` is the port of the states. */
  constructor(writer: KernelWriter, model: Dynamics, member: number, isUneven: boolean, from: string) {
    this.writer = writer;
    this.model = model;
    this.member = member;
    this.symbols = new Symbols({ ...model, isUneven });
    const { stateWidth, actionWidth, scene, dt } = this.symbols.layout;
    const duration = isUneven ? writer.port("durations").read() : writer.constant(dt);
    this.action = writer.port("acting", actionWidth).readAll();
    const valueOfSymbol = (symbol: string): Value | undefined => {
      const control = model.controls.find(({ name }) => name === symbol);
      const place = scene.findIndex(({ name }) => name === symbol);
      if (control) return writeControl(writer, control, this.action);
      if (place >= 0) return writer.port("scene", scene.length).read(place);
      return symbol === DURATION ? duration : undefined;
    };
    const state = [...writer.port(from, stateWidth).readAll(), ...writer.port("hidden", model.hidden.length).readAll()];
    this.start = { state, duration, valueOfSymbol };
  }

  noise(moving: Value, { isSigned, isUneven }: Variant): (Value | undefined)[] {
    const { writer, model, action } = this;
    const { stateWidth, dt } = this.symbols.layout;
    const state = this.start.state.slice(0, stateWidth);
    const declared = isSilent(model.noise)
      ? state.map(() => undefined)
      : writeNoise(writer, model, { state, action, moving });
    const hidden = model.hidden.map((_, i) => writer.port(noisePort(stateWidth + i)).read());
    const sign = isSigned ? writer.port("signs").read() : 1;
    const scale = isUneven ? writer.constant(dt).div(this.start.duration).sqrt() : 1;
    return [...declared, ...hidden].map((drawn) => drawn?.mul(sign).mul(scale));
  }

  derivatives(moving: Value, noise: readonly (Value | undefined)[]): Value[] {
    const { writer, symbols, model, member } = this;
    const { stateWidth, dt } = symbols.layout;
    const motion = new MotionWriter(writer, symbols, model.members[member], this.start);
    const { derivative } = motion;
    const limits = derivativeLimits(model, dt);
    const finish = (i: number, drawn: Value | undefined): void => {
      const hasResidual = model.residuals[member] && i < stateWidth;
      const residual = (name: string): Value => writer.port(name, stateWidth, "f32").read(i);
      const scaled = drawn && hasResidual ? drawn.mul(residual("factors")) : drawn;
      const total = writer.sum([
        derivative[i],
        ...(scaled ? [scaled] : []),
        ...(hasResidual ? [residual("corrections")] : []),
      ]);
      derivative[i] = total.eq(total).and(total.max(-limits[i]).min(limits[i]));
    };
    motion.solveDynamic();
    for (const i of symbols.dynamic) finish(i, noise[i]);
    const touched = this.touch(moving, derivative);
    motion.addKinematic();
    // In contact, the positions get no noise of their own, so a body at rest stays at rest.
    for (const i of symbols.kinematic) finish(i, noise[i]?.unless(touched));
    motion.applyWalls();
    return derivative;
  }

  /** Changes the accelerations by what the ground does, and gives the rows where it did anything. */
  private touch(moving: Value, derivative: Value[]): Value {
    const { writer, model } = this;
    const geometry = Geometry.of(model.structure);
    const response = model.contact?.responses[this.member];
    if (!geometry || !response) return writer.false;
    const { pose, parts } = geometry;
    const { state } = this.start;
    const { dt, sceneWidth } = this.symbols.layout;
    const places = [pose.vx, pose.vy, pose.spin];
    const [touched, accelerations] = [writer.variable(0), places.map((i) => writer.variable(derivative[i]))];
    const kept = writer.port("nearness", NEARNESS.width(parts.length));
    writer.when(moving.and(kept.read(NEARNESS.isNear).gt(0)), () => {
      const turn = sinCos(writer, state[pose.angle]);
      const near = new Measurement(writer, geometry, sceneWidth);
      near.measure(state[pose.x], state[pose.y], state[pose.angle]);
      const free = places.map((i) => state[i].add(derivative[i].mul(dt)));
      const impulses = new Impulses(writer, response, dt, near, free);
      const acted = impulses.solve(
        turn,
        parts.map((_, part) => kept.read(NEARNESS.lowest(part))),
      );
      touched.set(acted);
      for (const [k, i] of places.entries())
        accelerations[k].set(acted.select(impulses.rates[k].get().sub(state[i]).div(dt), derivative[i]));
    });
    for (const [k, i] of places.entries()) derivative[i] = accelerations[k].get();
    return touched.get();
  }
}

function sourcesOf(model: Dynamics, member: number): unknown[] {
  const { structure, controls, guards, hidden, limits, members, residuals, contact } = model;
  return [
    structure,
    controls,
    guards,
    JSON.stringify(hidden),
    limits,
    members[member],
    !residuals[member],
    contact?.responses[member],
  ];
}

/** It moves the port `next` by a step, and gives the hidden variables' derivatives. */
export function moveKernel(model: Dynamics, member: number, variant: Variant): Kernel | undefined {
  const { noise, wraps } = model;
  const { isSigned, isUneven } = variant;
  return compile(
    [moveKernel, ...sourcesOf(model, member), isSilent(noise) || noise, wraps, isSigned, isUneven],
    (writer) => {
      const moving = writer.port("moving", 1, "u8").read().gt(0);
      const departure = new Departure(writer, model, member, isUneven, "next");
      const { state, duration } = departure.start;
      const { variables, stateWidth } = departure.symbols.layout;
      const derivatives = departure.derivatives(moving, departure.noise(moving, variant));
      const length = moving.and(duration);
      const moved = variables.map(({ name, kind }, i) =>
        wraps
          .filter((each) => each.name === name)
          .reduce(
            (angle, { from }) => wrapped(angle, from),
            kind === "flag" ? state[i] : state[i].add(length.mul(derivatives[i])),
          ),
      );
      writer.port("next").writeAll(moved);
      for (let i = stateWidth; i < derivatives.length; i++) writer.port(derivativePort(i)).write(0, derivatives[i]);
    },
  );
}

/** It gives the declared variables' derivatives at the port `state`, without noise. */
export function derivativeKernel(model: Dynamics, member: number, isUneven: boolean): Kernel | undefined {
  return compile([derivativeKernel, ...sourcesOf(model, member), isUneven], (writer) => {
    const departure = new Departure(writer, model, member, isUneven, "state");
    const derivatives = departure.derivatives(writer.port("moving", 1, "u8").read().gt(0), []);
    for (const i of departure.symbols.layout.variables.keys()) writer.port(derivativePort(i)).write(0, derivatives[i]);
  });
}
