/** Lets any policy act in a batch of rows, and keeps each row's state in a proved set. docs/shield.md is its manual. */
import { Layout } from "../../../envs/core/layout.ts";
import { FileError } from "../../../numerics/stored.ts";
import type { AnyBatchEnv, BatchEnv, Observed, ResetOptions, Stepped } from "../../../protocol/batch-env.ts";
import { invalid, LucidError } from "../../../protocol/errors.ts";
import { choiceCounts, clipped, type Space, widthOf } from "../../../protocol/spec.ts";
import type { Actor, Spaces } from "../../../training/agent/policy.ts";
import { loadProof } from "../proof-file.ts";
import { ProvedSet, type Standing, type States } from "./proved-set.ts";

/** The arrays are the caller's to keep. */
export interface Coverage {
  /** [rows]: 1 where the proof holds from the new state. Elsewhere the agent acts next, and nothing is guaranteed. */
  readonly covered: Uint8Array;
}

export interface Intervention extends Coverage {
  /** [rows]: 1 where the proved agent's action took the place of another. */
  readonly intervened: Uint8Array;
  /** [rows, action]: what was taken. */
  readonly action: Float64Array;
}

/** A shield answers at once for a local environment, and with a promise for a remote one. */
export type Reply<Env extends AnyBatchEnv, Result> = Env extends BatchEnv ? Result : Promise<Result>;

/** To within float32's rounding. With `openIsAny`, a bound that `proved` leaves open may be anything. */
function isSameSpace(given: Space, proved: Space, openIsAny: boolean): boolean {
  if (given.type !== "box" || proved.type !== "box") return `${choiceCounts(given)}` === `${choiceCounts(proved)}`;
  const ends = [...given.low, ...given.high];
  const agrees = (end: number, i: number): boolean =>
    Number.isFinite(end) ? Math.abs(ends[i] - end) <= 1e-6 * Math.abs(end) : openIsAny || ends[i] === end;
  return widthOf(given) === widthOf(proved) && [...proved.low, ...proved.high].every(agrees);
}

const spaceText = (space: Space): string =>
  space.type === "box"
    ? `a box from [${space.low}] to [${space.high}]`
    : `a choice of ${choiceCounts(space).join(" × ")}`;

function requireSameSpaces(given: Spaces, proved: Spaces, folder: string): void {
  for (const kind of ["observationSpace", "actionSpace"] as const) {
    if (!isSameSpace(given[kind], proved[kind], kind === "observationSpace"))
      throw invalid(
        kind,
        `is ${spaceText(given[kind])}, and the proof in ${folder} was made for ${spaceText(proved[kind])}`,
      );
  }
}

/** A continuous action is clipped. It is undefined for one that is not finite, or is none of the choices. */
function withinSpace(space: Space, action: Float64Array): Float64Array | undefined {
  const isChoice = choiceCounts(space).every(
    (count, i) => Number.isInteger(action[i]) && action[i] >= 0 && action[i] < count,
  );
  return isChoice && action.every(Number.isFinite) ? action.map((value, i) => clipped(space, i, value)) : undefined;
}

export class Shield<Env extends AnyBatchEnv = AnyBatchEnv> {
  /** Reset and step it only through the shield, which must see each of its states. */
  readonly env: Env;
  private readonly proved: ProvedSet;
  private readonly agent: Actor;
  private observation = new Float32Array(0);
  private standings: (Standing | undefined)[] = [];
  /** [rows]: whether its episode has ended, and the next has not begun. */
  private hasEnded: boolean[] = [];
  private isWaiting = false;

  constructor(env: Env, proved: ProvedSet, agent: Actor) {
    this.env = env;
    this.proved = proved;
    this.agent = agent;
  }

  /** `folder` is the `--out` of `lucidgym verify`. It bounds no cell of the certificate: `verify --check` does that. */
  static async open<Env extends AnyBatchEnv>(env: Env, folder: string): Promise<Shield<Env>> {
    const { model, agent, argument, premises } = await loadProof(folder);
    if (argument.kind !== "invariant set") {
      const horizon = `holds a proof for ${argument.steps} steps, and a shield needs an invariant set`;
      throw new FileError(folder, `${horizon}: run verify without --steps`);
    }
    const unobserved = premises.loop.names.slice(new Layout(model.structure).stateWidth);
    if (unobserved.length > 0) {
      const hidden = `holds a proof over ${unobserved.join(", ")}, which the observation does not show`;
      throw new FileError(folder, `${hidden}: a shield must see the whole state`);
    }
    requireSameSpaces(env.spec, model.structure, folder);
    return new Shield(env, new ProvedSet(model, premises.loop, argument), agent.policy.actor());
  }

