/** Routes a parsed request to the function that carries out its op. */
import { LucidError } from "../../protocol/errors.ts";
import { type Op, PROTOCOL_VERSION, type Results, type ServerCapability } from "../../protocol/messages.ts";
import type { AnyParsedRequest } from "../../protocol/parse-request.ts";
import { compare } from "./compare.ts";
import type { ClientContext, Services } from "./context.ts";
import { act, explain, forecast } from "./dreams.ts";
import { render, reset, restore, rollout, snapshot, step } from "./environments.ts";
import type { HandleTable } from "./handle-table.ts";
import { imagine, make, perceive } from "./opening.ts";
import { estimate } from "./perceivers.ts";
import { recording } from "./recording.ts";
import type { StepReply } from "./step-reply.ts";

/** The catalogue does not know a request's field names, so its errors about an id get `field` here. */
function withIdField<T>(field: string, result: Promise<T>): Promise<T> {
  return result.catch((error) => {
    const aboutId = error instanceof LucidError && (error.code === "unknown_env" || error.field === "id");
    throw aboutId ? new LucidError(error.code, error.message, field) : error;
  });
}

function capabilitiesOf({ catalogue }: Services): ServerCapability[] {
  return catalogue.compare ? ["compare", "renderLatent"] : ["renderLatent"];
}

export function dispatch(
  client: ClientContext,
  handles: HandleTable,
  request: AnyParsedRequest,
): Results[Op] | Promise<Results[Op] | StepReply> {
  switch (request.op) {
    case "hello":
      return {
        protocol: PROTOCOL_VERSION,
        limits: client.services.limits,
        capabilities: capabilitiesOf(client.services),
      };
    case "list":
      return { envs: client.services.catalogue.list() };
    case "make":
      return withIdField("name", make(client, handles, request));
    case "reset":
      return reset(client, handles.env(request.env), request);
    case "step":
      return step(client, handles.env(request.env), request);
    case "rollout":
      return rollout(client, handles.env(request.env), request);
    case "forecast":
      return forecast(client, handles.env(request.env), request);
    case "snapshot":
      return snapshot(client, handles.env(request.env));
    case "restore":
      return restore(client, handles.env(request.env), request);
    case "render":
      return render(client, handles.env(request.env), request);
    case "imagine":
      return withIdField("dream", imagine(client, handles, request));
    case "compare":
      return withIdField("name", compare(client, request));
    case "explain":
      return withIdField("name", explain(client, request));
    case "recording":
      return withIdField("name", recording(client, request));
    case "act":
      return withIdField("name", act(client, request));
    case "perceive":
      return withIdField("name", perceive(client, handles, request));
    case "resetPerceiver":
    case "stepPerceiver":
      return estimate(client, handles.perceiver(request.env), request);
    case "close":
      handles.close(request.env);
      return {};
  }
}
