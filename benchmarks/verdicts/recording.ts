/** A generated system as a user would log it, with or without a fault. */
import type { Description } from "../../envs/core/description.ts";
import { deviation } from "../../numerics/moments.ts";
import { Random } from "../../numerics/random.ts";
import { deriveSeed } from "../../numerics/seed-sequence.ts";
import type { Episode } from "../../worldmodel/data/dataset.ts";
import { FAULTS, type Fault } from "./faults.ts";
import { SYSTEMS, type System } from "./systems.ts";

export interface Setup {
  readonly seed: number;
  readonly name: string;
  readonly fault: Fault | undefined;
  readonly integrator: "Euler" | "semi-implicit Euler" | "RK4";
  readonly dt: number;
  /** Each input is held for this many steps. */
  readonly hold: number;
  /** As shares: of each variable's deviation, and of the input's gain. */
  readonly sensorNoise: number;
  readonly processNoise: number;
  readonly episodes: number;
  readonly steps: number;
  /** From 0 to 1: how strong the fault is. */
  readonly strength: number;
}

/** Even seeds have no fault. */
export function setupOf(seed: number): Setup {
  const random = new Random(deriveSeed(seed, "setup"));
  const pick = <T>(all: readonly T[]): T => all[random.integer(0, all.length)];
  const faults = Object.keys(FAULTS) as Fault[];
  const noise = pick(["none", "none", "sensor", "sensor", "process"]);
  const fault = seed % 2 === 0 ? undefined : faults[(seed >> 1) % faults.length];
  return {
    seed,
    name: pick(Object.keys(SYSTEMS)),
    fault,
    integrator: pick(["Euler", "semi-implicit Euler", "RK4"] as const),
    dt: pick([0.01, 0.02, 0.05]),
    hold: pick([1, 1, 5, 20]),
    sensorNoise: noise === "sensor" ? pick([0.001, 0.003, 0.01]) : 0,
    processNoise: noise === "process" ? pick([0.05, 0.2, 0.5]) : 0,
    episodes: pick([fault === "gain by episode" ? 8 : 1, 4, 12, 30]),
    steps: pick([900, 1500, 3000]),
    strength: random.random(),
  };
}

function systemOf({ seed, name }: Setup): System {
  const random = new Random(deriveSeed(seed, "constants"));
  return SYSTEMS[name]((low, high) => random.uniform(low, high));
}

/** With a hidden variable, the last one is left out of the log. */
function loggedOf(setup: Setup): System["variables"] {
  const { variables } = systemOf(setup);
  return setup.fault === "hidden variable" ? variables.slice(0, -1) : variables;
}

export function descriptionOf(setup: Setup): Description {
  const variables = loggedOf(setup);
  return {
    observationSpace: { type: "box", low: variables.map(() => -Infinity), high: variables.map(() => Infinity) },
    actionSpace: { type: "box", low: [-1], high: [1] },
    actions: ["u"],
    maxEpisodeSteps: setup.steps,
    dt: setup.dt,
    variables,
    task: { reward: () => 0 },
  };
}

function integrate({ integrator, dt }: Setup, { variables }: System, f: System["drift"], x: number[]): number[] {
  const moved = (by: readonly number[], time: number): number[] => x.map((value, i) => value + time * by[i]);
  const k1 = f(x);
  const euler = moved(k1, dt);
  if (integrator === "Euler") return euler;
  if (integrator === "semi-implicit Euler") {
    const rates = variables.map(({ name }) => variables.findIndex(({ of }) => of === name));
    return euler.map((value, i) => (rates[i] < 0 ? value : x[i] + dt * euler[rates[i]]));
  }
  const k2 = f(moved(k1, dt / 2));
  const k3 = f(moved(k2, dt / 2));
  const k4 = f(moved(k3, dt));
  return moved(
    k1.map((k, i) => (k + 2 * k2[i] + 2 * k3[i] + k4[i]) / 6),
    dt,
  );
}

/** `fit` is the log that a model is fitted to, `test` another, and `truth` one without sensor or process noise. `isCalm` removes any disturbance. */
export function record(setup: Setup, use: "fit" | "test" | "truth", isCalm = false): Episode[] {
  const { fault, strength, hold } = setup;
  const system = systemOf(setup);
  const { dynamic } = system;
  const gain = system.gain * (fault === "changed gain" && use !== "fit" ? 1.2 + strength : 1);
  const random = new Random(deriveSeed(setup.seed, use));
  const [steps, width] = [Math.floor(setup.steps / setup.episodes), loggedOf(setup).length];

  const runs = Array.from({ length: setup.episodes }, () => {
    const inputs: number[] = [];
    for (let t = 0; t < steps; t++) inputs.push(t % hold === 0 ? random.uniform(-1, 1) : inputs[t - 1]);
    const states = [system.start(random)];
    const actuator = fault && FAULTS[fault].actuator?.({ inputs, strength, dynamic, random, isCalm });
    for (const [t, u] of inputs.entries()) {
      const forceIn = actuator?.(t, states[t]) ?? (() => u);
      const jitter = use === "truth" ? 0 : setup.processNoise * random.gaussian();
      const f = (state: readonly number[]): number[] =>
        system.drift(state).map((rate, i) => (i === dynamic ? rate + gain * (forceIn(state) + jitter) : rate));
      states.push(integrate(setup, system, f, states[t]));
    }
    return { states, actions: fault === "shifted actions" ? [0, ...inputs.slice(0, -1)] : inputs };
  });

  const spreads = system.variables.map((_, i) =>
    deviation(runs.flatMap(({ states }) => states.map((state) => state[i]))),
  );
  const read = (value: number, i: number): number =>
    value + (use === "truth" ? 0 : setup.sensorNoise * spreads[i] * random.gaussian());
  return runs.map(({ states, actions }) => ({
    observations: Float32Array.from(states.flatMap((state) => state.slice(0, width).map(read))),
    actions: Float64Array.from(actions),
    rewards: new Float64Array(steps),
    scene: new Float64Array(0),
    ending: undefined,
    truncated: false,
  }));
}
