/** Passes a batch's valid actions faster than `checkActions`, which is the reference implementation and words any error. */
import { compile } from "../../numerics/wasm/kernel.ts";
import { checkActions, MAX_FLOAT32 } from "../../protocol/arguments.ts";
import { choiceCounts, type Space, widthOf } from "../../protocol/spec.ts";

/** For fewer values, a loop is done before a kernel has begun. */
const FEWEST_VALUES = 128;

/** A function that throws unless its argument is an action of `space` for each of `rows`. */
export function actionScreen(space: Space, rows: number): (actions: ArrayLike<number>) => void {
  const [counts, width] = [choiceCounts(space), widthOf(space)];
  const check = (actions: ArrayLike<number>): void => checkActions(actions, space, rows);
  if (rows * width < FEWEST_VALUES) return check;
  const kernel = compile([actionScreen, width, `${counts}`], (writer) => {
    const values = writer.port("given", width).readAll();
    const valid = values.map((value, i) =>
      space.type === "box"
        ? value.abs().le(MAX_FLOAT32)
        : value
            .round()
            .max(0)
            .min(counts[i] - 1)
            .eq(value),
    );
    writer.flag(valid.reduce((all, each) => all.and(each)).not());
  });
  const given = new Float64Array(rows * width);
  const countInvalid = kernel?.bind({ given }, 0, rows);
  return (actions) => {
    // Other arrays may hold what a copy would turn into a number.
    const holdsNumbers =
      ArrayBuffer.isView(actions) && actions.length === given.length && typeof actions[0] === "number";
    if (holdsNumbers) given.set(actions);
    if (!holdsNumbers || countInvalid?.() !== 0) check(actions);
  };
}
