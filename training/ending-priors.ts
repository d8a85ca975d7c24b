/**
 * What an agent's training assumes of endings that the data say little about. It is optimistic about a goal that was never seen, so
 * that the agent goes to look for it, and pessimistic about impacts, so that it arrives gently. The served dream assumes neither.
 */
import type { Task } from "../envs/core/description.ts";
import { FIRST_DECLARED_ENDING } from "../envs/core/world.ts";
import { mean } from "../numerics/moments.ts";
import { leavesOf, type Tree } from "../numerics/tree.ts";
import type { Transitions } from "../worldmodel/data/transitions.ts";
import { Geometry } from "../worldmodel/model/contact/geometry.ts";
import { speedOf } from "../worldmodel/model/contact/stillness.ts";
import { recordedSurroundings, type Surroundings } from "../worldmodel/model/contact/surroundings.ts";
import type { Events } from "../worldmodel/model/events/events.ts";
import { measured } from "../worldmodel/model/events/features.ts";
import type { WorldModel } from "../worldmodel/model/model.ts";
import { TRAINING } from "./settings.ts";

type Ending = Events["endings"][number];
type Leaf = Extract<Tree, { chance: number }>;

const mapLeaves = (tree: Tree, change: (leaf: Leaf) => Tree): Tree =>
  "chance" in tree
    ? change(tree)
    : { ...tree, below: mapLeaves(tree.below, change), above: mapLeaves(tree.above, change) };

/** Whether the task declares it as a goal with a reward, and the data never show it. */
export const isUnseenGoal = ({ name, seen }: Ending, task: Task | undefined): boolean =>
  seen === 0 && !!task?.reward && !!task.goals?.includes(name);

/** Laplace's rule of succession: after n steps without it, an event has the chance 1 / (n + 2). The best known leaf keeps 0. */
function withSuccession(tree: Tree): Tree {
  const most = Math.max(...leavesOf(tree).map(({ rows }) => rows));
  return mapLeaves(tree, ({ rows }) => ({ rows, chance: 1 / (rows + 2) - 1 / (most + 2) }));
}

/** A body's recorded steps, with their endings. */
interface Body {
  readonly model: WorldModel;
  readonly steps: Transitions;
  readonly around: Surroundings;
}

const cueOf = ({ events }: WorldModel, cue: string): number => events.cues.findIndex(({ name }) => name === cue);

/** A body's tree splits at the ground first. This changes its branch near the ground. */
const nearGround = (tree: Tree, change: (near: Tree) => Tree): Tree =>
  "above" in tree ? { ...tree, above: change(tree.above) } : tree;

/** Rest is a mode of its own, and steps in contact say nothing of it. */
function withRest(tree: Tree, { model, around }: Body): Tree {
  const share = mean(around.still.filter((_, row) => around.after[row].count > 0).map(Math.sign)) || 0;
  return nearGround(tree, (near) =>
    mapLeaves(near, ({ rows, chance }) => ({
      feature: cueOf(model, measured.still),
      threshold: 0.5,
      below: { chance, rows: (1 - share) * rows },
      above: { chance, rows: share * rows },
    })),
  );
}

/** The greatest speed near the ground in an episode that went on for a while and did not end in `failure`, or that of a gentle touch. */
function survivedSpeed({ model, steps, around }: Body, failure: number): number {
  const { gentle, survivedSteps } = TRAINING.impacts;
  const width = steps.state.length / steps.rows;
  let fastest = (gentle * around.geometry.reach) / (model.structure.dt ?? 1);
  for (let row = steps.rows - 1, last = row; row >= 0; row--) {
    if (around.after[row].count > 0 && steps.ending[last] !== failure && last - row >= survivedSteps)
      fastest = Math.max(fastest, speedOf(around.geometry, steps.state, row * width));
    if (steps.elapsed[row] === 0) last = row - 1;
  }
  return fastest;
}

/** Beyond the speed that was survived, each step near the ground may end in `failure`, and the more likely the faster it is. */
function withImpacts(tree: Tree, body: Body, failure: number): Tree {
  const speed = survivedSpeed(body, failure);
  return nearGround(tree, (near) =>
    TRAINING.impacts.risks.reduce<Tree>(
      (slower, risk) => ({
        feature: cueOf(body.model, measured.speed),
        threshold: risk.speed * speed,
        below: slower,
        above: mapLeaves(near, ({ rows, chance }) => ({ rows, chance: Math.max(chance, risk.chance) })),
      }),
      near,
    ),
  );
}

/** `steps` are those that the model was fitted to. An ending counts as a failure only in a task that names its goals. */
export function withEndingPriors(model: WorldModel, task: Task | undefined, steps: Transitions): Events {
  const { events, structure, contact } = model;
  const geometry = task?.goals && Geometry.of(structure);
  const body = geometry &&
    contact && { model, steps, around: recordedSurroundings(geometry, steps, contact.stillness) };
  const endings = events.endings.map((event, i): Ending => {
    if (!("tree" in event)) return event;
    const { name, seen, tree } = event;
    if (isUnseenGoal(event, task)) return { ...event, tree: withSuccession(body ? withRest(tree, body) : tree) };
    const isFailure = body && seen > 0 && !task?.goals?.includes(name);
    return isFailure ? { ...event, tree: withImpacts(tree, body, FIRST_DECLARED_ENDING + i) } : event;
  });
  return { ...events, endings };
}
