"""The ids in Gymnasium's registry, and Gymnasium's wrappers round them."""

import gymnasium
import imageio_ffmpeg
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.vector import AutoresetMode
from numpy.testing import assert_allclose, assert_array_equal

import lucidgym


def test_the_registry_holds_what_the_server_offers(url):
    def row(spec):
        return spec.kwargs["name"], spec.max_episode_steps, spec.reward_threshold

    registered = {row(spec) for spec in gymnasium.registry.values() if spec.namespace == "lucidgym"}
    assert registered == {(s["id"], s["maxEpisodeSteps"], s["rewardThreshold"]) for s in lucidgym.list_envs(url)}


@pytest.mark.parametrize("name", ["CartPole-v1", "LunarLander-v3", "LunarLanderContinuous-v3"])
@pytest.mark.parametrize("prefix", ["", "dream-"])
def test_gymnasium_makes_each_id(url, closed_later, prefix, name):
    env = closed_later(gymnasium.make(f"lucidgym/{prefix}{name}", url=url, max_episode_steps=2))
    envs = closed_later(gymnasium.make_vec(f"lucidgym/{prefix}{name}", 3, url=url, max_episode_steps=2))
    assert isinstance(envs, lucidgym.RemoteVectorEnv)
    assert env.action_space == envs.single_action_space == gymnasium.make(name).action_space
    assert_array_equal(env.reset(seed=7)[0], envs.reset(seed=5)[0][2])
    assert [env.step(env.action_space.sample())[3] for _ in range(2)] == [False, True]
    assert [envs.step(envs.action_space.sample())[3].all() for _ in range(2)] == [False, True]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("id", ["lucidgym/CartPole-v1", "lucidgym/dream-CartPole-v1", "lucidgym/dream-LunarLander-v3"])
def test_a_batch_equals_gymnasiums_vector_of_single_environments(url, closed_later, id, mode):
    given = {"url": url, "max_episode_steps": 15}
    ours = closed_later(gymnasium.make_vec(id, 3, autoreset_mode=mode, **given))
    theirs = closed_later(gymnasium.make_vec(id, 3, "sync", {"autoreset_mode": mode}, **given))
    assert_array_equal(ours.reset(seed=3)[0], theirs.reset(seed=3)[0])
    ours.action_space.seed(0)
    endings = 0
    for _ in range(50):
        actions = ours.action_space.sample()
        (*mine, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        for pair in zip(mine, expected, strict=True):
            assert_allclose(*pair, atol=1e-6, strict=True)
        assert infos.keys() == their_infos.keys()
        ended = mine[2] | mine[3]
        endings += ended.sum()
        if ended.any() and mode == AutoresetMode.SAME_STEP:
            assert_array_equal(np.stack(infos["final_obs"][ended]), np.stack(their_infos["final_obs"][ended]))
        if ended.any() and mode == AutoresetMode.DISABLED:
            assert_array_equal(*(each.reset(options={"reset_mask": ended})[0] for each in (ours, theirs)))
    assert endings >= 9


def test_usual_wrappers_give_what_they_give_on_gymnasiums_cartpole(url, closed_later):
    def wrapped(env):
        env = wrappers.NormalizeReward(wrappers.NormalizeObservation(wrappers.RecordEpisodeStatistics(env)))
        return wrappers.Autoreset(wrappers.FrameStackObservation(wrappers.TimeAwareObservation(env), 3))

    ours = closed_later(wrapped(gymnasium.make("lucidgym/CartPole-v1", url=url)))
    theirs = wrapped(gymnasium.make("CartPole-v1"))
    assert_allclose(ours.reset(seed=0)[0], theirs.reset(seed=0)[0], atol=1e-4)
    for action in np.random.default_rng(0).integers(2, size=100):
        for pair in zip(ours.step(action)[:4], theirs.step(action)[:4], strict=True):
            assert_allclose(*pair, atol=1e-4)
    assert list(ours.get_wrapper_attr("return_queue")) == list(theirs.get_wrapper_attr("return_queue")) != []


def test_gymnasium_collects_frames(url, closed_later):
    env = closed_later(gymnasium.make("lucidgym/CartPole-v1", url=url, render_mode="rgb_array_list"))
    env.reset(seed=0)
    env.step(0)
    assert np.shape(env.render()) == (2, 400, 600, 3)


@pytest.mark.parametrize("id", ["CartPole-v1", "dream/CartPole-v1"])
def test_record_video_writes_the_episode(url, tmp_path, id):
    with wrappers.RecordVideo(lucidgym.make(id, url=url, render_mode="rgb_array"), tmp_path / "videos") as env:
        env.reset(seed=0)
        for _ in range(5):
            env.step(1)
        last = env.unwrapped.render()
    (video,) = (tmp_path / "videos").glob("*.mp4")
    header, *frames = imageio_ffmpeg.read_frames(str(video))
    assert (header["size"], header["fps"]) == ((600, 400), 50)
    errors = [abs(np.frombuffer(frame, np.uint8) - last.ravel().astype(float)).mean() for frame in frames]
    assert errors[5] < min(errors[0], 2)


def test_the_vector_record_video_writes_a_file(url, tmp_path):
    envs = lucidgym.make_vec("CartPole-v1", 2, url=url, render_mode="rgb_array")
    envs = wrappers.vector.RecordVideo(envs, str(tmp_path / "videos"))
    envs.reset(seed=0)
    for _ in range(3):
        envs.step(np.array([0, 1]))
    envs.close()
    (video,) = (tmp_path / "videos").glob("*.mp4")
    assert len(list(imageio_ffmpeg.read_frames(str(video)))[1:]) >= 4
