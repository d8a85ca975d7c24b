/** An answer of `verify` as one HTML file. docs/verify.md says how to read it. */
import { h } from "preact";
import { documentOf } from "../../report/document.ts";
import { answerBox, assumptionSection, claimSection } from "./claim-sections.ts";
import { planeSection } from "./plane-section.ts";
import { counterexampleSection, sampleSection } from "./run-sections.ts";
import { runsOf, type Subject } from "./runs.ts";

/** ./marks.ts says what each shape and tone stands for. */
const OWN_STYLE = `
.proved { --tone: var(--good); }
.unknown { --tone: var(--warn); }
.refuted { --tone: var(--bad); }
dl { grid-template-columns: repeat(auto-fill, minmax(min(19rem, 100%), 1fr)); }
.planes .charts { grid-template-columns: repeat(auto-fit, minmax(min(19rem, 100%), 1fr)); }
.planes figure { max-width: 36rem; }
.line.real, .area.dream { color: #9a4fd6; }
.dashes.real { color: var(--bad); }
.line.plain { color: var(--ink); }
path.line.real { stroke-width: 2.2; }
path.line.dream { stroke-width: 1; opacity: .45; }
path.area.dream { stroke: currentColor; stroke-width: 3; stroke-linecap: round; opacity: .5; }
path.dashes.plain { stroke-width: 1; stroke-dasharray: 2 3; }
.key.dashes.plain { border-top-style: dotted; }
`;

export function verificationReportOf(subject: Subject): string {
  const { dream, verification } = subject;
  const title = `Is the agent of ${dream.model.origin.env} safe?`;
  const runs = runsOf(subject);
  const main = h(
    "main",
    {},
    h("h1", {}, title),
    answerBox(verification),
    claimSection(dream.model, verification),
    assumptionSection(dream.model, verification),
    counterexampleSection(subject, runs),
    planeSection(subject, runs),
    sampleSection(subject, runs),
  );
  return documentOf(title, main, OWN_STYLE);
}
