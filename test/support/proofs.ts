/** Models that are written by hand, and taken to be exact, so that claims about them can be proved. */
import { describedBy } from "../../envs/core/declared-task.ts";
import { actionSymbols } from "../../worldmodel/model/dynamics/step-tape.ts";
import { Symbols } from "../../worldmodel/model/dynamics/symbols.ts";
import { Dream } from "../../worldmodel/runtime/dream.ts";

/** `bound` changes its error bound, and `status` is its verdict. */
export function trustedDream(model, { rules, status = "faithful", ...bound } = {}) {
  const { variables, layout } = new Symbols(model);
  const isBox = model.structure.actionSpace.type === "box";
  const errorBound = {
    steps: 100,
    largest: variables.map(() => 1e-9),
    level: "small",
    states: [...variables, ...layout.scene].map(() => [-50, 50]),
    actions: actionSymbols(model.structure.actionSpace).map(() => (isBox ? [-50, 50] : [0, 1])),
    ...bound,
  };
  const verdict = {
    status,
    variable: null,
    cause: null,
    headline: "",
    reasons: [],
    advice: null,
    equationsFail: false,
  };
  const described = { maxEpisodeSteps: 100, reward: "1", terminated: "0", ...rules };
  const origin = { ...model.origin, described };
  const validation = { verdict, failing: [], unexcited: [], errorBound };
  return new Dream("dream/ByHand-v0", { ...model, origin, validation }, describedBy(model.structure, described));
}

export const boxOf = (names, half) => Object.fromEntries(names.map((name) => [name, [-half, half]]));
