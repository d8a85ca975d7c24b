/** Whether what an environment declares is enough to learn from its frames. */
import type { Camera } from "./camera.ts";

/** The first variable, of the state or the scene, that no sequence of frames reveals. */
export function hiddenVariable({ layout: { variables, scene }, tracked, groundPlaces }: Camera): string | undefined {
  const places = [...groundPlaces, ...tracked.flatMap(({ pose }) => pose.map(({ source }) => source))];
  const placing = [...variables, ...scene].filter((_, i) => places.includes(i)).map(({ name }) => name);
  const isShown = ({ name, kind, of }: (typeof variables)[number]): boolean =>
    kind === "flag" ||
    (of ? placing.includes(of) : placing.includes(name) && variables.some((each) => each.of === name));
  return (variables.find((variable) => !isShown(variable)) ?? scene.find(({ name }) => !placing.includes(name)))?.name;
}

/** Throws unless frames show some of the state; and, `forMotion`, all of it. */
export function requireVisible(camera: Camera, forMotion: boolean): void {
  if (camera.tracked.length === 0) {
    throw new Error("no variable places any part of the view, so frames show nothing of the state");
  }
  const hidden = forMotion && hiddenVariable(camera);
  if (!hidden) return;
  throw new Error(
    `frames do not show ${hidden}. To learn motion from them, each state variable must be a flag, or place a part of the ` +
      "view and have a rate, or be such a rate; and each scene variable must place a part, or be a height of a ground part",
  );
}
