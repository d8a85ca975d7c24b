/** One client's conversation, apart from its socket: a frame in, a frame out. */
import type { Logger } from "pino";
import type { Catalogue } from "../protocol/batch-env.ts";
import { decode, type Encoding, encode, encodingOf, type Frame } from "../protocol/codec.ts";
import { LucidError } from "../protocol/errors.ts";
import type { Limits } from "../protocol/limits.ts";
import { type Op, PROTOCOL_VERSION, type Reply, type Results, type WireError } from "../protocol/messages.ts";
import { type Request, readId, readRequest } from "../protocol/requests.ts";
import { Environments } from "./environments.ts";
import { Foresight } from "./foresight.ts";
import { Holdings } from "./holdings.ts";
import { Perceivers } from "./perceivers.ts";

/** An error may quote its request, which can be of any size. */
const MAX_ERROR_TEXT = 1000;

/** A catalogue knows no requests, so the field that held an id which it refuses is named here. */
function naming<T>(field: string, lookUp: () => T): T {
  try {
    return lookUp();
  } catch (error) {
    const aboutId = error instanceof LucidError && (error.code === "unknown_env" || error.field === "id");
    throw aboutId ? new LucidError(error.code, error.message, field) : error;
  }
}

export class Session {
  private readonly catalogue: Catalogue;
  private readonly limits: Limits;
  private readonly logger: Logger;
  private readonly holdings: Holdings;
  private readonly environments: Environments;
  private readonly foresight: Foresight;
  private readonly perceivers: Perceivers;
  private greeted = false;

  constructor(catalogue: Catalogue, limits: Limits, logger: Logger) {
    this.catalogue = catalogue;
    this.limits = limits;
    this.logger = logger;
    this.holdings = new Holdings(limits);
    this.environments = new Environments(catalogue, limits, this.holdings);
    this.foresight = new Foresight(catalogue, limits, this.holdings);
    this.perceivers = new Perceivers(catalogue, limits, this.holdings);
  }

  /** The one reply to `frame`, in its encoding. It never throws. */
  answer(frame: Frame): Frame {
    const encoding = encodingOf(frame);
    let id: number | null = null;
    try {
      const message = decode(frame, this.limits.messageValues);
      id = readId(message);
      return encode({ id, result: this.perform(readRequest(message), encoding) } satisfies Reply, encoding);
    } catch (error) {
      return encode({ id, error: this.report(error) } satisfies Reply, encoding);
    }
  }

  /** Frees every environment and perceiver. */
  end(): void {
    for (const handle of this.holdings.handles) {
      try {
        this.holdings.close(handle);
      } catch (error) {
        this.logger.error({ err: error }, "an environment failed to close");
      }
    }
  }

  private perform(request: Request, encoding: Encoding): Results[Op] {
    const { catalogue, environments, foresight, perceivers } = this;
    if (!this.greeted && request.op !== "hello") {
      throw new LucidError("hello_needed", `send hello, with protocol ${PROTOCOL_VERSION}, before ${request.op}`, "op");
    }
    switch (request.op) {
      case "hello":
        this.greeted = true;
        return { protocol: PROTOCOL_VERSION, limits: this.limits };
      case "list":
        return { envs: catalogue.list() };
      case "make":
        return naming("name", () => environments.make(request, encoding));
      case "reset":
        return environments.reset(request, encoding);
      case "step":
        return environments.step(request, encoding);
      case "rollout":
        return environments.rollout(request, encoding);
      case "forecast":
        return foresight.forecast(request, encoding);
      case "snapshot":
        return environments.snapshot(request, encoding);
      case "restore":
        return environments.restore(request, encoding);
      case "render":
        return environments.render(request, encoding);
      case "imagine":
        return naming("dream", () => environments.imagine(request, encoding));
      case "explain":
        return naming("name", () => catalogue.explain(request.name));
      case "act":
        return naming("name", () => foresight.act(request, encoding));
      case "perceive":
        return naming("name", () => perceivers.open(request));
      case "resetPerceiver":
        return perceivers.reset(request, encoding);
      case "stepPerceiver":
        return perceivers.step(request, encoding);
      case "close":
        this.holdings.close(request.env);
        return {};
    }
  }

  private report(error: unknown): WireError {
    if (!(error instanceof LucidError)) {
      this.logger.error({ err: error }, "a request failed unexpectedly");
      return { code: "internal", message: "the server failed on this request: its log has the cause" };
    }
    const { code, message, field } = error;
    if (code === "env_failed") this.logger.warn(message);
    return { code, message: message.slice(0, MAX_ERROR_TEXT), field: field?.slice(0, MAX_ERROR_TEXT) };
  }
}
