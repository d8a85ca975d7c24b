/** What happens or not in a step: each flag, and each ending that physics decides. Each has a decision tree. */
import { z } from "zod";
import type { Structure } from "../../envs/description.ts";
import { Layout } from "../../envs/layout.ts";
import { type Batch, BOUNDS_ENDING, FIRST_DECLARED_ENDING } from "../../envs/world.ts";
import type { Random } from "../../numerics/random.ts";
import { chanceOf, growTree, rankRows, type Tree, treeSchema } from "../../numerics/tree.ts";
import { columnOf, type Transitions } from "../data/transitions.ts";
import { type Cue, columnsOf, NEAR_GROUND } from "./cues.ts";

const eventSchema = z.object({ name: z.string(), seen: z.int().min(0), tree: treeSchema });

export const eventsSchema = z.object({
  /** What the trees' features stand for. */
  cues: z.array(z.object({ name: z.string(), unit: z.string() })),
  flags: z.array(eventSchema),
  endings: z.array(eventSchema),
});

export type Events = z.infer<typeof eventsSchema>;

/** `data` holds `copies` of each recorded step, and `cues` read it. */
export function fitEvents(
  structure: Structure,
  endings: readonly string[],
  data: Transitions,
  copies: number,
  cues: readonly Cue[],
): Events {
  const { variables, stateWidth } = new Layout(structure);
  const flags = variables.flatMap(({ name, kind }, i) => (kind === "flag" ? [{ name, i }] : []));
  if (flags.length + endings.length === 0) return { cues: [], flags: [], endings: [] };
  const columns = columnsOf(cues, data.rows);
  // A step that left the bounds ended for that reason, and does not show whether physics would have ended it too.
  const ranks = rankRows(columns).map((order) => order.filter((row) => data.ending[row] !== BOUNDS_ENDING));
  const treeFor = (happened: Float64Array): Tree => {
    if (cues[0].name !== NEAR_GROUND) return growTree(columns, ranks, happened, copies);
    // What was learned from hitting the ground must never apply in mid-air, so the two get a branch each.
    const [below, above] = [0, 1].map((near) => {
      const count = cues.filter(({ aloft }) => !(near && aloft)).length;
      const own = ranks.slice(0, count).map((order) => order.filter((row) => columns[0][row] === near));
      return growTree(columns.slice(0, count), own, happened, copies);
    });
    return { feature: 0, threshold: 0.5, below, above };
  };
  const eventOf = (name: string, happened: Float64Array): Events["flags"][number] => ({
    name,
    seen: happened.subarray(0, data.rows / copies).reduce((sum, each) => sum + each),
    tree: treeFor(happened),
  });
  return {
    cues: cues.map(({ name, unit }) => ({ name, unit })),
    flags: flags.map(({ name, i }) =>
      eventOf(
        name,
        columnOf(data.next, stateWidth, i).map((value) => +(value >= 0.5)),
      ),
    ),
    endings: endings.map((name, i) =>
      eventOf(
        name,
        data.ending.map((code) => +(code === FIRST_DECLARED_ENDING + i)),
      ),
    ),
  };
}

/** A function that draws a row's flags and ending, once its other variables have moved. `cues` read the batch. */
export function eventDrawer(events: Events, layout: Layout, cues: readonly Cue[], batch: Batch): (row: number) => void {
  const { state, ending, random } = batch;
  const readers = events.cues.map(({ name }) => cues[cues.findIndex((cue) => cue.name === name)].read);
  const places = events.flags.map(({ name }) => layout.indexOf(name));
  const happens = (tree: Tree, row: number, generator: Random): boolean => {
    const chance = chanceOf(tree, readers, row);
    return chance > 0 && (chance === 1 || generator.random() < chance);
  };
  return (row) => {
    for (let i = 0; i < places.length; i++) {
      state[row * layout.stateWidth + places[i]] = happens(events.flags[i].tree, row, random[row]) ? 1 : 0;
    }
    for (let i = 0; i < events.endings.length; i++) {
      if (happens(events.endings[i].tree, row, random[row])) ending[row] = FIRST_DECLARED_ENDING + i;
    }
  };
}
