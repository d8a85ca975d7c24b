/** Scores added up, over all systems and over those of each kind. */
import { z } from "zod";
import { median } from "../../numerics/moments.ts";
import type { GeneratedSystem, Traits } from "./generate.ts";
import { type Score, toleranceOf } from "./score.ts";

export interface Case extends Traits {
  readonly seed: number;
  readonly label: string;
  readonly hasLag: boolean;
  readonly hasDelay: boolean;
}

export function caseOf({ seed, label, traits, truth }: GeneratedSystem): Case {
  return { seed, label, ...traits, hasLag: truth.lags.length > 0, hasDelay: truth.delay > 0 };
}

export const GROUPS: Readonly<Record<string, (each: Case) => boolean>> = {
  All: () => true,
  Oscillators: ({ isChain }) => !isChain,
  Chains: ({ isChain }) => isChain,
  "1 degree of freedom": ({ degreesOfFreedom }) => degreesOfFreedom === 1,
  "2 degrees of freedom": ({ degreesOfFreedom }) => degreesOfFreedom === 2,
  "3 degrees of freedom": ({ degreesOfFreedom }) => degreesOfFreedom === 3,
  "No sensor noise": ({ noise }) => noise === 0,
  "Sensor noise": ({ noise }) => noise > 0,
  "Dry friction": ({ friction }) => friction.includes("dry"),
  Lag: ({ hasLag }) => hasLag,
  Delay: ({ hasDelay }) => hasDelay,
  "Neither lag nor delay": ({ hasLag, hasDelay }) => !hasLag && !hasDelay,
  "Coarse sampling": ({ isCoarse }) => isCoarse,
};

export const isRight = ({ error, noise }: Pick<Case & Score, "error" | "noise">): boolean =>
  error !== null && error <= toleranceOf(noise);

export const isExact = ({ miss, missing, extra }: Score): boolean => !miss && missing.length + extra.length === 0;

export const totalsSchema = z.object({
  group: z.string(),
  systems: z.int(),
  right: z.int(),
  exact: z.int(),
  wrongAndFaithful: z.int(),
  rightAndNotFaithful: z.int(),
  coefficients: z.int(),
  covered: z.int(),
  medianCpuSeconds: z.number(),
  mostCpuSeconds: z.number(),
});

type Scored = Case & Score & { readonly status: string; readonly cpuSeconds: number };

/** A group without systems is left out. */
export function totalsOf(outcomes: readonly Scored[]): z.infer<typeof totalsSchema>[] {
  const groups = { ...GROUPS, "Called `faithful`": ({ status }: Scored) => status === "faithful" };
  return Object.entries(groups).flatMap(([group, isMember]) => {
    const own = outcomes.filter(isMember);
    if (own.length === 0) return [];
    const sum = (of: (each: Scored) => number | boolean): number => own.reduce((total, each) => total + +of(each), 0);
    const seconds = own.map(({ cpuSeconds }) => cpuSeconds);
    return {
      group,
      systems: own.length,
      right: sum(isRight),
      exact: sum(isExact),
      wrongAndFaithful: sum((each) => !isRight(each) && each.status === "faithful"),
      rightAndNotFaithful: sum((each) => isRight(each) && each.status !== "faithful"),
      coefficients: sum(({ coefficients }) => coefficients),
      covered: sum(({ covered }) => covered),
      medianCpuSeconds: median(seconds),
      mostCpuSeconds: Math.max(...seconds),
    };
  });
}
