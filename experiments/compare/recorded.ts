/** A recorded data set, made ready to stand in for the real environment. */
import { countSteps, type DataSet, type Episode } from "../../worldmodel/data/dataset.ts";
import type { Dream } from "../../worldmodel/dream.ts";
import type { WorldModel } from "../../worldmodel/model.ts";
import { withStates } from "../../worldmodel/perception/replay.ts";
import { fitStarts } from "../../worldmodel/starts.ts";
import type { Recording } from "./comparison.ts";
import { evenly, type Sourced } from "./tracks.ts";

const lacksStates = ({ observations, pictures }: Episode): boolean =>
  observations.some(Number.isNaN) || (pictures?.within.some((within) => within > 0) ?? false);

/**
 * A model does not store its data, so they are known by their size and by where their episodes start, wherever the file
 * now lies. Where the starts were read from frames, the seed has to do.
 */
function isTrainingData(model: WorldModel, { episodes, seed }: DataSet): boolean {
  if (model.realSteps !== countSteps(episodes) || model.episodes !== episodes.length) return false;
  if (episodes.some(lacksStates)) return model.perception?.taughtDynamics === true && seed === model.origin.seed;
  const rangesOf = (starts: WorldModel["starts"]): string => JSON.stringify(starts.map(({ range }) => range));
  return rangesOf(fitStarts(model.structure, episodes)) === rangesOf(model.starts);
}

export function requireReadable({ model }: Dream, { episodes }: DataSet, path: string): void {
  if (model.perception || !episodes.some(lacksStates)) return;
  const remedy = "compare it with data that was collected without --labels";
  throw new Error(`${path} lacks the exact state of some frames, and the model cannot read frames: ${remedy}`);
}

/** At most `most` of the episodes, from all along the data set, each with every state. */
export function prepareData(
  dream: Dream,
  data: DataSet,
  path: string,
  most: number,
): { recording: Recording; sources: Sourced[] } {
  const isExact = !data.episodes.some(lacksStates);
  requireReadable(dream, data, path);
  // Labels that are all there but inexact are not the truth either.
  const blank = (episode: Episode): Episode => ({
    ...episode,
    observations: episode.observations.map(() => Number.NaN),
  });
  const chosen = evenly(data.episodes, most);
  // An episode keeps its array of rewards when its frames are perceived.
  const numbers = new Map(data.episodes.map(({ rewards }, number) => [rewards, number]));
  const episodes = isExact ? chosen : withStates(chosen.map(blank), () => dream.perceive());
  return {
    recording: {
      path,
      steps: countSteps(data.episodes),
      isTrainingData: isTrainingData(dream.model, data),
      states: isExact ? "exact" : "perceived",
    },
    sources: episodes.map((episode) => ({ episode, number: numbers.get(episode.rewards) ?? 0 })),
  };
}
