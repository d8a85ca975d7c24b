"""Measures a model's perception on Gymnasium's own frames, through `perceive` on a real server.

It prints a line of JSON for each MODEL, a folder or a shipped dream's id.
"""

import argparse
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np
from command import ROOT, serving
from PIL import Image
from score import EPISODES, FIRST_SEED

import lucidgym

SETTLING_STEPS = 10
# SI units for each observed unit of the lander, and its reach from the hull's origin in metres.
LANDER_SCALES = np.array([10, 20 / 3, 5, 7.5, 1, 2.5, 1, 1])
LANDER_RADIUS = 1.15

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")


@contextmanager
def perceiver_of(model: str) -> Iterator[lucidgym.Perceiver]:
    with serving("--model", f"seen={model}") as url, lucidgym.perceive("dream/seen", url=url) as perceiver:
        yield perceiver


def play(
    env: gymnasium.Env[Any, Any],
    perceiver: lucidgym.Perceiver,
    seed: int,
    act: Callable[[Any, Any], Any],
    small: bool = True,
) -> Iterator[tuple[Any, Any, dict[str, Any], float]]:
    """For each step: the truth, the estimate, its info and the reward. `act` gets the truth and the estimate."""

    def frame() -> Any:
        full: Any = env.render()
        return np.asarray(Image.fromarray(full).reduce(5)) if small else full

    truth, _ = env.reset(seed=seed)
    estimate, _ = perceiver.reset(frame())
    ended = False
    while not ended:
        action = act(truth, estimate)
        truth, reward, terminated, truncated, _ = env.step(action)
        estimate, info = perceiver.step(action, frame())
        ended = terminated or truncated
        yield truth, estimate, info, float(reward)


def score_from_frames(env_id: str, folder: str, episodes: int = EPISODES) -> float:
    """The mean return of the folder's agent, which sees only what its model makes of the frames."""
    env, policy = gymnasium.make(env_id, render_mode="rgb_array"), lucidgym.load_policy(folder)
    with perceiver_of(folder) as perceiver:
        total = 0.0
        for seed in range(FIRST_SEED, FIRST_SEED + episodes):
            policy.reset()
            total += sum(reward for *_, reward in play(env, perceiver, seed, lambda _, seen: policy(seen)))
        return round(total / episodes, 1)


def is_in_flight(env: gymnasium.Env[Any, Any], state: Any) -> bool:
    """Whether the lander is wholly in the frame, tilted under 1 rad, and not touching the ground."""
    lander: Any = env.unwrapped
    x, y = lander.lander.position
    in_view = LANDER_RADIUS < x < 20 - LANDER_RADIUS and y < 40 / 3 - LANDER_RADIUS
    return bool(in_view and abs(state[4]) < 1 and not state[6:].any() and not lander.game_over)


def errors_of(env_id: str, perceiver: lucidgym.Perceiver, episodes: int, small: bool = True) -> dict[str, Any]:
    """Root mean square errors in SI units and in deviations, over random, mixed and skilled episodes in turn."""
    env = gymnasium.make(env_id, render_mode="rgb_array")
    policy, chance = lucidgym.load_policy(ROOT / "worldmodel" / "shipped" / env_id), np.random.default_rng(0)
    env.action_space.seed(0)
    is_lander = env_id.startswith("Lunar")
    misses, deviations, flags, unfamiliar = [], [], [], []
    for episode in range(episodes):

        def act(truth: Any, _: Any, share: float = (1, 0.3, 0)[episode % 3]) -> Any:
            return env.action_space.sample() if chance.random() < share else policy(truth)

        for step, (truth, estimate, info, _) in enumerate(play(env, perceiver, FIRST_SEED + episode, act, small), 1):
            unfamiliar.append(info["unfamiliar"])
            if is_lander:
                flags.append(truth[6:] == estimate[6:])
            if step > SETTLING_STEPS and (not is_lander or is_in_flight(env, truth)):
                miss = (estimate - truth) * (LANDER_SCALES if is_lander else 1)
                misses.append(miss[:6])
                deviations.append(list(info["uncertainty"].values())[:6])

    def by_name(values: Any) -> dict[str, float]:
        sizes = np.sqrt(np.mean(np.square(values), axis=0))
        return {name: round(float(size), 4) for name, size in zip(info["latent"], sizes, strict=False)}

    return {
        "steps": len(misses),
        "error": by_name(misses),
        "inDeviations": by_name(np.divide(misses, deviations)),
        "unfamiliar": round(float(np.mean(unfamiliar)), 4),
        **({"flagsRight": round(float(np.mean(flags)), 3)} if flags else {}),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env")
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--episodes", type=int, default=30)
    arguments = parser.parse_args()
    for model in arguments.models:
        with perceiver_of(model) as opened:
            print(json.dumps({"model": model, **errors_of(arguments.env, opened, arguments.episodes)}), flush=True)
