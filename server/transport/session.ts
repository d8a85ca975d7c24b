/** One connection's protocol state, apart from its socket: it turns each message into a reply, one at a time. */
import type { Frame } from "../../protocol/codec.ts";
import { type ErrorCode, LucidError } from "../../protocol/errors.ts";
import { type Op, PROTOCOL_VERSION, type Results, type WireError } from "../../protocol/messages.ts";
import {
  type AnyParsedRequest,
  type Message,
  type ParseResult,
  parseIfSmall,
  wireErrorOf,
} from "../../protocol/parse-request.ts";
import { ClientContext, type Services } from "../ops/context.ts";
import { dispatch } from "../ops/dispatch.ts";
import { HandleTable } from "../ops/handle-table.ts";
import { StepReply } from "../ops/step-reply.ts";
import { fragmentsOf, fragmentsOfFrame } from "./stream-reply.ts";

export class Session {
  readonly handles: HandleTable;
  hasSaidHello = false;
  private readonly client: ClientContext;
  /** The current request's op, outcome and duration, for the metrics. */
  private op: Op | "unknown" = "unknown";
  private code: ErrorCode | "ok" = "ok";
  private seconds = 0;

  constructor(id: number, services: Services) {
    this.client = new ClientContext(id, services);
    this.handles = new HandleTable(services.limits);
  }

  /** The fragments of the one reply to `message`, in its encoding. Call `settle` once they are sent. */
  async answer(message: Message): Promise<Iterable<Frame>> {
    const { client } = this;
    const began = performance.now();
    let id: number | null = null;
    client.encoding = message.isBinary ? "binary" : "json";
    this.op = "unknown";
    this.code = "ok";
    try {
      const parsed = parseIfSmall(message, client.services.limits) ?? (await this.parseInWorker(message));
      if ("error" in parsed) return this.refusal(parsed.id, parsed.error);
      ({ id, op: this.op } = parsed.request);
      const result = await this.perform(parsed.request);
      if (!(result instanceof StepReply)) return fragmentsOf({ id, result }, client.encoding, client.replyBytes);
      if (client.encoding === "binary") return fragmentsOfFrame(result.frame(id));
      return fragmentsOf({ id, result: result.result() }, client.encoding, client.replyBytes);
    } catch (error) {
      return this.refusal(id, this.report(error));
    } finally {
      this.seconds = (performance.now() - began) / 1000;
    }
  }

  settle(): void {
    this.client.releaseReply();
    this.client.services.metrics.answered(this.op, this.code, this.seconds);
  }

  /** Cancels the connection's jobs, and frees every environment and perceiver. */
  end(): void {
    this.client.end();
    for (const handle of this.handles.openHandles) this.handles.close(handle);
  }

  private refusal(id: number | null, error: WireError): Iterable<Frame> {
    this.code = error.code;
    this.client.releaseReply();
    return fragmentsOf({ id, error }, this.client.encoding, 0);
  }

  private parseInWorker(message: Message): Promise<ParseResult> {
    const { pool, limits } = this.client.services;
    return this.client.callStateless(pool.statelessExecutors("short", 1)[0], "reading a request", "parse", [
      message,
      limits,
    ]);
  }

  private perform(request: AnyParsedRequest): Results[Op] | Promise<Results[Op] | StepReply> {
    const { client, handles } = this;
    if (!this.hasSaidHello && request.op !== "hello") {
      throw new LucidError("hello_needed", `send hello, with protocol ${PROTOCOL_VERSION}, before ${request.op}`, "op");
    }
    client.requireConnected();
    this.hasSaidHello = true;
    return dispatch(client, handles, request);
  }

  private report(error: unknown): WireError {
    const { id: connection, services } = this.client;
    if (!(error instanceof LucidError)) {
      services.log.write("error", "a request failed unexpectedly", { connection, op: this.op, err: error });
      return { code: "internal", message: "the server failed on this request: its log has the cause" };
    }
    const refusal = wireErrorOf(error);
    if (error.code === "env_failed")
      services.log.write("warn", "an environment failed", { connection, cause: refusal.message });
    return refusal;
  }
}
