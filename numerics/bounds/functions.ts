/**
 * Linear bounds on each function of ../expression/expression.ts over an interval. They take Math's functions to be right to
 * within `slack`, which is thousands of times what V8's are off by.
 */
import { FUNCTIONS, type FunctionName, raise } from "../expression/expression.ts";
import { slack } from "./affine.ts";

/** f(x) - slope × x lies from `low` to `high`. */
export type LinearBound = readonly [slope: number, low: number, high: number];

const UNBOUNDED: LinearBound = [0, -Infinity, Infinity];

/**
 * The bound along the chord. f(x) - slope × x is extreme at an end, at a kink, or where f has that slope. `inner` lists the
 * last two, and may list points outside the interval.
 */
function alongChord(
  f: (x: number) => number,
  from: number,
  to: number,
  inner: (slope: number) => number[],
): LinearBound {
  const [first, last] = [f(from), f(to)];
  const slope = to > from ? (last - first) / (to - from) : 0;
  let low = Math.min(first - slope * from, last - slope * to);
  let high = Math.max(first - slope * from, last - slope * to);
  for (const x of inner(slope)) {
    if (!(x > from && x < to)) continue;
    const gap = f(x) - slope * x;
    [low, high] = [Math.min(low, gap), Math.max(high, gap)];
  }
  const rounding = slack(Math.abs(first) + Math.abs(last) + Math.abs(slope) * (Math.abs(from) + Math.abs(to)));
  return [slope, low - rounding, high + rounding];
}

/** By Taylor's theorem about the middle. `f` is the sine or the cosine, so f'' = -f, and |f'| ≤ 1. */
function ofWave(f: (x: number) => number, slopeAt: (x: number) => number, from: number, to: number): LinearBound {
  const [middle, radius] = [(from + to) / 2, (to - from) / 2];
  if (!(radius < 1.2)) return [0, -1, 1];
  const [value, slope] = [f(middle), slopeAt(middle)];
  const [offset, half, rounding] = [value - slope * middle, radius ** 2 / 2, slack(2 + Math.abs(middle))];
  const [least, most] = [Math.max(-value - radius / 3, -1), Math.min(-value + radius / 3, 1)];
  return [slope, offset + half * Math.min(least, 0) - rounding, offset + half * Math.max(most, 0) + rounding];
}

const bothSigns = (x: number): number[] => [x, -x];

export const tanhBound = (from: number, to: number): LinearBound =>
  alongChord(Math.tanh, from, to, (slope) => bothSigns(Math.atanh(Math.sqrt(Math.max(1 - slope, 0)))));

/** How many periods lie between 0 and each end, where a period is centred on 0. They differ if a break lies near or between the ends. */
function periodsOf(from: number, to: number, period: number): [number, number] {
  const rounding = slack(period + Math.abs(from) + Math.abs(to));
  return [Math.floor((from - rounding) / period + 0.5), Math.floor((to + rounding) / period + 0.5)];
}

/** `exp` is level above this. */
const EXP_CEILING = 200;

export const FUNCTION_BOUNDS: Readonly<Record<FunctionName, (from: number, to: number) => LinearBound>> = {
  sin: (from, to) => ofWave(Math.sin, Math.cos, from, to),
  cos: (from, to) => ofWave(Math.cos, (x) => -Math.sin(x), from, to),
  tan(from, to) {
    const [turns, last] = periodsOf(from, to, Math.PI);
    const level = (slope: number): number[] => bothSigns(Math.atan(Math.sqrt(Math.max(slope - 1, 0))));
    return turns === last
      ? alongChord(Math.tan, from, to, (slope) => level(slope).map((x) => x + turns * Math.PI))
      : UNBOUNDED;
  },
  tanh: tanhBound,
  abs: (from, to) => alongChord(Math.abs, from, to, () => [0]),
  sign: (from, to) => [0, Math.sign(from), Math.sign(to)],
  exp: (from, to) => alongChord(FUNCTIONS.exp, from, to, (slope) => [Math.log(slope), EXP_CEILING]),
  log: (from, to) =>
    from > 0
      ? alongChord(FUNCTIONS.log, from, to, (slope) => [1 / slope])
      : [0, FUNCTIONS.log(0) - 1, FUNCTIONS.log(to) + 1],
  sqrt: (from, to) => powerBound(0.5, from, to),
  step: (from, to) => [0, FUNCTIONS.step(from), FUNCTIONS.step(to)],
  wrap(from, to) {
    const [turns, last] = periodsOf(from, to, 2 * Math.PI);
    const rounding = slack(Math.PI + Math.abs(from) + Math.abs(to));
    const offset = -2 * Math.PI * turns;
    return turns === last ? [1, offset - rounding, offset + rounding] : [0, -Math.PI - rounding, Math.PI + rounding];
  },
};

export function powerBound(exponent: number, from: number, to: number): LinearBound {
  if (exponent <= 0 && from <= 0 && to >= 0) return UNBOUNDED;
  const level = (slope: number): number[] => [0, ...bothSigns(Math.abs(slope / exponent) ** (1 / (exponent - 1)))];
  return alongChord((x) => raise(x, exponent), from, to, level);
}

/** Of x, clipped to lie from `least` to `most`. */
export function clipBound(least: number, most: number, from: number, to: number): LinearBound {
  return alongChord(
    (x) => Math.min(Math.max(x, least), most),
    from,
    to,
    () => [least, most],
  );
}
