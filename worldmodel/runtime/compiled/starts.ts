/** Draws initial states in a kernel. ../../model/starts.ts is the reference implementation, and gives the same bits. */
import type { Layout } from "../../../envs/core/layout.ts";
import { Random } from "../../../numerics/random.ts";
import { drawUniform } from "../../../numerics/wasm/generators.ts";
import { compile, type Kernel } from "../../../numerics/wasm/kernel.ts";
import { lookUp } from "../../../numerics/wasm/storage.ts";
import type { Value } from "../../../numerics/wasm/value.ts";
import type { Dynamics } from "../../model/model.ts";
import { STARTS } from "../../settings/fit.ts";

/** It fills the ports `next` and `scene`. */
export function startKernel({ starts, structure }: Dynamics, layout: Layout): Kernel | undefined {
  const { variables, stateWidth, sceneWidth } = layout;
  return compile([startKernel, starts, structure], (writer) => {
    const words = writer.port("random", Random.WORDS, "u32");
    const values: Value[] = [];
    for (const [i, { relation, quantiles, range }] of starts.entries()) {
      const related = relation.reduce((sum, [j, weight]) => sum.add(values[j].mul(weight)), writer.constant(0));
      const rises = quantiles.map((value, k) => (quantiles[k + 1] ?? value) - value);
      const draw = (): Value => {
        const place = drawUniform(writer, words).mul(quantiles.length - 1);
        const below = place.floor();
        return related.add(lookUp(writer, quantiles, below).add(place.sub(below).mul(lookUp(writer, rises, below))));
      };
      const [value, tries] = [writer.variable(draw()), writer.variable(0)];
      writer.while(
        () => value.get().lt(range[0]).or(value.get().gt(range[1])).and(tries.get().lt(STARTS.redraws)),
        () => {
          value.set(draw());
          tries.set(tries.get().add(1));
        },
      );
      const clipped = value.get().max(range[0]).min(range[1]);
      values.push(variables[i]?.kind === "flag" ? clipped.ge(0.5).and(1) : clipped);
    }
    writer.port("next", stateWidth).writeAll(values.slice(0, stateWidth));
    writer.port("scene", sceneWidth).writeAll(values.slice(stateWidth));
  });
}
