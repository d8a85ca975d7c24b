/**
 * A mechanical system from a seed, with a log of it and the truth about it. Seeds below `FIRST_REPORTED_SEED` are for
 * development. The reported figures use those from there on, so nothing may be tuned to them.
 */
import type { Description } from "../../envs/core/description.ts";
import { deriveSeed } from "../../numerics/seed-sequence.ts";
import type { Episode } from "../../worldmodel/data/dataset.ts";
import { CHAINS } from "./chains.ts";
import { Draws } from "./draws.ts";
import { addFriction, addInputs, FRICTIONS, type Friction } from "./forces.ts";
import type { Mechanism } from "./mechanism.ts";
import { OSCILLATORS } from "./oscillators.ts";
import { descriptionOf, episodesOf, type Plan, type Run, runsOf, samplesOf } from "./record.ts";
import { Plant } from "./simulate.ts";
import type { Truth } from "./truth.ts";

export const FIRST_REPORTED_SEED = 1000;

export interface Traits {
  readonly family: string;
  readonly isChain: boolean;
  readonly degreesOfFreedom: number;
  readonly friction: Friction;
  readonly isCoarse: boolean;
  /** The sensor noise, as a share of each variable's deviation. */
  readonly noise: number;
}

export interface GeneratedSystem {
  readonly seed: number;
  readonly label: string;
  readonly traits: Traits;
  readonly description: Description;
  readonly episodes: readonly Episode[];
  readonly truth: Truth;
}

const SHARES = { chain: 0.5, unforced: 0.08, lag: 0.25, delay: 0.25, coarse: 0.25, noise: 0.4, wraps: 0.3 };
/** The radians by which the fastest motion advances in a step, and at most in a substep of the simulation. */
const PHASE = { fine: [0.05, 0.2], coarse: [0.4, 0.8], substep: 0.02 } as const;
const SAMPLED_STEPS = 1000;

/** In rad/s: the greatest ratio of an acceleration to its rate, or an angle's rate if that is greater, as root mean squares. */
function fastestFrequency({ coordinates }: Mechanism, plant: Plant, runs: readonly Run[]): number {
  const slopes = runs.flatMap(({ states, arrived }) => arrived.map((input, t) => plant.derivative(states[t], input)));
  const size = (i: number): number => Math.sqrt(slopes.reduce((sum, each) => sum + each[i] ** 2, 0) / slopes.length);
  return Math.max(
    ...coordinates.map(({ kind }, i) =>
      Math.max(size(coordinates.length + i) / size(i), kind === "angle" ? size(i) : 0),
    ),
  );
}

export function generateSystem(seed: number): GeneratedSystem {
  const stream = (use: string): Draws => new Draws(deriveSeed(seed, use));
  const draws = stream("system");
  const isChain = draws.chance(SHARES.chain);
  const [family, build] = draws.pick(Object.entries(isChain ? CHAINS : OSCILLATORS));
  const m = build(draws);
  const degreesOfFreedom = m.coordinates.length;
  const friction = draws.pick(FRICTIONS);
  const inputs = draws.chance(SHARES.unforced) ? [] : degreesOfFreedom > 1 && draws.chance(0.3) ? ["u1", "u2"] : ["u"];
  const lagged = inputs.length > 0 && draws.chance(SHARES.lag) ? inputs.map((name) => `${name}_lagged`) : [];
  const delay = inputs.length > 0 && draws.chance(SHARES.delay) ? draws.integer(1, 6) : 0;
  const isCoarse = draws.chance(SHARES.coarse);
  const noise = draws.chance(SHARES.noise) ? draws.pick([0.001, 0.003, 0.01, 0.02]) : 0;
  const wraps = m.coordinates.some(({ kind }) => kind === "angle") && draws.chance(SHARES.wraps);
  addFriction(m, friction, draws);
  addInputs(m, lagged.length > 0 ? lagged : inputs, draws);
  const equations = m.equations();

  const [least, most] = PHASE[isCoarse ? "coarse" : "fine"];
  const phase = draws.uniform(least, most);
  const lagSteps = lagged.map(() => draws.uniform(1.5, 8));
  const hold = draws.pick([1, Math.ceil(0.6 / phase), Math.ceil(1.5 / phase)]);
  // Motion that nothing drives dies down, so its episodes are short.
  const steps = inputs.length > 0 ? draws.pick([100, 200, 500]) : Math.ceil(15 / phase);
  const episodes = Math.ceil(draws.uniform(1000, 3001 - steps) / steps);
  const planAt = (dt: number, substeps: number, count: number): Plan => {
    const lags = lagSteps.map((each) => each * dt);
    const plant = new Plant(equations, lags, friction.includes("dry"));
    return { mechanism: m, plant, lags, inputs: inputs.length, delay, hold, dt, substeps, steps, episodes: count };
  };
  // Two rough trials find the time step, since how fast the system moves depends on how long the inputs are held.
  let dt = phase / m.frequency / 2;
  for (const trial of ["first trial", "second trial"]) {
    const rough = planAt(dt, Math.ceil(phase / 0.1), Math.ceil(500 / steps));
    dt = Number((phase / fastestFrequency(m, rough.plant, runsOf(rough, stream(trial)))).toPrecision(2));
  }
  const plan = planAt(dt, Math.ceil(phase / PHASE.substep), episodes);
  const description = descriptionOf(plan, inputs);
  const states = [...(description.variables ?? []).map(({ name }) => name), ...lagged];

  const label = [
    family,
    `${friction} friction`,
    ["no input", "1 input", "2 inputs"][inputs.length] + (inputs.length > 0 && hold > 1 ? ` held ${hold}` : ""),
    lagged.length > 0 && `lag ${lagSteps.map((each) => each.toFixed(1)).join(" and ")}`,
    delay > 0 && `delay ${delay}`,
    `${isCoarse ? "coarse " : ""}dt ${dt}`,
    noise > 0 && `noise ${100 * noise}%`,
    wraps && "wrapped",
    `${episodes}x${steps} steps`,
  ];
  const terms = [
    ...m.terms(),
    ...lagged.flatMap((variable, k) => [
      { variable, term: inputs[k], value: 1 / plan.lags[k] },
      { variable, term: variable, value: -1 / plan.lags[k] },
    ]),
  ];
  const separate = { ...plan, episodes: Math.ceil(SAMPLED_STEPS / steps) };
  return {
    seed,
    label: label.filter(Boolean).join("; "),
    traits: { family, isChain, degreesOfFreedom, friction, isCoarse, noise },
    description,
    episodes: episodesOf(m, runsOf(plan, stream("log")), { noise, wraps }, stream("sensors")),
    truth: {
      terms,
      delay,
      lags: plan.lags,
      samples: () => samplesOf(plan.plant, runsOf(separate, stream("samples")), states, inputs),
    },
  };
}
