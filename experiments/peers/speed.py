"""Prints the CPU nanoseconds per row and step that Gymnasium takes under random actions."""

import argparse
import time
from typing import Any

import gymnasium

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("env")
parser.add_argument("rows", type=int)
parser.add_argument("steps", type=int)
arguments = parser.parse_args()

# Gymnasium picks its NumPy vector environment where it has one.
envs: Any = gymnasium.make_vec(arguments.env, arguments.rows)
envs.reset(seed=0)
envs.action_space.seed(0)
actions = [envs.action_space.sample() for _ in range(61)]


def run() -> float:
    began = time.process_time_ns()
    for step in range(arguments.steps):
        envs.step(actions[step % len(actions)])
    return float((time.process_time_ns() - began) / (arguments.steps * arguments.rows))


run()
print(run())
