import type { CandidateModels } from "../model/equations/candidates.ts";
import type { Equations } from "../model/equations/motion.ts";
import type { SmoothDynamics } from "../model/smooth-dynamics.ts";

/** Smooth dynamics as one-step maps, which `fromOneStepMaps` turns into equations of motion. */
export interface OneStepDynamics extends Omit<SmoothDynamics, "members" | "rivals" | "hidden" | "delays" | "guards"> {
  readonly members: Equations[];
  readonly rivals?: CandidateModels;
}
