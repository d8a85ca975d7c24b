"""One connection to a server: a request, then its reply."""

import contextlib
import itertools
import numbers
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import msgpack  # type: ignore[import-untyped]

from .errors import ConnectionLost, ReplyTimeout, invalid, refusal
from .handshake import Authority, shown
from .message_reader import Message
from .private_server import server_for
from .tokens import concealed, token_to_send
from .transport import Transport

PROTOCOL_VERSION = 1
DEFAULT_TIMEOUT = 120.0
#: One request is under way at a time, so its id can stay within one byte, and its reply keeps one layout.
_SHORT_IDS = 2**7

#: From a frame to its reply.
Decode = Callable[[Any], Any]
unpack: Decode = msgpack.unpackb


class Connection:
    """Threads may share one. `timeout` is in seconds, for connecting and for each reply; None waits for ever."""

    def __init__(
        self, url: str | None, timeout: float | None, token: str | None = None, ca: Authority | None = None
    ) -> None:
        if timeout is not None and not (isinstance(timeout, numbers.Real) and 0 < timeout <= threading.TIMEOUT_MAX):
            raise invalid("timeout", f"must be a finite number of seconds above 0, or None, not {timeout!r}")
        if not isinstance(url, str | None):
            raise invalid("url", f"must be a string such as 'ws://127.0.0.1:8765', not {type(url).__name__}")
        self._timeout = timeout if isinstance(timeout, int | None) else float(timeout)
        self._server = server_for(url)
        address, secret = self._server.access(self._timeout) if self._server else (str(url), token_to_send(token))
        self.url = shown(address)
        self._transport = Transport(address, self._timeout, secret, ca)
        #: The keywords that give another such connection. They hold no token, and no address of a private server.
        self.arguments: dict[str, Any] = {"url": url, "timeout": self._timeout}
        if self._server is None and token is not None:
            self.arguments["token"] = concealed(token)
        if ca is not None:
            self.arguments["ca"] = os.path.abspath(ca)
        #: The handles of environments that are open.
        self.handles: set[int] = set()
        #: Those among them that were garbage-collected. They are closed before the next request.
        self.abandoned: deque[int] = deque()
        self._owner = os.getpid()
        self._lock = threading.Lock()
        self._pack = msgpack.Packer().pack
        self._last_id = 0
        self._long_ids = itertools.count(_SHORT_IDS)
        #: False once a call has timed out or been interrupted, when its reply may or may not be still to come.
        self._in_step = True
        self._message_bytes = float("inf")
        try:
            hello = self.request("hello", protocol=PROTOCOL_VERSION)
            self._message_bytes = hello["limits"]["messageBytes"]
            #: The optional parts of the protocol that the server has.
            self.capabilities: list[str] = hello.get("capabilities", [])
        except BaseException:
            self.close()
            raise

    def request(self, op: str, **fields: Any) -> dict[str, Any]:
        result: dict[str, Any] = self.call({"op": op, **fields})
        return result

    def call(self, request: dict[str, Any], decode: Decode = unpack) -> Any:
        """The result of `request`, to which it adds the id."""
        if os.getpid() != self._owner:
            raise ConnectionLost(
                "disconnected", "this environment belongs to another process: make one in this process"
            )
        with self._lock:
            while self.abandoned:
                handle = self.abandoned.popleft()
                self.handles.discard(handle)
                self._exchange({"op": "close", "env": handle}, unpack)
            return self._exchange(request, decode)

    def release(self, handle: int) -> None:
        """Closes an environment, and the connection with its last one."""
        self.handles.discard(handle)
        if not self.handles.difference(self.abandoned.copy()):
            self.close()
            return
        with contextlib.suppress(ConnectionLost):
            self.request("close", env=handle)

    def close(self) -> None:
        if os.getpid() == self._owner:
            self._transport.close()
            self._server = None

    def _exchange(self, request: dict[str, Any], decode: Decode) -> Any:
        fate = "It was not sent, since the server is still on an earlier request"
        try:
            timeout = self._timeout if self._in_step else self._catch_up()
            fate = "The server may still carry it out"
            request["id"] = id = self._last_id = (self._last_id + 1) % _SHORT_IDS
            frame = self._pack(request)
            # The server could only answer an oversized frame by closing the connection.
            if len(frame) > self._message_bytes:
                problem = f"allows {self._message_bytes} bytes in one request, and this needs {len(frame)}"
                raise refusal("limit_exceeded", f"the limit messageBytes {problem}: use fewer rows or steps")
            self._in_step = False
            reply = self._read(self._transport.exchange(frame, timeout), decode)
        except EOFError as error:
            problem = f"the connection to {self.url} has ended, and its environments with it: {error}"
            raise ConnectionLost("disconnected", problem) from error
        except TimeoutError:
            raise ReplyTimeout("timeout", f"no reply to {request['op']} within {self._timeout} s. {fate}") from None
        # The id is None where the request was too broken to yield it.
        if reply["id"] != id and reply["id"] is not None:
            raise self._foreign()
        self._in_step = True
        if "error" in reply:
            raise refusal(reply["error"]["code"], reply["error"]["message"], reply["error"].get("field"))
        return reply["result"]

    def _catch_up(self) -> float | None:
        """Throws away every reply up to that of a new hello, which changes nothing. Gives the seconds that are left."""
        began = time.monotonic()

        def left() -> float | None:
            return None if self._timeout is None else max(0, began + self._timeout - time.monotonic())

        self._transport.flush(left())
        id = next(self._long_ids)
        frame = self._pack({"id": id, "op": "hello", "protocol": PROTOCOL_VERSION})
        while self._read(self._transport.exchange(frame, left()), unpack)["id"] != id:
            frame = None
        self._in_step = True
        return left()

    def _read(self, frame: Message, decode: Decode) -> dict[str, Any]:
        try:
            reply = decode(frame)
        except (LookupError, TypeError, ValueError):
            raise self._foreign() from None
        if isinstance(reply, dict) and "id" in reply and ("result" in reply or "error" in reply):
            return reply
        raise self._foreign()

    def _foreign(self) -> ConnectionLost:
        self.close()
        return ConnectionLost("disconnected", f"{self.url} does not speak the Lucid Gym protocol")
