/** The equations, their integrator and the guards, in a kernel. ../../model/dynamics/motion.ts is the reference implementation. */
import { writeExpressions } from "../../../numerics/expression/compile.ts";
import { type Expression, substitution } from "../../../numerics/expression/expression.ts";
import type { Value } from "../../../numerics/wasm/value.ts";
import type { Writer } from "../../../numerics/wasm/writer.ts";
import { type Equations, parametersOf } from "../../model/dynamics/equations.ts";
import { MOST_IMPACTS } from "../../model/dynamics/guards.ts";
import { type Integrator, isSingleStage, leadOf } from "../../model/dynamics/integrator.ts";
import { primed, type Symbols } from "../../model/dynamics/symbols.ts";
import { substepOf, type VectorField, vectorFieldOf } from "../../model/dynamics/vector-field.ts";

/** What a step starts from. */
export interface Start {
  /** Each variable, hidden ones included. */
  readonly state: readonly Value[];
  readonly duration: Value;
  /** The controls, the scene and the step's length. */
  readonly valueOfSymbol: (symbol: string) => Value | undefined;
}

type Approach = Record<"gap" | "speed", Value>;

function afterImpacts(writer: Writer, start: Approach, push: Value, restitution: number, dt: Value): Approach {
  const [gap, speed, left, impacts] = [start.gap.max(0), start.speed, dt, 0].map((value) => writer.variable(value));
  writer.while(
    () => impacts.get().lt(MOST_IMPACTS),
    () => {
      const [d, v, t] = [gap.get(), speed.get(), left.get()];
      const arrival = v.mul(v).add(push.mul(2).mul(d)).sqrt();
      const time = v.gt(0).select(d.mul(2).div(v.add(arrival)), push.gt(0).select(arrival.sub(v).div(push), Infinity));
      const hits = time.lt(t);
      const count = impacts.get().add(1);
      gap.set(
        d
          .sub(v.add(push.mul(t).div(2)).mul(t))
          .max(0)
          .unless(hits),
      );
      speed.set(hits.select(count.lt(MOST_IMPACTS).and(arrival.mul(-restitution)), v.add(push.mul(t))));
      left.set(t.sub(time));
      impacts.set(hits.select(count, MOST_IMPACTS));
    },
  );
  return { gap: gap.get(), speed: speed.get() };
}

export class MotionWriter {
  /** For each variable: its mean derivative. Between the stages, the caller may put others in their places. */
  readonly derivative: Value[];
  private readonly writer: Writer;
  private readonly symbols: Symbols;
  private readonly integrator: Integrator;
  private readonly field: VectorField;
  private readonly withParameters: (expression: Expression) => Expression;
  private readonly start: Start;
  /** The mean derivatives that the equations gave. */
  private free: readonly Value[] = [];

  constructor(writer: Writer, symbols: Symbols, equations: Equations, start: Start) {
    this.writer = writer;
    this.symbols = symbols;
    this.integrator = equations.integrator;
    this.field = vectorFieldOf(equations, symbols);
    this.withParameters = substitution(parametersOf(equations));
    this.start = start;
    this.derivative = start.state.map(() => writer.constant(0));
  }

  solveDynamic(): void {
    const { writer, symbols, integrator, derivative } = this;
    const { state, duration } = this.start;
    const { substeps } = integrator;
    const places = isSingleStage(integrator) ? symbols.dynamic : symbols.moving;
    const all = substepOf(this.field.derivatives, symbols, integrator);
    const slopes = places.map((i) => all[i]);
    if (substeps === 1) {
      for (const [k, slope] of this.evaluate(slopes, state).entries()) derivative[places[k]] = slope;
    } else {
      const [done, totals] = [writer.variable(0), places.map(() => writer.variable(0))];
      const length = duration.div(substeps);
      writer.while(
        () => done.get().lt(substeps),
        () => {
          const moved = [...state];
          for (const [k, i] of places.entries()) moved[i] = state[i].add(length.mul(totals[k].get()));
          for (const [k, slope] of this.evaluate(slopes, moved).entries()) totals[k].set(totals[k].get().add(slope));
          done.set(done.get().add(1));
        },
      );
      for (const [k, i] of places.entries()) derivative[i] = totals[k].get().div(substeps);
    }
    this.free = [...derivative];
  }

  addKinematic(): void {
    const { derivative, free } = this;
    const { kinematic, dynamic, rates } = this.symbols;
    const lead = leadOf(this.integrator);
    const leadTime = this.start.duration.mul(lead);
    if (!isSingleStage(this.integrator)) {
      for (const i of kinematic)
        derivative[i] = derivative[i].add(leadTime.mul(derivative[rates[i]].sub(free[rates[i]])));
      this.saturate();
      return;
    }
    this.saturate();
    const ahead = [...this.start.state];
    for (const i of lead === 0 ? [] : dynamic) ahead[i] = ahead[i].add(leadTime.mul(derivative[i]));
    const slopes = this.evaluate(
      kinematic.map((i) => this.field.kinematics[i]),
      ahead,
    );
    for (const [k, i] of kinematic.entries()) derivative[i] = slopes[k];
  }

  applyWalls(): void {
    const { writer, symbols, derivative } = this;
    const { state, duration: dt } = this.start;
    for (const guard of symbols.form.guards) {
      if (guard.kind !== "wall" && guard.kind !== "impact") continue;
      const { side, at, restitution } = guard;
      const place = symbols.indexOf(guard.variable);
      const rate = symbols.rates[place];
      const [change, acceleration] = [place, rate].map((i) => writer.variable(derivative[i]));
      const beyond = state[place].add(dt.mul(derivative[place])).sub(at);
      writer.when(beyond.mul(side).gt(0), () => {
        if (guard.kind === "impact") {
          const start = { gap: state[place].sub(at).mul(-side), speed: state[rate].mul(side) };
          const end = afterImpacts(writer, start, derivative[rate].mul(side), restitution, dt);
          change.set(start.gap.sub(end.gap).mul(side).div(dt));
          acceleration.set(end.speed.sub(start.speed).mul(side).div(dt));
          return;
        }
        change.set(derivative[place].sub(beyond.mul(1 + guard.rebound).div(dt)));
        const impact = state[rate].add(dt.mul(derivative[rate]));
        acceleration.set(
          derivative[rate].sub(
            impact
              .mul(side)
              .gt(0)
              .and(impact.mul(1 + restitution).div(dt)),
          ),
        );
      });
      [derivative[place], derivative[rate]] = [change.get(), acceleration.get()];
    }
  }

  private saturate(): void {
    const { symbols, derivative } = this;
    for (const { kind, variable, side, at } of symbols.form.guards) {
      if (kind !== "saturation") continue;
      const i = symbols.indexOf(variable);
      const reaching = this.writer.constant(at).sub(this.start.state[i]).div(this.start.duration);
      derivative[i] = side > 0 ? derivative[i].min(reaching) : derivative[i].max(reaching);
    }
  }

  private evaluate(expressions: readonly Expression[], state: readonly Value[]): Value[] {
    const known = new Map(
      this.symbols.variables.flatMap(({ name }, i) => [
        [name, state[i]] as const,
        [primed(name), this.derivative[i]] as const,
      ]),
    );
    const valueOfSymbol = (symbol: string): Value | undefined => known.get(symbol) ?? this.start.valueOfSymbol(symbol);
    return writeExpressions(
      this.writer,
      expressions.map((each) => this.withParameters(each)),
      valueOfSymbol,
    );
  }
}
