/** The proved set, the boxes and the runs, in planes of two variables. */
import { h } from "preact";
import type { Variable } from "../../../envs/core/description.ts";
import { Layout } from "../../../envs/core/layout.ts";
import { type Block, charts, section, titleOf } from "../../report/blocks.ts";
import { chart, type Point } from "../../report/chart.ts";
import { type Box, intervalIn } from "../claim.ts";
import type { Trial } from "../trials.ts";
import type { Verification } from "../verify.ts";
import { type Drawn, legendOf, markOf, type Role, viewOf } from "./marks.ts";
import { type Plane, projectionOf, rectangleOf, sliceOf } from "./outlines.ts";
import type { Runs, Subject } from "./runs.ts";

const MOST_PLANES = 6;
/** A chart thins a longer line as if it ran from left to right, so a run is drawn in pieces. */
const PIECE = 500;

/** Each coordinate with its rate comes first, and then the pairs that have the most variables with a safe range. */
function planesOf(variables: readonly Variable[], safe: Box): Plane[] {
  const moving = [...variables.keys()].filter((i) => variables[i].kind !== "flag");
  const isRate = ([i, j]: Plane): boolean => variables[j].of === variables[i].name;
  const rank = (plane: Plane): number =>
    isRate(plane) ? 3 : plane.filter((i) => Object.hasOwn(safe, variables[i].name)).length;
  return moving
    .flatMap((j) => moving.filter((i) => i < j).map((i): Plane => (isRate([j, i]) ? [j, i] : [i, j])))
    .sort((a, b) => rank(b) - rank(a))
    .slice(0, MOST_PLANES);
}

function piecesOf(role: Role, { states }: Trial, [i, j]: Plane): Drawn[] {
  return Array.from({ length: Math.ceil(states.length / PIECE) }, (_, k) => ({
    role,
    points: states.slice(k * PIECE, (k + 1) * PIECE + 1).map((state): Point => [state[i], state[j]]),
  }));
}

function figureOf(
  variables: readonly Variable[],
  { status, claim, assumptions, argument, openCells }: Verification,
  runs: Runs,
  plane: Plane,
): { figure: Block; drawn: Drawn[] } {
  const [across, up] = plane.map((i) => variables[i]);
  const boxOf = (role: Role, box: Box): Drawn => ({
    role,
    points: rectangleOf(intervalIn(box, across.name), intervalIn(box, up.name)),
  });
  const set = status === "proved" ? "proved set" : "set that was tried";
  const outlines =
    argument?.kind === "invariant set" ? [projectionOf, sliceOf].map((of) => of(argument.ellipsoid, plane)) : [];
  const contents = [
    ...outlines.map((points): Drawn => ({ role: set, points })),
    ...(openCells?.cells ?? []).map((cell) => boxOf("open cells", cell)),
    ...runs.samples.flatMap((trial) => piecesOf("sample runs", trial, plane)),
    boxOf("start box", claim.start),
    ...(runs.counterexample ? piecesOf("counterexample", runs.counterexample, plane) : []),
  ];

  const limits = [
    ["credible range", assumptions?.credibleRange ?? {}],
    ["safe range", claim.safe],
  ] as const;
  const [x, y] = [across, up].map((variable, side) =>
    viewOf(
      contents.flatMap(({ points }) => points.map((point) => point[side])),
      limits.flatMap(([, box]) => intervalIn(box, variable.name)),
      titleOf(variable),
    ),
  );
  const borders = limits.flatMap(([role, box]): Drawn[] => {
    const [wide, high] = [intervalIn(box, across.name), intervalIn(box, up.name)];
    return wide.some(x.shows) || high.some(y.shows) ? [{ role, points: rectangleOf(x.cut(wide), y.cut(high)) }] : [];
  });
  const drawn = [...borders, ...contents];
  const title = `${up.name} against ${across.name}`;
  return { figure: chart({ title, x: x.axis, y: y.axis, marks: drawn.map(markOf), height: 270 }), drawn };
}

function headingOf({ status, argument, openCells }: Verification, variables: number): [title: string, lead: string] {
  const hasSet = argument?.kind === "invariant set";
  const shades =
    hasSet && variables > 2
      ? " The darker ellipse is a slice through its centre: the other variables are at their values there. The lighter one is its projection: they take any values."
      : "";
  if (status === "proved" && hasSet) {
    const stays = argument.returns === 1 ? "never leaves" : `is always back within ${argument.returns} steps in`;
    return [
      "The proved set",
      `The agent ${stays} this ellipsoid, which holds the start box and lies within the safe range.${shades}`,
    ];
  }
  if (!openCells) return ["The state space", "The start box and the runs, for two variables at a time."];
  const some = openCells.cells.length < openCells.count ? `${openCells.cells.length} of them are` : "They are";
  const open = `The bounds did not hold in the open cells. ${some} drawn, each as the box that holds it.`;
  return [
    "Where the proof stayed open",
    hasSet ? `${open} The ellipsoid that was tried is not proved.${shades}` : open,
  ];
}

export function planeSection({ dream, verification }: Subject, runs: Runs): Block {
  const { variables } = new Layout(dream.model.structure);
  const plots = planesOf(variables, verification.claim.safe).map((plane) =>
    figureOf(variables, verification, runs, plane),
  );
  if (plots.length === 0) return undefined;
  const [title, lead] = headingOf(verification, variables.length);
  return section(
    title,
    `${lead} Distant limits are off the plot.`,
    legendOf(plots.flatMap(({ drawn }) => drawn)),
    h("div", { class: "planes" }, charts(plots.map(({ figure }) => figure))),
  );
}
