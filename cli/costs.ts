/**
 * What each environment costs a server, roughly, from `npm run bench` and heap measurements. The server splits a batch
 * and places it on threads by these, and no result depends on them.
 */
import cartPole from "../envs/builtin/cartpole.ts";
import lander, { continuousLander } from "../envs/builtin/lander/index.ts";
import { Layout } from "../envs/core/layout.ts";
import type { Cost } from "../protocol/batch-env.ts";
import { STAGES } from "../worldmodel/model/dynamics/integrator.ts";
import type { WorldModel } from "../worldmodel/model/model.ts";
import type { AnyDream } from "../worldmodel/runtime/any-dream.ts";
import { Dream } from "../worldmodel/runtime/dream.ts";
import { estimateWidth } from "../worldmodel/runtime/hidden-estimate.ts";

type RowCost = Pick<Cost, "stepMicroseconds" | "rowBytes">;

const LANDER: RowCost = { stepMicroseconds: 3, rowBytes: 2 ** 14 };
export const BUILT_IN_COSTS: ReadonlyMap<string, RowCost> = new Map([
  [cartPole.id, { stepMicroseconds: 0.03, rowBytes: 2 ** 9 }],
  [lander.id, LANDER],
  [continuousLander.id, LANDER],
]);

const LSTM: RowCost = { stepMicroseconds: 30, rowBytes: 2 ** 13 };
/**
 * The shares of a dream's step: each variable, each evaluation of a term, each network, and contact. A step of the
 * filter counts too, so that a piece can filter its history in one go.
 */
const MICROSECONDS = { variable: 0.004, term: 0.0012, network: 0.3, contact: 0.2, filter: 4 };
/** A row's estimate of its hidden state: in the dream, and on its way to a forecast. */
const ESTIMATE_COPIES = 4;

function stepMicrosecondsOf({ structure, members, residuals, reward, contact, hidden }: WorldModel): number {
  const { terms, integrator } = members[0];
  // A semi-implicit step's stages share the terms out among them.
  const evaluations = integrator.substeps * Math.max(STAGES[integrator.method].filter(({ only }) => !only).length, 1);
  return (
    MICROSECONDS.variable * new Layout(structure).stateWidth +
    MICROSECONDS.term * terms.length * evaluations +
    MICROSECONDS.network * [residuals[0], reward].filter(Boolean).length +
    (contact ? MICROSECONDS.contact : 0) +
    (hidden.length > 0 ? MICROSECONDS.filter : 0)
  );
}

export function costOfDream(dream: AnyDream): RowCost {
  if (!(dream instanceof Dream)) return LSTM;
  const { model } = dream;
  return {
    stepMicroseconds: stepMicrosecondsOf(model),
    rowBytes: (model.contact ? 2 ** 11 : 2 ** 10) + ESTIMATE_COPIES * 8 * estimateWidth(model),
  };
}
