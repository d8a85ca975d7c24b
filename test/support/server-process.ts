/** The built `serve` command in a process of its own, which is how a server gets workers. */
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startLucidgym } from "./cli.ts";

/** What an action makes a plugin from `writeTroublemaker` do. */
export const [BEHAVE, HANG, EXIT, THROW_LATER, DAWDLE, THROW] = [0, 1, 2, 3, 4, 5];

/** Returns the plugin's file. It dawdles for 50 ms, and its reward is how often it has on its thread. */
export function writeTroublemaker(folder, id) {
  const file = join(folder, `${id}.mjs`);
  writeFileSync(
    file,
    `const sleep = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    let dawdles = 0;
    const fail = () => { throw new Error("it broke"); };
    const deeds = [() => {}, () => sleep(Infinity), () => process.exit(3), () => setTimeout(fail), () => sleep(50, dawdles++), fail];
    export default {
      id: "${id}",
      describe: () => ({
        observationSpace: { type: "box", low: [0], high: [Infinity] },
        actionSpace: { type: "discrete", n: deeds.length },
        maxEpisodeSteps: 100000,
      }),
      simulate: ({ state, action }) => ({
        reset: () => state.fill(0),
        step() {
          deeds[action[0]]();
          state[0]++;
          return { reward: dawdles };
        },
      }),
    };`,
  );
  return file;
}

export async function startServe(...args) {
  const child = startLucidgym(undefined, "serve", "--port", "0", "--until-stdin-ends", ...args);
  const exited = once(child, "close").then(([code]) => code);
  let log = "";
  child.stderr.on("data", (text) => {
    log += text;
  });
  const failed = exited.then(() => Promise.reject(new Error(log)));
  const url = String((await Promise.race([once(child.stdout, "data"), failed]))[0]).trim();
  return {
    url,
    child,
    exited,
    log: () => log,
    stop() {
      child.stdin.end();
      return exited;
    },
  };
}

/** One line's value on the server's `/metrics`. */
export async function metricOf(url, name) {
  const lines = (await (await fetch(`${url.replace("ws", "http")}/metrics`)).text()).split("\n");
  return Number(lines.find((line) => line.startsWith(`lucidgym_${name} `))?.split(" ")[1]);
}
