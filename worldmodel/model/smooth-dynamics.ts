import type { WorldModel } from "./model.ts";

/** The parts of a model that move a state away from contact: the equations, the residual networks and the noise. */
export type SmoothDynamics = Pick<
  WorldModel,
  | "controls"
  | "hidden"
  | "delays"
  | "guards"
  | "members"
  | "covariance"
  | "rivals"
  | "errors"
  | "limits"
  | "noise"
  | "sensors"
  | "unfiltered"
  | "residuals"
>;
