"""Environments pickle as their settings."""

import pickle

import gymnasium
import numpy as np
import pytest
from conftest import running
from gymnasium.utils.env_checker import data_equivalence
from numpy.testing import assert_equal

import lucidgym

MAKERS = {
    "settings": lambda url: lucidgym.make("CartPole-v1", url, gravity=5, max_episode_steps=3, outputs=()),
    "no time limit": lambda url: lucidgym.make("LunarLander-v3", url, enable_wind=True, max_episode_steps=-1),
    "what if": lambda url: lucidgym.make("dream/CartPole-v1", url, what_if={"gravity": 5}),
    "pixels": lambda url: lucidgym.make("CartPole-v1", url, obs="pixels", render_mode="rgb_array"),
    "registered": lambda url: gymnasium.make("lucidgym/dream-LunarLanderContinuous-v3", 3, url=url),
    "vector": lambda url: lucidgym.make_vec("CartPole-v1", 2, url, autoreset_mode="same-step", max_episode_steps=2),
    "registered vector": lambda url: gymnasium.make_vec("lucidgym/dream-CartPole-v1", 2, url=url),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_copy_plays_the_same_episode_on_its_own_connection(url, closed_later, make):
    env = make(url)
    copy = closed_later(pickle.loads(pickle.dumps(env)))
    actions = [env.action_space.sample() for _ in range(3)]
    expected = (env.reset(seed=4), *map(env.step, actions))
    env.close()
    assert data_equivalence((copy.reset(seed=4), *map(copy.step, actions)), expected, exact=True)
    assert (copy.spec, copy.render_mode) == (env.spec, env.render_mode)


def test_an_imagined_environment_keeps_its_what_if_but_not_its_episode(url, closed_later):
    real = closed_later(lucidgym.make("CartPole-v1", url))
    real.reset(seed=0)
    dream = closed_later(real.imagine(what_if={"gravity": 2}))
    copy = closed_later(pickle.loads(pickle.dumps(dream)))
    with pytest.raises(lucidgym.ResetNeeded):
        copy.step(0)
    start = {"state": np.array([0, 0, 0.1, 0])}
    assert_equal(*([each.reset(seed=0, options=start), each.step(0)] for each in (copy, dream)))


def test_a_setting_may_have_the_name_of_a_keyword(tmp_path, closed_later):
    (plugin := tmp_path / "oven.mjs").write_text("""export default {
      id: "Oven-v0",
      physics: { timeout: { default: 7 }, token: { default: 1 } },
      describe: () => ({
        observationSpace: { type: "box", low: [0], high: [1] },
        actionSpace: { type: "discrete", n: 1 },
        maxEpisodeSteps: 9,
      }),
      simulate: (row, { timeout }) => ({ reset() {}, step: () => ({ reward: timeout }) }),
    };""")
    with running("dist/cli/main.js", "serve", "--port", "0", "--plugin", str(plugin)) as (url, _):
        env = closed_later(lucidgym.make("Oven-v0", url, timeout=99, settings={"timeout": 0}))
        for each in (env, closed_later(pickle.loads(pickle.dumps(env))), closed_later(gymnasium.make(env.spec))):
            each.reset()
            assert (each.step(0)[1], each.spec.kwargs["timeout"]) == (0, 99)
