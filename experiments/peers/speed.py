"""Prints the CPU nanoseconds per row and step that Gymnasium takes. Choosing the actions is not timed."""

import argparse
import time
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.box2d.lunar_lander import heuristic

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("env")
parser.add_argument("policy", choices=["random", "landing"])
parser.add_argument("rows", type=int)
parser.add_argument("steps", type=int)
arguments = parser.parse_args()

# Gymnasium picks its NumPy vector environment where it has one, and otherwise SyncVectorEnv.
envs: Any = gymnasium.make_vec(arguments.env, arguments.rows)
envs.action_space.seed(0)
pilot: Any = heuristic


def act(observations: Any) -> Any:
    if arguments.policy == "random":
        return envs.action_space.sample()
    return np.array([pilot(envs.envs[0], observation) for observation in observations])


observations, _ = envs.reset(seed=0)
for _ in range(10):
    observations = envs.step(act(observations))[0]
spent = 0
for _ in range(arguments.steps):
    actions = act(observations)
    began = time.process_time_ns()
    observations = envs.step(actions)[0]
    spent += time.process_time_ns() - began
print(spent / (arguments.steps * arguments.rows))
