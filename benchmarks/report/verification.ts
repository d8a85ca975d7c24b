/** The tables of verification. */
import { crashes, proofs } from "../verify/proofs.ts";
import { unsafeClaims } from "../verify/unsafe.ts";
import { type Block, code, fixed, list, span, table, whole } from "./text.ts";

const outOf = ({ failures, episodes }: { failures: number; episodes: number }): string =>
  `${whole(failures)} of ${whole(episodes)}`;

const spanOf = (values: readonly (number | undefined)[]): string | undefined =>
  values.some((value) => value !== undefined) ? span(values.filter((value) => value !== undefined)) : undefined;

export const VERIFICATION_BLOCKS: Record<string, Block> = {
  verify: (read) =>
    table(
      ["Agent", "Answers", "Cells", "CPU s to train", "To verify", "To check", "Return in Gymnasium"],
      read(proofs).map(({ name, runs }) => [
        name,
        runs.map(({ status }) => status).join(", "),
        ...(["cells", "trainingSeconds", "cpuSeconds", "checkSeconds"] as const).map((key) =>
          spanOf(runs.map((run) => run[key])),
        ),
        list(runs.map(({ gymnasium }) => gymnasium.meanReturn)),
      ]),
    ),

  "verify-unsafe": (read) =>
    table(
      ["Unsafe cases", "Proved", "Unknown", "Refuted", "Of those, replayed in the simulator"],
      read(unsafeClaims).map(({ kind, proved, unknown, refuted, replayed }) => [
        kind,
        ...[proved, unknown, refuted, replayed].map(whole),
      ]),
    ),

  "verify-lander": (read) =>
    table(
      ["Agent", "Failures in the dream", "In our simulator", "95% bound", "Failures in Gymnasium"],
      read(crashes).map(({ env, imagined, real, bound, gymnasium }) => [
        code(env),
        outOf(imagined),
        outOf(real),
        `${fixed(1)(100 * bound)}%`,
        outOf(gymnasium),
      ]),
    ),
};
