"""Frames to a server and back, within a time-out. A call that is interrupted leaves no frame half sent."""

import contextlib
import os
import socket
import threading
import traceback
import weakref

from websockets.exceptions import ConnectionClosed

from .handshake import Authority, open_socket

#: A frame up to this size fits an empty socket's buffer, so sending it is one system call that does not wait.
_SMALL_FRAME = 2**15
#: The server's kernel answers TCP's probes, so in a minute they find a dead machine, and they spare a busy server.
_PROBES = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 6}


def _drop(sock: socket.socket, owner: int) -> None:
    """Ends a connection without a farewell. A finalizer must not wait, and a fork must not end its parent's."""
    if os.getpid() == owner:
        with contextlib.suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)


class Transport:
    """For one thread at a time, though any may close it. It raises `TimeoutError` and `ConnectionClosed`."""

    def __init__(self, url: str, timeout: float | None, token: str = "", ca: Authority | None = None) -> None:
        self._exit = contextlib.ExitStack()
        self._socket = open_socket(url, timeout, token, ca, self._exit)
        self._sender: threading.Thread | None = None
        sock = self._socket.socket
        self._drop = weakref.finalize(self, _drop, sock, os.getpid())
        # The server may have gone already, which the first exchange reports.
        with contextlib.suppress(OSError):
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
            for name, value in _PROBES.items():
                if hasattr(socket, name):
                    sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

    def exchange(self, frame: bytes | None, timeout: float | None) -> bytes | str:
        """Sends `frame`, if there is one, and gives the next frame that comes. After a failure, `flush` comes first."""
        try:
            if frame is not None and len(frame) <= _SMALL_FRAME:
                self._socket.send(frame)
            elif frame is not None:
                # A send cannot time out or be taken up again, so a thread sees it through whatever becomes of the call.
                self._sender = threading.Thread(target=self._send, args=(frame,), daemon=True)
                self._sender.start()
            return self._socket.recv(timeout)
        except BaseException as error:
            # An interrupt can catch websockets with a lock taken, which the traceback would hold, or with a flag set.
            traceback.clear_frames(error.__traceback__)
            self._socket.recv_messages.get_in_progress = False
            raise

    def flush(self, timeout: float | None) -> None:
        """Waits until the last frame has been sent."""
        if self._sender and self._sender.is_alive():
            self._sender.join(timeout)
            if self._sender.is_alive():
                raise TimeoutError

    def close(self) -> None:
        if self._sender and self._sender.is_alive():
            self._drop()
        self._exit.close()

    def _send(self, frame: bytes) -> None:
        # Whoever waits for the reply learns of the end too.
        with contextlib.suppress(ConnectionClosed):
            self._socket.send(frame)
