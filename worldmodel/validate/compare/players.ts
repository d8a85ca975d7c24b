/** Plays single episodes, so that each has a seed of its own and no real step goes uncounted or to waste. */

import { endingNames } from "../../../envs/core/description.ts";
import { Layout } from "../../../envs/core/layout.ts";
import type { Plugin } from "../../../envs/core/plugin.ts";
import { describe, makeReal } from "../../../envs/core/real.ts";
import type { Random } from "../../../numerics/random.ts";
import type { BatchEnv } from "../../../protocol/batch-env.ts";
import { type Settings, widthOf } from "../../../protocol/spec.ts";
import type { Actor } from "../../../training/agent/policy.ts";
import type { Episode } from "../../data/dataset.ts";
import type { AnyDream } from "../../runtime/any-dream.ts";

import { initialConditionAt, plainTrajectoryOf, type Sourced } from "../trajectories.ts";

/** Plays the one row of `env` from `observation`, which the environment overwrites at each step, to the episode's end. */
function playOut(
  env: BatchEnv,
  observation: Float32Array,
  actor: Actor,
  names: readonly (string | undefined)[],
): Episode {
  const [observations, actions, rewards]: number[][] = [[...observation], [], []];
  actor.reset?.();
  for (let ended = false; !ended; ) {
    const action = actor(observation);
    const { reward, terminated, truncated } = env.step(action);
    for (let i = 0; i < observation.length; i++) observations.push(observation[i]);
    for (let i = 0; i < action.length; i++) actions.push(action[i]);
    rewards.push(reward[0]);
    ended = terminated[0] + truncated[0] > 0;
  }
  const { scene, ending, truncated } = env.situation();
  return {
    observations: new Float32Array(observations),
    actions: new Float64Array(actions),
    rewards: new Float64Array(rewards),
    scene,
    ending: names[ending[0]],
    truncated: truncated[0] === 1,
  };
}

export class RealPlayer {
  /** Every step that it has taken. */
  steps = 0;
  private readonly env: BatchEnv;
  private readonly names: readonly (string | undefined)[];
  /** The row's generator, as the framework hands it to the simulator. */
  private random: Random | undefined;

  constructor(plugin: Plugin, settings: Settings, maxEpisodeSteps: number) {
    const simulate: Plugin["simulate"] = (row, given) => {
      this.random = row.random;
      return plugin.simulate(row, given);
    };
    const watched: Plugin = Object.assign(Object.create(plugin), { simulate });
    this.env = makeReal(watched, { settings, autoreset: "disabled", maxEpisodeSteps });
    this.names = endingNames(describe(plugin, settings).task);
  }

  play(actor: Actor, seed: number): Episode {
    const episode = playOut(this.env, this.env.reset({ seed }).observation, actor, this.names);
    this.steps += episode.rewards.length;
    return episode;
  }

  /** The small frames of steps `from` to `to` of the episode that `seed` began. They take a replay. */
  renderFrames(episode: Episode, seed: number, from: number, to: number): Uint8Array[] {
    const { env } = this;
    const { observation } = env.reset({ seed });
    const width = widthOf(env.spec.actionSpace);
    const frames: Uint8Array[] = [];
    for (let step = 0; ; step++, this.steps++) {
      if (observation.some((value, i) => value !== episode.observations[step * observation.length + i])) {
        const remedy = "give --data a file from `collect --frames`";
        throw new Error(`the same seed and actions do not repeat an episode of ${env.spec.id} to be drawn: ${remedy}`);
      }
      if (step >= from) frames.push(env.render({ size: "small" }).data);
      if (step === to) return frames;
      env.step(episode.actions.subarray(step * width, (step + 1) * width));
    }
  }

  /**
   * Repeats the first `first` steps of the episode that `seed` began, and then `steps` more of its actions with the
   * generator seeded by `noise`. It gives the observations of those, which are fewer if the episode now ends sooner.
   * The way back is a replay, so the simulator needs no snapshots. It gives nothing if that leads somewhere else.
   */
  branch(episode: Episode, seed: number, first: number, steps: number, noise: number): Float32Array | undefined {
    const { env } = this;
    const { observation } = env.reset({ seed });
    const [width, actionWidth] = [observation.length, widthOf(env.spec.actionSpace)];
    const goesOn = (step: number): boolean => {
      const { terminated, truncated } = env.step(
        episode.actions.subarray(step * actionWidth, (step + 1) * actionWidth),
      );
      this.steps++;
      return terminated[0] + truncated[0] === 0;
    };
    for (let step = 0; step < first; step++) if (!goesOn(step)) return undefined;
    if (observation.some((value, i) => value !== episode.observations[first * width + i])) return undefined;
    this.random?.seed(noise);
    const seen: number[] = [];
    for (let step = first, going = true; step < first + steps && going; step++) {
      going = goesOn(step);
      seen.push(...observation);
    }
    return new Float32Array(seen);
  }
}

export class DreamPlayer {
  private readonly dream: AnyDream;
  private readonly layout: Layout;
  private readonly env: BatchEnv;
  private readonly names: readonly (string | undefined)[];

  constructor(dream: AnyDream, names: readonly (string | undefined)[], maxEpisodeSteps: number) {
    this.dream = dream;
    this.layout = new Layout(dream.model.structure);
    this.env = dream.make({ autoreset: "disabled", maxEpisodeSteps });
    this.names = names;
  }

  /** From the start and the scene of the episode `like`, or else from one of the dream's own. */
  play(actor: Actor, seed: number, like?: Sourced): Episode {
    const { dream, env, layout } = this;
    const trajectory = like && plainTrajectoryOf(like, layout);
    const { observation } = trajectory
      ? dream.enter(env, initialConditionAt([{ trajectory, first: 0 }]), seed)
      : env.reset({ seed });
    return playOut(env, observation, actor, this.names);
  }
}
