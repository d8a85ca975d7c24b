/** One whole step of ./motion.ts, with its controls and guards, recorded on a tape so that it can be bounded. */
import type { TapeBuilder } from "../../../numerics/bounds/tape.ts";
import {
  apply,
  difference,
  type Expression,
  positivePart,
  product,
  substitution,
  sum,
} from "../../../numerics/expression/expression.ts";
import { choicesOf, type Space } from "../../../protocol/spec.ts";
import { type Control, componentOf } from "../equations/controls.ts";
import type { Equations } from "./equations.ts";
import type { Guard } from "./guards.ts";
import { isSingleStage, leadOf } from "./integrator.ts";
import { primed, type Symbols } from "./symbols.ts";
import { substepOf, vectorFieldOf } from "./vector-field.ts";

/** A tape takes a continuous action as it is, and a discrete one as an indicator for each value of each component. */
export function actionSymbols(space: Space): string[] {
  return (space.type === "box" ? space.low : choicesOf(space)).map((_, i) => `action ${i}`);
}

export function encodeAction(space: Space, action: ArrayLike<number>): number[] {
  if (space.type === "box") return Array.from(action);
  return choicesOf(space).map(({ component, value }) => +(action[component] === value));
}

function controlExpression(control: Control, space: Space): Expression {
  const symbols = actionSymbols(space);
  if ("values" in control) {
    const parts = choicesOf(space).map(({ component, value }, i) =>
      component === componentOf(control) ? product(control.values[value], symbols[i]) : 0,
    );
    return sum(...parts);
  }
  const { form, threshold } = control;
  const value = symbols[control.component];
  const at = threshold?.at ?? 0;
  const above = threshold ? apply("step", difference(value, at)) : 1;
  const below = threshold?.bothSides ? apply("step", difference(-at, value)) : 0;
  const [side, isPast] = [difference(above, below), sum(above, below)];
  const excess = difference(product(isPast, value), product(side, at));
  return { value: product(isPast, value), sign: side, one: isPast, excess, clipped: difference(value, excess) }[form];
}

/** The names of the mean derivatives that a guard changes, with their new values. */
function guarded(guard: Guard, { variables, rates, layout }: Symbols, place: number): [string, Expression][] {
  const { variable, side, at } = guard;
  const past = product(side, sum(variable, product(layout.dt, primed(variable)), -at));
  const less = (name: string, share: number, amount: Expression): [string, Expression] => [
    primed(name),
    difference(primed(name), product((side * share) / layout.dt, amount)),
  ];
  if (guard.kind === "saturation") return [less(variable, 1, positivePart(past))];
  if (guard.kind !== "wall") return [];
  const rate = variables[rates[place]].name;
  const impact = positivePart(product(side, sum(rate, product(layout.dt, primed(rate)))));
  return [
    less(variable, 1 + guard.rebound, positivePart(past)),
    less(rate, 1 + guard.restitution, product(apply("step", past), impact)),
  ];
}

/**
 * `tape` must know the variables, the scene, the parameters, and the `actionSymbols` of the action that takes effect. Afterwards
 * each variable's name stands for its next value, in which no angle is wrapped. An `impact` guard is left out.
 */
export function recordStep(tape: TapeBuilder, symbols: Symbols, equations: Equations): void {
  const { form, dynamic, kinematic, moving, layout } = symbols;
  const { integrator } = equations;
  const names = symbols.variables.map(({ name }) => name);
  const each = (places: readonly number[], of: (name: string, i: number) => [string, Expression]): void => {
    tape.assign(places.map((i) => of(names[i], i)));
  };
  const guard = (kind: Guard["kind"]): void => {
    for (const one of form.guards)
      if (one.kind === kind) tape.assign(guarded(one, symbols, names.indexOf(one.variable)));
  };
  const field = vectorFieldOf(equations, symbols);
  const slopes = substepOf(field.derivatives, symbols, integrator);

  tape.assign(form.controls.map((control) => [control.name, controlExpression(control, form.structure.actionSpace)]));
  each(moving, (name, i) => [primed(name), slopes[i]]);
  if (integrator.substeps > 1) {
    each(moving, (name) => [`${name} at first`, name]);
    for (let substep = 1; substep < integrator.substeps; substep++) {
      each(moving, (name) => [name, sum(`${name} at first`, product(layout.dt / integrator.substeps, primed(name)))]);
      each(moving, (name, i) => [primed(name), sum(primed(name), slopes[i])]);
    }
    each(moving, (name) => [name, `${name} at first`]);
    each(moving, (name) => [primed(name), product(1 / integrator.substeps, primed(name))]);
  }
  guard("saturation");
  if (isSingleStage(integrator)) {
    const lead = leadOf(integrator) * layout.dt;
    const ahead = substitution(new Map(dynamic.map((i) => [names[i], sum(names[i], product(lead, primed(names[i])))])));
    each(kinematic, (name, i) => [primed(name), ahead(field.kinematics[i])]);
  }
  guard("wall");
  each(moving, (name) => [name, sum(name, product(layout.dt, primed(name)))]);
}
