/** An environment on a server. The arrays that its calls return are the caller's to keep. */
import { type ArrayInput, dtypeOf, writeArray } from "../../protocol/arrays.ts";
import type {
  AutoresetMode,
  ImagineOptions,
  Observed,
  RemoteBatchEnv,
  ResetOptions,
  Rollout,
  Stepped,
} from "../../protocol/batch-env.ts";
import { bytesOf } from "../../protocol/codec.ts";
import type { WireMade } from "../../protocol/messages.ts";
import { readObserved, readRollout, readSpec, readStepped } from "../../protocol/results.ts";
import type { EnvSpec, NumberArray } from "../../protocol/spec.ts";
import type { Channel } from "./channel.ts";

/** A dream, with what it observed where it was imagined. */
export type RemoteDream = RemoteEnv & { readonly start: Observed };

export class RemoteEnv implements RemoteBatchEnv {
  readonly spec: EnvSpec;
  readonly rows: number;
  readonly autoreset: AutoresetMode;
  readonly outputs: readonly string[];
  private readonly channel: Channel;
  private readonly env: number;
  private closed = false;

  constructor(channel: Channel, made: WireMade) {
    this.channel = channel;
    this.env = made.env;
    this.spec = readSpec(made.spec);
    this.rows = made.rows;
    this.autoreset = made.autoreset;
    this.outputs = made.outputs;
  }

  async reset({ mask, state, scene, ...rest }: ResetOptions = {}): Promise<Observed> {
    const arrays = { mask: this.carried(mask), state: this.carried(state), scene: this.carried(scene) };
    return readObserved(await this.channel.request("reset", { ...rest, ...arrays, env: this.env }));
  }

  async step(actions: ArrayLike<number>): Promise<Stepped> {
    return readStepped(await this.channel.request("step", { env: this.env, actions: this.carried(actions) }));
  }

  async rollout(actions: ArrayLike<number>): Promise<Rollout> {
    return readRollout(await this.channel.request("rollout", { env: this.env, actions: this.carried(actions) }));
  }

  /** Good on any connection to the same server, until that server stops. */
  async snapshot(): Promise<Uint8Array> {
    const { snapshot } = await this.channel.request("snapshot", { env: this.env });
    return new Uint8Array(bytesOf(snapshot) ?? []);
  }

  async restore(snapshot: Uint8Array): Promise<Observed> {
    return readObserved(await this.channel.request("restore", { env: this.env, snapshot }));
  }

  /** A dream at this environment's state and scene, ready to step. This environment does not move. */
  async imagine(options: ImagineOptions = {}): Promise<RemoteDream> {
    const result = await this.channel.request("imagine", { ...options, env: this.env });
    return Object.assign(new RemoteEnv(this.channel, result), { start: readObserved(result) });
  }

  /** Does nothing if the environment or its connection is already gone. */
  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    try {
      await this.channel.request("close", { env: this.env });
    } catch (error) {
      if (this.channel.isOpen) throw error;
    }
  }

  /** What is not an array of numbers goes as it is, for the server to refuse by name. */
  private carried(values: ArrayLike<number> | undefined): ArrayInput | undefined {
    if (typeof values !== "object" || values === null) return values;
    const { encoding } = this.channel;
    if (dtypeOf(values)) return writeArray(values as NumberArray, [values.length], encoding);
    const list = Array.from(values);
    const allNumbers = list.every((value) => typeof value === "number");
    return allNumbers ? writeArray(new Float64Array(list), [list.length], encoding) : list;
  }
}
