"""The example pendulum over the wire, against Gymnasium's own."""

import subprocess

import gymnasium
import numpy as np
import pytest
from conftest import ROOT, running

import lucidgym

ID = "Pendulum-v1"
PLUGIN = ["--plugin", "examples/pendulum.mjs"]


@pytest.fixture(scope="module")
def pendulum_url():
    with running("dist/cli/main.js", "serve", "--port", "0", *PLUGIN) as (address, _):
        yield address


@pytest.mark.parametrize("options", [None, {"x_init": 0.3}, {"x_init": 7.0, "y_init": 5.0}])
@pytest.mark.parametrize("settings", [{}, {"g": 1.62}])
def test_it_is_gymnasiums_step_by_step(pendulum_url, closed_later, settings, options):
    ours, theirs = closed_later(lucidgym.make(ID, url=pendulum_url, **settings)), gymnasium.make(ID, **settings)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    random = np.random.default_rng(0)
    speeds = []
    # The second episode goes on with the first one's generator.
    for seed in (5, None):
        observation, expected = (env.reset(seed=seed, options=options)[0] for env in (ours, theirs))
        np.testing.assert_allclose(observation, expected, atol=1e-6)
        truncated = False
        while not truncated:
            # Pushing along the motion reaches the top speed, and some torques lie beyond their limit.
            action = np.copysign(random.uniform(0, 4, 1), expected[2])
            observation, reward, *flags, _ = ours.step(action)
            expected, expected_reward, terminated, truncated, _ = theirs.step(action)
            np.testing.assert_allclose([*observation, reward], [*expected, expected_reward], atol=1e-5)
            assert flags == [terminated, truncated]
            speeds.append(abs(observation[2]))
    assert (len(speeds), max(speeds)) == (400, 8)


def test_an_agent_from_a_thousand_real_steps_swings_gymnasiums_pendulum_up(tmp_path):
    command = ["node", "dist/cli/main.js", "learn", ID, *PLUGIN, "--real-steps", "1000", "--out", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    policy = lucidgym.load_policy(tmp_path)
    envs = gymnasium.make_vec(ID, 100)
    observations, _ = envs.reset(seed=0)
    returns = np.zeros(100)
    for _ in range(200):
        observations, rewards, *_ = envs.step(policy(observations))
        returns += rewards
    assert returns.mean() >= -200
