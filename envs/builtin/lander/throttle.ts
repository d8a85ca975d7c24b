/** What an action asks of each engine, as a share of its full power. The task charges fuel by it. */

export interface Throttle {
  /** 0 when off, else 0.5 to 1. */
  main(action: Float64Array): number;
  /** 0 when off, else 0.5 to 1 in size. Negative is the `left` engine, which turns the lander anticlockwise. */
  side(action: Float64Array): number;
}

const [LEFT, MAIN, RIGHT] = [1, 2, 3];

const DISCRETE: Throttle = {
  main: (action) => (action[0] === MAIN ? 1 : 0),
  side: (action) => (action[0] === LEFT ? -1 : action[0] === RIGHT ? 1 : 0),
};

const CONTINUOUS: Throttle = {
  main: (action) => (action[0] > 0 ? (1 + action[0]) / 2 : 0),
  side: (action) => (Math.abs(action[1]) > 0.5 ? action[1] : 0),
};

export function throttleOf(continuous: boolean): Throttle {
  return continuous ? CONTINUOUS : DISCRETE;
}
