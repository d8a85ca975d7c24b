/** Where a dream takes over from an environment. */
import { Layout } from "../envs/core/layout.ts";
import type { Original, Situation } from "../protocol/batch-env.ts";
import { invalid, LucidError } from "../protocol/errors.ts";
import { checkLatent } from "../protocol/latent.ts";
import { FRAME_BYTES } from "../worldmodel/perception/camera.ts";
import type { AnyDream, InitialCondition } from "../worldmodel/runtime/any-dream.ts";
import { Dream } from "../worldmodel/runtime/dream.ts";
import { estimateWidth, setKnown } from "../worldmodel/runtime/hidden-estimate.ts";
import { estimateHidden } from "../worldmodel/runtime/imagined-source.ts";

type Latent = Readonly<Record<string, number>>;

/** Another model's hidden state means nothing to `dream`, which then estimates its own from the history. */
function situationFor(dream: AnyDream, source: Original): Situation {
  const { hidden, ...situation } = source.situation(true);
  if (!(dream instanceof Dream) || estimateWidth(dream.model) === 0) return situation;
  return { ...situation, hidden: source.spec.id === dream.spec.id ? hidden : estimateHidden(dream.model, situation) };
}

/** Every row of `situation`, with these variables changed. */
function withLatent(situation: Situation, dream: AnyDream, latent: Latent): Situation {
  const { variables, stateWidth } = new Layout(dream.model.structure);
  const all = [...variables, ...(dream instanceof Dream ? dream.model.hidden : [])];
  const { state, hidden = new Float64Array(0), elapsed } = situation;
  checkLatent(latent, all);
  for (const [name, value] of Object.entries(latent)) {
    const place = all.findIndex((variable) => variable.name === name);
    if (variables[place]?.kind === "flag" && value !== 0 && value !== 1)
      throw invalid(`latent.${name}`, `must be 0 or 1, not ${value}`);
    for (const row of elapsed.keys()) {
      if (place < stateWidth) state[row * stateWidth + place] = value;
      else
        setKnown(
          hidden.subarray((row * hidden.length) / elapsed.length),
          all.length - stateWidth,
          place - stateWidth,
          value,
        );
    }
  }
  // The earlier steps did not lead to a changed state.
  return Object.keys(latent).length > 0 ? { ...situation, history: undefined } : situation;
}

export function initialConditionOf(source: Original, dream: AnyDream, latent: Latent): InitialCondition {
  const { id, capabilities } = dream.spec;
  if (!capabilities.includes("state") && Object.keys(latent).length > 0)
    throw new LucidError("unsupported", `${id} starts from a frame, so its variables cannot be given`, "latent");
  let frames: Uint8Array | undefined;
  return {
    situation: withLatent(situationFor(dream, source), dream, latent),
    history(row) {
      if (!source.spec.capabilities.includes("render"))
        throw new LucidError("unsupported", `${id} starts from a frame, and ${source.spec.id} draws none`, "env");
      frames ??= source.render({ size: "small" }).data;
      return { frames: [frames.subarray(row * FRAME_BYTES, (row + 1) * FRAME_BYTES)], actions: new Float64Array(0) };
    },
  };
}
