/** What can set a generated system apart from plain equations in its logged state and input. The fit can express some of it. */
import type { Random } from "../../numerics/random.ts";
import type { Cause } from "../../protocol/explanation.ts";

interface Run {
  readonly inputs: readonly number[];
  /** From 0 to 1. */
  readonly strength: number;
  /** The place in the state of the variable that the input drives. */
  readonly dynamic: number;
  readonly random: Random;
  readonly isCalm: boolean;
}

type State = readonly number[];

/** Called for each step of a run in turn, with the state at its start. It gives what acts in the input's place during the step. */
type Actuator = (t: number, start: State) => (state: State) => number;

interface Definition {
  /** Those that are true of a model which lacks it. */
  readonly causes: readonly Cause[];
  readonly isExpressible?: true;
  /** A fault without one lies in how the system is logged. */
  readonly actuator?: (run: Run) => Actuator;
}

const sizeOf = (strength: number): number => 0.15 + 0.5 * strength;
const delayOf = (strength: number): number => 1 + Math.floor(6 * strength);
const clamp = (value: number, most: number): number => Math.min(Math.max(value, -most), most);

/** An actuator whose force is constant within a step. */
const held =
  (open: (run: Run) => (t: number, start: State) => number) =>
  (run: Run): Actuator => {
    const next = open(run);
    return (t, start) => {
      const force = next(t, start);
      return () => force;
    };
  };

/** A force that is added to the input, as a function of the first variable and the driven one. */
const missingTerm = (force: (first: number, driven: number) => number): Definition => ({
  causes: ["missing term"],
  actuator:
    ({ inputs, strength, dynamic }) =>
    (t) =>
    (state) =>
      inputs[t] + sizeOf(strength) * force(state[0], state[dynamic]),
});

const DEFINITIONS = {
  "hidden variable": { causes: ["hidden state"], isExpressible: true },
  disturbance: {
    causes: ["hidden state"],
    isExpressible: true,
    actuator: held(({ inputs, strength, random, isCalm }) => {
      let wind = random.gaussian();
      return (t) => {
        wind = 0.97 * wind + 0.24 * random.gaussian();
        return inputs[t] + (isCalm ? 0 : sizeOf(strength) * wind);
      };
    }),
  },
  delay: {
    causes: ["delay"],
    isExpressible: true,
    actuator: held(
      ({ inputs, strength }) =>
        (t) =>
          inputs[t - delayOf(strength)] ?? 0,
    ),
  },
  lag: {
    causes: ["delay", "hidden state"],
    isExpressible: true,
    actuator: held(({ inputs, strength }) => {
      let lagged = 0;
      return (t) => {
        lagged += (inputs[t] - lagged) / (2 + 20 * strength);
        return lagged;
      };
    }),
  },
  "shifted actions": { causes: ["shifted actions"] },
  /** The system changes after the fit. */
  "changed gain": { causes: ["missing term"] },
  "soft friction": { ...missingTerm((_, driven) => -Math.tanh(20 * driven)), isExpressible: true },
  ripple: { ...missingTerm((first) => Math.sin(7 * first)), isExpressible: true },
  sawtooth: missingTerm((first) => 2 * (2 * first - Math.round(2 * first))),
  /** It acts in so few steps that they can pass for outliers. */
  "narrow bumps": missingTerm((first) => (Math.sin(9 * first) > 0.997 ? 3 : 0)),
  "soft stop": missingTerm((first) => -3 * Math.tanh(5 * Math.max(first - 0.5, 0))),
  saturation: {
    causes: ["missing term"],
    actuator:
      ({ inputs, strength, dynamic }) =>
      (t) =>
      (state) =>
        inputs[t] * Math.min(1, (0.3 + 2 * strength) / (0.1 + Math.abs(state[dynamic])) ** 2),
  },
  backlash: {
    causes: ["delay", "hidden state"],
    actuator: held(({ inputs, strength }) => {
      let output = 0;
      return (t) => {
        output = inputs[t] + clamp(output - inputs[t], sizeOf(strength));
        return output;
      };
    }),
  },
  /** A spring in series with a slider, on the first variable. */
  hysteresis: {
    causes: ["hidden state", "missing term"],
    actuator: held(({ inputs, strength }) => {
      let slider: number | undefined;
      return (t, [first]) => {
        slider = first + clamp((slider ?? first) - first, 0.2);
        return inputs[t] + (sizeOf(strength) * (slider - first)) / 0.2;
      };
    }),
  },
  "fractional delay": {
    causes: ["delay"],
    actuator: held(({ inputs, strength }) => (t) => {
      const at = t - delayOf(strength);
      return 0.6 * (inputs[at] ?? 0) + 0.4 * (inputs[at - 1] ?? 0);
    }),
  },
  "varying delay": {
    causes: ["delay", "hidden state"],
    actuator: held(({ inputs, strength, random }) => {
      let delay = 0;
      return (t) => {
        if (t % 40 === 0) delay = random.integer(0, 1 + delayOf(strength));
        return inputs[t - delay] ?? 0;
      };
    }),
  },
  "gain by episode": {
    causes: ["hidden state"],
    actuator: held(({ inputs, strength, random }) => {
      const gain = 1 + sizeOf(strength) * random.uniform(-1.5, 1.5);
      return (t) => gain * inputs[t];
    }),
  },
  "drifting gain": {
    causes: ["hidden state"],
    actuator: held(({ inputs, strength, random }) => {
      const phase = random.uniform(0, 2 * Math.PI);
      return (t) => (1 + sizeOf(strength) * Math.sin(phase + t / 60)) * inputs[t];
    }),
  },
} satisfies Record<string, Definition>;

export type Fault = keyof typeof DEFINITIONS;

export const FAULTS: Readonly<Record<Fault, Definition>> = DEFINITIONS;

export const isExpressible = (fault: Fault | undefined): boolean => !fault || !!FAULTS[fault].isExpressible;
