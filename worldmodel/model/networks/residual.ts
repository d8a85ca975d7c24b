/** The residual network, which predicts what the equations leave unexplained. */
import type { Structure } from "../../../envs/core/description.ts";
import { Layout } from "../../../envs/core/layout.ts";
import { type Tensors, vector } from "../../../numerics/tensor-file.ts";
import { Head } from "./head.ts";
import { actionFeatures, sceneFeatures, stateFeatures } from "./inputs.ts";

/** Its means add to the declared variables' derivatives, and its deviations scale their process noise. */
export class ResidualHead extends Head {
  /**
   * For each variable: the root mean square of the network's mean over that of the recorded derivative, and at most 1.
   * A model of version 1 has none.
   */
  readonly shares: Float64Array | undefined;

  constructor(structure: Structure, isProbabilistic = true) {
    const { variables, stateWidth } = new Layout(structure);
    // A body's flags tell of contact, which the steps of free motion hardly ever show. Version 1 read them all the same.
    const flags = structure.body && isProbabilistic ? variables.filter(({ kind }) => kind === "flag") : [];
    const leftOut = [...(structure.symmetries?.shift ?? []), ...flags.map(({ name }) => name)];
    const state = stateFeatures(structure, "state", leftOut);
    super([...state, ...actionFeatures(structure), ...sceneFeatures(structure)], stateWidth, isProbabilistic);
    this.shares = isProbabilistic ? new Float64Array(stateWidth) : undefined;
  }

  override tensors(name: string): Tensors {
    return { ...super.tensors(name), ...(this.shares && { [`${name}.shares`]: vector(this.shares) }) };
  }
}
