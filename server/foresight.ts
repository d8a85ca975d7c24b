/** The ops that a planner or a driver asks of a dream, and that change nothing. Every limit is checked before the work. */
import { readArray, valuesShaped, writeArray } from "../protocol/arrays.ts";
import type { Catalogue } from "../protocol/batch-env.ts";
import type { Encoding } from "../protocol/codec.ts";
import { invalid, LucidError } from "../protocol/errors.ts";
import { forecastWidth } from "../protocol/forecast.ts";
import { enforce, type Limits } from "../protocol/limits.ts";
import type { Results } from "../protocol/messages.ts";
import type { RequestOf } from "../protocol/requests.ts";
import { bytesOfArray, writeForecast } from "../protocol/results.ts";
import { actionShape, widthOf } from "../protocol/spec.ts";
import type { Holdings } from "./holdings.ts";

export class Foresight {
  private readonly catalogue: Catalogue;
  private readonly limits: Limits;
  private readonly holdings: Holdings;

  constructor(catalogue: Catalogue, limits: Limits, holdings: Holdings) {
    this.catalogue = catalogue;
    this.limits = limits;
    this.holdings = holdings;
  }

  forecast(request: RequestOf<"forecast">, encoding: Encoding): Results["forecast"] {
    const { level, plans = 1, latent = false, bands = true } = request;
    const env = this.holdings.env(request.env);
    const { spec, rows } = env;
    if (!spec.capabilities.includes("forecast")) {
      const why = spec.kind === "real" ? "is real: imagine it, and ask the dream for a forecast" : "cannot forecast";
      throw new LucidError("unsupported", `${spec.id} ${why}`, "env");
    }
    const given = readArray(request.actions, "actions");
    const perStep = [rows, ...actionShape(spec, plans)];
    const steps = given.values.length / (rows * plans * widthOf(spec.actionSpace));
    if (!Number.isInteger(steps) || steps === 0) {
      throw invalid("actions", `must have the shape [steps,${perStep}] with 1 step or more, not [${given.shape}]`);
    }
    const actions = valuesShaped(given, [steps, ...perStep], "actions");
    const lead = [steps, rows, plans];
    const valuesEach = 2 + (bands ? 3 * forecastWidth(spec, latent) : 0);
    enforce(this.limits, "forecastSteps", steps, "actions");
    enforce(this.limits, "forecastWork", steps * rows * plans, "actions");
    enforce(this.limits, "replyBytes", bytesOfArray("float64", [...lead, valuesEach], encoding), "actions");
    return writeForecast(env.forecast(actions, { level, plans, latent }), lead, bands, encoding);
  }

  act({ name, observations }: RequestOf<"act">, encoding: Encoding): Results["act"] {
    const spec = this.catalogue.list().find(({ id }) => id === name);
    if (!spec?.capabilities.includes("act")) this.refuseToAct(name);
    const given = readArray(observations, "observations");
    const width = widthOf(spec.observationSpace);
    const rows = given.values.length / width;
    if (!Number.isInteger(rows) || rows === 0) {
      throw invalid("observations", `must have the shape [rows,${width}] with 1 row or more, not [${given.shape}]`);
    }
    const values = valuesShaped(given, [rows, width], "observations");
    const shape = actionShape(spec, rows);
    enforce(this.limits, "rows", rows, "observations");
    enforce(this.limits, "replyBytes", bytesOfArray("float64", shape, encoding), "observations");
    return { actions: writeArray(this.catalogue.act(name, values), shape, encoding) };
  }

  /** In the catalogue's own words, since it knows what there is to choose from. */
  private refuseToAct(name: string): never {
    this.catalogue.act(name, []);
    throw new LucidError("unsupported", `${name} has no agent`, "name");
  }
}
