"""The main job, judged by Gymnasium itself, and the files that it leaves, read by other people's libraries."""

import json
import subprocess

import gymnasium
import numpy as np
import pyarrow.parquet
import pytest
import safetensors.numpy
from conftest import ROOT

import lucidgym


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    flags = ["--real-steps", "200", "--seed", "11", "--out", str(folder)]
    subprocess.run(["node", "dist/cli/main.js", "learn", "CartPole-v1", *flags], cwd=ROOT, check=True)
    return folder


def mean_return(folder):
    policy = lucidgym.load_policy(folder)
    envs = gymnasium.make_vec("CartPole-v1", 100, vectorization_mode="sync")
    observations, _ = envs.reset(seed=500)
    returns, running = np.zeros(100), np.ones(100, dtype=bool)
    while running.any():
        observations, rewards, terminated, truncated, _ = envs.step(policy(observations))
        returns += rewards * running
        running &= ~(terminated | truncated)
    return returns.mean()


def test_an_agent_from_200_real_steps_balances_gymnasiums_pole(learned):
    assert mean_return(learned) >= 475


def test_the_shipped_agent_balances_it_too():
    assert mean_return(ROOT / "worldmodel" / "shipped" / "CartPole-v1") >= 475


def test_the_dream_follows_gymnasium_open_loop_for_30_steps(url, closed_later):
    real, dream = gymnasium.make("CartPole-v1"), closed_later(lucidgym.make("dream/CartPole-v1", url=url))
    policy, chance = lucidgym.load_policy(ROOT / "worldmodel" / "shipped" / "CartPole-v1"), np.random.default_rng(0)
    worst = 0.0
    for seed in range(200):
        observation, _ = real.reset(seed=seed)
        dream.reset(options={"state": observation})
        for _ in range(30):
            action = policy(observation) if seed % 2 else chance.integers(2)
            observation, *outcome, _ = real.step(action)
            imagined, *imagined_outcome, _ = dream.step(action)
            worst = max(worst, np.abs(imagined - observation).max())
            assert imagined_outcome == outcome
            if outcome[1]:
                break
    print(f"largest open-loop error: {worst:.1e}")
    assert worst <= 1e-3


def test_pyarrow_reads_the_data_set(learned):
    table = pyarrow.parquet.read_table(learned / "data.parquet")
    observations = [f"obs_{i}" for i in range(4)]
    assert table.column_names == ["episode", *observations, "action", "reward", "terminated", "truncated", "ending"]
    episodes = len(set(table["episode"].to_pylist()))
    assert (table.num_rows, table["action"].null_count) == (200 + episodes, episodes)
    origin = json.loads(pyarrow.parquet.read_metadata(learned / "data.parquet").metadata[b"lucidgym"])
    assert (origin["version"], origin["seed"], origin["settings"]["gravity"]) == (2, "11", 9.8)


def test_safetensors_reads_the_agent(learned):
    tensors = safetensors.numpy.load_file(learned / "agent.safetensors")
    assert tensors["actor.0.weight"].shape == (4, 32)
    assert tensors["observation.mean"].dtype == np.float64
