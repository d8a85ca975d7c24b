"""`lucidgym.make_vec`, beside Gymnasium's `SyncVectorEnv`."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from numpy.testing import assert_allclose, assert_array_equal

import lucidgym


class WithLatent(gymnasium.Wrapper):
    """Gymnasium's CartPole with our info, so that Gymnasium itself shows how infos are batched."""

    def reset(self, **kwargs):
        return self.env.reset(**kwargs)[0], self.latent()

    def step(self, action):
        return *self.env.step(action)[:4], self.latent()

    def latent(self):
        return {"latent": dict(zip(["x", "x_dot", "theta", "theta_dot"], self.unwrapped.state, strict=True))}


def assert_alike(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_alike(ours[key], theirs[key])
    elif isinstance(theirs, tuple) or (theirs is not None and theirs.dtype == object):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    elif theirs is not None:
        assert_allclose(ours, theirs, atol=1e-6, strict=True)


def arrays_in(value):
    if isinstance(value, np.ndarray) and value.dtype != object:
        return [value]
    parts = value.values() if isinstance(value, dict) else () if value is None else value
    return [array for part in parts for array in arrays_in(part)]


@pytest.fixture
def make_vec(url, closed_later):
    return lambda rows, id="CartPole-v1", **kwargs: closed_later(lucidgym.make_vec(id, rows, url=url, **kwargs))


@pytest.mark.parametrize("mode", AutoresetMode)
def test_it_behaves_as_sync_vector_env(make_vec, mode):
    ours = make_vec(5, autoreset_mode=mode, max_episode_steps=20)
    theirs = SyncVectorEnv(
        [lambda: WithLatent(gymnasium.make("CartPole-v1", max_episode_steps=20))] * 5, autoreset_mode=mode
    )
    for name in ("num_envs", "observation_space", "action_space", "single_observation_space", "single_action_space"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.metadata["autoreset_mode"] == mode

    rng = np.random.default_rng(1)
    endings = np.zeros(2)
    # The second reset comes in mid-episode.
    for seed in (11, [5, None, 2**53 + 1, None, 0]):
        assert_alike(ours.reset(seed=seed), theirs.reset(seed=seed))
        for step in range(100):
            actions = rng.integers(2, size=5)
            result = ours.step(actions)
            assert_alike(result, theirs.step(actions))
            endings += result[2].sum(), result[3].sum()
            mask = result[2] | result[3]
            if mask.any() and (mode == AutoresetMode.DISABLED or step % 3 == 0):
                assert_alike(ours.reset(options={"reset_mask": mask}), theirs.reset(options={"reset_mask": mask}))
    assert endings.all()


def test_results_are_writable_and_share_no_memory(make_vec):
    envs = make_vec(3, autoreset_mode="SameStep", max_episode_steps=1)
    arrays = arrays_in([envs.reset(seed=0), envs.step([0, 1, 0]), envs.step([0, 1, 0])])
    for i, array in enumerate(arrays):
        assert array.flags.writeable
        assert array.flags.aligned
        assert not any(np.shares_memory(array, other) for other in arrays[:i])


def test_a_rollout_over_a_mebibyte_equals_its_steps(make_vec):
    envs = make_vec(np.int64(1024), autoreset_mode="same-step")
    actions = np.random.default_rng(0).integers(2, size=(1024, 80)).T
    envs.reset(seed=np.arange(1024))
    saved = envs.snapshot()
    rollout = envs.rollout(actions)
    assert rollout.observations.nbytes > 2**20
    assert_array_equal(rollout.length, 80)

    envs.restore(saved)
    for step, each in enumerate(actions):
        observations, rewards, terminated, _, infos = envs.step(each)
        assert_array_equal(rollout.observations[step], observations, strict=True)
        assert_array_equal(rollout.rewards[step], rewards, strict=True)
        assert_array_equal(rollout.terminated[step], terminated, strict=True)
        assert_array_equal(rollout.info["latent"]["x"][step], infos["latent"]["x"])
        if terminated.any():
            assert_array_equal(rollout.final_observations[step][terminated], np.stack(infos["final_obs"][terminated]))
            assert_array_equal(rollout.final_info["latent"]["x"][step], infos["final_info"]["latent"]["x"])
    assert rollout.terminated.any()


def test_one_state_serves_every_row_and_the_options_are_left_alone(make_vec):
    envs = make_vec(3, "dream/CartPole-v1")
    states = np.linspace(-0.1, 0.1, 12, dtype=np.float32).reshape(3, 4)
    assert_array_equal(envs.reset(options={"state": states})[0], states)
    options = {"state": states[0], "reset_mask": np.array([False, False, True])}
    assert_array_equal(envs.reset(options=options)[0], states[[0, 1, 0]])
    assert list(options) == ["state", "reset_mask"]


def test_a_batch_is_imagined_row_for_row(make_vec, closed_later):
    real = make_vec(4, autoreset_mode=AutoresetMode.SAME_STEP)
    start = real.reset(seed=0)
    dream = closed_later(real.imagine(seed=0))
    assert_alike(dream.start, start)
    assert dream.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
    assert_allclose(dream.step([0, 1, 1, 0])[0], real.step([0, 1, 1, 0])[0], atol=1e-3)


def test_gymnasiums_episode_statistics_work(make_vec):
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(make_vec(2, max_episode_steps=3))
    envs.reset(seed=0)
    infos = [envs.step(np.array([0, 1]))[4] for _ in range(7)]
    assert [list(each["episode"]["r"]) for each in infos if "episode" in each] == [[3, 3], [3, 3]]


def test_refusals_name_their_field(make_vec):
    envs = make_vec(3, autoreset_mode=AutoresetMode.DISABLED)
    envs.reset(seed=0)
    for field, call in [
        ("actions", lambda: envs.step([0, 1])),
        ("actions", lambda: envs.rollout(np.zeros((3, 2)))),
        ("seed", lambda: envs.reset(seed=[1, 2])),
        ("mask", lambda: envs.reset(options={"reset_mask": [True]})),
        ("snapshot", lambda: envs.restore(b"nonsense")),
        ("snapshot", lambda: envs.restore(None)),
        ("rows", lambda: make_vec(10**6)),
        ("autoreset_mode", lambda: make_vec(2, autoreset_mode="never")),
    ]:
        with pytest.raises(lucidgym.InvalidRequest) as refusal:
            call()
        assert refusal.value.field == field


def test_continuous_actions_and_a_scene(spare_server, closed_later):
    url, _ = spare_server
    envs = closed_later(lucidgym.make_vec("Drift-v0", 3, url=url, outputs=["scene"]))
    env = closed_later(lucidgym.make("Drift-v0", url=url, outputs="scene"))
    assert envs.action_space == gymnasium.spaces.Box(-1, 1, (3, 2))
    assert envs.reset(seed=0)[1]["scene"]["shore"][2] == env.reset(seed=2)[1]["scene"]["shore"]
    actions = np.array([[0.5, -1], [0, 0], [0.25, 7]], np.float16)
    assert_array_equal(envs.step(actions)[0][2], env.step([0.25, 1])[0])
    with pytest.raises(ValueError, match="shape"):
        envs.step(actions.T)
