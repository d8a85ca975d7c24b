/** Speed as a ratio to Gymnasium in the same run. Each side is timed warm, by CPU time, in turns. */
import { execFileSync } from "node:child_process";
import { randomActor } from "../../clients/agent/policy.ts";
import cartPole from "../../envs/builtin/cartpole.ts";
import { describe, makeReal } from "../../envs/real.ts";
import { quantile } from "../../numerics/moments.ts";
import { Random } from "../../numerics/random.ts";
import type { BatchEnv } from "../../protocol/batch-env.ts";
import { Dream } from "../../worldmodel/dream.ts";
import { loadModel } from "../../worldmodel/model-file.ts";
import { shippedModels } from "../../worldmodel/shipped.ts";

const TURNS = 5;
const CASES = [{ plugin: cartPole, rows: 1024, steps: 4000 }];

/** CPU nanoseconds per row and step, autoresets included. */
function timeOurs(env: BatchEnv, steps: number): number {
  const { observation } = env.reset({ seed: 0 });
  const actor = randomActor(env.spec, new Random(0));
  const actions = Array.from({ length: 61 }, () => actor(observation));
  const run = (): number => {
    const began = process.cpuUsage();
    for (let step = 0; step < steps; step++) env.step(actions[step % actions.length]);
    const { user, system } = process.cpuUsage(began);
    return (1000 * (user + system)) / (steps * env.rows);
  };
  run();
  return run();
}

function timeGymnasium(id: string, rows: number, steps: number): number {
  return Number(
    execFileSync("python", ["experiments/peers/speed.py", id, `${rows}`, `${steps}`], { encoding: "utf8" }),
  );
}

const median = (values: readonly number[]): number => quantile(Float64Array.from(values).sort(), 0.5);

const table: Record<string, unknown> = {};
for (const { plugin, rows, steps } of CASES) {
  const model = await loadModel(shippedModels().get(plugin.id) ?? plugin.id);
  const envs = [makeReal(plugin, { rows }), new Dream(`dream/${plugin.id}`, model, describe(plugin)).make({ rows })];
  const turns = Array.from({ length: TURNS }, () => ({
    theirs: timeGymnasium(plugin.id, rows, steps),
    ours: envs.map((env) => timeOurs(env, steps)),
  }));
  for (const [i, { spec }] of envs.entries()) {
    table[spec.id] = {
      rows,
      "ns a step": Math.round(median(turns.map(({ ours }) => ours[i]))),
      "Gymnasium's": Math.round(median(turns.map(({ theirs }) => theirs))),
      "times as fast": Number(median(turns.map(({ theirs, ours }) => theirs / ours[i])).toFixed(2)),
    };
  }
}
console.table(table);
