/** Runs a plant under random inputs, and logs it as a user would. */
import type { Description, Variable } from "../../envs/core/description.ts";
import { deviation } from "../../numerics/moments.ts";
import type { Episode } from "../../worldmodel/data/dataset.ts";
import type { Draws } from "./draws.ts";
import type { Mechanism } from "./mechanism.ts";
import type { Plant } from "./simulate.ts";
import type { Sample } from "./truth.ts";

export interface Plan {
  readonly mechanism: Mechanism;
  readonly plant: Plant;
  readonly lags: readonly number[];
  readonly inputs: number;
  /** In steps: how late each input is, and how long it is held. */
  readonly delay: number;
  readonly hold: number;
  readonly dt: number;
  readonly substeps: number;
  readonly episodes: number;
  readonly steps: number;
}

export interface Run {
  readonly states: readonly (readonly number[])[];
  /** For each step: the input that was logged, and the one that arrived. */
  readonly sent: readonly (readonly number[])[];
  readonly arrived: readonly (readonly number[])[];
}

export function descriptionOf({ mechanism: { coordinates }, dt, steps }: Plan, inputs: readonly string[]): Description {
  const unitOf = (kind: string): string => (kind === "angle" ? "rad" : "m");
  const variables: Variable[] = [
    ...coordinates.map(({ name, kind }) => ({ name, kind, unit: unitOf(kind) })),
    ...coordinates.map(({ name, rate, kind }) => ({
      name: rate,
      kind: "rate" as const,
      of: name,
      unit: `${unitOf(kind)}/s`,
    })),
  ];
  return {
    observationSpace: { type: "box", low: variables.map(() => -Infinity), high: variables.map(() => Infinity) },
    ...(inputs.length > 0
      ? { actionSpace: { type: "box", low: inputs.map(() => -1), high: inputs.map(() => 1) }, actions: inputs }
      : { actionSpace: { type: "discrete", n: 1 } }),
    maxEpisodeSteps: steps,
    dt,
    variables,
    task: { reward: () => 0 },
  };
}

export function runsOf(plan: Plan, draws: Draws): Run[] {
  const { mechanism, plant, lags, inputs, delay, hold, dt, substeps, steps } = plan;
  const { coordinates, frequency } = mechanism;
  const none = new Array<number>(inputs).fill(0);
  return Array.from({ length: plan.episodes }, () => {
    const sent: number[][] = [];
    for (let t = 0; t < steps; t++) sent.push(t % hold === 0 ? none.map(() => draws.uniform(-1, 1)) : sent[t - 1]);
    const arrived = sent.map((_, t) => sent[t - delay] ?? none);
    const states: (readonly number[])[] = [
      [
        ...coordinates.map(({ kind, size }) => draws.uniform(-1, 1) * (kind === "angle" ? Math.PI : 1.5 * size)),
        ...coordinates.map(({ size }) => draws.uniform(-0.7, 0.7) * size * frequency),
        ...lags.map(() => 0),
      ],
    ];
    for (const [t, input] of arrived.entries()) states.push(plant.step(states[t], input, dt, substeps));
    return { states, sent, arrived };
  });
}

/** The noise is a share of each variable's deviation, or of 1 rad for an angle that varies more. `wraps` logs angles within ±π. */
export function episodesOf(
  { coordinates }: Mechanism,
  runs: readonly Run[],
  { noise, wraps }: { noise: number; wraps: boolean },
  draws: Draws,
): Episode[] {
  const sensors = Array.from({ length: 2 * coordinates.length }, (_, i) => {
    const isAngle = coordinates[i]?.kind === "angle";
    const spread = deviation(runs.flatMap(({ states }) => states.map((state) => state[i])));
    return (state: readonly number[]): number => {
      const reading = state[i] + noise * (isAngle ? Math.min(spread, 1) : spread) * draws.gaussian();
      return isAngle && wraps ? reading - 2 * Math.PI * Math.round(reading / (2 * Math.PI)) : reading;
    };
  });
  return runs.map(({ states, sent }) => ({
    observations: Float64Array.from(states.flatMap((state) => sensors.map((read) => read(state)))),
    // A system without inputs has one discrete action.
    actions: Float64Array.from(sent.flatMap((input) => (input.length > 0 ? input : [0]))),
    rewards: new Float64Array(sent.length),
    scene: new Float64Array(0),
    ending: undefined,
    truncated: false,
  }));
}

/** States in which dry friction holds a joint still are left out, since sign(0) does not say what its force is there. */
export function samplesOf(
  plant: Plant,
  runs: readonly Run[],
  names: readonly string[],
  inputs: readonly string[],
): Sample[] {
  const named = (keys: readonly string[], values: readonly number[]): Record<string, number> =>
    Object.fromEntries(keys.map((key, i) => [key, values[i]]));
  return runs.flatMap(({ states, arrived }) =>
    arrived.flatMap((input, t) => {
      const slopes = plant.derivative(states[t], input);
      const values = { ...named(names, states[t]), ...named(inputs, input) };
      return slopes[0] === 0 ? [] : [{ values, derivatives: named(names, slopes) }];
    }),
  );
}
