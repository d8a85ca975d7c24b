/** The docstring of an exported module: what it is a model of, its equations, and what of the dream it leaves out. */
import type { Explanation } from "../../../protocol/explanation.ts";
import type { WorldModel } from "../../model/model.ts";
import { isSilent } from "../../model/noise.ts";
import { realStepsOf } from "../written.ts";

/** A Python string literal in ASCII. JSON's escapes mean the same in Python, but for the pairs that it splits. */
export function literal(text: string): string {
  const escaped = (mark: string): string => `\\U${(mark.codePointAt(0) as number).toString(16).padStart(8, "0")}`;
  return JSON.stringify(text).replace(/[^ -~]/gu, escaped);
}

function leftOut(model: WorldModel, { hidden = [] }: Explanation): string[] {
  const flags = (model.structure.variables ?? []).filter(({ kind }) => kind === "flag").map(({ name }) => name);
  const isNoisy = !isSilent(model.noise) || hidden.some(({ noise }) => noise > 0);
  return [
    model.contact && "Contact with the ground: this is the free motion alone.",
    isNoisy && "The process noise.",
    model.residuals[0] && "The network that adds what the equations miss.",
    model.delays.length > 0 && "The delays, which DELAYS lists. Pass the inputs that take effect.",
    hidden.length > 0 && "The estimate of the hidden variables from earlier steps. Pass their values in the state.",
    flags.length > 0 && `The rules for the flags ${flags.join(", ")}, which keep their values here.`,
    "The starts, the reward and the endings.",
    "Keeping angles within one turn, inputs within their range, and derivatives near the recorded ones.",
  ].filter((each) => typeof each === "string");
}

export function docstringOf(model: WorldModel, explanation: Explanation): string {
  const { env, realSteps, verdict, equations, controls, integrator, hidden = [] } = explanation;
  const lines = [
    `The equations of a model of ${env}, which Lucid Gym fitted to ${realStepsOf(realSteps)}.`,
    "",
    verdict.headline,
    ...(verdict.equationsFail ? ["These equations fail the validation: they are a curve fit, not physics."] : []),
    "",
    ...equations.map(({ text }) => `    ${text}`),
    ...controls.map(({ name, meaning }) => `    where ${name} is ${meaning}`),
    "",
    `Here ${integrator?.text}. A state is in UNITS, and is not the scaled observation.`,
    ...hidden.map(({ text }) => text),
    "",
    "The dream has these as well, and this module leaves them out:",
    ...leftOut(model, explanation).map((each) => `- ${each}`),
  ];
  return `"""${lines.map((line) => literal(line).slice(1, -1)).join("\n")}\n"""`;
}
