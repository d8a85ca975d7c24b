/** Says in plain words whether a dream can be trusted. docs/compare.md states the rule. */
import type { VariableBias } from "./bias.ts";
import type { Findings } from "./comparison.ts";
import { scoreUpTo } from "./scores.ts";
import { count, figure, listed, percent, steps, withUnit } from "./wording.ts";

export interface Verdict {
  readonly status: "faithful" | "doubtful" | "wrong" | "undecided";
  /** Where it is wrong: the variable whose equation is furthest off, or `reward`. */
  readonly variable: string | null;
  readonly headline: string;
  readonly reasons: readonly string[];
}

/** Each is the point at which a finding becomes a doubt. */
const DOUBTS = {
  /** A bias, as a share of the usual change. */
  bias: 0.05,
  coverage: 0.75,
  firstCoverage: 0.5,
  rankCorrelation: 0.8,
  /** A gap in return, as a share of the range of the real returns. */
  gap: 0.15,
  endings: 0.6,
  falseEndings: 0.2,
  unfamiliar: 0.25,
};
/** A share of fewer cases than this raises no doubt. */
const FEWEST = 50;

const shareOf = ({ bias, usual, allowance }: VariableBias): number => Math.abs(bias) / Math.max(usual, allowance);

/** The reward's entry is the last. A variable may have its name. */
const isReward = (each: VariableBias, { bias }: Findings): boolean => each === bias?.variables.at(-1);

function biasSentence(each: VariableBias, findings: Findings): string {
  const { variable, bias, allowance, unit, where } = each;
  const subject = isReward(each, findings) ? "reward" : `${variable}'`;
  const [size, allowed] = [Math.abs(bias), allowance].map((value) => withUnit(figure(value, 2), unit));
  const excuse = each.score > 1 ? `; ${allowed} is allowed` : ", though its noise and uncertainty allow for that";
  return `The dream's ${subject} is ${size} too ${bias > 0 ? "high" : "low"} ${where}${excuse}.`;
}

/** The worst first. A position follows its rate and a reward follows the motion, so neither is blamed for that. */
function wrongOnes(findings: Findings, rateOf: (name: string) => string | undefined): VariableBias[] {
  const measured = findings.bias?.variables ?? [];
  const beyond = measured.filter(({ score }) => score > 1);
  const moving = beyond.filter((each) => !isReward(each, findings));
  const scoreOf = (name?: string): number => measured.find(({ variable }) => variable === name)?.score ?? 0;
  const causes = moving.filter(({ variable, score }) => score > 2 * scoreOf(rateOf(variable)));
  return (moving.length > 0 ? causes : beyond).sort((a, b) => shareOf(b) - shareOf(a));
}

function* doubtsOfForecasts(findings: Findings): Generator<string> {
  const { bias, horizons, variables, level, calibratedSteps } = findings;
  for (const each of bias?.variables ?? []) {
    const isClear = each.score > 0 && each.score <= 1 && !isReward(each, findings);
    if (isClear && shareOf(each) > DOUBTS.bias) yield biasSentence(each, findings);
  }
  if (bias && bias.unfamiliar > DOUBTS.unfamiliar)
    yield `${percent(bias.unfamiliar)} of the steps lie outside the model's experience.`;
  if (calibratedSteps === 0) yield "Its bands are not calibrated, for want of steps to hold out.";
  const [narrowest] = horizons
    .filter(({ forecasts }) => forecasts >= FEWEST)
    .flatMap(({ horizon, coverage }) => (coverage.all ? [{ horizon, held: coverage.all.overall }] : []))
    .sort((a, b) => a.held - b.held);
  if (narrowest && narrowest.held < DOUBTS.coverage)
    yield `Its ${percent(level)} bands hold ${percent(narrowest.held)} of the real values after ${steps(narrowest.horizon)}.`;
  const [first] = horizons;
  const missed = variables.filter((_, i) => (first?.coverage.first?.byVariable[i] ?? 1) < DOUBTS.firstCoverage);
  if (missed.length > 0 && (first.coverage.first?.forecasts ?? 0) >= FEWEST)
    yield `From an episode's first step, its bands mostly miss ${listed(missed.map(({ name }) => name))}.`;
  const { horizon, error, unchanged, noise, forecasts } = scoreUpTo(horizons);
  const useless = variables.filter(
    ({ kind }, i) => kind !== "flag" && error[i] > Math.max(1.2 * unchanged[i], 1.2 * (noise?.[i] ?? 0), 1e-6),
  );
  if (forecasts >= FEWEST && useless.length > 0)
    yield `After ${steps(horizon)}, it forecasts ${listed(useless.map(({ name }) => name))} worse than "nothing changes" does.`;
}

