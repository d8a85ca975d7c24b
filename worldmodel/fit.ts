/** Fits a world model. It is handed a description and recorded episodes, and nothing else. */
import { type Description, endingsOf } from "../envs/description.ts";
import { structureOf } from "../envs/schema.ts";
import { FIRST_DECLARED_ENDING } from "../envs/world.ts";
import { deviation } from "../numerics/moments.ts";
import { Random } from "../numerics/random.ts";
import { deriveSeed } from "../numerics/seed-sequence.ts";
import type { Episode } from "./data/dataset.ts";
import { withReflections } from "./data/reflection.ts";
import { transitionsOf } from "./data/transitions.ts";
import { Alphabet } from "./equations/alphabet.ts";
import { controlsFor } from "./equations/controls.ts";
import { discover, sampleOf } from "./equations/discover.ts";
import { Evidence } from "./equations/evidence.ts";
import type { WorldModel } from "./model.ts";
import { Events } from "./networks/events.ts";
import { type Head, splitRows } from "./networks/head.ts";
import { fitResidual } from "./networks/residual.ts";
import { rewardHead } from "./networks/reward.ts";
import { fitNoise } from "./noise.ts";
import { fitStarts } from "./starts.ts";

const MEMBERS = 5;
/** An error within this many times the rounding floor is rounding: linked equations pass theirs on to each other. */
const ROUNDING = 4;
/** A derivative is capped at this many times the largest in the data, which keeps a dream finite far from them. */
const HEADROOM = 1e4;

export interface FitOptions {
  readonly seed: number | bigint;
  /** Called with the share of the work that is done. */
  readonly onProgress?: (done: number) => void;
}

export async function fitModel(
  description: Description,
  episodes: readonly Episode[],
  { seed, onProgress }: FitOptions,
): Promise<Omit<WorldModel, "origin">> {
  const random = new Random(deriveSeed(seed, "fit"));
  const structure = structureOf(description);
  const transitions = transitionsOf(episodes, description);
  const controls = controlsFor(structure);
  const evidence = new Evidence(new Alphabet(structure, controls), transitions);

  const best = discover(evidence, random);
  const missed = evidence.residuals(best.equations);
  const errors = missed.map((column) => deviation(column, 0));
  const inexact = errors.map((error, i) => error > ROUNDING * evidence.floors[i]);
  const residual = await fitResidual(structure, evidence, best.equations, inexact, random);

  const members = [best.equations];
  const residuals: (Head | undefined)[] = [residual];
  while (members.length < MEMBERS) {
    onProgress?.(members.length / (MEMBERS + 1));
    const { equations } = discover(sampleOf(evidence, Math.ceil(transitions.rows / 2), random), random);
    members.push(equations);
    residuals.push(residual && (await fitResidual(structure, evidence, equations, inexact, random)));
  }

  const corrections = residual?.predictor(transitions)();
  const leftover = missed.map((column, i) =>
    column.map((value, row) => (inexact[i] ? value - (corrections?.[row * missed.length + i] ?? 0) : 0)),
  );

  const endings = endingsOf(description.task).map((name, i) => {
    return { name, seen: transitions.ending.filter((code) => code === FIRST_DECLARED_ENDING + i).length };
  });
  const data = withReflections(structure, transitions);
  const split = splitRows(transitions.rows, data.rows / transitions.rows, random);
  const events = new Events(structure, endings.length);
  const model = {
    realSteps: transitions.rows,
    episodes: episodes.length,
    structure,
    endings,
    controls,
    members,
    covariance: best.covariance(),
    errors,
    limits: evidence.observed.map((column) => HEADROOM * column.reduce((most, d) => Math.max(most, Math.abs(d)), 0)),
    noise: fitNoise(structure.actionSpace, transitions.action, leftover),
    starts: fitStarts(structure, episodes),
    residuals,
    events: events.isNeededFor(data) ? await events.train(data, split, random) : undefined,
    reward: description.task?.reward
      ? undefined
      : await rewardHead(structure).regress(data, [data.reward], split, random),
  };
  onProgress?.(1);
  return model;
}
