/** Numbers and sums of terms, as they are written in an explanation. */
import { rounded } from "../../numerics/expression/print.ts";
import { count } from "../validate/wording.ts";

/** Three significant digits, and the unit if there is one. */
export const amount = (value: number, unit: string): string => `${Number(value.toPrecision(3))} ${unit}`.trimEnd();

export function written(terms: readonly { readonly term: string; readonly value: number }[]): string {
  const parts = terms.map(({ term, value }) => {
    const size = rounded(Math.abs(value));
    const product = /^1(\/|$)/.test(term) ? size + term.slice(1) : size === "1" ? term : `${size}*${term}`;
    return `${value < 0 ? "-" : "+"} ${product}`;
  });
  return parts.join(" ").replace(/^\+ /, "").replace(/^- /, "-") || "0";
}

export const realStepsOf = (number: number): string => `${count(number)} real ${number === 1 ? "step" : "steps"}`;
