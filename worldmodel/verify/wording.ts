/** The sentences in which the command line and the report give an answer. */
import { Symbols } from "../model/dynamics/symbols.ts";
import type { WorldModel } from "../model/model.ts";
import type { Assumptions } from "./assumptions.ts";
import { type Box, type Claim, intervalText } from "./claim.ts";
import type { FailureChance, Tally } from "./failure-chance.ts";
import { conditionOf } from "./limits.ts";

const count = (value: number): string => value.toLocaleString("en-US");

/** Rounded up, since it is an upper bound. */
export const percentAtMost = (share: number): string => `${Math.ceil(1000 * share) / 10}%`;

export function unitOf(model: WorldModel, name: string): string {
  const { variables, layout } = new Symbols(model);
  return [...variables, ...layout.scene].find((each) => each.name === name)?.unit ?? "";
}

export function boxText(model: WorldModel, box: Box): string {
  const parts = Object.entries(box).map(([name, interval]) =>
    `${name} ${intervalText(interval)} ${unitOf(model, name)}`.trim(),
  );
  return parts.join(", ") || "any state";
}

export const horizonText = ({ steps }: Pick<Claim, "steps">): string =>
  steps === null ? "for ever" : `for ${count(steps)} step${steps === 1 ? "" : "s"}`;

function endingText(model: WorldModel, ending: string): string {
  const condition = conditionOf(model, ending);
  return condition === undefined ? `no ending "${ending}"` : `never ${condition}`;
}

/** What must not happen. */
export function safetyText(model: WorldModel, { safe, avoids }: Claim): string {
  const parts = [
    ...(Object.keys(safe).length > 0 ? [boxText(model, safe)] : []),
    ...avoids.map((name) => endingText(model, name)),
  ];
  return parts.join(", and ");
}

export function assumptionSentences(model: WorldModel, assumptions: Assumptions): string[] {
  const { parameters, stepErrors, credibleRange, errorLevel, heldOutSteps, confidence, coverage } = assumptions;
  const intervals = Object.entries(parameters).map(
    ([name, [low, high]]) =>
      `${name} = ${Number(((low + high) / 2).toPrecision(7))} ± ${((high - low) / 2).toPrecision(2)}`,
  );
  const errors = Object.entries(stepErrors).map(([name, error]) =>
    `${name} ${error.toPrecision(2)} ${unitOf(model, name)}`.trim(),
  );
  const range =
    errorLevel === "rounding" ? "twice the recorded range, since the errors are only rounding" : "the recorded range";
  return [
    `The real system follows the model's equations${intervals.length > 0 ? `, with ${intervals.join(", ")}` : ""}.`,
    `In one step they are off by at most: ${errors.join(", ")}. That bound comes from ${count(heldOutSteps)} held-out steps. With ${100 * confidence}% confidence, it holds in at least ${Math.floor(1000 * coverage) / 10}% of steps like those, and the proof takes it to hold in all.`,
    `It is credible only for ${boxText(model, credibleRange)}, which is ${range}. The proof stays within that.`,
    ...(assumptions.hiddenStart
      ? [`The hidden variables start within ${boxText(model, assumptions.hiddenStart)}.`]
      : []),
    ...(model.events.endings.length > 0
      ? ["The endings were learned. A limit that no recorded episode met is not among them: state it with --safe."]
      : []),
  ];
}

export function chanceSentences({ bound, confidence, steps, imagined, real }: FailureChance): string[] {
  const tally = ({ failures, episodes }: Tally, kind: string): string =>
    `${count(failures)} of ${count(episodes)} ${kind} episodes failed`;
  const where = real ? "" : " in the dream";
  return [
    `Statistical bound, not a proof: with ${100 * confidence}% confidence, an episode of up to ${count(steps)} steps fails${where} with a chance of at most ${percentAtMost(bound)}.`,
    real
      ? `${tally(imagined, "imagined")}, and ${tally(real, "real")}. Those took ${count(real.steps)} real steps. The bound is the greater of the two that they give.`
      : `${tally(imagined, "imagined")}. No real episode was played, so the bound holds for the real system only as far as the dream is right.`,
  ];
}
