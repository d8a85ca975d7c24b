/** A perceiver that needs no model, and whose results show exactly what reached it. */
import { invalid, LucidError } from "../../protocol/errors.ts";
import { FRAME_SIZES, sizeOf } from "../../protocol/frames.ts";

const labelled = (name, ...names) => ({
  name,
  dtype: "float64",
  shape: [names.length],
  labels: names.map((label) => ({ name: label, unit: "" })),
});

/**
 * A row observes `green`, that channel of the pixel in row 1 and column 2, and `pushes`, the sum of its episode's
 * actions. It is `visible` unless `green` is 0, and its `residual` is the frame's height and width.
 */
export function mockPerceiver(id, rows) {
  const spec = {
    id,
    kind: "dream",
    observationSpace: { type: "box", low: [0, 0], high: [255, Infinity] },
    actionSpace: { type: "discrete", n: 3 },
    maxEpisodeSteps: 100,
    settings: {},
    outputs: [
      labelled("latent", "green", "pushes"),
      labelled("uncertainty", "green", "pushes"),
      { name: "residual", dtype: "float64", shape: [2] },
      { name: "visible", dtype: "uint8", shape: [] },
      { name: "unfamiliar", dtype: "uint8", shape: [] },
    ],
    capabilities: ["perceive"],
  };
  let pushes: number[] | undefined;

  function see(frames, pushed) {
    const { height, width } = FRAME_SIZES[sizeOf(frames, rows)];
    pushes = pushed;
    const greens = pushed.map((_, row) => frames[3 * ((row * height + 1) * width + 2) + 1]);
    const latent = Float64Array.from(greens.flatMap((green, row) => [green, pushed[row]]));
    const info = {
      latent,
      uncertainty: new Float64Array(2 * rows).fill(0.5),
      residual: Float64Array.from(greens.flatMap(() => [height, width])),
      visible: Uint8Array.from(greens, (green) => Number(green > 0)),
      unfamiliar: Uint8Array.from(greens, (green) => Number(green === 0)),
    };
    return { observation: Float32Array.from(latent), info };
  }

  return {
    spec,
    rows,
    reset: (frames) => see(frames, Array(rows).fill(0)),
    step(actions, frames, starts) {
      if (!pushes) throw new LucidError("reset_needed", "reset the perceiver first");
      if (actions.length !== rows) throw invalid("actions", `must hold ${rows} values`);
      const pushed = pushes.map((sum, row) => (starts?.[row] ? 0 : sum + actions[row]));
      return see(frames, pushed);
    },
    close() {},
  };
}
