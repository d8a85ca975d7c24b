"""Records NumPy's random streams and Gymnasium's CartPole episodes into test/fixtures."""

import json
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

FIXTURES = Path(__file__).resolve().parents[1] / "test" / "fixtures"
SEEDS = [0, 1, 42, 2**32, 2**53 + 1, 2**64 - 1]
RANGES = [(0, 2), (-9999, 9999), (0, 3 * 2**30), (5, 6), (0, 2**32)]
CHANGED = {"gravity": 5.0, "masscart": 2.0, "masspole": 0.4, "length": 0.8, "force_mag": 14.0}


def stream(seed: int) -> dict[str, Any]:
    """Kinds of draw are interleaved, since an integer leaves half of a 64-bit output for the next one."""
    generator = np.random.default_rng(seed)
    rounds = [
        {"integer": int(generator.integers(low, high)), "random": generator.random(), "range": [low, high]}
        | {"uniform": generator.uniform(low, high)}
        for low, high in RANGES * 6
    ]
    return {"seed": str(seed), "rounds": rounds}


def episode(seed: int, balanced: bool, settings: dict[str, Any]) -> dict[str, Any]:
    """Up to 100 steps, under random actions or under a rule that keeps the pole up."""
    env = gymnasium.make("CartPole-v1", sutton_barto_reward=settings.get("sutton_barto_reward", False))
    # Gymnasium has no arguments for the physics, and derives two of its attributes from the others.
    physics: Any = env.unwrapped
    for name in CHANGED.keys() & settings.keys():
        setattr(physics, name, settings[name])
    physics.total_mass = physics.masspole + physics.masscart
    physics.polemass_length = physics.masspole * physics.length

    chance = np.random.default_rng([seed, 1])
    observation, _ = env.reset(seed=seed)
    start = observation.tolist()
    steps: list[list[Any]] = []
    terminated = False
    while len(steps) < 100 and not terminated:
        action = int(observation @ [0.1, 0.3, 3, 1] > 0) if balanced else int(chance.integers(2))
        observation, reward, terminated, truncated, _ = env.step(action)
        steps.append([action, [float(str(value)) for value in observation], reward, terminated, truncated])
    return {"seed": str(seed), "settings": settings, "start": start, "steps": steps, "next": env.reset()[0].tolist()}


def save(name: str, content: dict[str, Any]) -> None:
    versions = {"numpy": np.__version__, "gymnasium": gymnasium.__version__}
    (FIXTURES / name).write_text(json.dumps(versions | content, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    save("numpy-random.json", {"streams": [stream(seed) for seed in SEEDS]})
    cases: list[tuple[int, dict[str, Any]]] = [(seed, {}) for seed in SEEDS]
    cases += [(7, CHANGED), (8, {"sutton_barto_reward": True})]
    episodes = [episode(seed, balanced, settings) for seed, settings in cases for balanced in (False, True)]
    save("cartpole.json", {"episodes": episodes})
