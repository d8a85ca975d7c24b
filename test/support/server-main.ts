/** Serves the test catalogue in a process of its own, for clients in other languages. */
import { quietServer } from "./server.ts";

console.log((await quietServer({ limits: { messageBytes: 2 ** 20 } })).url);
