/** An environment on a server. The arrays that its calls return are the caller's to keep. */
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
import type { Forecast, ForecastOptions, Scores } from "../../protocol/forecast.ts";
import type { Rendered, RenderOptions } from "../../protocol/frames.ts";
import type { WireMade } from "../../protocol/messages.ts";
import {
  readForecast,
  readObserved,
  readRendered,
  readRollout,
  readScores,
  readSpec,
  readStepped,
} from "../../protocol/results.ts";
import type { EnvSpec } from "../../protocol/spec.ts";
import type { Channel } from "./channel.ts";
import { Handle } from "./handle.ts";

/** A dream, with what it observed where it was imagined. */
export type RemoteDream = RemoteEnv & { readonly start: Observed };

export class RemoteEnv implements RemoteBatchEnv {
  readonly spec: EnvSpec;
  readonly rows: number;
  readonly autoreset: AutoresetMode;
  readonly outputs: readonly string[];
  private readonly handle: Handle;

  constructor(channel: Channel, made: WireMade) {
    this.handle = new Handle(channel, made.env);
    this.spec = readSpec(made.spec);
    this.rows = made.rows;
    this.autoreset = made.autoreset;
    this.outputs = made.outputs;
  }

  async reset({ mask, state, scene, pastObservations, pastActions, ...rest }: ResetOptions = {}): Promise<Observed> {
    const arrays = {
      mask: this.handle.toWireArray(mask),
      state: this.handle.toWireArray(state),
      scene: this.handle.toWireArray(scene),
      pastObservations: this.handle.toWireArray(pastObservations),
      pastActions: this.handle.toWireArray(pastActions),
    };
    return readObserved(await this.handle.request("reset", { ...rest, ...arrays }));
  }

  async step(actions: ArrayLike<number>): Promise<Stepped> {
    return readStepped(await this.handle.request("step", { actions: this.handle.toWireArray(actions) }));
  }

  async rollout(actions: ArrayLike<number>): Promise<Rollout> {
    return readRollout(await this.handle.request("rollout", { actions: this.handle.toWireArray(actions) }));
  }

  /** `actions` is [steps, rows, plans, action]. Nothing moves. Needs the `forecast` capability. */
  async forecast(actions: ArrayLike<number>, options: ForecastOptions = {}): Promise<Forecast> {
    const fields = { ...options, bands: true, actions: this.handle.toWireArray(actions) };
    return readForecast(await this.handle.request("forecast", fields));
  }

  /** A forecast without its means and bands, which are most of the reply. */
  async score(actions: ArrayLike<number>, options: Pick<ForecastOptions, "plans"> = {}): Promise<Scores> {
    const fields = { ...options, bands: false, actions: this.handle.toWireArray(actions) };
    return readScores(await this.handle.request("forecast", fields));
  }

  /** Good on any connection to the same server, until that server stops. */
  async snapshot(): Promise<Uint8Array> {
    const { snapshot } = await this.handle.request("snapshot");
    return new Uint8Array(bytesOf(snapshot) ?? []);
  }

  async restore(snapshot: Uint8Array): Promise<Observed> {
    return readObserved(await this.handle.request("restore", { snapshot }));
  }

  async render(options: RenderOptions = {}): Promise<Rendered> {
    return readRendered(await this.handle.request("render", options));
  }

  /** A dream at this environment's state and scene, ready to step. This environment does not move. */
  async imagine(options: ImagineOptions = {}): Promise<RemoteDream> {
    const result = await this.handle.request("imagine", options);
    return Object.assign(new RemoteEnv(this.handle.channel, result), { start: readObserved(result) });
  }

  /** Does nothing if the environment or its connection is already gone. */
  close(): Promise<void> {
    return this.handle.close();
  }
}
