"""The built-in environments and their dreams, in Gymnasium's registry."""

import gymnasium

NAMESPACE = "lucidgym"
#: The time limit and the reward threshold of each. They are repeated here so that an import needs no server.
_BUILT_IN = {
    "CartPole-v1": (500, 475.0),
    "LunarLander-v3": (1000, 200.0),
    "LunarLanderContinuous-v3": (1000, 200.0),
}


def register_envs() -> None:
    """A Gymnasium id has at most one slash, so `dream/CartPole-v1` is `lucidgym/dream-CartPole-v1` there."""
    for real, (max_episode_steps, reward_threshold) in _BUILT_IN.items():
        for name in (real, f"dream/{real}"):
            if (id := f"{NAMESPACE}/{name.replace('/', '-')}") not in gymnasium.registry:
                gymnasium.register(
                    id,
                    entry_point="lucidgym.env:make_from_spec",
                    vector_entry_point="lucidgym.vector:make_vec_from_spec",
                    max_episode_steps=max_episode_steps,
                    reward_threshold=reward_threshold,
                    kwargs={"name": name},
                )
