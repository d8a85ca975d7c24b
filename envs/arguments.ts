/** Checks of what callers pass to an environment. They run before anything changes. */
import { AUTORESET_MODES, type MakeOptions, type ResetOptions } from "../protocol/batch-env.ts";
import { invalid } from "../protocol/errors.ts";
import { DEFAULT_LEVEL, type ForecastOptions, LEVEL_RANGE } from "../protocol/forecast.ts";
import { type EnvSpec, type Space, widthOf } from "../protocol/spec.ts";

const MAX_STEPS = 2 ** 31 - 1;
const MAX_FLOAT32 = (2 - 2 ** -23) * 2 ** 127;

export function checkMakeOptions({ rows, autoreset, outputs, maxEpisodeSteps }: MakeOptions, spec: EnvSpec): void {
  for (const [field, value] of Object.entries({ rows, maxEpisodeSteps })) {
    if (value !== undefined && !(Number.isInteger(value) && value >= 1 && value <= MAX_STEPS)) {
      throw invalid(field, `must be a whole number from 1 to ${MAX_STEPS}, not ${value}`);
    }
  }
  if (autoreset !== undefined && !AUTORESET_MODES.includes(autoreset)) {
    throw invalid("autoreset", `must be one of ${AUTORESET_MODES.join(", ")}, not ${autoreset}`);
  }
  const offered = spec.outputs.map(({ name }) => name);
  const unknown = outputs?.find((name) => !offered.includes(name));
  if (unknown !== undefined)
    throw invalid("outputs", `names "${unknown}", but ${spec.id} offers ${offered.join(", ")}`);
}

function checkLength(field: string, values: ArrayLike<unknown>, rows: number, width: number): void {
  if (values?.length !== rows * width) {
    throw invalid(field, `must hold ${rows * width} values (${rows} rows of ${width}), not ${values?.length}`);
  }
}

export function checkFinite(field: string, values: ArrayLike<number>, rows: number, width: number): void {
  checkLength(field, values, rows, width);
  for (let i = 0; i < values.length; i++) {
    if (!(Number.isFinite(values[i]) && Math.abs(values[i]) <= MAX_FLOAT32)) {
      throw invalid(field, `must be finite numbers within float32's range, but value ${i} is ${values[i]}`);
    }
  }
}

function checkChoices(field: string, values: ArrayLike<number>, rows: number, choices: number): void {
  checkLength(field, values, rows, 1);
  for (let i = 0; i < rows; i++) {
    const value = values[i];
    if (!(Number.isInteger(value) && value >= 0 && value < choices)) {
      throw invalid(field, `must be integers from 0 to ${choices - 1}, but value ${i} is ${value}`);
    }
  }
}

export function checkMask(mask: ArrayLike<number>, rows: number, field = "mask"): void {
  checkChoices(field, mask, rows, 2);
}

export function checkActions(actions: ArrayLike<number>, space: Space, rows: number): void {
  if (space.type === "discrete") checkChoices("actions", actions, rows, space.n);
  else checkFinite("actions", actions, rows, widthOf(space));
}

/** Checks the actions of a rollout, and returns its number of steps. */
export function checkRolloutActions(actions: ArrayLike<number>, space: Space, rows: number): number {
  const perStep = rows * widthOf(space);
  const steps = actions?.length / perStep;
  if (!(Number.isInteger(steps) && steps >= 1)) {
    throw invalid("actions", `must hold ${perStep} values for each of one or more steps, not ${actions?.length}`);
  }
  checkActions(actions, space, steps * rows);
  return steps;
}

/** Fills in the defaults. */
export function checkForecast(
  actions: ArrayLike<number>,
  options: ForecastOptions,
  space: Space,
  rows: number,
): Required<ForecastOptions> {
  const { level = DEFAULT_LEVEL, plans = 1, latent = false } = options;
  const [least, most] = LEVEL_RANGE;
  if (!(typeof level === "number" && level >= least && level <= most))
    throw invalid("level", `must be from ${least} to ${most}, not ${level}`);
  if (!(Number.isInteger(plans) && plans >= 1))
    throw invalid("plans", `must be a whole number from 1 up, not ${plans}`);
  checkRolloutActions(actions, space, rows * plans);
  return { level, plans, latent };
}

function checkedSeed(seed: unknown): bigint {
  const whole = typeof seed === "bigint" || Number.isSafeInteger(seed) ? BigInt(seed as number | bigint) : -1n;
  if (whole < 0n || whole >= 2n ** 64n) {
    throw invalid("seed", `must be an exact integer from 0 to 2^64 - 1, not ${String(seed)}`);
  }
  return whole;
}

/** Each row's seed, or null where it has none. */
export function seedsOf(seed: ResetOptions["seed"], rows: number): (bigint | null)[] {
  if (seed === undefined) return new Array(rows).fill(null);
  if (Array.isArray(seed)) {
    checkLength("seed", seed, rows, 1);
    return seed.map((each) => (each === null ? null : checkedSeed(each)));
  }
  const first = checkedSeed(seed);
  return Array.from({ length: rows }, (_, row) => first + BigInt(row));
}
