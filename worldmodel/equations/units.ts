/** Arithmetic on units written like `kg*m/s^2`. */

function powersOf(unit: string): [symbol: string, power: number][] {
  return [...unit.matchAll(/(\/?)\s*([^\s*/^()\d-]+)(?:\^(-?\d+))?/g)].map(([, slash, symbol, power = 1]) => [
    symbol,
    (slash ? -1 : 1) * Number(power),
  ]);
}

/** `unit` divided by each of `divisors`, without the symbols in `pure`. */
export function divideUnits(unit: string, divisors: readonly string[], pure: readonly string[] = []): string {
  const powers = new Map<string, number>();
  for (const [i, each] of [unit, ...divisors].entries()) {
    for (const [symbol, power] of powersOf(each)) powers.set(symbol, (powers.get(symbol) ?? 0) + (i ? -power : power));
  }
  const written = (sign: number): string[] =>
    [...powers]
      .filter(([symbol, power]) => sign * power > 0 && !pure.includes(symbol))
      .map(([symbol, power]) => (sign * power > 1 ? `${symbol}^${sign * power}` : symbol));
  const [above, below] = [written(1), written(-1)];
  return [above.join("*") || (below.length > 0 ? "1" : ""), ...below].join("/");
}
