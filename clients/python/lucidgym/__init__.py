"""Gymnasium environments, real and imagined, from a Lucid Gym server."""

from .catalogue import explain, list_envs
from .env import RemoteEnv, make
from .errors import ConnectionLost, InvalidRequest, LucidError, ReplyTimeout, ResetNeeded
from .perceiver import Perceiver, VectorPerceiver, perceive, perceive_vec
from .policy import load_policy
from .results import Rollout
from .vector import RemoteVectorEnv, make_vec

__all__ = [
    "ConnectionLost",
    "InvalidRequest",
    "LucidError",
    "Perceiver",
    "RemoteEnv",
    "RemoteVectorEnv",
    "ReplyTimeout",
    "ResetNeeded",
    "Rollout",
    "VectorPerceiver",
    "explain",
    "list_envs",
    "load_policy",
    "make",
    "make_vec",
    "perceive",
    "perceive_vec",
]
