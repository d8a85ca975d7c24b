/** The tables of speed, and of the server under load. */
import { abuseRig, fairnessRig, fuzzRig, killRig, soakRig } from "../rigs.ts";
import { loopback } from "../speed/loopback.ts";
import { vae } from "../speed/vae.ts";
import { type Block, code, digits, list, span, table, whole } from "./text.ts";

/** By the names in test/rigs/load/heavy.ts. */
const HEAVY_REQUESTS: Record<string, string> = {
  nobody: "nothing",
  batch: "a step of 10,240 landers",
  "cheap-batch": "a step of 65,536 CartPoles",
  rollout: "a rollout of 500 steps of 256 landers",
  "narrow-rollout": "a rollout of 100,000 steps of one lander",
  forecast: "a forecast of 2,000 plans of 30 steps in the lander's dream",
  frames: "a step of 256 landers with small frames",
  render: "64 full frames",
  json: "100 steps of 4,096 CartPoles in JSON",
  "what-if": "CartPole's dream with a new `whatIf`",
  flood: "single steps, with 10,000 under way",
};

function ratioText({ ratio, range }: { ratio: number; range?: readonly number[] }): string {
  return digits(3)(ratio) + (range ? ` (${span(range, digits(3))})` : "");
}

function besideText(peer: { rows: number; beside: string; besideRows?: number; hasInfo: boolean }): string {
  const { rows, beside, besideRows = rows, hasInfo } = peer;
  const size = besideRows === rows ? "" : ` at its best size, ${whole(besideRows)} rows, by the time for each row`;
  return `${hasInfo ? "" : "with `outputs=()`, "}times as fast as ${code(beside)}${size}`;
}

export const SERVER_BLOCKS: Record<string, Block> = {
  vae(read) {
    const { milliseconds, pyTorchMilliseconds, ratio } = read(vae);
    return table(
      ["Ours, CPU ms a step", "PyTorch's", "Times as long, the median of the turns"],
      [[whole(milliseconds), whole(pyTorchMilliseconds), digits(3)(ratio)]],
    );
  },

  loopback(read) {
    const { peers, echo, workers, growth } = read(loopback);
    const ratios = table(
      ["Environment", "Rows", "Ratio", "What the ratio is"],
      [
        ...peers.map((each) => ({ ...each, meaning: besideText(each) })),
        ...workers.map((each) => ({ ...each, meaning: "`--workers 2`, times as fast as `--workers 1`" })),
        ...echo.map((each) => ({ ...each, meaning: "times as long as an echo" })),
        ...growth.map((each) => ({ ...each, meaning: "times as long as a tenth of the rows" })),
      ].map((each) => [code(each.env), whole(each.rows), ratioText(each), each.meaning]),
    );
    const memory = table(
      ["The server's resident MiB", ...Object.keys(growth[0].mebibytes).map((rows) => `${whole(Number(rows))} rows`)],
      growth.map(({ env, mebibytes }) => [code(env), ...Object.values(mebibytes).map(whole)]),
    );
    return `${ratios}\n\n${memory}`;
  },

  fairness: (read) =>
    table(
      ["The heavy client asks over and over for", "The worse small client's p99, ms"],
      Object.entries(read(fairnessRig)).map(([kind, p99]) => [HEAVY_REQUESTS[kind] ?? kind, whole(p99)]),
    ),

  soak(read) {
    const { replies, mebibytes } = read(soakRig);
    return [
      `Of ${whole(replies)} replies none was wrong or lost.`,
      `The server's resident memory, as the median of each minute, was ${list(mebibytes)} MiB.`,
    ].join("\n");
  },

  abuse(read) {
    const { frames, drops, mebibytes } = read(abuseRig);
    return [
      `The server refused ${whole(frames)} bad frames and outlasted ${whole(drops)} dropped connections.`,
      `Its resident memory after each tenth of them was ${list(mebibytes)} MiB.`,
    ].join("\n");
  },

  fuzz(read) {
    const { calls, damagedRequests, peakMebibytes } = read(fuzzRig);
    return [
      `About ${digits(2)(calls)} calls and ${digits(2)(damagedRequests)} damaged requests found no fault.`,
      `The servers peaked at ${whole(peakMebibytes)} MiB.`,
    ].join("\n");
  },

  kills(read) {
    const kills = read(killRig);
    return [
      `${kills.write} kills fell as a save began, ${kills["start-up"]} during start-up and ${kills["any time"]} at any time.`,
      "Every file opened, and every run resumed and ended in the same bytes as an unbroken one.",
    ].join("\n");
  },
};
