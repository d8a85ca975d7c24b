"""Writes random steps of one of Gymnasium's mechanisms to STEM.csv, and its description to STEM.json.

A description has the spaces, the time step, the variables' names and which is whose rate. It declares no symmetry.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.wrappers import TransformObservation

import lucidgym

SLIDE, HINGE, TURN = {"kind": "position"}, {"kind": "angle"}, {"observedAs": "cos-sin"}
COORDINATES = {
    "Acrobot-v1": [("theta1", "omega1", TURN), ("theta2", "omega2", TURN)],
    "InvertedDoublePendulum-v5": [("x", "v", SLIDE), ("theta1", "omega1", HINGE), ("theta2", "omega2", HINGE)],
    "InvertedPendulum-v5": [("x", "v", SLIDE), ("theta", "omega", HINGE)],
    "MountainCar-v0": [("position", "velocity", SLIDE)],
    "Pendulum-v1": [("theta", "omega", TURN)],
    "Reacher-v5": [("theta1", "omega1", HINGE), ("theta2", "omega2", HINGE)],
}


def make(env_id: str) -> gymnasium.Env[Any, Any]:
    """MuJoCo's own observations add targets and forces, and clip rates, so there the joints are observed instead."""
    env = gymnasium.make(env_id)
    data, count = getattr(env.unwrapped, "data", None), len(COORDINATES[env_id])
    if data is None:
        return env
    space = Box(-np.inf, np.inf, (2 * count,), np.float64)
    return TransformObservation(env, lambda _: np.concatenate([data.qpos[:count], data.qvel[:count]]), space)


def describe(env_id: str, env: Any) -> dict[str, Any]:
    actions, coordinates = env.action_space, COORDINATES[env_id]
    return {
        "id": env_id,
        "maxEpisodeSteps": gymnasium.spec(env_id).max_episode_steps,
        **({"dt": env.unwrapped.dt} if hasattr(env.unwrapped, "dt") else {}),
        "actionSpace": {"type": "box", "low": actions.low.tolist(), "high": actions.high.tolist()}
        if isinstance(actions, Box)
        else {"type": "discrete", "n": int(actions.n)},
        "variables": [
            *({"name": name, **kind} for name, _, kind in coordinates),
            *({"name": rate, "of": name} for name, rate, _ in coordinates),
        ],
    }


def record(env_id: str, steps: int, seed: int, stem: str) -> None:
    with lucidgym.RecordLog(make(env_id), f"{stem}.csv") as env:
        Path(f"{stem}.json").write_text(json.dumps(describe(env_id, env), indent=2))
        env.action_space.seed(seed)
        # The starts must not be drawn from the same stream as the actions.
        env.reset(seed=seed + 1_000_000)
        for _ in range(steps):
            *_, terminated, truncated, _ = env.step(env.action_space.sample())
            if terminated or truncated:
                env.reset()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env", choices=COORDINATES)
    parser.add_argument("steps", type=int)
    parser.add_argument("seed", type=int)
    parser.add_argument("stem", metavar="STEM")
    record(*vars(parser.parse_args()).values())
