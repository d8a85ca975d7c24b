"""Something that is open on a server: an environment or a perceiver."""

import weakref
from typing import Any

from .connection import Connection, Decode, unpack
from .errors import refusal
from .results import read_labels


class Handle:
    """`made` is the result that opened it. If it is garbage-collected while open, the server's side is freed too."""

    def __init__(self, connection: Connection, made: dict[str, Any]) -> None:
        self.connection = connection
        self.spec: dict[str, Any] = made["spec"]
        self.rows: int = made["rows"]
        self.labels = read_labels(self.spec["outputs"])
        self._handle: int = made["env"]
        self._closed = False
        connection.handles.add(self._handle)
        self._abandon = weakref.finalize(self, connection.abandoned.append, self._handle)

    def request(self, op: str, **fields: Any) -> dict[str, Any]:
        result: dict[str, Any] = self.call({"op": op, **fields})
        return result

    def call(self, request: dict[str, Any], decode: Decode = unpack) -> Any:
        """The result of `request`, to which it adds the handle."""
        if self._closed:
            raise refusal("unknown_handle", f"this {self.spec['id']} is closed", "env")
        request["env"] = self._handle
        return self.connection.call(request, decode)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._abandon.detach()
            self.connection.release(self._handle)
