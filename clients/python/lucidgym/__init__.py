"""Gymnasium environments, real and imagined, from a Lucid Gym server."""

from .catalogue import explain, list_envs
from .comparison import Comparison, Episode, compare
from .env import RemoteEnv, make
from .errors import ConnectionLost, InvalidRequest, LucidError, ReplyTimeout, ResetNeeded
from .forecast import Forecast, Scores
from .perceiver import Perceiver, VectorPerceiver, perceive, perceive_vec
from .policy import load_policy
from .remote_policy import RemotePolicy, served_policy
from .results import Rollout
from .vector import RemoteVectorEnv, make_vec

__all__ = [
    "Comparison",
    "ConnectionLost",
    "Episode",
    "Forecast",
    "InvalidRequest",
    "LucidError",
    "Perceiver",
    "RemoteEnv",
    "RemotePolicy",
    "RemoteVectorEnv",
    "ReplyTimeout",
    "ResetNeeded",
    "Rollout",
    "Scores",
    "VectorPerceiver",
    "compare",
    "explain",
    "list_envs",
    "load_policy",
    "make",
    "make_vec",
    "perceive",
    "perceive_vec",
    "served_policy",
]
