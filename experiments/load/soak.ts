/** Many connections that step for a long time, with every reply checked and the server's memory sampled. */
import { setTimeout as sleep } from "node:timers/promises";
import { median } from "../../numerics/moments.ts";
import { delayFigures, stepUntil } from "./pace.ts";
import type { Served } from "./served.ts";
import { BUILT_IN, Checked } from "./twins.ts";

const PERIOD_MS = 500;
const SAMPLES = 200;
const SPANS = 10;

/** Most are single environments. A few are large enough for the server to hand them to its workers. */
function rowsOf(index: number): number {
  return index % 97 === 1 ? 256 : index % 5 === 0 ? 8 : 1;
}

export async function soak(server: Served, connections: number, seconds: number): Promise<void> {
  const clients = [];
  const envs = [];
  for (let index = 0; index < connections; index++) {
    const client = await server.connect({ encoding: index % 7 === 3 ? "json" : "binary" });
    clients.push(client);
    envs.push(await Checked.start(client, BUILT_IN[index % BUILT_IN.length], rowsOf(index), 1000 * index));
  }

  const before = await server.vitals();
  const stop = new AbortController();
  const memory: number[] = [];
  const sample = async (): Promise<void> => {
    const began = performance.now();
    while (memory.length < SAMPLES) {
      await sleep(Math.max(0, began + (1000 * seconds * (memory.length + 1)) / SAMPLES - performance.now()));
      memory.push((await server.vitals()).memory);
    }
    stop.abort();
  };
  const stepping = envs.map(async (env, index) => {
    await sleep((PERIOD_MS * index) / connections);
    return stepUntil(env, PERIOD_MS, stop.signal);
  });
  const [delays] = await Promise.all([Promise.all(stepping), sample()]);
  const cores = ((await server.vitals()).cpuSeconds - before.cpuSeconds) / seconds;
  await Promise.all(clients.map((client) => client.close()));
  await server.demandEmpty();

  const span = SAMPLES / SPANS;
  const spans = Array.from({ length: SPANS }, (_, i) => median(memory.slice(i * span, (i + 1) * span)).toFixed(0));
  console.log(`${connections} connections stepped for ${seconds} s, and no reply was wrong or lost.`);
  console.table([{ ...delayFigures(delays.flat()), "server's cores": Number(cores.toFixed(2)) }]);
  console.log(`The server's memory in MiB, as the median of each tenth of the time: ${spans.join(", ")}`);
}
