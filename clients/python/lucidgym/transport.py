"""Frames to a server and back, within a time-out. A call that is interrupted leaves no frame half sent."""

import _thread
import contextlib
import os
import queue
import selectors
import socket
import threading
import time
import weakref
from collections import deque
from functools import partial

from websockets.frames import Close, CloseCode, Frame, Opcode

from .handshake import Authority, open_socket
from .message_reader import Message, MessageReader

#: TLS writes up to this many bytes in one call.
_TLS_RECORD = 2**14
_CLOSE_SECONDS = 1.0
#: How often a socket is read between calls.
_IDLE_SECONDS = 1.0
#: The other end's kernel answers TCP keep-alive probes, so they detect a dead machine in a minute, but not a busy one.
_PROBES = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 6}


def keep_alive(sock: socket.socket) -> None:
    # The other end may have gone already, which the first exchange reports.
    with contextlib.suppress(OSError):
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
        for name, value in _PROBES.items():
            if hasattr(socket, name):
                sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _drop(sock: socket.socket, owner: int) -> None:
    """Skips the closing handshake, since a finalizer must not wait. A fork leaves its parent's connection open."""
    if os.getpid() == owner:
        with contextlib.suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)
    sock.close()


class _Writer:
    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock
        self._lock = threading.Lock()

    def write(self, opcode: Opcode, payload: bytes) -> None:
        """It outlasts the reader's time-out. If the connection has ended, the reader finds out why."""
        rest = memoryview(Frame(opcode, payload).serialize(mask=True))
        with self._lock:
            while rest:
                try:
                    rest = rest[self._socket.send(rest) :]
                except OSError as error:
                    if not _is_time_out(error):
                        return

    def pong(self, payload: bytes) -> None:
        """In a thread, since a large frame may be on its way."""
        _thread.start_new_thread(self.write, (Opcode.PONG, payload))


def _is_time_out(error: BaseException) -> bool:
    """A `TimeoutError` with a number is the system's: the other machine has gone."""
    return isinstance(error, TimeoutError) and error.errno is None


def _read_through_tls(sock: socket.socket, writer: _Writer, messages: "queue.SimpleQueue[bytes | Exception]") -> None:
    """A read through TLS runs Python code, where a Ctrl-C could lose what it has read. So it gets a thread."""

    def recv_into(buffer: memoryview) -> int:
        # TLS within a proxy's TLS has no `recv_into` of its own.
        data = sock.recv(min(len(buffer), _TLS_RECORD))
        buffer[: len(data)] = data
        return len(data)

    reader = MessageReader(recv_into, writer.pong)
    try:
        while True:
            messages.put(bytes(reader.read(lambda: None)))
    except Exception as error:
        messages.put(error)


def _read_between_calls(
    sock: socket.socket, reader: MessageReader, reading: threading.Lock, early: deque[bytes]
) -> None:
    """Answers pings while no call reads, since some servers and proxies drop a connection that does not.

    It keeps any message for the next call, which also meets the connection's end again, and reports it.
    """

    def require_bytes() -> None:
        # The socket's time-out is left alone, since a sender shares it.
        with selectors.DefaultSelector() as selector:
            selector.register(sock, selectors.EVENT_READ)
            if not selector.select(0):
                raise TimeoutError

    with contextlib.suppress(EOFError, OSError, ValueError):
        while True:
            time.sleep(_IDLE_SECONDS)
            with reading, contextlib.suppress(TimeoutError):
                reader.leave_buffer()
                early.append(bytes(reader.read(require_bytes)))


