/** The table of the shield. */
import { shield } from "../shield.ts";
import { type Block, code, fixed, table, whole } from "./text.ts";

export const SHIELD_BLOCKS: Record<string, Block> = {
  shield: (read) =>
    table(
      [
        "Environment",
        "Policy",
        "Episodes",
        "Falls alone",
        "Falls shielded",
        "Actions changed",
        "Steps not covered",
        "CPU µs a step",
      ],
      read(shield).map(({ env, policy, episodes, unshieldedFalls, falls, steps, changed, uncovered, cpuSeconds }) => [
        code(env),
        policy,
        ...[episodes, unshieldedFalls, falls].map(whole),
        `${fixed(1)((100 * changed) / steps)}%`,
        whole(uncovered),
        whole((1e6 * cpuSeconds) / steps),
      ]),
    ),
};
