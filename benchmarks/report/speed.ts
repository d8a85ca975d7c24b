/** The tables of speed in process. */
import { speed } from "../speed/in-process.ts";
import { type Block, code, digits, table, whole } from "./text.ts";

export const SPEED_BLOCKS: Record<string, Block> = {
  speed: (read) =>
    table(
      ["Environment", "Policy", "Rows", "Gymnasium, µs a step", "Real, times as fast", "Dream, times as fast"],
      read(speed).map(({ env, kind, policy, rows, gymnasiumNanoseconds, real, dream }) => [
        kind === "frames" ? `${code(env)}, with frames` : code(env),
        policy,
        whole(rows),
        ...[gymnasiumNanoseconds / 1000, real, dream].map(digits(3)),
      ]),
    ),
};
