/** A scenario as the fragment of a URL, and back. A link may come from anywhere, so all of it is checked. */
import type { Space } from "../typescript/index.ts";
import { findSubject, hasAgent, type Offer, type Subject, specInForce } from "./offers.ts";
import { type Cue, DRIVERS, freshScenario, MAX_STEPS, type Scenario, STEERINGS, seedOf, VIEWS } from "./scenario.ts";

const [CONSTANT, VARIABLE] = ["if.", "set."];
const FIELDS = ["env", "model", "seed", "drive", "dream", "view", "branch", "step", "actions"];

/** Runs of equal cues, as in `agent*40_2*5_0*1`. */
function writeScript(script: readonly Cue[]): string {
  const starts = [...script.keys()].filter((step) => script[step] !== script[step - 1]);
  return starts.map((start, i) => `${script[start]}*${(starts[i + 1] ?? script.length) - start}`).join("_");
}

export function writeLink(scenario: Scenario): string {
  const { env, model, seed, driver, steering, view, branch, moment, script, changes } = scenario;
  const fields = [
    ["env", env],
    ["model", model],
    ["seed", seed],
    ["drive", driver],
    ["dream", steering === "replay" ? undefined : steering],
    ["view", view === "side" ? undefined : view],
    ["branch", branch || undefined],
    ["step", moment],
    ...Object.entries(changes.whatIf).map(([name, value]) => [CONSTANT + name, value]),
    ...Object.entries(changes.latent).map(([name, value]) => [VARIABLE + name, value]),
    ["actions", writeScript(script) || undefined],
  ];
  const given = fields.filter(([, value]) => value !== undefined).map((pair) => pair.map(String));
  return `#${new URLSearchParams(given)}`.replace(/%2[CF]/g, decodeURIComponent);
}

const numberOf = (text: string): number => (text.trim() === "" ? Number.NaN : Number(text));

function isAction(cue: Cue, space: Space): boolean {
  const values = cue.split(",").map(numberOf);
  if (space.type === "box") return values.length === space.low.length && values.every(Number.isFinite);
  return /^\d+$/.test(cue) && values[0] < space.n;
}

function readScript(text: string, subject: Subject): Cue[] {
  const script: Cue[] = [];
  for (const run of text === "" ? [] : text.split("_")) {
    const [, cue = "", count] = /^([^*]+)\*(\d+)$/.exec(run) ?? [];
    const isKnown =
      cue === "agent" ? hasAgent(subject) : cue === "random" || isAction(cue, specInForce(subject).actionSpace);
    if (!isKnown) throw new Error(`"${run}" is not a run of actions for ${subject.real.id}`);
    if (script.length + Number(count) > MAX_STEPS) throw new Error(`it holds more than ${MAX_STEPS} actions`);
    script.push(...Array<Cue>(Number(count)).fill(cue));
  }
  return script;
}

function readChoice<T extends string>(fields: URLSearchParams, name: string, choices: readonly T[]): T | undefined {
  const text = fields.get(name);
  const choice = choices.find((each) => each === text);
  if (text !== null && !choice) throw new Error(`${name} must be one of ${choices.join(", ")}, not "${text}"`);
  return choice;
}

function readStep(fields: URLSearchParams, name: string): number {
  const text = fields.get(name) ?? "0";
  if (/^\d+$/.test(text) && Number(text) <= MAX_STEPS) return Number(text);
  throw new Error(`${name} must be a whole number from 0 to ${MAX_STEPS}, not "${text}"`);
}

function readValues(
  fields: URLSearchParams,
  prefix: string,
  known: readonly { readonly name: string }[] = [],
): Record<string, number> {
  const entries = [...fields]
    .filter(([field]) => field.startsWith(prefix))
    .map(([field, text]) => {
      const name = field.slice(prefix.length);
      if (!known.some((each) => each.name === name)) throw new Error(`the model has no ${name} to change`);
      if (!Number.isFinite(numberOf(text))) throw new Error(`${name} must be a number, not "${text}"`);
      return [name, Number(text)];
    });
  return Object.fromEntries(entries);
}

/** It throws an error that says what is wrong with the link. */
export function readLink(link: string, offers: readonly Offer[]): Scenario {
  const fields = new URLSearchParams(link.replace(/^#/, ""));
  for (const name of fields.keys()) {
    if (!FIELDS.includes(name) && !name.startsWith(CONSTANT) && !name.startsWith(VARIABLE))
      throw new Error(`it has the unknown field "${name}"`);
  }
  const env = fields.get("env");
  if (!env) throw new Error("it names no environment");
  const subject = findSubject(offers, env, fields.get("model") ?? undefined);
  const seed = seedOf(fields.get("seed") ?? "0");
  if (seed === undefined) throw new Error("the seed must be a whole number from 0 to 2^64 − 1");
  const [driver, steering] = [readChoice(fields, "drive", DRIVERS), readChoice(fields, "dream", STEERINGS)];
  if ((driver === "agent" || steering === "agent") && !hasAgent(subject))
    throw new Error(`it asks for an agent, and ${subject.model?.spec.id ?? env} has none`);
  const explanation = subject.model?.explanation;
  return {
    ...freshScenario(subject, { seed, driver, steering, view: readChoice(fields, "view", VIEWS) }),
    script: readScript(fields.get("actions") ?? "", subject),
    branch: readStep(fields, "branch"),
    moment: readStep(fields, "step"),
    changes: {
      whatIf: readValues(fields, CONSTANT, explanation?.constants),
      latent: readValues(fields, VARIABLE, explanation?.variables),
    },
  };
}
