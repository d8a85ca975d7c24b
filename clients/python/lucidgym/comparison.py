"""Plays a real episode, and then its dream from the same start with the same actions. The server scores them."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .agent_memory import Remembering
from .batch import Batch
from .connection import DEFAULT_TIMEOUT, Connection
from .env import RemoteEnv
from .errors import invalid, refusal
from .forecast import Forecast
from .handshake import Authority
from .remote_policy import RemotePolicy
from .results import Rollout
from .values import Array, numeric_array, read_array, write_array, write_keywords, write_named, write_number
from .view import View

Spec = dict[str, Any]
_OUTPUTS = ("latent", "scene", "ending")


@dataclass(frozen=True)
class Episode:
    #: [length, observation], after each step.
    observations: Array
    #: Each variable after each step, in SI units.
    latent: dict[str, Array]
    rewards: Array
    total_reward: float
    length: int
    #: The ending's own name where the environment has one, or else "terminated" or "truncated". None if it went on.
    ending: str | None


@dataclass(frozen=True)
class Comparison:
    """`print` gives a summary."""

    #: The dream's id.
    dream: str
    start: Array
    #: Those that the real episode took.
    actions: Array
    real: Episode
    #: One draw of the dream. It stops at its own ending, or when the actions run out.
    imagined: Episode
    #: From the start, for every real step, in observation units.
    forecast: Forecast
    #: The steps that `error` and `coverage` cover: the argument, or the real length if that is less.
    horizon: int
    #: By variable: the root mean square of the forecast's mean less the real value, in SI `units`.
    error: dict[str, float]
    #: By variable: the share of steps on which the real value lay inside the band.
    coverage: dict[str, float]
    units: dict[str, str]

    def __str__(self) -> str:
        width = max(map(len, self.error))
        lines = [
            f"{name}: return {episode.total_reward:.1f} in {episode.length} steps, {episode.ending or 'not ended'}"
            for name, episode in (("real", self.real), (self.dream, self.imagined))
        ]
        lines.append(f"The forecast of the first {self.horizon} steps:")
        for name, error in self.error.items():
            inside = f"{self.coverage[name]:4.0%} inside the band"
            lines.append(f"  {name:{width}}  {inside}, error {error:.2g} {self.units[name]}".rstrip())
        return "\n".join(lines)


def compare(
    id: str,
    url: str | None = None,
    *,
    seed: int = 0,
    dream: str | None = None,
    policy: Callable[[Array], Any] | Literal["random"] | None = None,
    actions: Any = None,
    steps: int | None = None,
    level: float = 0.9,
    horizon: int = 30,
    what_if: Mapping[str, float] | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    token: str | None = None,
    ca: Authority | None = None,
    **settings: Any,
) -> Comparison:
    """Plays one episode of the real environment `id`, for at most `steps`, and then the same actions in its dream.

    It plays `actions`, or else `policy`: by default the dream's agent, or "random" if it has none. `what_if` is for the
    dream. The real environment has the settings of a named `dream`. Other keyword arguments change them for the real
    one alone, so the model may be wrong about them.
    Errors cover the first `horizon` steps, since unstable motion diverges from any model in the end.
    """
    seed, horizon = _whole(seed, "seed", 0), _whole(horizon, "horizon", 1)
    steps = None if steps is None else _whole(steps, "steps", 1)
    if policy is not None and actions is not None:
        raise invalid("policy", "does not go with actions: give one or the other")
    if not (policy is None or callable(policy) or (isinstance(policy, str) and policy == "random")):
        raise invalid("policy", f"must be a function or 'random', not {policy!r}")

    # Closing the connection frees both environments.
    with closing(Connection(url, timeout, token, ca)) as connection:
        if "compare" not in connection.capabilities:
            raise refusal("unsupported", "the server lacks the compare capability that scores episodes: upgrade it")
        specs = {spec["id"]: spec for spec in connection.request("list")["envs"]}
        if specs.get(id, {}).get("kind") == "dream":
            raise invalid("id", f"must name a real environment, not {id}: give that as dream")
        fitted = specs.get(dream, {}).get("settings", {})
        shared = {key: value for key, value in fitted.items() if key in specs.get(id, {}).get("settings", {})}
        source = _make(connection, id, specs, settings={**shared, **write_keywords(settings)})
        name = _dream_for(source.spec, dream, specs)
        changes = {"whatIf": write_named(what_if, "whatIf"), "maxEpisodeSteps": source.spec["maxEpisodeSteps"]}
        real, imagined = RemoteEnv(source), RemoteEnv(_make(connection, name, specs, **changes))

        if actions is None:
            if policy is None and "act" in specs[name]["capabilities"]:
                policy = RemotePolicy(connection, specs[name])
            actions = _chosen_actions(real, policy if callable(policy) else None, seed, steps)
        # The seed repeats a policy's episode exactly, so it is recorded in one piece here.
        start, info = real.reset(seed=seed)
        offered = _by_step(actions, real)[:steps]
        played = _episode(real.rollout(offered))
        taken, horizon = offered[: played.length].copy(), min(horizon, played.length)

        scene = list(info["scene"].values()) if "scene" in info else None
        imagined.reset(seed=seed, options={"state": start, "scene": scene})
        forecast = imagined.forecast(taken, level)
        states = {key: np.append(value, played.latent[key][:horizon]) for key, value in info["latent"].items()}
        error, coverage = _score(connection, name, states, imagined.forecast(taken[:horizon], level, latent=True))
        dream_episode = _episode(imagined.rollout(taken))
        return Comparison(
            name, start, taken, played, dream_episode, forecast, horizon, error, coverage, _units(source.spec)
        )


def _whole(value: Any, field: str, least: int) -> int:
    number = write_number(value, field)
    if not isinstance(number, int) or number < least:
        raise invalid(field, f"must be a whole number from {least} up, not {value!r}")
    return number


def _make(connection: Connection, id: str, specs: Mapping[str, Spec], **fields: Any) -> Batch:
    outputs = [output["name"] for output in specs.get(id, {}).get("outputs", ()) if output["name"] in _OUTPUTS]
    made = connection.request("make", name=id, autoreset="disabled", outputs=outputs, **fields)
    return Batch(connection, made, View("state", None), outputs)


def _units(spec: Spec) -> dict[str, str]:
    labels = next(output["labels"] for output in spec["outputs"] if output["name"] == "latent")
    return {label["name"]: label["unit"] for label in labels if not label.get("hidden")}


def _dream_for(real: Spec, given: str | None, specs: Mapping[str, Spec]) -> str:
    def form(spec: Spec) -> object:
        return spec["actionSpace"], len(spec["observationSpace"]["low"]), list(_units(spec).items())

    dreams = [id for id, spec in specs.items() if spec["kind"] == "dream"]
    name = f"dream/{real['id']}" if given is None else given
    if name not in dreams:
        raise refusal("unknown_env", f"the server has no dream {name}: it has {', '.join(dreams) or 'none'}", "dream")
    fitting = [id for id in dreams if form(specs[id]) == form(real)]
    if name in fitting:
        return name
    # A setting such as `continuous` makes a variant with other spaces, which has a dream of its own.
    if given is None and fitting:
        return fitting[0]
    raise invalid("dream", f"names {name}, which has other variables or actions than {real['id']}")


def _chosen_actions(env: RemoteEnv, policy: Callable[[Array], Any] | None, seed: int, steps: int | None) -> list[Array]:
    """Plays an episode, at random if there is no policy."""
    # The episode's own seed would give random actions the same stream as its start.
    env.action_space.seed(seed + 1)
    observation, _ = env.reset(seed=seed)
    if isinstance(policy, Remembering):
        policy.reset()
    actions: list[Array] = []
    ended = False
    while not ended and len(actions) != steps:
        action = env.action_space.sample() if policy is None else policy(observation)
        observation, _, terminated, truncated, _ = env.step(action)
        actions.append(numeric_array(action, "actions").flatten())
        ended = terminated or truncated
    return actions


def _by_step(actions: Any, env: RemoteEnv) -> Array:
    given, action = numeric_array(actions, "actions"), env.action_space.shape or ()
    if given.ndim == 0 or given.size == 0 or given[0].size != np.prod(action):
        axes = ", ".join(["steps", *map(str, action)])
        raise invalid("actions", f"must have the shape [{axes}] with 1 step or more, not {list(given.shape)}")
    return given.reshape(len(given), *action)


def _episode(rollout: Rollout) -> Episode:
    ending = "truncated" if rollout.truncated[-1] else None
    if rollout.terminated[-1]:
        ending = rollout.info["ending"][-1] if "ending" in rollout.info else "terminated"
    total = float(rollout.rewards.sum())
    return Episode(rollout.observations, rollout.info["latent"], rollout.rewards, total, rollout.length, ending)


def _score(connection: Connection, dream: str, states: dict[str, Array], forecast: Forecast) -> list[dict[str, float]]:
    """The server's `error` and `coverage` of a latent forecast, by variable. `states` include the start."""
    arrays = {"real": np.column_stack(list(states.values())), **forecast._asdict()}
    score = connection.request("compare", name=dream, **{key: write_array(each, key) for key, each in arrays.items()})
    return [dict(zip(states, read_array(score[key]).tolist(), strict=True)) for key in ("error", "coverage")]
