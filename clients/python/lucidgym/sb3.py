"""A batch on a server, as a Stable-Baselines3 `VecEnv` that behaves as a `DummyVecEnv` of `Monitor`s does."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from .errors import invalid, refusal
from .results import Info
from .values import Array, write_number
from .vector import RemoteVectorEnv, make_vec

try:
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices
except ModuleNotFoundError as error:
    advice = "lucidgym.sb3 needs Stable-Baselines3: install it with `pip install stable-baselines3`"
    raise ModuleNotFoundError(f"{advice} ({error})", name=error.name) from error

_FINAL = ("final_obs", "final_info")


def _by_row(infos: Info) -> list[Info]:
    """A vector environment's infos, as a single one gives each. Empty where there are no outputs."""
    columns = {
        key: _by_row(value) if isinstance(value, dict) else list(value) if value.ndim > 2 else value.tolist()
        for key, value in infos.items()
        if f"_{key}" in infos and key not in _FINAL
    }
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


class RemoteVecEnv(VecEnv):
    """Made by `make_vec_env`. A step of all the rows is one round trip."""

    def __init__(self, vector: RemoteVectorEnv, render_mode: str | None) -> None:
        #: The Gymnasium vector environment underneath, with `snapshot`, `imagine`, `forecast` and the like.
        self.vector = vector
        self.render_mode = render_mode
        super().__init__(vector.num_envs, vector.single_observation_space, vector.single_action_space)
        if "render_fps" in vector.metadata:
            self.metadata["render_fps"] = vector.metadata["render_fps"]
        self._started = False
        self._actions: Array | None = None
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._began = time.time()

    def reset(self) -> Array:
        """Uses up the seeds of `seed` and the options of `set_options`."""
        if len(self._options) != self.num_envs:
            raise invalid("options", f"must be a dict, or one for each of {self.num_envs} rows")
        # A request has one set of options, so the rows that share a set are reset together.
        masks: defaultdict[int, Array] = defaultdict(lambda: np.zeros(self.num_envs, np.bool_))
        for row, options in enumerate(self._options):
            masks[id(options) if options else 0][row] = True
        if len(masks) > 1 and not self._started:
            # The server takes a mask only once every row has been reset.
            self.vector.reset()
        for mask in masks.values():
            rows = np.flatnonzero(mask).tolist()
            options = {**(self._options[rows[0]] or {}), "reset_mask": mask}
            observations, infos = self.vector.reset(seed=self._seeds, options=options)
            fresh = self._infos(infos)
            for row in rows:
                self.reset_infos[row] = fresh[row]
        self._started = True
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[Info]]:
        observations, rewards, terminated, truncated, batched = self.vector.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        dones, infos = terminated | truncated, self._infos(batched)
        if dones.any():
            finals = self._infos(batched["final_info"])
            for row in np.flatnonzero(dones).tolist():
                self.reset_infos[row], infos[row] = infos[row], finals[row]
                infos[row].update(terminal_observation=batched["final_obs"][row], episode=self._finish_episode(row))
        # An episode that ends by itself on the time limit's last step has no future to bootstrap from.
        for info, timed_out in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = timed_out
        return observations, rewards.astype(np.float32), dones, infos

    def get_images(self) -> Sequence[Array | None]:
        return [self.vector.draw(row=row) if self.render_mode else None for row in range(self.num_envs)]

    def close(self) -> None:
        self.vector.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The rows are alike, so each has the same value."""
        owner = self if attr_name in ("observation_space", "action_space", "render_mode") else self.vector
        return [getattr(owner, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise refusal("unsupported", f"{attr_name} cannot be set on a server's rows: give settings to make_vec_env")

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        if method_name == "render":
            return [self.vector.draw(row=row) if self.render_mode else None for row in self._get_indices(indices)]
        problem = f"{method_name} cannot be called on a server's rows one by one"
        raise refusal("unsupported", f"{problem}: the attribute `vector` has the calls for the whole batch")

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """It does the work of `Monitor`, which is what Stable-Baselines3 asks about before it reads `episode`."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def __reduce__(self) -> tuple[Any, ...]:
        """It pickles as its settings, and the seeds and options of its next reset."""
        return type(self), (self.vector, self.render_mode), {"_seeds": self._seeds, "_options": self._options}

    def _infos(self, batched: Info) -> list[Info]:
        return _by_row(batched) or [{} for _ in range(self.num_envs)]

    def _finish_episode(self, row: int) -> Info:
        seconds = round(time.time() - self._began, 6)
        statistics = {"r": round(float(self._returns[row]), 6), "l": int(self._lengths[row]), "t": seconds}
        self._returns[row], self._lengths[row] = 0, 0
        return statistics


def make_vec_env(
    id: str, n_envs: int = 1, url: str | None = None, *, seed: int | None = None, **kwargs: Any
) -> RemoteVecEnv:
    """Like Stable-Baselines3's `make_vec_env`. The first reset gives row i `seed + i`.

    Other keywords are those of `lucidgym.make`. `render_mode` is "rgb_array" by default, if the environment can render.
    """
    if "autoreset_mode" in kwargs:
        raise invalid("autoreset_mode", "cannot be chosen: Stable-Baselines3 always resets on the same step")
    first = None if seed is None else write_number(seed, "seed")
    if not (first is None or (isinstance(first, int) and first >= 0)):
        raise invalid("seed", f"must be a whole number from 0 up, or None, not {seed!r}")
    vector = make_vec(id, n_envs, url, autoreset_mode=AutoresetMode.SAME_STEP, **kwargs)
    envs = RemoteVecEnv(vector, kwargs.get("render_mode", "rgb_array" if vector.metadata["render_modes"] else None))
    if first is not None:
        envs.seed(first)
        envs.action_space.seed(first)
    return envs
