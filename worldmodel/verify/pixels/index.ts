/** What the package exports of a proof from pixels. */
import { FileError } from "../../../numerics/stored.ts";
import { loadProof } from "../proof-file.ts";
import { PixelController } from "./controller.ts";

export type { PixelController };

/** The controller that the proof in `folder` is about. It throws if a file has changed, but bounds nothing anew. */
export async function loadController(folder: string): Promise<PixelController> {
  const { model, agent, premises, pipeline } = await loadProof(folder);
  if (!pipeline) throw new FileError(folder, "holds a proof from states: make one with verify --from pixels");
  return new PixelController(model.structure, premises.loop, pipeline, agent.policy.actor());
}
