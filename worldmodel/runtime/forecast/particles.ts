/**
 * Monte Carlo rollouts of action sequences, over the model's noise, its ensemble and its hidden state, summarised step by step. All
 * sequences use common random numbers, so that plans differ by their merits alone and a forecast is the same each time.
 */
import type { Task } from "../../../envs/core/description.ts";
import { Layout, wrapAngle } from "../../../envs/core/layout.ts";
import { TaskEvaluator } from "../../../envs/core/task-evaluator.ts";
import { Batch, NO_ENDING } from "../../../envs/core/world.ts";
import { Random } from "../../../numerics/random.ts";
import type { Dynamics } from "../../model/model.ts";
import { isSilent } from "../../model/noise.ts";
import { FORECAST } from "../../settings/forecast.ts";
import { ROUNDING } from "../hidden-filter.ts";
import { ImaginedWorld } from "../imagined-world.ts";

/** Sequences that are played at once. */
const CHUNK = 32;

export interface Sequences {
  readonly count: number;
  readonly steps: number;
  /** Where a sequence starts, with the estimate of any hidden state, and whether its episode has terminated already. */
  start(sequence: number): {
    readonly state: Float64Array;
    readonly scene: Float64Array;
    readonly hidden?: Float64Array;
    readonly hasEnded?: boolean;
  };
  /** Component `i` of its action, within the action space. */
  action(step: number, sequence: number, i: number): number;
}

/** Each array is [steps, sequences, ...]. */
export interface Spread {
  /** By variable. */
  readonly mean: Float64Array;
  readonly deviation: Float64Array;
  readonly reward: Float64Array;
  readonly survival: Float64Array;
  /** 1 once any particle has been in contact. */
  readonly touched: Uint8Array;
}

/**
 * Replaces by the best member any member that has an empty equation where the best has not. Half of a very few steps
 * can show no motion, and such a member would pull the mean towards standing still.
 */
function withoutEmptyMembers(model: Dynamics): Dynamics {
  const [best] = model.members;
  const moved = ({ terms }: typeof best): number =>
    new Set(terms.flatMap((term) => (term.kind === "force" ? term.variable : []))).size;
  const isEmpty = (member: typeof best): boolean => moved(member) < moved(best);
  return { ...model, members: model.members.map((member) => (isEmpty(member) ? best : member)) };
}

export function playParticles(model: Dynamics, task: Task | undefined, sequences: Sequences): Spread {
  const layout = new Layout(model.structure);
  const { variables, stateWidth, actionWidth } = layout;
  const { count, steps } = sequences;
  const isDeterministic = isSilent(model.noise) && !model.contact && model.hidden.length === 0;
  const particles = model.members.length * FORECAST.particles[isDeterministic ? "deterministic" : "stochastic"];
  // Particle k of each sequence lies in block k of the rows, so the members share out the particles evenly.
  const chunk = Math.min(count, CHUNK);
  const batch = new Batch(layout, particles * chunk);
  // Antithetic variates: the particles come in pairs with opposite noise, which lowers the variance of their mean.
  const signs = Int8Array.from(batch.moving, (_, row) => (Math.floor(row / chunk) % 2 === 0 ? 1 : -1));
  const world = new ImaginedWorld(withoutEmptyMembers(model), batch, [], { ensemble: true, signs });
  const evaluator = new TaskEvaluator(task, layout);
  const seeds = Array.from({ length: particles }, (_, k) => {
    const words = new Uint32Array(Random.WORDS);
    const random = new Random(k >> 1, words);
    return {
      roundings: variables.map(({ kind }) =>
        kind === "flag" ? 1 : 1 + signs[k * chunk] * ROUNDING * random.gaussian(),
      ),
      words,
    };
  });
  const spread: Spread = {
    mean: new Float64Array(steps * count * stateWidth),
    deviation: new Float64Array(steps * count * stateWidth),
    reward: new Float64Array(steps * count),
    survival: new Float64Array(steps * count),
    touched: new Uint8Array(steps * count),
  };
  const alive = new Uint8Array(batch.rows);

  function sumUp(step: number, sequence: number, first: number): void {
    const at = step * count + sequence;
    spread.touched[at] = step > 0 ? spread.touched[at - count] : 0;
    for (let row = first; row < batch.rows; row += chunk) {
      spread.reward[at] += alive[row] && batch.reward[row] / particles;
      if (batch.ending[row] !== NO_ENDING) alive[row] = 0;
      spread.survival[at] += alive[row];
      if (world.info.mode[row] > 0) spread.touched[at] = 1;
    }
    spread.survival[at] /= particles;
    for (let i = 0; i < stateWidth; i++) {
      const [pivot, isAngle] = [batch.state[first * stateWidth + i], variables[i].kind === "angle"];
      let [sum, squares] = [0, 0];
      for (let row = first; row < batch.rows; row += chunk) {
        const plain = batch.state[row * stateWidth + i] - pivot;
        const offset = isAngle && Math.abs(plain) > Math.PI ? wrapAngle(plain) : plain;
        sum += offset;
        squares += offset * offset;
      }
      spread.mean[at * stateWidth + i] = pivot + sum / particles;
      spread.deviation[at * stateWidth + i] = Math.sqrt(
        Math.max(squares - (sum * sum) / particles, 0) / (particles - 1),
      );
    }
  }

  for (let from = 0; from < count; from += chunk) {
    const sequenceOf = (row: number): number => Math.min(from + (row % chunk), count - 1);
    for (let row = 0; row < batch.rows; row++) {
      const [{ state, scene, hidden, hasEnded }, { roundings, words }] = [
        sequences.start(sequenceOf(row)),
        seeds[Math.floor(row / chunk)],
      ];
      for (let i = 0; i < stateWidth; i++) batch.views.state[row][i] = state[i] * roundings[i];
      batch.views.scene[row].set(scene);
      batch.randomWords.set(words, row * Random.WORDS);
      world.place(row);
      world.setEstimate(row, hidden);
      alive[row] = hasEnded ? 0 : 1;
    }
    batch.moving.fill(1);
    for (let step = 0; step < steps; step++) {
      for (let at = 0; at < chunk * actionWidth; at++) {
        const action = sequences.action(step, sequenceOf(Math.floor(at / actionWidth)), at % actionWidth);
        for (let to = at; to < batch.action.length; to += chunk * actionWidth) batch.action[to] = action;
      }
      batch.before.set(batch.state);
      batch.ending.fill(NO_ENDING);
      world.advance();
      layout.wrap(batch.state);
      evaluator.judge(batch);
      for (let i = 0; i < chunk && from + i < count; i++) sumUp(step, from + i, i);
    }
  }
  return spread;
}
