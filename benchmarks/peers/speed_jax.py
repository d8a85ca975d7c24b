"""Prints the CPU nanoseconds per row and step of Gymnasium's JAX CartPole, in float32 and on one thread.

Its own vector environment steps and resets outside of jit. Here its functions are put under vmap and jit, with the
time limit and next-step autoreset. `jit` makes a call for each step, and `scan` one for them all.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from typing import Any

# XLA sizes its thread pools by the cores that the process may use.
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import gymnasium
import jax
import jax.numpy as jnp
from gymnasium.envs.phys2d.cartpole import CartPoleFunctional

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rows", type=int)
parser.add_argument("steps", type=int)
arguments = parser.parse_args()

jax.config.update("jax_cpu_enable_async_dispatch", False)
env: Any = CartPoleFunctional()
LIMIT = gymnasium.spec("phys2d/CartPole-v1").max_episode_steps


def step_row(state: Any, elapsed: Any, has_ended: Any, action: Any, key: Any) -> Any:
    moved = env.transition(state, action, key)
    reward = jnp.where(has_ended, 0.0, env.reward(state, action, moved, key))
    state = jnp.where(has_ended, env.initial(key), moved)
    elapsed = jnp.where(has_ended, 0, elapsed + 1)
    terminated, truncated = env.terminal(state, key), elapsed >= LIMIT
    return (state, elapsed, terminated | truncated), (env.observation(state, key), reward, terminated, truncated)


def step(carried: Any, actions: Any) -> Any:
    rows, key = carried
    keys = jax.random.split(key, arguments.rows + 1)
    rows, outputs = jax.vmap(step_row)(*rows, actions, keys[1:])
    return (rows, keys[0]), outputs


def nanoseconds(work: Callable[[], Any]) -> float:
    jax.block_until_ready(work())
    began = time.process_time_ns()
    jax.block_until_ready(work())
    return float((time.process_time_ns() - began) / (arguments.steps * arguments.rows))


first_key, action_key, key = jax.random.split(jax.random.key(0), 3)
states = jax.vmap(env.initial)(jax.random.split(first_key, arguments.rows))
start = ((states, jnp.zeros(arguments.rows, jnp.int32), jnp.zeros(arguments.rows, bool)), key)
all_actions = jax.random.randint(action_key, (arguments.steps, arguments.rows), 0, 2)
each_actions = list(all_actions)
one_step = jax.jit(step)
all_steps = jax.jit(lambda carried, actions: jax.lax.scan(step, carried, actions))


def step_by_step() -> Any:
    carried = start
    for actions in each_actions:
        carried, _ = one_step(carried, actions)
    return carried


print(json.dumps({"jit": nanoseconds(step_by_step), "scan": nanoseconds(lambda: all_steps(start, all_actions))}))
