"""Spreads an agent's episodes over Ray's workers, each of which connects to the servers by itself.

Run `python clients/examples/ray_rollouts.py URL dream/LunarLander-v3 worldmodel/shipped/LunarLander-v3` where
`ray start` has been run. It prints one line of JSON. docs/cluster.md sets up the servers, nginx and Ray.
"""

import argparse
import json
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import ray
from numpy.typing import NDArray

import lucidgym

Policy = Callable[[NDArray[Any]], Any]


class Episodes(NamedTuple):
    returns: NDArray[np.float64]
    lengths: NDArray[np.int64]


def play(envs: lucidgym.RemoteVectorEnv, policy: Policy, seed: int) -> Episodes:
    """One episode in each row, where row i has seed + i. On a worker, `envs` has connected as Ray unpickled it."""
    with closing(envs):
        observations, _ = envs.reset(seed=seed)
        if hasattr(policy, "reset"):
            policy.reset()  # an agent may have memory
        returns, lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, np.int64)
        playing = np.ones(envs.num_envs, np.bool_)
        while playing.any():
            observations, rewards, terminated, truncated, _ = envs.step(policy(observations))
            returns += rewards * playing
            lengths += playing
            playing &= ~(terminated | truncated)
        return Episodes(returns, lengths)


def spread(envs: lucidgym.RemoteVectorEnv, policy: Policy, seeds: Iterable[int]) -> Episodes:
    """Plays a copy of `envs` from each seed. A batch whose server dies is played again, to the same result."""
    task = ray.remote(max_retries=3, retry_exceptions=[lucidgym.ConnectionLost])(play)
    shared = ray.put(policy)
    batches = ray.get([task.remote(envs, shared, seed) for seed in seeds])
    return Episodes(*(np.concatenate(column) for column in zip(*batches, strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="a server, or nginx in front of several")
    parser.add_argument("id", help="an environment or a dream")
    parser.add_argument("agent", help="a folder with an agent, such as the --out of `lucidgym learn`")
    parser.add_argument("--batches", type=int, default=12, help="how many tasks Ray gets (default: %(default)s)")
    parser.add_argument("--rows", type=int, default=64, help="episodes in each batch (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="episode i has seed + i (default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.batches < 1:
        parser.error(f"--batches must be 1 or more, not {arguments.batches}")

    agent = lucidgym.load_policy(arguments.agent)
    # Only its settings travel, so it need not stay open and count against a server.
    template = lucidgym.make_vec(arguments.id, arguments.rows, arguments.url, outputs=())
    template.close()
    # This joins the cluster in RAY_ADDRESS, or else the one on this machine. It never starts one.
    ray.init(address="auto")
    first_seeds = (arguments.seed + batch * arguments.rows for batch in range(arguments.batches))
    returns, lengths = spread(template, agent, first_seeds)
    print(json.dumps({"episodes": len(returns), "steps": int(lengths.sum()), "meanReturn": returns.mean()}))
