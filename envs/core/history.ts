/** The last steps of each row's episode, from which a dream estimates what the state does not show. */
import type { Past } from "../../protocol/batch-env.ts";
import { clipped, type Space } from "../../protocol/spec.ts";
import type { Layout } from "./layout.ts";
import type { Batch } from "./world.ts";

export class History {
  /** [rows, steps, variables + action]: a ring for each row, and how many steps have been written to it. */
  readonly arrays: readonly [rings: Float64Array, counts: Int32Array];
  readonly steps: number;
  private readonly layout: Layout;
  private readonly width: number;

  constructor(layout: Layout, rows: number, steps: number) {
    this.layout = layout;
    this.steps = steps;
    this.width = layout.stateWidth + layout.actionWidth;
    this.arrays = [new Float64Array(rows * steps * this.width), new Int32Array(rows)];
  }

  /** The history that the caller of a reset gave, which has been checked. Only its last `steps` are kept. */
  static given(
    layout: Layout,
    space: Space,
    rows: number,
    steps: number,
    { pastObservations, pastActions }: Past,
  ): History {
    const { observationWidth, actionWidth } = layout;
    const history = new History(layout, rows, steps);
    if (!pastObservations || !pastActions) return history;
    const length = pastActions.length / (rows * actionWidth);
    const part = (all: ArrayLike<number>, width: number, at: number): number[] =>
      Array.from({ length: width }, (_, i) => all[at * width + i]);
    for (let row = 0; row < rows; row++) {
      for (let at = row * length + Math.max(length - steps, 0); at < (row + 1) * length; at++)
        history.add(
          row,
          layout.statesOf(part(pastObservations, observationWidth, at)),
          part(pastActions, actionWidth, at).map((value, i) => clipped(space, i, value)),
        );
    }
    return history;
  }

  clear(row: number): void {
    this.arrays[1][row] = 0;
  }

  /** Adds the step that the moving rows are about to take. */
  record({ rows, moving, views }: Batch): void {
    for (let row = 0; row < rows; row++) if (moving[row]) this.add(row, views.state[row], views.action[row]);
  }

  /** As `Situation.history` has it. */
  read(): Float64Array {
    const { steps, width } = this;
    const [rings, counts] = this.arrays;
    const history = new Float64Array(rings.length).fill(Number.NaN);
    for (const [row, count] of counts.entries()) {
      for (let ago = Math.min(count, steps); ago > 0; ago--) {
        const from = (row * steps + ((count - ago) % steps)) * width;
        history.set(rings.subarray(from, from + width), ((row + 1) * steps - ago) * width);
      }
    }
    return history;
  }

  /** Replaces a row's steps by those that it has in `history`, which may be of another length. */
  write(row: number, history: Float64Array): void {
    const { width, layout } = this;
    const length = history.length / this.arrays[1].length;
    this.clear(row);
    for (let at = row * length; at < (row + 1) * length; at += width) {
      const step = history.subarray(at, at + width);
      if (!Number.isNaN(step[0])) this.add(row, step.subarray(0, layout.stateWidth), step.subarray(layout.stateWidth));
    }
  }

  private add(row: number, state: Float64Array, action: ArrayLike<number>): void {
    const [rings, counts] = this.arrays;
    const at = (row * this.steps + (counts[row]++ % this.steps)) * this.width;
    rings.set(state, at);
    rings.set(action, at + state.length);
  }
}
