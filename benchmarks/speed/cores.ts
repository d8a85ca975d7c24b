/** The commands' wall time on all cores, as a share of that on one. It needs Linux's taskset and an idle machine. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { sha256 } from "../../numerics/stored.ts";
import { AGENT_FILE } from "../../training/agent/agent-file.ts";
import { MODEL_FILE } from "../../worldmodel/model/model-file.ts";
import { benchmark } from "../benchmark.ts";
import { CLI, inScratch, inTurn, jsonLines } from "../processes.ts";

/** Each command, and the file that must come out the same. `DATA` stands for 5,000 random steps. */
const CASES = [
  { command: "learn LunarLander-v3 --real-steps 1000", file: AGENT_FILE },
  { command: "learn LunarLander-v3 --real-steps 5000", file: AGENT_FILE },
  { command: "learn CartPole-v1 --real-steps 1000", file: AGENT_FILE },
  { command: "fit LunarLander-v3 --data DATA", file: MODEL_FILE },
  { command: "train dream/LunarLander-v3", file: AGENT_FILE },
];

/** On one core, Node's own compiler and garbage collector have to share it too. */
const WAYS = [
  { before: ["taskset", "--cpu-list", "0"], flags: [] },
  { before: [], flags: ["--threads", "1"] },
  { before: [], flags: [] },
];

export const cores = benchmark({
  name: "cores",
  about: "learn, fit and train on every core, beside one (needs an idle machine)",
  /** Wall seconds: on one core; on all cores with `--threads 1`; and by default. */
  schema: z.array(
    z.object({ command: z.string(), oneCore: z.number(), oneThread: z.number(), all: z.number(), same: z.boolean() }),
  ),
  measure: () =>
    inScratch(async (scratch) => {
      const data = join(scratch, "data.parquet");
      await jsonLines(process.execPath, [CLI, "collect", "LunarLander-v3", "--steps", 5000, "--out", data, "--json"]);
      let count = 0;
      return inTurn(CASES, async ({ command, file }) => {
        const runs = await inTurn(WAYS, async ({ before, flags }) => {
          const out = join(scratch, `${count++}`);
          const words = command.split(" ").map((word) => (word === "DATA" ? data : word));
          const [program, ...rest] = [...before, process.execPath, CLI, ...words, ...flags, "--out", out, "--json"];
          const began = performance.now();
          await jsonLines(program, rest);
          const seconds = (performance.now() - began) / 1000;
          return { seconds, hash: sha256(readFileSync(join(out, file))) };
        });
        const [oneCore, oneThread, all] = runs.map(({ seconds }) => seconds);
        return { command, oneCore, oneThread, all, same: runs.every(({ hash }) => hash === runs[0].hash) };
      });
    }),
});
