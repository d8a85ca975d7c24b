/** An answer of `verify`, as lines of text. */
import type { WorldModel } from "../worldmodel/model/model.ts";
import { halfWidthsOf } from "../worldmodel/verify/ellipsoid.ts";
import { marginSentence, pixelFacts } from "../worldmodel/verify/pixels/wording.ts";
import type { Verification } from "../worldmodel/verify/verify.ts";
import {
  assumptionSentences,
  boxText,
  chanceSentences,
  horizonText,
  percentAtMost,
  safetyText,
} from "../worldmodel/verify/wording.ts";
import { count } from "./print.ts";

export function verificationLines(model: WorldModel, verification: Verification): string[] {
  const { status, reason, claim, assumptions, argument, closedCells, openCells, counterexample, failureChance } =
    verification;
  const lines = [
    `${status[0].toUpperCase()}${status.slice(1)}. ${reason}`,
    "",
    `From             ${boxText(model, claim.start)}`,
    `Safe             ${safetyText(model, claim)}`,
    `Horizon          ${horizonText(failureChance ?? claim)}`,
  ];
  if (status === "proved" && argument?.kind === "invariant set") {
    const { centre } = argument.ellipsoid;
    const halves = halfWidthsOf(argument.ellipsoid);
    const hull = Object.keys(claim.start).map((name, i) => [
      name,
      [centre[i] - halves[i], centre[i] + halves[i]] as const,
    ]);
    lines.push(`Proved set       an ellipsoid that spans ${boxText(model, Object.fromEntries(hull))}`);
  }
  const { pixels } = verification;
  if (pixels) lines.push(...pixelFacts(model, pixels).map(([heading, fact]) => `${heading.padEnd(17)}${fact}`));
  if (closedCells !== undefined) lines.push(`Closed cells     ${count(closedCells)}`);
  if (openCells) {
    const whole = argument?.kind === "invariant set" ? "the box about the ellipsoid" : "the start box";
    lines.push(
      `Open cells       ${count(openCells.count)}, which are ${percentAtMost(openCells.share)} of ${whole}`,
      `One of them      ${boxText(model, openCells.cells[0])}`,
    );
  }
  if (counterexample) {
    const values = Object.entries(counterexample.state).map(([name, value]) => `${name}=${value}`);
    lines.push(`Counterexample   ${values.join(" ")}`);
  }
  if (failureChance) lines.push("", ...chanceSentences(failureChance));
  if (status === "proved" && assumptions)
    lines.push(
      "",
      "The proof rests on this:",
      ...assumptionSentences(model, assumptions, claim).map((sentence) => `- ${sentence}`),
      ...(pixels ? [`- ${marginSentence(model, pixels)}`] : []),
    );
  return lines;
}
