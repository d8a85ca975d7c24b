/**
 * The migration of models of version 1. Their equations are one-step maps: a variable's change over a step, divided by the
 * time step, is a sum of products of named factors. That is explicit Euler, so the terms and coefficients stay as they are.
 */
import { z } from "zod";
import { apply, type Expression, power, product } from "../../numerics/expression/expression.ts";
import { sha256 } from "../../numerics/stored.ts";
import type { CandidateModels, Equations } from "./dynamics/equations.ts";
import type { Guard } from "./dynamics/guards.ts";

/** For each variable that is not a flag, the terms of its equation. */
const mapSchema = z.record(
  z.string(),
  z.array(z.object({ factors: z.array(z.string()).max(8), coefficient: z.number() })),
);

const changedSchema = z.looseObject({
  controls: z.array(z.looseObject({ name: z.string() })),
  members: z.array(mapSchema),
  rivals: z.array(z.object({ weight: z.number(), equations: mapSchema })).optional(),
  stops: z.array(z.object({ name: z.string(), side: z.literal([1, -1]), at: z.number() })).optional(),
});

type OneStepMap = z.infer<typeof mapSchema>;

interface Changed extends Pick<z.infer<typeof changedSchema>, "members" | "rivals" | "stops"> {
  readonly controls: readonly { readonly name: string }[];
}

interface Migrated {
  members: Equations[];
  rivals?: CandidateModels;
  hidden: never[];
  delays: never[];
  guards: Guard[];
}

/** A factor is `sin(x)`, `cos(x)`, `|x|` or a symbol. A control may itself be named `|u|`. */
function factorOf(name: string, controls: Changed["controls"]): Expression {
  const [, wave, angle, rate] = /^(?:(sin|cos)\((\w+)\)|\|(\w+)\|)$/.exec(name) ?? [];
  if (wave) return apply(wave as "sin" | "cos", angle);
  return rate && controls.every((control) => control.name !== name) ? apply("abs", rate) : name;
}

function equationsOf(map: OneStepMap, controls: Changed["controls"]): Equations {
  const terms = Object.entries(map).flatMap(([variable, own]) =>
    own.map(({ factors, coefficient }) => {
      const powers = [...new Set(factors)].map((name) =>
        power(factorOf(name, controls), factors.filter((other) => other === name).length),
      );
      return { kind: "force" as const, variable, basis: product(...powers), value: coefficient };
    }),
  );
  return { terms, inner: {}, integrator: { method: "euler", substeps: 1 }, oneStep: true };
}

/** The terms keep their order, and so the covariance keeps its own. */
function fromOneStepMaps<T extends Changed>(old: T): Omit<T, "members" | "rivals" | "stops"> & Migrated {
  const { members, rivals, stops = [], ...rest } = old;
  const converted = (map: OneStepMap): Equations => equationsOf(map, old.controls);
  return {
    ...rest,
    members: members.map(converted),
    ...(rivals && { rivals: rivals.map(({ weight, equations }) => ({ weight, equations: converted(equations) })) }),
    hidden: [],
    delays: [],
    guards: stops.map(({ name, side, at }) => ({ kind: "saturation", variable: name, side, at })),
  };
}

/** Brings the JSON of a file of version 1 up to date, and adds its fingerprint, which was the hash of the file's text. */
export function migrate(json: unknown, context: z.core.$RefinementCtx): unknown {
  if ((json as { version: number }).version !== 1) return json;
  const { data, error } = changedSchema.safeParse(json);
  for (const { path, message } of error?.issues ?? []) context.addIssue({ code: "custom", path, message });
  return data && { ...fromOneStepMaps(data), fingerprint1: sha256(`${JSON.stringify(json, null, 2)}\n`) };
}
