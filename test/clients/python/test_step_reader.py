"""A single environment's steps, read in place, beside the plain way of reading them."""

import msgpack
import pytest
from gymnasium.utils.env_checker import data_equivalence

import lucidgym
from lucidgym.step_reader import read_step


@pytest.mark.parametrize("id", ["CartPole-v1", "dream/LunarLander-v3", "LunarLanderContinuous-v3"])
@pytest.mark.parametrize("with_outputs", [True, False])
def test_both_ways_give_the_same_values_and_types(url, closed_later, id, with_outputs):
    (offered,) = (spec["outputs"] for spec in lucidgym.list_envs(url) if spec["id"] == id)
    outputs = [output["name"] for output in offered if with_outputs and len(output["shape"]) < 2]
    env = closed_later(lucidgym.make(id, url, outputs=outputs, max_episode_steps=90))
    frames, decode = [], env._decode_step
    env._decode_step = lambda frame: frames.append(bytes(frame)) or decode(frame)
    env.action_space.seed(0)
    env.reset(seed=0)
    layouts = set()
    # Past the point where ids begin again.
    for _ in range(300):
        step = env.step(env.action_space.sample())
        plain = read_step(msgpack.unpackb(frames[-1])["result"], env._batch.labels)
        assert data_equivalence(step, plain, exact=True)
        assert step[0].flags.owndata
        layouts.add(decode.__self__._layout)
        if step[2] or step[3]:
            with pytest.raises(lucidgym.ResetNeeded):
                env.step(env.action_space.sample())
            env.reset()
    assert len(layouts - {None}) == 1
