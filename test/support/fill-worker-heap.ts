/** A program whose worker runs out of memory. It prints the error, and must then end by itself. */
import { parallelMap, setThreads } from "../../numerics/threads/pool.ts";
import { MEET, meetingOf } from "./thread-tasks.ts";

setThreads(2);
try {
  parallelMap(MEET, meetingOf(2), ["fill the heap", "fill the heap"]);
} catch (error) {
  console.log((error as Error).message);
}
parallelMap(MEET, meetingOf(2), ["count", "count"]);