class Transport:
    """For one thread at a time, though any may close it. It raises `TimeoutError`, and `EOFError` once it has ended."""

    def __init__(self, url: str, timeout: float | None, token: str = "", ca: Authority | None = None) -> None:
        self._socket = sock = open_socket(url, timeout, token, ca)
        self._drop = weakref.finalize(self, _drop, sock, os.getpid())
        keep_alive(sock)
        self._writer = _Writer(sock)
        #: A large frame that no thread has taken yet, and the threads that are sending one. An interrupt can break
        #: the locks and the `start` and `join` of `threading`, so these stand in for them.
        self._unsent: list[bytes] = []
        self._senders: set[int] = set()
        self._reading = threading.Lock()
        #: The messages that were read between calls.
        self._early: deque[bytes] = deque()
        #: Why the connection has ended.
        self._ending: str | None = None
        self._reader: MessageReader | queue.SimpleQueue[bytes | Exception]
        if type(sock) is socket.socket:
            self._reader = MessageReader(sock.recv_into, self._writer.pong)
            #: A frame up to this size fits the socket's empty buffer, so it is sent in one call that does not wait.
            self._small_frame = sock.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF) // 4
            _thread.start_new_thread(_read_between_calls, (sock, self._reader, self._reading, self._early))
        else:
            self._reader, self._small_frame = queue.SimpleQueue(), _TLS_RECORD // 2
            threading.Thread(target=_read_through_tls, args=(sock, self._writer, self._reader), daemon=True).start()

    def exchange(self, frame: bytes | None, timeout: float | None) -> Message:
        """Sends `frame`, if there is one, and gives the next that comes, which is valid until the next call.

        After a failure, `flush` comes first.
        """
        if self._ending is not None:
            raise EOFError(self._ending)
        if frame is not None and len(frame) <= self._small_frame:
            self._writer.write(Opcode.BINARY, frame)
        elif frame is not None:
            # A send cannot time out or be taken up again, so a thread sees it through whatever becomes of the call.
            self._unsent.append(frame)
            _thread.start_new_thread(self._send, ())
        try:
            with self._reading:
                return self._receive(timeout)
        except (EOFError, OSError) as error:
            if _is_time_out(error):
                raise
            self._end(str(error))
            self._drop()
            raise EOFError(self._ending) from None

    def flush(self, timeout: float | None) -> None:
        """Waits until the last frame has been sent, or withdraws it if none of it has."""
        self._unsent.clear()
        began = time.monotonic()
        while self._senders:
            if timeout is not None and time.monotonic() - began > timeout:
                raise TimeoutError
            time.sleep(0.001)

    def close(self) -> None:
        """Waits a moment for the server to agree, unless another thread is in the middle of a call."""
        try:
            if self._end("this client closed it") and not self._reading.locked():
                deadline = time.monotonic() + _CLOSE_SECONDS
                with self._reading, contextlib.suppress(EOFError, OSError):
                    while (left := deadline - time.monotonic()) > 0:
                        self._receive(left)
        finally:
            self._drop()

    def _end(self, reason: str) -> bool:
        """Whether it has sent the closing frame, which it does once, and not behind a frame that may be stuck."""
        may_send = self._ending is None and not self._senders
        self._ending = self._ending or reason
        if may_send:
            self._writer.write(Opcode.CLOSE, Close(CloseCode.NORMAL_CLOSURE, "").serialize())
        return may_send

    def _receive(self, timeout: float | None) -> Message:
        if self._early:
            return self._early.popleft()
        if isinstance(self._reader, MessageReader):
            return self._reader.read(partial(self._wait_until, None if timeout is None else time.monotonic() + timeout))
        try:
            message = self._reader.get(timeout=timeout)
        except queue.Empty:
            raise TimeoutError from None
        if isinstance(message, Exception):
            raise EOFError(str(message))
        return message

    def _wait_until(self, deadline: float | None) -> None:
        """Limits the next read. A time-out of 0 would mean that the socket does not block."""
        if deadline is not None and (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(None if deadline is None else left)

    def _send(self) -> None:
        self._senders.add(_thread.get_ident())
        try:
            # The frame may have been withdrawn.
            with contextlib.suppress(IndexError):
                self._writer.write(Opcode.BINARY, self._unsent.pop())
        finally:
            self._senders.remove(_thread.get_ident())
