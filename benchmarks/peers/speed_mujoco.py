"""Prints the CPU nanoseconds per row and step of `mujoco.rollout` on one thread, for one of Gymnasium's environments.

A step is the environment's: `frame_skip` steps of MuJoCo under one random action. Each run begins at a reset, and is
as long as a mean episode of random play. Only the physics is timed, without resets, observations, rewards or endings.
"""

import argparse
import json
import time
from typing import Any

import gymnasium
import mujoco
import numpy as np
from mujoco import rollout

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("env")
parser.add_argument("rows", type=int)
arguments = parser.parse_args()

env: Any = gymnasium.make(arguments.env)
model, data, frame_skip = env.unwrapped.model, env.unwrapped.data, env.unwrapped.frame_skip
FULL = mujoco.mjtState.mjSTATE_FULLPHYSICS
starts = np.empty((arguments.rows, mujoco.mj_stateSize(model, FULL)))
env.action_space.seed(0)
played = 0
for row, start in enumerate(starts):
    env.reset(seed=row)
    mujoco.mj_getState(model, data, start, FULL)
    played += 1
    while not any(env.step(env.action_space.sample())[2:4]):
        played += 1

steps = round(played / arguments.rows)
actions = np.random.default_rng(0).uniform(env.action_space.low, env.action_space.high, (len(starts), steps, model.nu))
controls = actions.repeat(frame_skip, axis=1)
states, sensors = rollout.rollout(model, data, starts, controls)
began = time.process_time_ns()
rollout.rollout(model, data, starts, controls, state=states, sensordata=sensors)
print(json.dumps({"rollout": (time.process_time_ns() - began) / (steps * arguments.rows)}))
