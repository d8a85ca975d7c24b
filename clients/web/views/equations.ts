/** The model as people read it: its equations, what their symbols mean, its constants, and what it was given. */
import type {
  Estimate,
  ExplainedEquation,
  ExplainedSum,
  Explanation,
  Mechanics,
  Verdict,
} from "../../typescript/index.ts";
import { byId, element, type Panel, setText, watcher } from "./dom.ts";
import { abbreviator, equals, formula, termFormula, typeset } from "./mathml.ts";
import { rounded, spaced, unitText } from "./numbers.ts";

type Abbreviate = ReturnType<typeof abbreviator>;

/** Equations that fail the validation are a curve fit, and standard errors or support would lend them false weight. */
function equationRow(equation: ExplainedEquation, short: Abbreviate, { equationsFail }: Verdict): HTMLElement {
  const { variable, unit, terms, error } = equation;
  const sum = terms.map((term, i) => {
    const estimate = `${rounded(term.value, 6)} ± ${rounded(term.stderr, 1)} ${unitText(term.unit)}`.trim();
    const title = `${estimate}, chosen by ${Math.round(100 * term.support)}% of the ensemble`;
    const typeset = termFormula(short(term.term), term.value, i === 0);
    return element("span", { class: "term", ...(!equationsFail && { title }) }, typeset);
  });
  return element(
    "div",
    { class: "equation" },
    element("span", { class: "left" }, formula(typeset.symbol(`${short(variable)}'`), equals())),
    element("span", { class: "sum" }, ...(sum.length > 0 ? sum : ["0"])),
    element("small", {}, `${equationsFail ? "off by" : "±"} ${rounded(error, 2)} ${unitText(unit)}`),
  );
}

/** A chain in Lagrange's form. It stands above the first-order equations, in the same columns. */
function mechanicsRows(
  { scale, mass, potential, dissipation, forces, equations }: Mechanics,
  short: Abbreviate,
): HTMLElement[] {
  const termsOf = ({ terms }: ExplainedSum): (HTMLElement | string)[] =>
    terms.length === 0
      ? ["0"]
      : terms.map(({ term, value }, i) => element("span", { class: "term" }, termFormula(short(term), value, i === 0)));
  const row = (left: Element[], right: (Element | string)[]): HTMLElement =>
    element(
      "div",
      { class: "equation" },
      element("span", { class: "left" }, ...left),
      element("span", { class: "sum" }, ...right),
    );
  const indexed = (name: string): Element => typeset.indexed(name.replace(/(?<=[[,])\w+/g, short));
  return [
    element("h3", {}, `Mass matrix, potential and dissipation, ${scale}`),
    ...[...mass, potential, dissipation]
      .filter(({ terms }) => terms.length > 0)
      .map((sum) => row([formula(indexed(sum.name), equals())], termsOf(sum))),
    element("h3", {}, "Lagrange’s equations"),
    ...equations.map((left, k) => row([], [...termsOf(left), formula(equals()), ...termsOf(forces[k])])),
    element("h3", {}, "As a first-order system"),
  ];
}

const listOf = (sentences: readonly string[]): HTMLElement =>
  element("ul", {}, ...sentences.map((sentence) => element("li", {}, sentence)));

function verdictOf({ status, headline, reasons, advice }: Verdict): HTMLElement {
  const sentences = [...reasons, ...(advice ? [`What to try: ${advice}`] : [])];
  if (sentences.length === 0) return element("p", { class: status }, headline);
  const attributes = { class: status, ...(status !== "faithful" && { open: "" }) };
  return element("details", attributes, element("summary", {}, headline), listOf(sentences));
}

function definitions(
  kind: string,
  title: string,
  rows: readonly (readonly [Element | string, string])[],
): HTMLElement[] {
  const items = rows.flatMap(([term, meaning]) => [element("dt", {}, term), element("dd", {}, meaning)]);
  return rows.length === 0
    ? []
    : [element("div", {}, element("h3", {}, title), element("dl", { class: kind }, ...items))];
}

function glossaryOf(explanation: Explanation, short: Abbreviate): HTMLElement[] {
  const { variables, controls, constants, equations, verdict, hidden = [], parameters = [] } = explanation;
  const estimate = ({ value, stderr, unit }: Estimate): string =>
    `${rounded(value, 5)} ± ${rounded(stderr, 1)} ${unitText(unit)}`;
  const inner = parameters.filter(({ within }) => within && !verdict.equationsFail);
  const moving = variables.filter(({ name }) => equations.some(({ variable }) => variable === name));
  return [
    ...definitions("symbols", "Symbols", [
      ...controls.map(({ name, meaning }) => [formula(...typeset.factors(short(name))), meaning] as const),
      ...moving.map(
        ({ name, unit }) =>
          [formula(typeset.symbol(short(name))), unit ? `${name}, in ${unitText(unit)}` : name] as const,
      ),
      ...hidden.map(({ name, text }) => [formula(typeset.symbol(short(name))), text] as const),
    ]),
    ...definitions(
      "constants",
      "Constants, read from the coefficients",
      constants.map((each) => [spaced(each.name), estimate(each)]),
    ),
    ...definitions(
      "constants",
      "Numbers inside the terms",
      inner.map((each) => [each.name, `${estimate(each)}, in ${each.within?.join(", ")}`]),
    ),
  ];
}

function notesOf({ delays = [], rules, given, learned, warnings }: Explanation): HTMLElement[] {
  const lists = {
    Delays: delays.map(({ text }) => text),
    "Limits, contact, flags and endings": rules,
    Given: given,
    Learned: learned,
    "Not settled": warnings,
  };
  return Object.entries(lists)
    .filter(([, sentences]) => sentences.length > 0)
    .map(([title, sentences]) => element("details", {}, element("summary", {}, title), listOf(sentences)));
}

export function equations(): Panel {
  const modelDiffers = watcher();
  return {
    shown({ comparison, scenario }) {
      const explanation = comparison.selection.model?.explanation;
      byId("explanation").hidden = !explanation;
      byId("symbols").hidden = !explanation?.equations.length;
      if (!explanation) return;
      const changed = Object.keys(scenario.changes.whatIf).map(spaced).join(" and ");
      const origin = `Learned from ${explanation.realSteps.toLocaleString("en")} real steps`;
      const { verdict } = explanation;
      const note = verdict.equationsFail
        ? "They fail the validation: a curve fit, not physics."
        : "The ± is what each leaves unexplained.";
      setText(
        byId("origin"),
        changed ? `${origin}, and shown without your change to ${changed}.` : `${origin}. ${note}`,
      );
      if (!modelDiffers(explanation)) return;
      const { variables, hidden = [], controls, mechanics, integrator } = explanation;
      const short = abbreviator([...variables, ...hidden, ...controls].map(({ name }) => name));
      const rows = explanation.equations.map((equation) => equationRow(equation, short, verdict));
      const none = element("p", {}, "This model has no equations: networks alone move it.");
      byId("verdict").replaceChildren(verdictOf(verdict));
      byId("equations").replaceChildren(
        ...(mechanics ? mechanicsRows(mechanics, short) : []),
        ...(rows.length > 0 ? rows : [none]),
        ...(integrator ? [element("p", {}, `Here ${integrator.text.replace("a prime", "d/dt")}.`)] : []),
      );
      byId("glossary").replaceChildren(...glossaryOf(explanation, short));
      byId("notes").replaceChildren(...notesOf(explanation));
    },
  };
}
