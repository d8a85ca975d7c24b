/** Numbers and phrases as the summary and the report write them. */
import type { Findings } from "./comparison.ts";

export const count = (value: number): string => value.toLocaleString("en-US");

export const percent = (share: number): string => `${Math.round(100 * share)}%`;

export const steps = (number: number): string => (number === 1 ? "1 step" : `${count(number)} steps`);

/** To so many significant digits, and with an exponent where it is very small or large. */
export function figure(value: number, digits = 3): string {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-3 || size >= 1e7) return value.toExponential(1);
  return size >= 10 ** digits - 0.5 ? count(Math.round(value)) : value.toPrecision(digits);
}

export const signed = (value: number, digits = 3): string => `${value > 0 ? "+" : ""}${figure(value, digits)}`;

export const withUnit = (number: string, unit: string): string => `${number} ${unit}`.trimEnd();

export const listed = (items: readonly string[]): string => new Intl.ListFormat("en-GB").format(items);

/** What the dream was held against, with any settings that it was not fitted on, or that its log did not state. */
export function referenceOf({ env, data, settings, fittedSettings }: Findings): string {
  const changes = Object.entries(settings)
    .filter(([key, value]) => value !== fittedSettings[key])
    .map(([key, value]) => `${key}=${value}${key in fittedSettings ? ` (fitted on ${fittedSettings[key]})` : ""}`);
  const source = data ? `${count(data.steps)} recorded steps of ${env} in ${data.path}` : `the real ${env}`;
  return changes.length > 0 ? `${source}, at ${listed(changes)}` : source;
}
