/** What the equations and the noise read of an action, in a kernel. ../../model/equations has the reference implementations. */
import { lookUp } from "../../../numerics/wasm/storage.ts";
import type { Value } from "../../../numerics/wasm/value.ts";
import type { Writer } from "../../../numerics/wasm/writer.ts";
import { type Control, componentOf, type Threshold } from "../../model/equations/controls.ts";
import type { Regimes } from "../../model/equations/regimes.ts";

function sideOf({ at, bothSides }: Threshold, value: Value): Value {
  return value.gt(at).select(1, bothSides ? value.lt(-at).and(-1) : 0);
}

export function writeControl(writer: Writer, control: Control, action: readonly Value[]): Value {
  const value = action[componentOf(control)];
  if ("values" in control) return lookUp(writer, control.values, value);
  const { form, threshold } = control;
  const side = threshold ? sideOf(threshold, value) : writer.constant(1);
  if (form === "sign") return side;
  if (form === "one") return side.abs();
  if (form === "value") return threshold ? side.abs().mul(value) : value;
  const excess = side.ne(0).and(value.sub(side.mul(threshold?.at ?? 0)));
  return form === "excess" ? excess : value.sub(excess);
}

export function writeRegime(writer: Writer, regimes: Regimes, action: readonly Value[]): Value {
  const { levels, combined, counts, thresholds } = regimes;
  if (levels === 0) return action.slice(0, combined).reduce((regime, value, i) => regime.mul(counts[i]).add(value));
  return thresholds.reduce(
    (regime, { component, threshold }) => regime.mul(3).add(1).add(sideOf(threshold, action[component])),
    writer.constant(0),
  );
}

/** The rows whose action is not among those that were `taken`. */
export function writeUntaken(
  writer: Writer,
  regimes: Regimes,
  taken: readonly boolean[],
  action: readonly Value[],
): Value {
  const others = regimes.counts.flatMap((_, i) =>
    i < regimes.combined ? [] : [action[i].add(regimes.firstFlagOf(i))],
  );
  const flags = [writeRegime(writer, regimes, action), ...others];
  return writer.any(flags.map((flag) => lookUp(writer, taken.map(Number), flag).eq(0)));
}
