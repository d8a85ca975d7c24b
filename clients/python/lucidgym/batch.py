"""An environment on the server, as a batch of rows. The single and the vector environment both stand on it."""

import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .connection import Connection
from .errors import invalid, refusal
from .results import read_labels
from .values import numeric_array, write_array, write_names, write_number, write_seed, write_settings

#: The protocol's longest time limit, which stands in for none.
_NO_TIME_LIMIT = 2**31 - 1
#: What `info` holds unless the caller chooses, as far as the environment offers it.
_USUAL_OUTPUTS = ("latent", "mode", "unfamiliar")


class Batch:
    """Its methods return the protocol's results as they came."""

    def __init__(self, connection: Connection, made: dict[str, Any], start: dict[str, Any] | None = None) -> None:
        self.connection = connection
        self.spec: dict[str, Any] = made["spec"]
        self.rows: int = made["rows"]
        self.autoreset: str = made["autoreset"]
        self.outputs: list[str] = made["outputs"]
        #: For a dream from `imagine`: what it observed there.
        self.start = start
        self.labels = read_labels(self.spec["outputs"])
        self._handle: int = made["env"]
        self._closed = False
        connection.handles.add(self._handle)
        self._abandon = weakref.finalize(self, connection.abandoned.append, self._handle)

    @classmethod
    def make(
        cls,
        id: str,
        *,
        url: str | None,
        timeout: float | None,
        rows: int,
        autoreset: str,
        outputs: Sequence[str] | None,
        max_episode_steps: int | None,
        render_mode: str | None,
        settings: Mapping[str, Any],
    ) -> "Batch":
        """Makes it on a connection of its own."""
        if render_mode is not None:
            problem = f"render_mode must be None, not {render_mode!r}: this client does not render"
            raise refusal("unsupported", problem, "render_mode")
        limit = None if max_episode_steps is None else write_number(max_episode_steps, "maxEpisodeSteps")
        fields = {
            "name": id,
            "rows": write_number(rows, "rows"),
            "autoreset": autoreset,
            "outputs": write_names(outputs),
            "maxEpisodeSteps": _NO_TIME_LIMIT if limit == -1 else limit,
            "settings": write_settings(settings, "settings"),
        }
        connection = Connection(url, timeout)
        try:
            if outputs is None:
                specs = connection.request("list")["envs"]
                offered = [output["name"] for spec in specs if spec["id"] == id for output in spec["outputs"]]
                fields["outputs"] = [name for name in offered if name in _USUAL_OUTPUTS]
            return cls(connection, connection.request("make", **fields))
        except BaseException:
            connection.close()
            raise

    def reset(self, seed: Any, options: Mapping[str, Any] | None, mask: Any = None) -> dict[str, Any]:
        """`state` and `scene` among the options go to fields of their own. One row's worth serves every row."""
        rest = dict(options or {})
        arrays = {} if mask is None else {"mask": write_array(mask, "mask")}
        for field in ("state", "scene"):
            if (given := rest.pop(field, None)) is not None:
                array = numeric_array(given, field)
                arrays[field] = write_array(np.tile(array, (self.rows, 1)) if array.ndim == 1 else array, field)
        return self._request("reset", seed=write_seed(seed), options=write_settings(rest, "options"), **arrays)

    def step(self, actions: Any) -> dict[str, Any]:
        return self._request("step", actions=write_array(actions, "actions"))

    def rollout(self, actions: Any) -> dict[str, Any]:
        return self._request("rollout", actions=write_array(actions, "actions"))

    def snapshot(self) -> bytes:
        return bytes(self._request("snapshot")["snapshot"])

    def restore(self, snapshot: bytes) -> dict[str, Any]:
        if not isinstance(snapshot, bytes | bytearray | memoryview):
            raise invalid("snapshot", f"must be the bytes that snapshot() returned, not {type(snapshot).__name__}")
        return self._request("restore", snapshot=snapshot)

    def imagine(self, dream: str | None, seed: Any, outputs: Sequence[str] | None) -> "Batch":
        result = self._request("imagine", dream=dream, seed=write_seed(seed), outputs=write_names(outputs))
        return Batch(self.connection, result, start=result)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._abandon.detach()
            self.connection.release(self._handle)

    def _request(self, op: str, **fields: Any) -> dict[str, Any]:
        if self._closed:
            raise refusal("unknown_handle", f"this {self.spec['id']} is closed", "env")
        return self.connection.request(op, env=self._handle, **fields)
