/** The ops on one connection's perceivers. Every limit is checked before the work it bounds. */
import { readShaped } from "../protocol/arrays.ts";
import type { Catalogue } from "../protocol/batch-env.ts";
import type { Encoding } from "../protocol/codec.ts";
import { enforce, type Limits } from "../protocol/limits.ts";
import type { Results } from "../protocol/messages.ts";
import type { Perceiver } from "../protocol/perceiver.ts";
import type { RequestOf } from "../protocol/requests.ts";
import { bytesObserved, writeObserved } from "../protocol/results.ts";
import { actionShape } from "../protocol/spec.ts";
import { readFrames } from "../protocol/wire-frames.ts";
import type { Holdings } from "./holdings.ts";

export class Perceivers {
  private readonly catalogue: Catalogue;
  private readonly limits: Limits;
  private readonly holdings: Holdings;

  constructor(catalogue: Catalogue, limits: Limits, holdings: Holdings) {
    this.catalogue = catalogue;
    this.limits = limits;
    this.holdings = holdings;
  }

  open({ name, rows = 1 }: RequestOf<"perceive">): Results["perceive"] {
    this.holdings.requireRoom(rows, true, "rows");
    const item = this.catalogue.perceive(name, { rows });
    return { env: this.holdings.add({ kind: "perceiver", item }), spec: item.spec, rows };
  }

  reset(request: RequestOf<"resetPerceiver">, encoding: Encoding): Results["resetPerceiver"] {
    const perceiver = this.findForReply(request.env, encoding);
    const { spec, rows } = perceiver;
    return writeObserved(perceiver.reset(readFrames(request.frames, rows)), spec, [rows], encoding);
  }

  step(request: RequestOf<"stepPerceiver">, encoding: Encoding): Results["stepPerceiver"] {
    const perceiver = this.findForReply(request.env, encoding);
    const { spec, rows } = perceiver;
    const observed = perceiver.step(
      readShaped(request.actions, actionShape(spec, rows), "actions"),
      readFrames(request.frames, rows),
      request.starts === undefined ? undefined : readShaped(request.starts, [rows], "starts"),
    );
    return writeObserved(observed, spec, [rows], encoding);
  }

  private findForReply(handle: number, encoding: Encoding): Perceiver {
    const perceiver = this.holdings.perceiver(handle);
    const { spec, rows } = perceiver;
    enforce(this.limits, "replyBytes", rows * bytesObserved(spec, spec.outputs, encoding), "env");
    return perceiver;
  }
}
