/** The closed loop of a model and an agent, as plain data that can be bounded and sent to a thread. */
import { type DenseLayer, denseLayersOf } from "../../numerics/bounds/network-bounds.ts";
import { type Interval, type Tape, TapeBuilder } from "../../numerics/bounds/tape.ts";
import { type Expression, product, substitution, sum } from "../../numerics/expression/expression.ts";
import { choicesOf, type Space } from "../../protocol/spec.ts";
import type { Agent } from "../../training/agent/agent.ts";
import { actionSymbols, recordStep } from "../model/dynamics/step-tape.ts";
import { Symbols } from "../model/dynamics/symbols.ts";
import type { WorldModel } from "../model/model.ts";
import {
  delayLine,
  earlier,
  memoryOf,
  networkInputsOf,
  observationOf,
  type Register,
  ROUNDED,
  ROUNDINGS,
} from "./agent-inputs.ts";
import type { Assumptions } from "./assumptions.ts";
import { type Claim, intervalIn } from "./claim.ts";

export interface Loop {
  /** The state: the variables, the hidden ones and the scene, and then the registers for delays and the agent's memory. */
  readonly names: readonly string[];
  /** How many of those are no registers. */
  readonly variables: number;
  readonly start: readonly Interval[];
  /** Where the state must stay: it is safe there, and the model is credible. */
  readonly limits: readonly Interval[];
  /** From the state and the `actionSymbols` to the next state, for any parameters and errors that are assumed. */
  readonly step: Tape;
  /** The bounds on those errors, which `step` holds already. */
  readonly errors: readonly number[];
  /** From the state, and a number from -1 to 1 for each generator of the misreading, to the network's inputs. */
  readonly inputs: Tape;
  readonly layers: readonly DenseLayer[];
  readonly actionSpace: Space;
  /** Where each of the `actionSymbols` must stay. */
  readonly actions: readonly Interval[];
}

/** The actions that are under way, and for each delayed symbol the register that takes effect. */
function delaysOf({ delays, structure: { actionSpace: space } }: WorldModel): {
  registers: Register[];
  effective: [string, Expression][];
} {
  const choices = choicesOf(space);
  const lines = actionSymbols(space).flatMap((symbol, i) => {
    const delay = delays.find(({ component }) => component === (choices[i]?.component ?? i));
    if (!delay) return [];
    const start = space.type === "box" ? delay.initial : +(choices[i].value === delay.initial);
    return [{ symbol, line: delayLine(`sent ${symbol}`, delay.steps, start, symbol) }];
  });
  return {
    registers: lines.flatMap(({ line }) => line),
    effective: lines.map(({ symbol, line }) => [symbol, line[line.length - 1].name]),
  };
}

/** Why the agent's inputs cannot be written as expressions of the state, as a sentence. */
export function memoryProblem({ structure }: WorldModel, { shape }: Agent, { misreading }: Claim): string | undefined {
  if (!shape.memory) return undefined;
  if (misreading) return "An agent with memory cannot be proved under errors in its readings.";
  const isSkewed = structure.variables?.some(
    ({ amplitudes }) => amplitudes && !(amplitudes[0] === amplitudes[1] && amplitudes[0] > 0),
  );
  return isSkewed
    ? "An agent that remembers an angle whose cosine and sine are scaled differently cannot be proved."
    : undefined;
}

/** `limits` is by name, and leaves out the variables that are free. */
export function loopOf(
  model: WorldModel,
  agent: Agent,
  claim: Claim,
  assumptions: Assumptions,
  limits: Claim["safe"],
): Loop {
  const symbols = new Symbols(model);
  const { layout } = symbols;
  const { actionSpace } = model.structure;
  const moved = symbols.variables.map(({ name }) => name);
  const variables = [...moved, ...layout.scene.map(({ name }) => name)];
  const delays = delaysOf(model);
  const registers = [...delays.registers, ...memoryOf(agent, layout)];
  const names = [...variables, ...registers.map(({ name }) => name)];

  const errors = moved.map((name): [string, Interval] => {
    const error = assumptions.stepErrors[name];
    return [`error in ${name}`, [-error, error]];
  });
  const constants = new Map([...ROUNDINGS, ...Object.entries(assumptions.parameters), ...errors]);
  const step = new TapeBuilder([...names, ...actionSymbols(actionSpace)], constants);
  step.assign([...registers.map(({ name, next }): [string, Expression] => [name, next]), ...delays.effective]);
  recordStep(step, symbols, model.members[0]);
  step.assign(moved.map((name) => [name, sum(product(ROUNDED, name), `error in ${name}`)]));

  const { misreading = [] } = claim;
  const generators = misreading.map((_, k) => `misreading ${k}`);
  const observation = observationOf(layout, model.wraps);
  const observed = Array.from({ length: 1 + (agent.shape.memory?.steps ?? 0) }, (_, steps) => {
    const read = layout.variables.map(({ name }, i): [string, Expression] => [
      name,
      sum(earlier(name, steps), ...generators.map((symbol, k) => product(misreading[k][i], symbol))),
    ]);
    return observation.map(substitution(new Map(read)));
  });
  const inputs = networkInputsOf(agent, layout, (steps) => observed[steps]);

  const startOf = (name: string): Interval => intervalIn({ ...claim.start, ...assumptions.hiddenStart }, name);
  return {
    names,
    variables: variables.length,
    start: [...variables.map(startOf), ...registers.map(({ start }): Interval => [start, start])],
    limits: names.map((name) => intervalIn(limits, name)),
    step: step.finish(names),
    errors: names.map((_, i) => errors[i]?.[1][1] ?? 0),
    inputs: new TapeBuilder([...names, ...generators], ROUNDINGS).finish(inputs),
    layers: denseLayersOf(agent.policy.network),
    actionSpace,
    actions: assumptions.actions,
  };
}
