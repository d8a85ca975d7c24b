/** The read-only ops on a dream: forecast, act and explain. Every limit is checked before the work. */
import { memoryShape, memorySizesOf, requireMemorySize } from "../../protocol/agent-memory.ts";
import { checkFinite, checkForecast } from "../../protocol/arguments.ts";
import { valuesShaped, writeArray } from "../../protocol/arrays.ts";
import { invalid, LucidError } from "../../protocol/errors.ts";
import { forecastWidth } from "../../protocol/forecast.ts";
import { enforce } from "../../protocol/limits.ts";
import type { Results } from "../../protocol/messages.ts";
import type { ParsedRequest } from "../../protocol/parse-request.ts";
import { bytesOfArray, writeForecast } from "../../protocol/results.ts";
import { actionShape, widthOf } from "../../protocol/spec.ts";
import { concatRows, partitionRows, sliceRows } from "../workers/rows.ts";
import { allOf, type ClientContext, sizesOf } from "./context.ts";
import type { OpenEnv } from "./handle-table.ts";

/** In steps times sequences: the largest forecast that counts as a short job, and the work between two yields. */
const [SHORT_WORK, WORK_PER_YIELD] = [2 ** 10, 2 ** 12];

/** How many sequences are simulated as one batch. A power of two divides evenly into the dream's own groups. */
function batchSizeFor(steps: number): number {
  return Math.min(2 ** Math.floor(Math.log2(Math.max(WORK_PER_YIELD / steps, 1))), 512);
}

export async function forecast(
  client: ClientContext,
  env: OpenEnv,
  request: ParsedRequest<"forecast">,
): Promise<Results["forecast"]> {
  const { plans = 1, latent = false, bands = true, actions: given } = request;
  const { limits, pool } = client.services;
  const { spec, batch } = env;
  const { rows } = batch;
  if (!spec.capabilities.includes("forecast")) {
    const why = spec.kind === "real" ? "is real: imagine it, and ask the dream for a forecast" : "cannot forecast";
    throw new LucidError("unsupported", `${spec.id} ${why}`, "env");
  }
  const perStep = [rows, ...actionShape(spec, plans)];
  const count = rows * plans;
  const steps = given.values.length / (count * widthOf(spec.actionSpace));
  if (!Number.isInteger(steps) || steps === 0) {
    throw invalid("actions", `must have the shape [steps,${perStep}] with 1 step or more, not [${given.shape}]`);
  }
  const all = valuesShaped(given, [steps, ...perStep], "actions");
  const lead = [steps, rows, plans];
  const valuesEach = 2 + (bands ? 3 * forecastWidth(spec, latent) : 0);
  enforce(limits, "forecastSteps", steps, "actions");
  enforce(limits, "forecastWork", steps * count, "actions");
  client.reserveReply(
    sizesOf((encoding) => bytesOfArray("float64", [...lead, valuesEach], encoding)),
    "actions",
  );
  const options = checkForecast(all, { level: request.level, plans, latent }, spec.actionSpace, rows);
  batch.requireRunning();

  const situation = await batch.run("situation", {});
  const batchSize = batchSizeFor(steps);
  const executors = pool.statelessExecutors(
    steps * count <= SHORT_WORK ? "short" : "long",
    Math.ceil(count / batchSize),
    spec,
  );
  const shares = partitionRows(count, batchSize, executors.length).map(async (span, i) => {
    const first = Math.floor(span.first / plans);
    const starts = { first, rows: Math.ceil((span.first + span.rows) / plans) - first };
    const own = await client.run(sliceRows(situation, rows, starts));
    // Large arrays are transferred to a worker, so each worker needs a copy of its own.
    const from = own === situation && executors.length > 1 ? structuredClone(own) : own;
    const { actions } = await client.run(sliceRows({ actions: all }, count, span, steps));
    const sequences = {
      ...options,
      spec,
      steps,
      batchSize,
      bands,
      from,
      actions,
      count: span.rows,
      skipped: span.first % plans,
    };
    return client.callStateless(executors[i], spec.id, "forecast", [sequences]);
  });
  return writeForecast(await client.run(concatRows(await allOf(shares), steps)), lead, bands, "binary");
}

export async function act(
  client: ClientContext,
  { name, observations: given, memory: remembered }: ParsedRequest<"act">,
): Promise<Results["act"]> {
  const { catalogue, limits, pool } = client.services;
  const spec = catalogue.list().find(({ id }) => id === name);
  if (!spec?.capabilities.includes("act")) {
    // The catalogue's own refusal lists the dreams that there are.
    catalogue.act(name, []);
    throw new LucidError("unsupported", `${name} has no agent`, "name");
  }
  const width = widthOf(spec.observationSpace);
  const rows = given.values.length / width;
  if (!Number.isInteger(rows) || rows === 0) {
    throw invalid("observations", `must have the shape [rows,${width}] with 1 row or more, not [${given.shape}]`);
  }
  const values = valuesShaped(given, [rows, width], "observations");
  const shape = actionShape(spec, rows);
  enforce(limits, "rows", rows, "observations");
  requireMemorySize(spec, rows, remembered?.values);
  const kept = memoryShape(memorySizesOf(spec), rows);
  const before = remembered ? valuesShaped(remembered, kept, "memory") : [];
  client.reserveReply(
    sizesOf(
      (encoding) =>
        bytesOfArray("float64", shape, encoding) + (remembered ? bytesOfArray("float32", kept, encoding) : 0),
    ),
    "observations",
  );
  checkFinite("observations", values, rows, width);
  // An agent runs no plugin code, so it is safe on the main thread.
  const { actions, memory } = await client.call(pool.main, name, "act", [
    spec,
    { observations: values, memory: before },
    rows,
  ]);
  return {
    actions: writeArray(actions, shape, "binary"),
    ...(spec.agentMemory && { memory: writeArray(memory, kept, "binary") }),
  };
}

/** A served model never changes, so a worker explains it once. */
export async function explain(client: ClientContext, { name }: ParsedRequest<"explain">): Promise<Results["explain"]> {
  const { catalogue, pool, explanations } = client.services;
  const spec = catalogue.list().find(({ id }) => id === name);
  // The catalogue refuses any other, and no worker need start for that.
  if (spec?.kind !== "dream") return catalogue.explain(name);
  const explanation =
    explanations.get(name) ??
    (await client.callStateless(pool.statelessExecutors("short", 1, spec)[0], name, "explain", [name]));
  explanations.set(name, explanation);
  return explanation;
}
