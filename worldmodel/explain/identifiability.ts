/** Sentences for what the data leave open, and for the noise of the sensors that recorded them. */
import { whyUnreadable } from "./constants.ts";
import type { Estimates } from "./estimates.ts";

/** A term is unidentified where the candidate models that lack it have this posterior weight together. */
const UNIDENTIFIED = 0.2;

export function identifiabilityWarnings({ model, best, rivals }: Estimates): string[] {
  const reason = model.hasEquations && whyUnreadable(model);
  if (reason) return [`No term is identified, and the standard errors may be far too small: ${reason}.`];
  return Object.entries(best.coefficients).flatMap(([variable, terms]) => {
    const unidentified = terms.filter((term) => {
      const lacking = rivals.filter(({ readout }) => !readout.termLike(variable, term));
      return lacking.reduce((sum, { weight }) => sum + weight, 0) > UNIDENTIFIED;
    });
    const names = unidentified.map(({ term }) => term).join(" or ");
    return names ? [`The terms of ${variable}' are not identified: equations without ${names} fit about as well.`] : [];
  });
}

export function sensorsOf({
  model: { sensors, contact },
  symbols: { layout },
}: Estimates): Record<"learned" | "warnings", string[]> {
  if (!sensors) return { learned: [], warnings: [] };
  const sizes = layout.variables.flatMap(({ name, unit, kind }, i) =>
    kind === "flag" ? [] : [`${name} ${Number(sensors.errors[i].toPrecision(2))} ${unit}`.trimEnd()],
  );
  return {
    learned: [
      `That the readings have sensor noise, which the dream leaves out: ${sizes.join(", ")}. The equations were fitted through it, to ${sensors.steps} steps.`,
    ],
    warnings: contact
      ? [
          "Sensor noise blurs touches and stillness, so contact, flags and endings are rougher than the equations of free motion.",
        ]
      : [],
  };
}
