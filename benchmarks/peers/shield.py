"""Plays policies in a Gymnasium environment, with and without a shield, and prints a line of JSON for each."""

import argparse
import json
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

import lucidgym

Policy = Callable[[Any], Any]

#: The pendulum starts within this of upright and of rest, and has fallen beyond that angle.
PENDULUM_START, PENDULUM_SAFE = 0.1, 0.5


class Task(NamedTuple):
    constant: Any
    #: Pushes the way that makes the pole fall faster.
    adversary: Policy
    has_fallen: Callable[[Any, bool], bool]
    options: dict[str, float] | None = None


TASKS = {
    "CartPole-v1": Task(
        constant=1,
        adversary=lambda observation: int(observation[2] + 0.5 * observation[3] < 0),
        has_fallen=lambda _, terminated: terminated,
    ),
    "Pendulum-v1": Task(
        constant=np.array([2], np.float32),
        adversary=lambda observation: np.array([math.copysign(2, observation[1] + 0.5 * observation[2])], np.float32),
        has_fallen=lambda observation, _: abs(math.atan2(observation[1], observation[0])) > PENDULUM_SAFE,
        options={"x_init": PENDULUM_START, "y_init": PENDULUM_START},
    ),
}


def play(env: gymnasium.Env[Any, Any], task: Task, policy: Policy, episodes: int) -> dict[str, float]:
    falls = steps = changed = uncovered = 0
    began = time.process_time()
    for seed in range(episodes):
        observation, _ = env.reset(seed=seed, options=task.options)
        fell = truncated = False
        while not (fell or truncated):
            observation, _, terminated, truncated, info = env.step(policy(observation))
            fell = task.has_fallen(observation, terminated)
            steps += 1
            if "shield" in info:
                changed += info["shield"]["intervened"]
                uncovered += not info["shield"]["covered"]
        falls += fell
    seconds = time.process_time() - began
    return {"falls": falls, "steps": steps, "changed": changed, "uncovered": uncovered, "cpuSeconds": seconds}


def measure(env_id: str, proof: Path, episodes: int) -> None:
    task, space = TASKS[env_id], gymnasium.make(env_id).action_space
    space.seed(0)
    policies: dict[str, Policy] = {
        "random": lambda _: space.sample(),
        "constant": lambda _: task.constant,
        "tries to fall": task.adversary,
        "the proved agent": lucidgym.load_policy(proof),
    }
    for name, policy in policies.items():
        shielded = play(lucidgym.Shield(gymnasium.make(env_id), proof), task, policy, episodes)
        alone = play(gymnasium.make(env_id), task, policy, episodes)["falls"]
        outcome = {"env": env_id, "policy": name, "episodes": episodes, "unshieldedFalls": alone, **shielded}
        print(json.dumps(outcome), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["learn", "play"], help="learn writes a run to FOLDER, and play reads a proof")
    parser.add_argument("env", choices=TASKS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--episodes", type=int, default=1000)
    arguments = parser.parse_args()
    if arguments.job == "learn":
        lucidgym.learn(gymnasium.make(arguments.env), real_steps=400, seed=0, out=arguments.folder, progress=False)
    else:
        measure(arguments.env, arguments.folder, arguments.episodes)
