"""The lander and its dream over the wire, against Gymnasium's own."""

import gymnasium
import numpy as np
import pytest
from conftest import ROOT
from gymnasium.envs.box2d.lunar_lander import heuristic
from gymnasium.utils.env_checker import check_env

import lucidgym

IDS = ["LunarLander-v3", "LunarLanderContinuous-v3"]


def play(env, policy, seed):
    """Each step's reward and info."""
    observation, _ = env.reset(seed=seed)
    ended = False
    while not ended:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
        ended = terminated or truncated
        yield reward, info


def mean_return(env, policy, episodes):
    return np.mean([sum(reward for reward, _ in play(env, policy, seed)) for seed in range(episodes)])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("prefix", ["", "dream/"])
@pytest.mark.parametrize("id", IDS)
def test_check_env_passes_with_gymnasiums_spaces(url, closed_later, prefix, id):
    ours, theirs = closed_later(lucidgym.make(prefix + id, url=url)), gymnasium.make(id)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    check_env(ours)


@pytest.mark.parametrize("id", IDS)
def test_the_shipped_agent_lands_gymnasiums_lander(id):
    assert mean_return(gymnasium.make(id), lucidgym.load_policy(ROOT / "worldmodel" / "shipped" / id), 100) >= 240


@pytest.mark.parametrize("id", IDS)
def test_gymnasiums_heuristic_scores_alike_in_the_dream(url, closed_later, id):
    real, dream = gymnasium.make(id), closed_later(lucidgym.make(f"dream/{id}", url=url, outputs=()))
    returns = [mean_return(env, lambda observation: heuristic(real, observation), 600) for env in (real, dream)]
    print(f"{id}: real {returns[0]:.0f}, imagined {returns[1]:.0f}")
    assert returns[1] == pytest.approx(returns[0], abs=25)


def test_info_names_the_mode_and_flags_the_unfamiliar(url, closed_later):
    dream = closed_later(lucidgym.make("dream/LunarLander-v3", url=url))
    policy = lucidgym.load_policy(ROOT / "worldmodel" / "shipped" / "LunarLander-v3")
    infos = [info for _, info in play(dream, policy, 0)]
    assert list(dict.fromkeys(info["mode"] for info in infos)) == ["flight", "contact", "rest"]
    assert not infos[0]["unfamiliar"]

    envs = closed_later(lucidgym.make_vec("dream/LunarLander-v3", 2, url=url))
    envs.reset(seed=0, options={"state": [[0, 1, 0, 0, 0, 0, 0, 0], [0, 1, 0, 9, 0, 0, 0, 0]]})
    batched = envs.step([0, 0])[4]
    assert (list(batched["mode"]), list(batched["unfamiliar"])) == (["flight", "flight"], [0, 1])
