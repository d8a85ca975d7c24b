/** A comparison as one HTML file, with no script and nothing to fetch. */
import { join } from "node:path";
import { h } from "preact";
import { renderToString } from "preact-render-to-string";
import writeFileAtomic from "write-file-atomic";
import type { Comparison } from "../comparison.ts";
import { scoreUpTo } from "../scores.ts";
import { count, percent, referenceOf, steps } from "../wording.ts";
import { type Block, list } from "./blocks.ts";
import { biasSection, coverageSection, errorSection, modeSection, worstSection } from "./motion.ts";
import { returnsSection, rewardsSection } from "./outcomes.ts";
import { STYLE } from "./style.ts";

export const REPORT_FILE = "report.html";

function keyFigures({ horizons, returns, endings, level, realSteps }: Comparison): Block {
  const { horizon, coverage } = scoreUpTo(horizons);
  const figures = [
    [returns?.rankCorrelation?.toFixed(2), `rank correlation of the returns of ${returns?.policies.length} policies`],
    [percent(coverage.all?.overall ?? 0), `held by the ${percent(level)} bands after ${steps(horizon)}`],
    [endings.agreement === null ? undefined : percent(endings.agreement), "of the real endings foreseen"],
    [count(realSteps), "real steps taken, which influence no model"],
  ];
  return h("dl", {}, ...figures.map(([value, label]) => value && h("div", {}, h("dt", {}, label), h("dd", {}, value))));
}

export function reportOf(comparison: Comparison): string {
  const { model, verdict, notes, seed } = comparison;
  const title = `${model}: real against imagined`;
  const head = h(
    "head",
    {},
    h("meta", { charset: "utf-8" }),
    h("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }),
    h("meta", { "http-equiv": "Content-Security-Policy", content: "default-src 'none'; style-src 'unsafe-inline'" }),
    h("title", {}, title),
    h("style", { dangerouslySetInnerHTML: { __html: STYLE } }),
  );
  const main = h(
    "main",
    {},
    h("h1", {}, model),
    h("p", { class: "lead" }, `Compared with ${referenceOf(comparison)}, on seed ${seed}.`),
    h("div", { class: `verdict ${verdict.status}` }, h("h2", {}, verdict.headline), list(verdict.reasons)),
    keyFigures(comparison),
    h("div", { class: "notes" }, list(notes)),
    [biasSection, errorSection, coverageSection, modeSection, returnsSection, rewardsSection, worstSection].map(
      (each) => each(comparison),
    ),
  );
  return `<!doctype html>\n${renderToString(h("html", { lang: "en" }, head, h("body", {}, main)))}\n`;
}

export async function saveReport(folder: string, comparison: Comparison): Promise<string> {
  const path = join(folder, REPORT_FILE);
  await writeFileAtomic(path, reportOf(comparison));
  return path;
}
