/** Loads TypeScript on every thread. On Node 20, `--import tsx` does so on the main thread alone. */
import "tsx";
import { isMainThread } from "node:worker_threads";
import { register } from "tsx/esm/api";

if (!isMainThread) register();
