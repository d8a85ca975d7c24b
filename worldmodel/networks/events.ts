/** A network for what happens or not in a step: each flag, and the endings that physics decides. */
import type { Structure } from "../../envs/description.ts";
import { Layout } from "../../envs/layout.ts";
import { FIRST_DECLARED_ENDING, NO_ENDING } from "../../envs/world.ts";
import type { Random } from "../../numerics/random.ts";
import { choose, softmax } from "../../numerics/softmax.ts";
import type { Transitions } from "../data/transitions.ts";
import { Head, type RowLoss, type Split } from "./head.ts";
import { actionFeatures, sceneFeatures, stateFeatures } from "./inputs.ts";

const sigmoid = (logit: number): number => 1 / (1 + Math.exp(-logit));

/** Its outputs are a logit for each flag, then logits for going on and for each ending. */
export class Events {
  readonly head: Head;
  private readonly flags: readonly number[];
  private readonly width: number;
  private readonly probabilities: Float64Array;

  constructor(structure: Structure, endings: number) {
    const { variables, stateWidth } = new Layout(structure);
    this.flags = variables.flatMap(({ kind }, i) => (kind === "flag" ? [i] : []));
    this.width = stateWidth;
    this.probabilities = new Float64Array(1 + endings);
    const flagNames = this.flags.map((i) => variables[i].name);
    const features = [
      ...stateFeatures(structure, "state"),
      ...actionFeatures(structure),
      ...stateFeatures(structure, "next", flagNames),
      ...sceneFeatures(structure),
    ];
    this.head = new Head(features, this.flags.length + 1 + endings);
  }

  /** Whether the data hold anything for it to learn. */
  isNeededFor({ ending }: Transitions): boolean {
    return this.flags.length > 0 || ending.some((code) => code >= FIRST_DECLARED_ENDING);
  }

  async train(data: Transitions, split: Split, random: Random): Promise<this> {
    const { flags, width, probabilities } = this;
    const crossEntropy: RowLoss = (row, output, at, slope) => {
      let loss = 0;
      for (const [k, flag] of flags.entries()) {
        slope[at + k] = sigmoid(output[at + k]) - data.next[row * width + flag];
        loss -= Math.log(Math.max(1 - Math.abs(slope[at + k]), 1e-12));
      }
      const first = at + flags.length;
      const happened = Math.max(0, 1 + data.ending[row] - FIRST_DECLARED_ENDING);
      loss += softmax(output, first, probabilities.length, probabilities) - output[first + happened];
      for (const [k, probability] of probabilities.entries()) slope[first + k] = probability - +(k === happened);
      return loss;
    };
    await this.head.train(data, crossEntropy, split, random);
    return this;
  }

  /** Draws a row's flags into its `state`, given the head's `output`, and returns its ending. */
  draw(output: Float32Array, row: number, random: Random, state: Float64Array): number {
    const { flags, probabilities } = this;
    const at = row * this.head.network.outputs;
    for (let k = 0; k < flags.length; k++) state[flags[k]] = +(random.random() < sigmoid(output[at + k]));
    softmax(output, at + flags.length, probabilities.length, probabilities);
    const happened = choose(probabilities, probabilities.length, random.random());
    return happened === 0 ? NO_ENDING : FIRST_DECLARED_ENDING + happened - 1;
  }
}
