/** The answer, the claim, and what a proof rests on. */

import { h } from "preact";
import { Symbols } from "../../model/dynamics/symbols.ts";
import type { WorldModel } from "../../model/model.ts";
import { type Block, list, section, table, titleOf } from "../../report/blocks.ts";
import { count } from "../../validate/wording.ts";
import { type Box, intervalText } from "../claim.ts";
import { type Ellipsoid, halfWidthsOf } from "../ellipsoid.ts";
import { marginSentence, pixelFacts } from "../pixels/wording.ts";
import type { Verification } from "../verify.ts";
import { assumptionSentences, chanceSentences, horizonText, percentAtMost, safetyText } from "../wording.ts";

function headlineOf({ status, claim, failureChance }: Verification): string {
  if (status === "proved") return `Proved: the agent stays safe ${horizonText(claim)}, from the whole start box`;
  if (status === "refuted") return "Refuted: there is a start from which the agent fails";
  return failureChance ? "Not proved: there is only a statistical bound" : "Unknown: neither proved nor refuted";
}

export function answerBox(verification: Verification): Block {
  const { status, reason, failureChance, closedCells, openCells, counterexample, assumptions, argument } = verification;
  const whole = argument?.kind === "invariant set" ? "the box about the ellipsoid" : "the start box";
  const figures = [
    failureChance && [
      `at most ${percentAtMost(failureChance.bound)}`,
      `chance of failure, with ${100 * failureChance.confidence}% confidence`,
    ],
    counterexample && [count(counterexample.steps), "steps until the counterexample fails"],
    closedCells !== undefined && [count(closedCells), "cells in which the bounds hold"],
    openCells && [count(openCells.count), `cells left open, which are ${percentAtMost(openCells.share)} of ${whole}`],
    status === "proved" &&
      assumptions && [count(assumptions.heldOutSteps), "held-out steps behind the model's error bound"],
  ].flatMap((figure) => (figure ? [h("div", {}, h("dt", {}, figure[1]), h("dd", {}, figure[0]))] : []));
  const proviso = status === "proved" ? ["It holds for the real system as far as the assumptions below do."] : [];
  const sentences = [reason, ...proviso, ...(failureChance ? chanceSentences(failureChance) : [])];
  return [
    h(
      "div",
      { class: `verdict ${status}` },
      h("h2", {}, headlineOf(verification)),
      sentences.map((each) => h("p", {}, each)),
    ),
    figures.length > 0 && h("dl", {}, figures),
  ];
}

function spanOf(ellipsoid: Ellipsoid, names: readonly string[]): Box {
  const { centre } = ellipsoid;
  return Object.fromEntries(halfWidthsOf(ellipsoid).map((half, i) => [names[i], [centre[i] - half, centre[i] + half]]));
}

export function claimSection(model: WorldModel, verification: Verification): Block {
  const { status, claim, assumptions, argument, failureChance } = verification;
  const symbols = new Symbols(model);
  const variables = [...symbols.variables, ...symbols.layout.scene];
  const names = variables.map(({ name }) => name);
  const hasSet = status === "proved" && argument?.kind === "invariant set";
  const boxes = Object.entries({
    Start: { ...claim.start, ...assumptions?.hiddenStart },
    ...(hasSet && { "Proved set spans": spanOf(argument.ellipsoid, names) }),
    Safe: claim.safe,
    ...(assumptions && { "Model is credible": assumptions.credibleRange }),
  });
  const cell = (box: Box, name: string): Block =>
    Object.hasOwn(box, name) ? intervalText(box[name]).replace(/(^| )-/g, "$1−") : h("small", {}, "any");
  const rows = variables
    .filter(({ name }) => boxes.some(([, box]) => Object.hasOwn(box, name)))
    .map((variable) => [titleOf(variable), ...boxes.map(([, box]) => cell(box, variable.name))]);
  const facts = verification.pixels && pixelFacts(model, verification.pixels);
  const starts = failureChance
    ? "From the model's starts, which lie in the start box"
    : "From every state of the start box";
  const misreading = claim.misreading ? " The agent may misread the state, within bounds that proof.json gives." : "";
  return section(
    "The claim",
    `${starts}, and ${horizonText(failureChance ?? claim)}: ${safetyText(model, claim)}.${misreading}`,
    table(["Variable", ...boxes.map(([title]) => title)], rows),
    facts && list(facts.map(([heading, fact]) => `${heading}: ${fact}.`)),
  );
}

export function assumptionSection(model: WorldModel, { status, claim, assumptions, pixels }: Verification): Block {
  if (status !== "proved" || !assumptions) return undefined;
  return section(
    "What the proof rests on",
    "The proof is about the model. It carries over to the real system only where all of this is true.",
    list([...assumptionSentences(model, assumptions, claim), ...(pixels ? [marginSentence(model, pixels)] : [])]),
  );
}
