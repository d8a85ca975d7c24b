"""One WebSocket to a server: a request, then its reply."""

import contextlib
import ipaddress
import os
import socket
import threading
import time
import weakref
from collections import deque
from typing import Any
from urllib.parse import urlsplit

import msgpack  # type: ignore[import-untyped]
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import connect

from .errors import ConnectionLost, ReplyTimeout, invalid, refusal
from .private_server import private_server

PROTOCOL_VERSION = 1
DEFAULT_TIMEOUT = 120.0
_ID_COUNT = 2**32
_CLOSE_TIMEOUT = 1.0


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _drop(sock: socket.socket, owner: int) -> None:
    """Ends a connection that was never closed. A finalizer must not wait, and a fork must not end its parent's."""
    if os.getpid() == owner:
        with contextlib.suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)


class Connection:
    """Threads may share one. `timeout` is in seconds, for connecting and for each reply; None waits for ever."""

    def __init__(self, url: str | None, timeout: float | None) -> None:
        if timeout is not None and not 0 < timeout <= threading.TIMEOUT_MAX:
            raise invalid("timeout", f"must be a finite number of seconds above 0, or None, not {timeout}")
        #: What the caller gave: None stands for the private server, whose address means nothing to another process.
        self.given_url = url
        self.url = private_server.url(timeout) if url is None else url
        self.timeout = timeout
        #: The handles of environments that are open.
        self.handles: set[int] = set()
        #: Those among them that were garbage-collected. They are closed before the next request.
        self.abandoned: deque[int] = deque()
        self._owner = os.getpid()
        self._lock = threading.Lock()
        self._packer = msgpack.Packer()
        self._last_sent = self._last_answered = 0
        self._message_bytes = float("inf")
        self._exit = contextlib.ExitStack()
        try:
            self._socket = self._exit.enter_context(
                connect(
                    self.url,
                    compression=None,
                    proxy=None if _is_loopback(self.url) else True,
                    open_timeout=timeout,
                    close_timeout=_CLOSE_TIMEOUT,
                    # A server in a long rollout answers no pings, and it bounds its own replies.
                    ping_interval=None,
                    max_size=None,
                )
            )
        except (OSError, ValueError, WebSocketException) as error:
            advice = "Check the address, or start a server with `lucidgym serve`"
            raise ConnectionLost("unreachable", f"cannot connect to {self.url}: {error}. {advice}") from error
        weakref.finalize(self, _drop, self._socket.socket, self._owner)
        try:
            self._message_bytes = self.request("hello", protocol=PROTOCOL_VERSION)["limits"]["messageBytes"]
        except BaseException:
            self.close()
            raise

    def request(self, op: str, **fields: Any) -> dict[str, Any]:
        if os.getpid() != self._owner:
            raise ConnectionLost(
                "disconnected", "this environment belongs to another process: make one in this process"
            )
        with self._lock:
            while self.abandoned:
                handle = self.abandoned.popleft()
                self.handles.discard(handle)
                self._exchange({"op": "close", "env": handle})
            return self._exchange({"op": op, **fields})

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
            self._exit.close()

    def _exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        request["id"] = (self._last_sent + 1) % _ID_COUNT
        frame = self._packer.pack(request)
        # The server could only answer an oversized frame by closing the connection.
        if len(frame) > self._message_bytes:
            problem = f"allows {self._message_bytes} bytes in one request, and this needs {len(frame)}"
            raise refusal("limit_exceeded", f"the limit messageBytes {problem}: use fewer rows or steps")
        self._last_sent = request["id"]
        try:
            self._socket.send(frame)
            reply = self._await_reply()
        except ConnectionClosed as error:
            problem = f"the connection to {self.url} has ended, and its environments with it: {error}"
            raise ConnectionLost("disconnected", problem) from error
        except TimeoutError:
            problem = f"no reply to {request['op']} within {self.timeout} s. The server may still carry it out"
            raise ReplyTimeout("timeout", problem) from None
        if "error" in reply:
            raise refusal(reply["error"]["code"], reply["error"]["message"], reply["error"].get("field"))
        result: dict[str, Any] = reply["result"]
        return result

    def _await_reply(self) -> dict[str, Any]:
        """Skips the late replies of calls that timed out or were interrupted."""
        deadline = None if self.timeout is None else time.monotonic() + self.timeout
        while True:
            reply = self._read(self._socket.recv(None if deadline is None else max(0, deadline - time.monotonic())))
            # Replies come in order, which places one whose request was too broken to yield its id.
            self._last_answered = (self._last_answered + 1) % _ID_COUNT if reply["id"] is None else reply["id"]
            if self._last_answered == self._last_sent:
                return reply

    def _read(self, frame: bytes | str) -> dict[str, Any]:
        with contextlib.suppress(TypeError, ValueError):
            reply = msgpack.unpackb(frame)
            if isinstance(reply, dict) and "id" in reply and ("result" in reply or "error" in reply):
                return reply
        self.close()
        raise ConnectionLost("disconnected", f"{self.url} does not speak the Lucid Gym protocol")
