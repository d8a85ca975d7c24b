import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect } from "chai";
import { parallelMap, setThreads, startTask } from "../../numerics/threads/pool.ts";
import { type Act, MEET, meetAndAct, meetingOf, SCALE } from "../support/thread-tasks.ts";

/** What the workers gave, when each of `threads` threads takes one input. */
function onWorkers(threads: number, act: Act): { threadId: number; value?: unknown }[] {
  setThreads(threads);
  const results = parallelMap(MEET, meetingOf(threads), Array(threads).fill(act));
  return results.filter(({ threadId }) => threadId !== 0);
}

describe("the thread pool", () => {
  afterEach(() => setThreads(1));

  it("shares a map between the caller and its workers, through shared memory", () => {
    expect(new Set(onWorkers(3, "count").map(({ threadId }) => threadId)).size).to.equal(2);
  });

  for (const threads of [1, 2, 3]) {
    it(`gives results in order, and the first error, with ${threads} in all`, () => {
      setThreads(threads);
      const values = Array.from({ length: 2000 }, (_, i) => i);
      expect(parallelMap(SCALE, 3, values)).to.deep.equal(values.map((value) => 3 * value));
      expect(parallelMap(SCALE, 3, [])).to.deep.equal([]);
      expect(() => parallelMap(SCALE, 3, [...values, -1, -2, -3])).to.throw("-1 is negative");
      const [good, bad] = [startTask(SCALE, 2, 4), startTask(SCALE, 2, -4)];
      startTask(SCALE, 2, -5).cancel();
      expect(() => bad.wait()).to.throw("-4 is negative");
      expect([good.wait(), good.wait()]).to.deep.equal([8, 8]);
    });
  }

  it("runs a background task while the caller does something else", () => {
    setThreads(2);
    const meeting = meetingOf(2);
    const pending = startTask(MEET, meeting, "count");
    meetAndAct(meeting, "count");
    expect(parallelMap(SCALE, 2, [1, 2])).to.deep.equal([2, 4]);
    expect(pending.wait().threadId).to.not.equal(0);
  });

  it("keeps a worker's module state between tasks", () => {
    const [[first], [second]] = [onWorkers(2, "count"), onWorkers(2, "count")];
    expect(second).to.deep.equal({ threadId: first.threadId, value: Number(first.value) + 1 });
  });

  it("runs a worker's own map inline", () => {
    expect(onWorkers(2, "nest")[0].value).to.deep.equal([2, 4, 6]);
  });

  it("throws a worker's error", () => {
    expect(() => onWorkers(2, "throw")).to.throw(RangeError, "out of range on a worker");
    expect(() => onWorkers(2, "return a function")).to.throw("cannot pass between threads");
  });

  it("reports a worker that exits, and replaces it", () => {
    expect(() => onWorkers(2, "exit")).to.throw("a worker thread stopped: it exited with code 3");
    expect(onWorkers(3, "count")).to.have.length(2);
  });

  it("reports a worker that runs out of memory, and lets the process end", () => {
    const program = fileURLToPath(new URL("../support/fill-worker-heap.ts", import.meta.url));
    const flags = ["--import=./test/support/typescript.mjs", "--max-old-space-size=64"];
    expect(execFileSync(process.execPath, [...flags, program], { encoding: "utf8", timeout: 50_000 })).to.match(
      /a worker thread stopped: .*memory/,
    );
  });

  it("refuses a number of threads that is not whole and positive", () => {
    for (const count of [0, 1.5, Number.NaN]) expect(() => setThreads(count)).to.throw("whole number from 1");
  });
});
