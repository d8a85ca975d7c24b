/** The tables of speed in process. */
import { cores } from "../speed/cores.ts";
import { speed } from "../speed/in-process.ts";
import { type Block, code, digits, table, whole } from "./text.ts";

const PEERS = {
  jit: "Gymnasium's JAX CartPole, a `jit` call for each step",
  scan: "the same, with all steps in one `lax.scan`",
  rollout: "`mujoco.rollout`, the physics alone",
};

const RATIOS = ["Real, times as fast", "Dream, times as fast"];

export const SPEED_BLOCKS: Record<string, Block> = {
  cores: (read) =>
    table(
      ["Command", "Seconds on one core", "On all, as a share", "The same with `--threads 1`", "Same bytes"],
      read(cores).map(({ command, oneCore, oneThread, all, same }) => [
        code(command),
        digits(2)(oneCore),
        ...[all / oneCore, oneThread / oneCore].map(digits(2)),
        same ? "yes" : "no",
      ]),
    ),

  speed(read) {
    const figures = read(speed);
    const gymnasium = table(
      ["Environment", "Policy", "Rows", "Gymnasium, µs a step", ...RATIOS],
      figures
        .filter((each) => each.kind !== "peer")
        .map(({ env, kind, policy, rows, gymnasiumNanoseconds, real, dream }) => [
          kind === "frames" ? `${code(env)}, with frames` : code(env),
          policy,
          whole(rows),
          ...[gymnasiumNanoseconds / 1000, real, dream].map(digits(3)),
        ]),
    );
    const others = figures
      .filter((each) => each.kind === "peer")
      .map(({ env, peer, rows, peerNanoseconds, real, dream }) => [
        code(env),
        PEERS[peer],
        whole(rows),
        ...[peerNanoseconds / 1000, real, dream].map((figure) => (figure === undefined ? "" : digits(3)(figure))),
      ]);
    if (others.length === 0) return gymnasium;
    return `${gymnasium}\n\n${table(["Environment", "Beside", "Rows", "That, µs a step", ...RATIOS], others)}`;
  },
};
