"""The agent that comes with a dream on a server, as a function."""

from typing import Any

import numpy as np

from .connection import DEFAULT_TIMEOUT, Connection
from .errors import invalid
from .handshake import Authority
from .values import numeric_array, read_array, write_array


class RemotePolicy:
    """Maps one observation, or a batch of them, to the greedy action. Each call is one round trip."""

    def __init__(self, connection: Connection, id: str, width: int) -> None:
        self._connection = connection
        self._id = id
        self._width = width

    def __call__(self, observation: Any) -> Any:
        """One observation gives an int, or a float32 vector; a batch gives an array with one such row each."""
        given = numeric_array(observation, "observations")
        if given.ndim not in (1, 2) or given.shape[-1] != self._width:
            shapes = f"[{self._width}] or [rows, {self._width}]"
            raise invalid("observations", f"must have the shape {shapes}, not {list(given.shape)}")
        result = self._connection.request("act", name=self._id, observations=write_array(given, "observations"))
        actions = read_array(result["actions"])
        if actions.ndim == 1:
            return int(actions[0]) if given.ndim == 1 else actions.astype(np.int64)
        return (actions[0] if given.ndim == 1 else actions).astype(np.float32)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> "RemotePolicy":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def served_policy(
    id: str,
    url: str | None = None,
    *,
    timeout: float | None = DEFAULT_TIMEOUT,
    token: str | None = None,
    ca: Authority | None = None,
) -> RemotePolicy:
    """The agent of the dream `id`, on a connection of its own. It is called as the result of `load_policy` is."""
    connection = Connection(url, timeout, token, ca)
    try:
        widths = {spec["id"]: len(spec["observationSpace"]["low"]) for spec in connection.request("list")["envs"]}
        # So that an id without an agent is refused here, and not at the first call.
        connection.request("act", name=id, observations=[0] * widths.get(id, 0))
    except BaseException:
        connection.close()
        raise
    return RemotePolicy(connection, id, widths[id])
