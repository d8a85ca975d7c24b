/** Fits free motion: the equations and their ensemble, the residual networks and the noise. */
import type { Structure } from "../envs/description.ts";
import { deviation } from "../numerics/moments.ts";
import type { Random } from "../numerics/random.ts";
import type { Transitions } from "./data/transitions.ts";
import { Alphabet } from "./equations/alphabet.ts";
import { controlsFor } from "./equations/controls.ts";
import { type Discovery, discover } from "./equations/discover.ts";
import { Evidence } from "./equations/evidence.ts";
import type { Equations } from "./equations/motion.ts";
import { rivalsIn } from "./equations/rivals.ts";
import { withThresholds } from "./equations/thresholds.ts";
import { weightsFor } from "./equations/weights.ts";
import type { WorldModel } from "./model.ts";
import { fitResidual } from "./networks/residual.ts";
import { fitNoise, noiseSpread } from "./noise.ts";
import { showsSensorNoise } from "./sensors/detect.ts";
import { fitSensed, MOST_FILTERED } from "./sensors/fit-sensed.ts";
import type { Levels } from "./sensors/levels.ts";
import { movingOf } from "./sensors/tracking.ts";

const MEMBERS = 5;
/** An error within this many times the rounding floor is rounding: linked equations pass theirs on to each other. */
const ROUNDING = 4;
/** A derivative is capped at this many times the largest in the data (or 1), which keeps a dream finite far from them. */
const HEADROOM = 1e4;
/** A position's equation need not be finer than this share of what its rate's noise does to it in one step. */
const NEGLIGIBLE = 0.03;
/** Errors are allowed to last for this many steps. */
const STRETCH = 100;
const THRESHOLD_ROWS = 3000;
/** Weights depend on the residuals, and the residuals on the weights. */
const REWEIGHTINGS = 2;

export type Flight = Pick<
  WorldModel,
  | "controls"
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

function inexactOf(evidence: Evidence, missed: readonly Float64Array[]): boolean[] {
  return missed.map((column, i) => deviation(column, 0) > ROUNDING * evidence.floors[i]);
}

/** Plain least squares is tried first. Where that leaves more than rounding, thresholds and weights are brought in. */
function bestEquations(structure: Structure, plain: Evidence, random: Random): { evidence: Evidence; best: Discovery } {
  let [evidence, best] = [plain, discover(plain, random)];
  if (!inexactOf(plain, plain.residuals(best.equations)).includes(true)) return { evidence, best };

  const { transitions } = plain;
  const controls = withThresholds(plain.sample(THRESHOLD_ROWS, random), plain.alphabet.controls);
  const alphabet = new Alphabet(structure, controls);
  evidence = new Evidence(alphabet, transitions);
  if (controls.length > plain.alphabet.controls.length) best = discover(evidence, random);
  let stretch = 0;
  const stretches = transitions.elapsed.map((step, row, all) =>
    step % STRETCH === 0 || step !== all[row - 1] + 1 ? ++stretch : stretch,
  );
  for (let pass = 0; pass < REWEIGHTINGS; pass++) {
    const missed = evidence.residuals(best.equations);
    const noise = fitNoise(structure, controls, transitions, missed);
    const spread = noiseSpread({ structure, controls, noise }, transitions);
    const { variables, dt } = alphabet.layout;
    evidence = new Evidence(alphabet, transitions, {
      missed,
      stretches,
      weights: missed.map((column, i) => weightsFor(column, spread[i])),
      tolerances: variables.map(({ name }) => {
        const rate = variables.findIndex(({ of }) => of === name);
        return rate < 0 ? 0 : NEGLIGIBLE * dt * deviation(missed[rate], 0);
      }),
    });
    best = discover(evidence, random);
  }
  return { evidence, best };
}

function noEquations({ alphabet }: Evidence): Discovery {
  const moving = alphabet.layout.variables.filter(({ kind }) => kind !== "flag");
  return { equations: Object.fromEntries(moving.map(({ name }) => [name, []])), covariance: () => [] };
}

/** The equations of the ensemble's other members, one at a time. Each is discovered anew on half of the evidence. */
export function* halvesOf(evidence: Evidence, random: Random): Generator<Equations> {
  for (let member = 1; member < MEMBERS; member++) {
    yield discover(evidence.sample(Math.ceil(evidence.transitions.rows / 2), random), random).equations;
  }
}

export function limitsOf({ observed }: Evidence): number[] {
  return observed.map((column) => HEADROOM * column.reduce((most, d) => Math.max(most, Math.abs(d)), 1));
}

/**
 * Without `useEquations`, all of the motion is left to the networks. `onProgress` gets the share that is done. There are
 * `levels` where the sensors turn out to be noisy.
 */
export function fitFlight(
  structure: Structure,
  transitions: Transitions,
  useEquations: boolean,
  random: Random,
  onProgress: (done: number) => void,
): { flight: Flight; levels?: Levels } {
  const plain = new Evidence(new Alphabet(structure, controlsFor(structure)), transitions);
  const { evidence, best } = useEquations
    ? bestEquations(structure, plain, random)
    : { evidence: plain, best: noEquations(plain) };
  const missed = evidence.residuals(best.equations);
  const negligible = evidence.floors.map((floor) => ROUNDING * floor);
  const isNoisy = useEquations && showsSensorNoise(evidence, missed, negligible);
  if (isNoisy && movingOf(evidence.alphabet).length <= MOST_FILTERED) {
    const { flight, levels } = fitSensed(structure, evidence, best.equations, MEMBERS, random);
    return { flight: { ...flight, limits: limitsOf(evidence) }, levels };
  }
  const inexact = inexactOf(evidence, missed);
  const residual = fitResidual(structure, evidence, best.equations, inexact, random);

  const [members, residuals] = [[best.equations], [residual]];
  for (const equations of useEquations ? halvesOf(evidence, random) : new Array(MEMBERS - 1).fill(best.equations)) {
    onProgress(members.length / MEMBERS);
    members.push(equations);
    residuals.push(residual && fitResidual(structure, evidence, equations, inexact, random));
  }

  const corrections = residual?.predictor(transitions)();
  const leftover = missed.map((column, i) =>
    column.map((value, row) => (inexact[i] ? value - (corrections?.[row * missed.length + i] ?? 0) : 0)),
  );
  const { controls } = evidence.alphabet;
  const rivals = useEquations ? rivalsIn(evidence, best.equations) : [];
  const flight = {
    controls: [...controls],
    members,
    covariance: best.covariance(),
    ...(rivals.length > 0 && { rivals }),
    errors: missed.map((column) => deviation(column, 0)),
    limits: limitsOf(evidence),
    noise: fitNoise(structure, controls, transitions, leftover),
    ...(isNoisy && { unfiltered: true }),
    residuals,
  };
  return { flight };
}
