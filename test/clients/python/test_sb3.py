"""`lucidgym.sb3`, beside Stable-Baselines3's own vector environment."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecEnv, VecFrameStack, VecNormalize, VecVideoRecorder

import lucidgym

CLIENTS = Path(__file__).resolve().parents[3] / "clients"


@pytest.fixture
def make(url, closed_later):
    return lambda rows, id="CartPole-v1", **kwargs: closed_later(lucidgym.sb3.make_vec_env(id, rows, url, **kwargs))


@pytest.mark.parametrize("outputs", [None, ()])
def test_it_behaves_as_a_dummy_vec_env_of_monitors(make, outputs):
    ours = make(4, seed=3, max_episode_steps=14, outputs=outputs)
    theirs = make_vec_env("CartPole-v1", 4, seed=3, env_kwargs={"max_episode_steps": 14})
    assert isinstance(ours, VecEnv)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    rng, endings = np.random.default_rng(0), set()
    # The second reset has no seed, and comes in mid-episode.
    for _ in range(2):
        assert_allclose(ours.reset(), theirs.reset(), atol=1e-6, strict=True)
        for actions in rng.integers(2, size=(200, 4)):
            (*mine, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
            for pair in zip(mine, expected, strict=True):
                assert_allclose(*pair, atol=1e-6, strict=True)
            for info, other in zip(infos, their_infos, strict=True):
                assert info.keys() - {"latent"} == other.keys()
                assert info["TimeLimit.truncated"] is other["TimeLimit.truncated"]
                if "episode" in other:
                    assert_allclose(info["terminal_observation"], other["terminal_observation"], atol=1e-6, strict=True)
                    assert info["episode"] | {"t": 0} == other["episode"] | {"t": 0}
                    endings.add((info["episode"]["l"] == 14, info["TimeLimit.truncated"]))
    # A fall, a time-out, and a fall on the time limit's last step.
    assert endings == {(False, False), (True, True), (True, False)}


def test_an_ending_has_the_last_info_and_the_reset_info_has_the_next(make):
    envs = make(2, "dream/CartPole-v1", seed=0, max_episode_steps=1)
    envs.reset()
    observations, _, _, infos = envs.step(np.array([0, 1]))
    assert_allclose(list(infos[1]["latent"].values()), infos[1]["terminal_observation"], atol=1e-6)
    assert_allclose(list(envs.reset_infos[1]["latent"].values()), observations[1], atol=1e-6)


def test_seeds_and_options_are_for_one_reset(make):
    ours, theirs = make(3), make_vec_env("CartPole-v1", 3)
    for options in ({"low": 0.1, "high": 0.2}, [{"low": -0.2, "high": -0.1}, {}, {"low": 0.1, "high": 0.2}]):
        for envs in (ours, theirs):
            assert envs.seed(9) == [9, 10, 11]
            envs.set_options(options)
        for _ in range(2):
            assert_allclose(ours.reset(), theirs.reset(), atol=1e-6)
    fresh = make(2, seed=0)
    fresh.set_options([{"state": [1, 0, 0, 0]}, {"state": [2, 0, 0, 0]}])
    assert fresh.reset()[:, 0].tolist() == [info["latent"]["x"] for info in fresh.reset_infos] == [1, 2]


def test_continuous_actions_and_pixels_work_under_its_wrappers(make):
    landers = VecNormalize(make(2, "dream/LunarLanderContinuous-v3", seed=0))
    landers.reset()
    assert landers.step(np.zeros((2, 2), np.float32))[0].shape == (2, 8)
    stacked = VecFrameStack(make(2, obs="pixels", max_episode_steps=1), 2)
    stacked.reset()
    observations, _, _, infos = stacked.step(np.array([0, 1]))
    assert observations.shape[1:] == infos[0]["terminal_observation"].shape == (80, 120, 6)


def test_it_renders_and_records(make, tmp_path):
    envs = VecVideoRecorder(make(2, seed=0), str(tmp_path), lambda step: step == 0, video_length=2)
    envs.reset()
    assert_array_equal(envs.render(), np.concatenate(envs.unwrapped.vector.draw()))
    for _ in range(3):
        envs.step(np.array([0, 1]))
    assert (envs.frames_per_sec, len(list(tmp_path.glob("*.mp4")))) == (50, 1)


def test_it_pickles_with_its_seed(make, closed_later):
    envs = make(2, seed=5)
    assert_array_equal(closed_later(pickle.loads(pickle.dumps(envs))).reset(), envs.reset())


def test_attributes_are_read_and_the_rest_is_refused(make):
    envs = make(3)
    assert envs.get_attr("action_space", [0, 2]) == [envs.action_space] * 2
    assert not envs.has_attr("action_masks")
    for cause, call in [
        ("gravity", lambda: envs.set_attr("gravity", 5)),
        ("snapshot", lambda: envs.env_method("snapshot")),
        ("seed", lambda: make(1, seed=1.5)),
        ("autoreset_mode", lambda: make(1, autoreset_mode="disabled")),
    ]:
        with pytest.raises(lucidgym.InvalidRequest, match=cause):
            call()


def test_ppo_trained_in_the_dream_alone_solves_gymnasiums_cartpole(url):
    command = [sys.executable, CLIENTS / "examples" / "train_sb3.py", "CartPole-v1", "--url", url]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(CLIENTS / "python")})
    assert json.loads(printed)["gymnasiumReturn"] >= 475
