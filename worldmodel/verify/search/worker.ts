/** A thread that covers the cells that it is sent. */
import { parentPort, workerData } from "node:worker_threads";
import { type Cell, Obligation } from "../obligation.ts";
import { cover } from "./cells.ts";

const obligation = new Obligation(workerData.loop, workerData.argument);

parentPort?.on("message", (cell: Cell) => parentPort?.postMessage(cover(obligation, cell, workerData.budget)));