function* doubtsOfOutcomes({ endings, returns }: Findings): Generator<string> {
  const [going, ...ended] = endings.counts.map((row) => row.reduce((total, each) => total + each, 0));
  const { agreement, falseEndings } = endings;
  if (agreement !== null && agreement < DOUBTS.endings && ended.reduce((total, each) => total + each) >= FEWEST)
    yield `Under the same actions, it ends as the real episode did in only ${percent(agreement)} of the cases.`;
  if (falseEndings !== null && falseEndings > DOUBTS.falseEndings && going >= FEWEST)
    yield `It ends ${percent(falseEndings)} of the stretches in which the real episode went on.`;
  if (!returns) return;
  const { policies, rankCorrelation } = returns;
  const means = policies.map(({ real }) => real.mean);
  const range = Math.max(...means) - Math.min(...means);
  // Policies whose real returns cannot be told apart have no order to agree with.
  const differ = range > 2 * Math.max(...policies.map(({ real }) => real.high - real.low));
  if (differ && (rankCorrelation ?? 0) < DOUBTS.rankCorrelation)
    yield `It ranks the policies poorly: the rank correlation is ${rankCorrelation?.toFixed(2) ?? "undefined"}.`;
  const scale = differ ? range : Math.max(...means.map(Math.abs), range);
  const [widest] = policies
    .map((policy) => ({ policy, least: Math.max(policy.gap.low, -policy.gap.high) }))
    .sort((a, b) => b.least - a.least);
  const { name, real, imagined } = widest.policy;
  if (widest.least > DOUBTS.gap * scale)
    yield `It expects a return of ${figure(imagined.mean)} from "${name}", which really gets ${figure(real.mean)}.`;
}

/** Where a dream that raises no doubt is still nearest to "nothing changes". */
function weakestMode({ modes, variables }: Findings): string[] {
  const [weakest] = modes
    .filter(({ horizon, forecasts }) => horizon > 1 && forecasts >= FEWEST)
    .flatMap(({ mode, horizon, error, unchanged }) =>
      variables.map((variable, i) => ({ mode, horizon, variable, error: error[i], unchanged: unchanged[i] })),
    )
    // At rest, nothing changes.
    .filter(({ mode, variable, unchanged }) => mode !== "rest" && variable.kind !== "flag" && unchanged > 0)
    .sort((a, b) => b.error / b.unchanged - a.error / a.unchanged);
  if (!weakest) return [];
  const { mode, horizon, variable, error } = weakest;
  const miss = withUnit(figure(error, 2), variable.unit);
  return [`It is least exact in ${mode}, where it misses ${variable.name} by ${miss} after ${steps(horizon)}.`];
}

/** `rateOf` gives the name of a variable's declared rate. */
export function verdictOn(findings: Findings, rateOf: (name: string) => string | undefined): Verdict {
  // The errors of perception would raise doubts of any dream.
  const isPerceived = findings.data?.states === "perceived";
  const doubts = isPerceived ? [] : [...doubtsOfForecasts(findings), ...doubtsOfOutcomes(findings)];
  const wrong = wrongOnes(findings, rateOf);
  if (wrong.length > 0) {
    const [{ variable }] = wrong;
    const fault = isReward(wrong[0], findings)
      ? "its reward is not the real one"
      : `its equation for ${variable} is off`;
    const reasons = [...wrong.map((each) => biasSentence(each, findings)), ...doubts];
    return { status: "wrong", variable, headline: `The model is wrong: ${fault}.`, reasons };
  }
  const verdict = (status: Verdict["status"], headline: string, reasons = doubts): Verdict => ({
    status,
    variable: null,
    headline,
    reasons,
  });
  const { bias } = findings;
  if (!bias && doubts.length > 0) return verdict("doubtful", "It has no equations to test. Trust the dream with care.");
  if (!bias)
    return verdict("undecided", "No verdict: nothing raises a doubt, but it has no equations or bands to test.");
  if (bias.variables.length === 0)
    return verdict("undecided", `No verdict: ${steps(bias.steps)} of free motion cannot show a bias.`);
  if (isPerceived)
    return verdict("undecided", "No verdict: no gross error shows, but these states are the model's own estimates.");
  if (doubts.length > 0) return verdict("doubtful", "No equation is shown to be wrong, but trust the dream with care.");
  const where = findings.data?.isTrainingData ? "its own training data" : "these episodes";
  return verdict("faithful", `The dream is faithful to ${where}.`, [
    `No equation has a bias beyond its allowance, over ${count(bias.steps)} single steps.`,
    ...weakestMode(findings),
  ]);
}
