"""World models and agents from Gymnasium environments and recordings, and the client of a Lucid Gym server."""

from importlib import import_module
from typing import TYPE_CHECKING

from .catalogue import explain, list_envs
from .comparison import Comparison, Episode, compare
from .env import RemoteEnv, make
from .errors import ConnectionLost, InvalidRequest, LucidError, ReplyTimeout, ResetNeeded
from .fitting import fit
from .forecast import Forecast, Scores
from .host import Host
from .learning import learn
from .perceiver import Perceiver, VectorPerceiver, perceive, perceive_vec
from .policy import load_policy
from .recording import RecordLog, RecordVectorLog
from .registration import register_envs
from .remote_policy import RemotePolicy, served_policy
from .results import Rollout
from .run import Estimate, Run, load
from .shield import Shield
from .vector import RemoteVectorEnv, make_vec

__all__ = [
    "Comparison",
    "ConnectionLost",
    "Episode",
    "Estimate",
    "Forecast",
    "Host",
    "InvalidRequest",
    "LucidError",
    "Perceiver",
    "RecordLog",
    "RecordVectorLog",
    "RemoteEnv",
    "RemotePolicy",
    "RemoteVectorEnv",
    "ReplyTimeout",
    "ResetNeeded",
    "Rollout",
    "Run",
    "Scores",
    "Shield",
    "VectorPerceiver",
    "compare",
    "explain",
    "fit",
    "learn",
    "list_envs",
    "load",
    "load_policy",
    "make",
    "make_vec",
    "perceive",
    "perceive_vec",
    "served_policy",
]

register_envs()

if TYPE_CHECKING:
    from . import sb3 as sb3
else:

    def __getattr__(name: str) -> object:
        """Loads `lucidgym.sb3` on first use, since it needs Stable-Baselines3 and PyTorch."""
        if name == "sb3":
            return import_module(".sb3", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
