/** Trajectories as an encoder would read them, without any frames. */
import { Layout } from "../../envs/core/layout.ts";
import { Camera } from "../../worldmodel/perception/camera.ts";
import { Trajectories } from "../../worldmodel/perception/tracks/trajectories.ts";

/** Unlabelled clips of a system with one position and its rate. `read` gives a reading from the position and the step, or NaN. */
export function pathsOf(structure, episodes, read, variance) {
  const layout = new Layout(structure);
  const states = episodes.map(({ observations }) => layout.statesOf(observations));
  const clips = episodes.map((episode, i) => ({
    episode: { ...episode, observations: undefined },
    first: 0,
    length: states[i].length / 2,
    labels: states[i].map(() => Number.NaN),
    within: states[i].map(() => 0),
  }));
  const readings = states.map((own) => {
    const value = own.map((position, at) => (at % 2 === 0 ? read(position, at / 2) : Number.NaN));
    return { value, variance: value.map((each) => (Number.isNaN(each) ? Infinity : variance)) };
  });
  return new Trajectories(new Camera(structure), clips, readings, false);
}
