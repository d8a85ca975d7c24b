"""A wrapper that lets any policy act, and keeps the state in a proved set. docs/shield.md is its manual."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from .errors import ResetNeeded, invalid
from .own_spaces import OwnSpaces, load_spaces
from .policy import load_policy
from .shield_bounds import Interval
from .shield_proof import ProvedSet, load_proved_set
from .values import Array, choice_counts

_OUTSIDE = "the state is outside the proved set"
_CONTRADICTED = "the environment took a step that the proof's model rules out"


class Shield(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Takes the proved agent's action in place of any after which the state could be outside the proved set.

    `proof` is the folder that `lucidgym verify --out` wrote. `info["shield"]` holds `covered`, which says whether the
    proof holds from the new state. After a step it also holds `intervened`, and the `action` that was taken. Where the
    proof does not hold, the agent acts and nothing is guaranteed.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], proof: str | os.PathLike[str]) -> None:
        if not isinstance(env, gymnasium.Env):
            raise invalid("env", f"must be a gymnasium.Env, not {type(env).__name__}: shield each of a vector's own")
        gymnasium.utils.RecordConstructorArgs.__init__(self, proof=os.fspath(proof))
        gymnasium.Wrapper.__init__(self, env)
        self._proved = load_proved_set(Path(proof))
        self._agent = load_policy(proof)
        self._spaces = OwnSpaces(env.observation_space, env.action_space)
        learned = load_spaces(Path(proof))
        _require_same_spaces(self._spaces, learned, self._proved, proof)
        self._agent_takes_own_spaces = learned is not None
        actions = self._spaces.action
        self._action_bounds: list[Interval] = list(zip(actions.low.tolist(), actions.high.tolist(), strict=True))
        self._observation: Array | None = None
        self._states: list[Interval] = []
        #: Why the proof does not hold from the present state. None where it does.
        self._gap: str | None = _OUTSIDE
        #: For how many steps in a row the state has surely been outside the ellipsoid.
        self._steps_outside = 0
        self._has_ended = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._has_ended = False
        self._observe(observation, begins=True)
        return observation, {**info, "shield": {"covered": self._gap is None}}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        taken, intervened, expected = self._decide(action)
        observation, reward, terminated, truncated, info = self.env.step(taken)
        # An environment that resets itself begins an episode in the step after an ending.
        begins, self._has_ended = self._has_ended, bool(terminated or truncated)
        self._observe(observation, begins, expected)
        report = {"covered": self._gap is None, "intervened": intervened, "action": taken}
        return observation, reward, terminated, truncated, {**info, "shield": report}

    def allows(self, action: Any) -> bool:
        """Whether `step` would take this action now. Nothing moves."""
        return not self._decide(action)[1]

    def _decide(self, action: Any) -> tuple[Any, bool, list[Interval] | None]:
        """The action to take, whether that is another than `action`, and the box that holds the next state."""
        if self._observation is None:
            raise ResetNeeded("reset_needed", "the shield has seen no state yet: call its reset() first")
        given = self._flat(action)
        proposed = self._within_space(given)
        if proposed is not None and self._gap is None:
            expected = self._successors(proposed)
            if expected and self._proved.squared_radii(expected)[1] <= 1:
                clipped = action if proposed == given else self._spaces.action.unflatten(np.array(proposed))
                return clipped, False, expected
        own = self._agents_action(self._observation)
        flat = self._flat(own)
        same = proposed is not None and np.array_equal(np.array(proposed, np.float32), np.array(flat, np.float32))
        return own, not same, self._successors(flat)

    def _flat(self, action: Any) -> list[float]:
        flat = self._spaces.action.flatten(action)
        if flat.ndim != 1:
            raise invalid("action", f"must be one action of {self.action_space}, not a batch of {flat.shape[:-1]}")
        return list(flat.tolist())

    def _within_space(self, action: Sequence[float]) -> list[float] | None:
        """A continuous action is clipped. None for one that is not finite, or is none of the choices."""
        if not all(map(math.isfinite, action)):
            return None
        clipped = [min(max(value, low), high) for value, (low, high) in zip(action, self._action_bounds, strict=True)]
        is_no_choice = self._spaces.action.counts and (clipped != action or any(value % 1 for value in action))
        return None if is_no_choice else clipped

    def _successors(self, action: Sequence[float]) -> list[Interval] | None:
        if self._spaces.action.counts:
            action = [value - start for value, (start, _) in zip(action, self._action_bounds, strict=True)]
        return self._proved.successors(self._states, action)

    def _agents_action(self, observation: Array) -> Any:
        if not self._agent_takes_own_spaces:
            return self._spaces.action.from_wire(self._agent(observation))
        return self._agent(self._spaces.observation.unflatten(observation, np.ones(len(observation), np.bool_)))

    def _observe(self, observation: Any, begins: bool, expected: Sequence[Interval] | None = None) -> None:
        self._observation = self._spaces.observation.flatten(observation)
        values = self._observation.tolist()
        before = None if begins else self._gap
        if all(map(math.isfinite, values)):
            self._states = self._proved.states_of(values)
            self._gap = self._gap_now(begins, expected)
        else:
            self._gap = _CONTRADICTED
        if self._gap not in (None, before):
            until = "for the rest of the episode" if self._gap == _CONTRADICTED else "until the state is back in it"
            warnings.warn(f"{self._gap}, so nothing is guaranteed: the proved agent acts {until}", stacklevel=3)

    def _gap_now(self, begins: bool, expected: Sequence[Interval] | None) -> str | None:
        """A state is covered if it is surely in the ellipsoid, or by induction from one that was."""
        if not begins and (self._gap == _CONTRADICTED or (expected and not _overlap(self._states, expected))):
            return _CONTRADICTED
        least, most = self._proved.squared_radii(self._states)
        self._steps_outside = self._steps_outside + 1 if least > 1 else 0
        if most <= 1:
            return None
        if begins or self._gap:
            return _OUTSIDE
        as_proved = self._steps_outside < self._proved.returns and _overlap(self._states, self._proved.limits)
        return None if as_proved else _CONTRADICTED


def _overlap(first: Sequence[Interval], second: Sequence[Interval]) -> bool:
    return all(low <= most and least <= high for (low, high), (least, most) in zip(first, second, strict=True))


def _has_bounds(low: Array, high: Array, space: Mapping[str, Any], open_is_any: bool) -> bool:
    """Whether these are the bounds of a model's box, to within float32's rounding."""
    if len(low) != len(space["low"]):
        return False
    given, stored = np.concatenate([low, high]), np.array([*space["low"], *space["high"]], np.float64)
    agrees_if_open = open_is_any or np.isinf(given)
    return bool(np.where(np.isnan(stored), agrees_if_open, np.isclose(given, stored, rtol=1e-6, atol=0)).all())


def _require_same_spaces(
    spaces: OwnSpaces, learned: OwnSpaces | None, proved: ProvedSet, folder: str | os.PathLike[str]
) -> None:
    observations, actions = spaces.observation, spaces.action
    wanted: dict[str, Any] = {"observation": proved.observation_space, "action": proved.action_space}
    fits = {
        "observation": _has_bounds(observations.low, observations.high, proved.observation_space, open_is_any=True),
        "action": actions.counts == choice_counts(proved.action_space)
        and (bool(actions.counts) or _has_bounds(actions.low, actions.high, proved.action_space, open_is_any=False)),
    }
    for kind in wanted:
        if learned:
            wanted[kind] = getattr(learned, kind).space
            fits[kind] &= spaces.stored_spaces()[f"{kind}Space"] == learned.stored_spaces()[f"{kind}Space"]
        if not fits[kind]:
            other = f"is {getattr(spaces, kind).space}, and the proof in {folder} was made for {wanted[kind]}"
            raise invalid(f"{kind}_space", other)
