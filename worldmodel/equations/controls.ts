/** The symbols by which the action enters the equations. */
import { z } from "zod";
import type { Structure } from "../../envs/description.ts";
import { Layout } from "../../envs/layout.ts";

const common = z.object({
  name: z.string(),
  meaning: z.string(),
  /** -1 if the mirror changes its sign. */
  parity: z.literal([1, -1]),
});

export const controlSchema = z.union([
  /** A value for each discrete action. */
  common.extend({ values: z.array(z.number()) }),
  /** One component of a continuous action. */
  common.extend({ component: z.int().min(0) }),
]);

export type Control = z.infer<typeof controlSchema>;

/** Fills `column` with the control's value in each row of `action`. */
export function evaluateControl(control: Control, action: Float64Array, column: Float64Array): void {
  if ("values" in control) {
    const { values } = control;
    for (let row = 0; row < column.length; row++) column[row] = values[action[row]];
  } else {
    const width = action.length / column.length;
    for (let row = 0; row < column.length; row++) column[row] = action[row * width + control.component];
  }
}

/**
 * A discrete action that is its own mirror image gets an indicator, `[name]`. Two that are each other's get a signed
 * symbol, `u`, and its size, `|u|`. The first even symbol is left out, since the constant term covers it.
 */
function discreteControls(
  names: readonly string[],
  images: readonly number[],
  free: (name: string) => string,
): Control[] {
  const pairs = images.filter((image, action) => image > action);
  const controls = images.flatMap((image, action): Control[] => {
    const values = (own: number): number[] => images.map((_, other) => (other === action ? own : +(other === image)));
    const [first, second] = [names[action], names[image]];
    if (image < action) return [];
    if (image === action)
      return [{ name: `[${first}]`, meaning: `1 for ${first}, else 0`, parity: 1, values: values(1) }];
    const u = free(pairs.length > 1 ? `u${pairs.indexOf(image) + 1}` : "u");
    const otherwise = images.length > 2 ? ", else 0" : "";
    return [
      { name: u, meaning: `+1 for ${second}, -1 for ${first}${otherwise}`, parity: -1, values: values(-1) },
      { name: `|${u}|`, meaning: `1 for ${first} or ${second}, else 0`, parity: 1, values: values(1) },
    ];
  });
  const baseline = controls.find(({ parity }) => parity === 1);
  return controls.filter((control) => control !== baseline);
}

export function controlsFor(structure: Structure): Control[] {
  const { actionSpace: space, actions, symmetries } = structure;
  const layout = new Layout(structure);
  const free = (name: string): string => (layout.indexOf(name) < 0 ? name : free(`${name}_`));
  const count = space.type === "discrete" ? space.n : layout.actionWidth;
  const names = actions ?? Array.from({ length: count }, (_, i) => `action_${i}`);
  const map = symmetries?.mirror?.action;
  if (space.type === "discrete") return discreteControls(names, map ?? names.map((_, i) => i), free);
  return names.map((name, component) => ({
    name: free(name),
    meaning: `component ${component} of the action`,
    parity: map?.[component] === -1 ? -1 : 1,
    component,
  }));
}
