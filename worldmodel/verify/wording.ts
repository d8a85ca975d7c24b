/** The sentences in which the command line and the report give an answer. */

import { Symbols } from "../model/dynamics/symbols.ts";
import type { WorldModel } from "../model/model.ts";
import { count, steps as stepsText } from "../validate/wording.ts";
import type { Assumptions } from "./assumptions.ts";
import { type Box, type Claim, intervalText } from "./claim.ts";
import type { FailureChance, Tally } from "./failure-chance.ts";
import { conditionOf } from "./limits.ts";

/** Rounded up, since it is an upper bound. */
export const percentAtMost = (share: number): string => `${Math.ceil(1000 * share) / 10}%`;

export function unitOf(model: WorldModel, name: string): string {
  const { variables, layout } = new Symbols(model);
  const { unit = "" } = [...variables, ...layout.scene].find((each) => each.name === name) ?? {};
  return unit === "1" ? "" : unit;
}

export function boxText(model: WorldModel, box: Box): string {
  const parts = Object.entries(box).map(([name, interval]) =>
    `${name} ${intervalText(interval)} ${unitOf(model, name)}`.trim(),
  );
  return parts.join(", ") || "any state";
}

export const horizonText = ({ steps }: Pick<Claim, "steps">): string =>
  steps === null ? "for ever" : `for ${stepsText(steps)}`;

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

export function assumptionSentences(model: WorldModel, assumptions: Assumptions, { start, avoids }: Claim): string[] {
  const estimated = Object.keys(start).filter((name, i) => `${start[name]}` === `${model.starts[i]?.range}`);
  const learned = model.events.endings.filter(({ name }) => avoids.includes(name));
  const { parameters, stepErrors, credibleRange, unheld, errorLevel, heldOutSteps, confidence, coverage } = assumptions;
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
    `In one step they are off by at most: ${errors.join(", ")}. That bound comes from ${count(heldOutSteps)} held-out steps. If those are independent, then with ${100 * confidence}% confidence it holds in at least ${Math.floor(1000 * coverage) / 10}% of steps like those, and the proof takes it to hold in all.`,
    ...(Object.keys(credibleRange).length > 0
      ? [`It is credible only for ${boxText(model, credibleRange)}, which is ${range}. The proof stays within that.`]
      : []),
    ...(Object.keys(unheld).length > 0
      ? [
          `The equations do not hold ${Object.keys(unheld).join(" or ")}, so the real system is taken to behave alike at any value. The data show that only for ${boxText(model, unheld)}.`,
        ]
      : []),
    ...(estimated.length > 0
      ? [
          `The start box of ${estimated.join(", ")} is estimated from ${count(model.episodes)} recorded start${model.episodes === 1 ? "" : "s"}, and real ones may lie outside it. State it with --start where you know it.`,
        ]
      : []),
    ...(model.hidden.length + model.delays.length > 0
      ? [
          "Each episode begins with the agent's memory empty, and with no action under way but the one that the model has estimated.",
        ]
      : []),
    ...(assumptions.hiddenStart
      ? [`The hidden variables start within ${boxText(model, assumptions.hiddenStart)}.`]
      : []),
    ...learned.map(({ name, seen }) =>
      seen > 0
        ? `The ending "${name}" was learned. It lacks any limit that no recorded episode met: state that with --safe.`
        : `The ending "${name}" never came in the data, and is taken not to come where the proof stays.`,
    ),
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
