/** How often the validation calls a wrong model faithful, and a right one not. Each pair goes to stderr, and the totals to stdout. */
import { parseArgs } from "node:util";
import { FAULTS } from "./faults.ts";
import { judgePair, type Pair } from "./pair.ts";
import { setupOf } from "./recording.ts";

const { values } = parseArgs({
  options: { from: { type: "string", default: "2000" }, pairs: { type: "string", default: "60" } },
});

const pairs = Array.from({ length: Number(values.pairs) }, (_, i): Pair => {
  const pair = judgePair(setupOf(Number(values.from) + i));
  console.error(JSON.stringify(pair));
  return pair;
});

const totals = (["fit", "compare"] as const).flatMap((command) =>
  (["right", "wrong", "neither"] as const).map((truth) => {
    const own = pairs.flatMap(({ setup: { fault }, verdicts: { [command]: verdict }, ...pair }) =>
      verdict && pair.truth === truth ? [{ fault, ...verdict }] : [],
    );
    const count = (status: string): [string, number] => [status, own.filter((each) => each.status === status).length];
    const faulty = own.flatMap(({ fault, cause }) =>
      fault && truth !== "right" ? [FAULTS[fault].causes.some((each) => each === cause)] : [],
    );
    return {
      command,
      truth,
      models: own.length,
      ...Object.fromEntries(["faithful", "doubtful", "wrong", "undecided"].map(count)),
      trueCauses: `${faulty.filter(Boolean).length} of ${faulty.length}`,
    };
  }),
);
console.log(JSON.stringify(totals, null, 2));