  reset(options: ResetOptions = {}): Reply<Env, Observed & { readonly shield: Coverage }> {
    this.requireIdle();
    const mask = options.mask && Array.from(options.mask);
    return this.after(this.env.reset(options), (observed) => {
      this.observation = observed.observation.slice();
      for (let row = 0; row < this.env.rows; row++) {
        if (mask && !mask[row]) continue;
        this.standings[row] = this.proved.standingAt(this.observationOf(row));
        this.hasEnded[row] = false;
      }
      return { ...observed, shield: { covered: this.covered() } };
    });
  }

  /** `actions` is [rows, action]. Each is taken, unless the next state could then be outside the proved set. */
  step(actions: ArrayLike<number>): Reply<Env, Stepped & { readonly shield: Intervention }> {
    this.requireIdle();
    const { action, intervened, expected } = this.decide(actions);
    return this.after(this.env.step(action), (stepped) => {
      this.observation = stepped.observation.slice();
      for (let row = 0; row < this.env.rows; row++) {
        const ends = !!(stepped.terminated[row] || stepped.truncated[row]);
        const resetsAtOnce = this.env.autoreset === "same-step";
        const begins = resetsAtOnce ? ends : this.hasEnded[row];
        this.standings[row] = begins
          ? this.proved.standingAt(this.observationOf(row))
          : this.proved.standingAt(this.observationOf(row), this.standings[row], expected[row]);
        this.hasEnded[row] = ends && !resetsAtOnce;
      }
      return { ...stepped, shield: { covered: this.covered(), intervened, action } };
    });
  }

  /** [rows]: 1 where `step` would take the row's action now. Nothing moves. */
  allows(actions: ArrayLike<number>): Uint8Array {
    this.requireIdle();
    return this.decide(actions).intervened.map((intervened) => 1 - intervened);
  }

  private decide(given: ArrayLike<number>): Omit<Intervention, "covered"> & { expected: (States | undefined)[] } {
    const { rows, spec } = this.env;
    const width = widthOf(spec.actionSpace);
    if (given.length !== rows * width)
      throw invalid("actions", `must hold ${width} for each of ${rows} rows, not ${given.length} numbers`);
    const [action, intervened] = [Float64Array.from(given), new Uint8Array(rows)];
    const expected = Array.from({ length: rows }, (_, row) => {
      const standing = this.standings[row];
      if (!standing)
        throw new LucidError("reset_needed", `the shield has seen no state of row ${row}: call its reset first`);
      const proposed = withinSpace(spec.actionSpace, action.subarray(row * width, (row + 1) * width));
      const next = proposed && standing.status === "covered" && this.proved.successors(standing.states, proposed);
      if (proposed && next && this.proved.squaredRadii(next)[1] <= 1) {
        action.set(proposed, row * width);
        return next;
      }
      const observation = this.observationOf(row);
      if (!observation.every(Number.isFinite))
        throw invalid("observation", `holds a value that is not finite in row ${row}`);
      const own = this.agent(observation);
      action.set(own, row * width);
      // A row that waits for its reset ignores its action.
      intervened[row] = +!(
        this.hasEnded[row] || proposed?.every((value, i) => Math.fround(value) === Math.fround(own[i]))
      );
      return this.proved.successors(standing.states, own);
    });
    return { action, intervened, expected };
  }

  private observationOf(row: number): Float32Array {
    const width = widthOf(this.env.spec.observationSpace);
    return this.observation.subarray(row * width, (row + 1) * width);
  }

  private covered(): Uint8Array {
    return Uint8Array.from({ length: this.env.rows }, (_, row) => +(this.standings[row]?.status === "covered"));
  }

  private requireIdle(): void {
    if (this.isWaiting) throw invalid("shield", "has not yet seen the state after its last call: await that first");
  }

  private after<Given, Result>(reply: Given | Promise<Given>, read: (given: Given) => Result): Reply<Env, Result> {
    if (!(reply instanceof Promise)) return read(reply) as Reply<Env, Result>;
    this.isWaiting = true;
    return reply.then(read).finally(() => {
      this.isWaiting = false;
    }) as Reply<Env, Result>;
  }
}
