"""Records Gymnasium's frames into test/fixtures: each episode's first whole, and later windows round what moves."""

import base64
import json
import zlib
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

FIXTURE = Path(__file__).resolve().parents[1] / "test" / "fixtures" / "frames.json"
SEEDS = range(6)
CARTPOLE_WINDOWS, LANDER_WINDOWS = 12, 6


def window(env: Any, left: int, top: int, width: int, height: int) -> dict[str, Any]:
    pixels = zlib.compress(env.render()[top : top + height, left : left + width].tobytes(), 9)
    return {"left": left, "top": top, "width": width, "height": height, "rgb": base64.b64encode(pixels).decode()}


def cartpole(seed: int) -> dict[str, Any]:
    """Under a rule that keeps the pole up, and a random action in every third step."""
    env = gymnasium.make("CartPole-v1", render_mode="rgb_array")
    observation, _ = env.reset(seed=seed)
    chance = np.random.default_rng([seed, 1])
    first, actions, windows = window(env, 0, 0, 600, 400), [], []
    for step in range(1, 5 * CARTPOLE_WINDOWS + 1):
        actions.append(int(observation @ [0.1, 0.3, 3, 1] > 0) if step % 3 else int(chance.integers(2)))
        observation = env.step(actions[-1])[0]
        if step % 5 == 0:
            windows.append({"step": step} | window(env, int(260 + 125 * observation[0]), 160, 80, 160))
    return {"seed": seed, "actions": actions, "first": first, "windows": windows}


def lander(seed: int) -> dict[str, Any]:
    """Under random actions, while the lander is whole in view and above the hills. The exhaust is left out."""
    env = gymnasium.make("LunarLander-v3", render_mode="rgb_array")
    env.reset(seed=seed)
    game: Any = env.unwrapped
    chance = np.random.default_rng([seed, 1])
    first, actions = window(env, 0, 0, 600, 400), []
    windows: list[dict[str, Any]] = []
    terminated = False
    while len(windows) < LANDER_WINDOWS and not terminated:
        actions.append(int(chance.integers(4)))
        terminated = env.step(actions[-1])[2]
        game._clean_particles(True)
        left, top = int(30 * game.lander.position.x) - 40, 360 - int(30 * game.lander.position.y)
        if len(actions) % 4 == 0 and 0 <= left <= 520 and 0 <= top <= 140:
            windows.append({"step": len(actions)} | window(env, left, top, 80, 80))
    return {"seed": seed, "actions": actions, "first": first, "windows": windows}


if __name__ == "__main__":
    episodes = {"CartPole-v1": [cartpole(seed) for seed in SEEDS], "LunarLander-v3": [lander(seed) for seed in SEEDS]}
    FIXTURE.write_text(json.dumps({"gymnasium": gymnasium.__version__} | episodes, separators=(",", ":")) + "\n")
