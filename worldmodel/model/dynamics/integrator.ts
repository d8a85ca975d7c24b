/**
 * The integrators, each as a partitioned Runge-Kutta method. In a substep of length h, stage m evaluates the derivatives
 * k_m at x + h Σ_l from[l] k_l, and the state then moves by h Σ_m weight × k_m.
 */
import { z } from "zod";

export const METHODS = ["euler", "semi-implicit", "rk4"] as const;

export const integratorSchema = z.object({ method: z.enum(METHODS), substeps: z.int().min(1).max(64) });

export type Integrator = z.infer<typeof integratorSchema>;

/** Lagged inputs; the states that forces act on; and the states that have a rate. */
export type Group = "lag" | "dynamic" | "kinematic";

export interface Stage {
  /** The one group that it moves, where it does not move all. */
  readonly only?: Group;
  readonly from: readonly number[];
  readonly weight: number;
}

export const STAGES: Readonly<Record<Integrator["method"], readonly Stage[]>> = {
  euler: [{ from: [], weight: 1 }],
  "semi-implicit": [
    { only: "lag", from: [], weight: 1 },
    { only: "dynamic", from: [1], weight: 1 },
    { only: "kinematic", from: [1, 1], weight: 1 },
  ],
  rk4: [
    { from: [], weight: 1 / 6 },
    { from: [0.5], weight: 1 / 3 },
    { from: [0, 0.5], weight: 1 / 3 },
    { from: [0, 0, 1], weight: 1 / 6 },
  ],
};

/** A constant acceleration a moves a position by this share of a dt² within the step. */
export function leadOf({ method, substeps }: Integrator): number {
  return 0.5 + { euler: -0.5, "semi-implicit": 0.5, rk4: 0 }[method] / substeps;
}

/** Whether the forces are evaluated once in a step. */
export const isSingleStage = ({ method, substeps }: Integrator): boolean => method !== "rk4" && substeps === 1;

export function integratorName({ method, substeps }: Integrator): string {
  const name = { euler: "explicit Euler", "semi-implicit": "semi-implicit Euler", rk4: "fourth-order Runge-Kutta" }[
    method
  ];
  return substeps > 1 ? `${name}, in ${substeps} substeps` : name;
}
