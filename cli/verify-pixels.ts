/** The real frames behind `verify --from pixels`. */
import { Layout } from "../envs/core/layout.ts";
import type { Plugin } from "../envs/core/plugin.ts";
import { describe, makeReal } from "../envs/core/real.ts";
import type { Settings } from "../protocol/spec.ts";
import type { FrameSource } from "../worldmodel/verify/pixels/fit-pipeline.ts";

/** It puts the simulator in each state and draws it. No step is taken. */
export function simulatorFrames(plugin: Plugin, settings?: Settings): FrameSource {
  const env = makeReal(plugin, { settings });
  const { capabilities } = env.spec;
  if (!capabilities.includes("render"))
    throw new Error(`${plugin.id} draws no frames, so nothing can be proved from pixels`);
  if (!capabilities.includes("state"))
    throw new Error(`${plugin.id} cannot be put in a given state, which a proof from pixels needs for its frames`);
  const layout = new Layout(describe(plugin, settings));
  const observation = new Float64Array(layout.observationWidth);
  return (state, withMasks) => {
    layout.observe(state, observation, 0, 1);
    env.reset({ state: observation });
    const masks = withMasks ? env.render({ size: "small", masks: true }).data : undefined;
    return { frame: env.render({ size: "small" }).data, masks };
  };
}
