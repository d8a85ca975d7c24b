/** The closed loop on single states, with the parameters' best values and no errors. Arrays are [rows, ...]. */
import { pointEvaluator } from "../../../numerics/bounds/tape.ts";
import type { Policy } from "../../../training/agent/policy.ts";
import { encodeAction } from "../../model/dynamics/step-tape.ts";
import type { Loop } from "../loop.ts";

/** Gives the `actionSymbols` for each state. `misreading` has a number from -1 to 1 for each generator. */
export type Controller = (states: Float64Array, misreading: Float64Array) => Float64Array;

/** A function that applies a tape to each row of two arrays, side by side. `width` is that of the first. */
function byRow(tape: Loop["step"], width: number): (first: Float64Array, second: Float64Array) => Float64Array {
  const evaluate = pointEvaluator(tape);
  const point = new Float64Array(tape.inputs);
  const [rest, outputs] = [tape.inputs - width, tape.outputs.length];
  return (first, second) => {
    const results = new Float64Array((first.length / width) * outputs);
    for (let row = 0; row * width < first.length; row++) {
      for (let i = 0; i < width; i++) point[i] = first[row * width + i];
      for (let i = 0; i < rest; i++) point[width + i] = second[row * rest + i];
      const values = evaluate(point);
      for (let i = 0; i < outputs; i++) results[row * outputs + i] = values[i];
    }
    return results;
  };
}

export class PointLoop {
  readonly loop: Loop;
  readonly generators: number;
  readonly next: (states: Float64Array, actions: Float64Array) => Float64Array;
  readonly inputs: (states: Float64Array, misreading: Float64Array) => Float64Array;

  constructor(loop: Loop) {
    this.loop = loop;
    this.generators = loop.inputs.inputs - loop.names.length;
    this.next = byRow(loop.step, loop.names.length);
    this.inputs = byRow(loop.inputs, loop.names.length);
  }

  /** It follows the policy's weights as they change. */
  controllerOf({ network, distribution }: Policy): Controller {
    const { actionSpace, names, actions: symbols } = this.loop;
    return (states, misreading) => {
      const rows = states.length / names.length;
      const output = new Float32Array(rows * network.outputs);
      const actions = new Float64Array(rows * distribution.width);
      network.forward(new Float32Array(this.inputs(states, misreading)), rows, output);
      for (let row = 0; row < rows; row++) distribution.mode(output, row, actions);
      distribution.toActions(actions, actions);
      if (actionSpace.type === "box") return actions;
      const encoded = new Float64Array(rows * symbols.length);
      const firsts = encodeAction(actionSpace, new Array(distribution.width).fill(0)).flatMap((isFirst, i) =>
        isFirst ? i : [],
      );
      for (let at = 0; at < actions.length; at++)
        encoded[Math.floor(at / firsts.length) * symbols.length + firsts[at % firsts.length] + actions[at]] = 1;
      return encoded;
    };
  }
}
