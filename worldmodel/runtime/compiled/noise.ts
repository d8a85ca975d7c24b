/** Draws the process noise in a kernel. ../../model/noise.ts is the reference implementation. */
import { Random } from "../../../numerics/random.ts";
import { sinCos } from "../../../numerics/wasm/elementary.ts";
import { drawGaussian } from "../../../numerics/wasm/generators.ts";
import type { KernelWriter } from "../../../numerics/wasm/kernel.ts";
import { lookUp } from "../../../numerics/wasm/storage.ts";
import type { Value } from "../../../numerics/wasm/value.ts";
import { poseOf } from "../../model/contact/pose.ts";
import { Regimes } from "../../model/equations/regimes.ts";
import type { Dynamics } from "../../model/model.ts";
import type { Noise } from "../../model/noise.ts";
import { writeRegime } from "./actions.ts";

/** For each declared variable: the noise on its derivative, or undefined if it has none. Only the `moving` rows draw. */
export function writeNoise(
  writer: KernelWriter,
  { structure, controls, noise }: Pick<Dynamics, "structure" | "controls" | "noise">,
  { state, action, moving }: { state: readonly Value[]; action: readonly Value[]; moving: Value },
): (Value | undefined)[] {
  const regimes = new Regimes(structure.actionSpace, controls);
  const regime = writeRegime(writer, regimes, action);
  const inRegime = (read: (own: Noise[number]) => number): Value => lookUp(writer, noise.map(read), regime);
  const count = inRegime(({ sources }) => sources.length);
  const most = noise.reduce((length, { sources }) => Math.max(length, sources.length), 0);
  const draws = Array.from({ length: most }, () => writer.variable(0));
  for (let source = most - 1; source >= 0; source--) {
    const words = writer.port("random", Random.WORDS, "u32");
    writer.when(moving.and(count.gt(source)), () => draws[source].set(drawGaussian(writer, words)));
  }

  const effects = state.map((_, i) => {
    const terms = draws.flatMap((draw, source) =>
      noise.some(({ sources }) => sources[source]?.[i])
        ? [draw.get().mul(inRegime(({ sources }) => sources[source]?.[i] ?? 0))]
        : [],
    );
    if (terms.length === 0) return undefined;
    if (noise.every(({ gains }) => !gains)) return writer.sum(terms);
    const levels = action
      .slice(0, regimes.levels)
      .map((level, k) => inRegime(({ gains }) => gains?.[i][k + 1] ?? 0).mul(level.abs()));
    return writer.sum([inRegime(({ gains }) => gains?.[i][0] ?? 1), ...levels]).mul(writer.sum(terms));
  });
  const pose = poseOf(structure);
  if (pose && (effects[pose.vx] || effects[pose.vy])) {
    const { sin, cos } = sinCos(writer, state[pose.angle]);
    const [x, y] = [effects[pose.vx] ?? 0, effects[pose.vy] ?? 0];
    effects[pose.vx] = cos.mul(x).sub(sin.mul(y));
    effects[pose.vy] = sin.mul(x).add(cos.mul(y));
  }
  return effects;
}
