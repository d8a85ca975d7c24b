/** The last choice of a model: by the likelihood of single steps or, for a real machine, by the error of free runs. */
import type { CandidateModels, Equations } from "../../model/dynamics/equations.ts";
import { isAdequate } from "../estimator/diagnostics.ts";
import type { Estimate } from "../estimator/estimate.ts";
import { finalFit } from "../estimator/final-fit.ts";
import { sensorsOf } from "../estimator/sensors.ts";
import type { Smoother } from "../estimator/smoothed-steps.ts";
import type { WarmStart } from "../warm-start.ts";
import { asMemberOf, fittedToFreeRuns } from "./free-runs.ts";
import { chosenAmong, rivalsOf } from "./posterior.ts";
import type { Search } from "./search.ts";

export interface Chosen {
  /** The model with its noise. */
  readonly estimate: Estimate;
  /** The fit that set its parameters, and the candidate models beside that. */
  readonly decisive: Estimate;
  readonly rivals: CandidateModels;
  /** The likelihood's own equations, where others were chosen. The terms that were left out may matter in other conditions. */
  readonly likeliest?: Equations;
}

export function byLikelihood(searched: Estimate, rivals: CandidateModels = []): Chosen {
  const estimate = finalFit(searched);
  return { estimate, decisive: estimate, rivals };
}

function byFreeRuns(search: Search, searched: Estimate): Chosen {
  const runs = searched.refit(searched.model, { final: (_, source) => source === "sensor" });
  return { estimate: finalFit(search.noiseOf(runs), "parameters"), decisive: runs, rivals: rivalsOf(runs) };
}

/** Whether a fit leaves more than sensor noise, in readings that are not the exact and whole states that a simulator gives. */
function isRealMachine(estimate: Estimate): boolean {
  const { model, series } = estimate;
  const hasHiddenRate = model.hidden.some(({ role, of }) => role === "rate" && series.layout.indexOf(of) >= 0);
  return !series.recording.bias && (hasHiddenRate || !!sensorsOf(estimate)) && !isAdequate(estimate);
}

export interface Starts {
  /** A fit to other steps of the same system. Only its terms are edited, and by the same measure that chose them. */
  readonly from?: Smoother;
  /** A fit to the first of these steps. The search goes on from it. */
  readonly warm?: WarmStart;
}

export function choose(search: Search, { from, warm }: Starts, onProgress: (done: number) => void): Chosen {
  if (from?.runSteps) return byFreeRuns(search, search.resumeRuns(from.model, from.runSteps));
  const chosen = from ? search.resume(from) : ((warm && search.extend(warm)) ?? search.run(onProgress));
  const runs = !from && isRealMachine(chosen) && fittedToFreeRuns(chosen, search.freeRuns());
  if (runs) return { ...byFreeRuns(search, runs), likeliest: asMemberOf(runs, chosen) };
  const [onSample, onMost] = [rivalsOf(chosen), search.onMostSteps(chosen)];
  if (onMost === chosen || onSample.length === 0) return byLikelihood(onMost, onSample);
  const { estimate, rivals } = chosenAmong(onMost, onSample);
  return byLikelihood(estimate, rivals);
}
