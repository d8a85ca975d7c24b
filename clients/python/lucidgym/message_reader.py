"""Reads a server's WebSocket messages (RFC 6455, section 5) into a buffer that is used again for each.

The reader of websockets runs in a thread of its own and copies each message three times, which takes longer than a
step of thousands of rows. This one runs in the caller's thread, so it must lose nothing to a Ctrl-C.
"""

from collections.abc import Callable
from typing import NamedTuple

from websockets.exceptions import ProtocolError
from websockets.frames import Close

Message = bytes | memoryview

_FIN, _CONTINUATION, _TEXT, _BINARY, _CLOSE, _PING, _PONG = 0x80, 0, 1, 2, 8, 9, 10
#: By a header's second byte: the bytes of the header, where the length follows in two bytes or in eight.
_LONG_HEADERS = {126: 4, 127: 10}
#: The buffer starts at the first size. Once it has grown past the second, it is given up after its message.
_FIRST_BYTES, _KEPT_BYTES = 2**14, 2**22


class _Progress(NamedTuple):
    """It is replaced in one assignment, so an interrupt finds it as it was before a frame or after it."""

    buffer: memoryview
    #: They add up to the bytes that `buffer` holds.
    counts: list[int]
    #: Where the next frame starts.
    start: int
    #: The earlier frames of a message that is not yet whole.
    fragments: tuple[bytes, ...]


def _new_buffer(size: int = _FIRST_BYTES) -> memoryview:
    return memoryview(bytearray(size))


class MessageReader:
    """`recv_into` is a socket's. `on_ping` is given each ping's payload."""

    def __init__(self, recv_into: Callable[[memoryview], int], on_ping: Callable[[bytes], None]) -> None:
        self._recv_into, self._on_ping = recv_into, on_ping
        self._progress = _Progress(_new_buffer(), [], 0, ())

    def read(self, before_waiting: Callable[[], None]) -> Message:
        """The next message, which is valid until the next call. Raises `EOFError` if the server has ended."""
        while True:
            buffer, counts, start, fragments = self._progress
            filled = sum(counts)
            first = end = start + 2
            if end <= filled:
                if (length := buffer[start + 1]) in _LONG_HEADERS:
                    first = start + _LONG_HEADERS[length]
                    length = int.from_bytes(buffer[start + 2 : first], "big") if first <= filled else 0
                elif length > 127:
                    raise EOFError("the server sent a masked frame")
                end = first + length
            if end <= filled:
                if (message := self._take(buffer[start], buffer[first:end], end, filled)) is not None:
                    return message
            elif filled == len(buffer):
                # It grows with what has come, and not with what a header claims.
                larger = _new_buffer(max(2 * (filled - start), len(buffer)))
                larger[: filled - start] = buffer[start:]
                self._progress = _Progress(larger, [filled - start], 0, fragments)
            else:
                before_waiting()
                # Python runs signal handlers between its own instructions, so this reads and counts as one act.
                counts.extend(map(self._recv_into, (buffer[filled:],)))
                if counts[-1] == 0:
                    raise EOFError("the server did not say why")

    def leave_buffer(self) -> None:
        """Goes on in a new buffer, so that the last message stays valid."""
        buffer, counts, start, fragments = self._progress
        rest = buffer[start : sum(counts)]
        fresh = _new_buffer(len(rest) + _FIRST_BYTES)
        fresh[: len(rest)] = rest
        self._progress = _Progress(fresh, [len(rest)], 0, fragments)

    def _take(self, head: int, payload: memoryview, end: int, filled: int) -> Message | None:
        """Moves past a frame, and gives the message that it completes, if any."""
        buffer, _, _, fragments = self._progress
        opcode = head & ~_FIN
        message: Message | None = None
        if opcode in (_BINARY, _TEXT, _CONTINUATION):
            if head & _FIN:
                message, fragments = b"".join((*fragments, payload)) if fragments else payload, ()
            else:
                fragments = (*fragments, bytes(payload))
        elif opcode == _PING:
            self._on_ping(bytes(payload))
        elif opcode == _CLOSE:
            raise EOFError(_reason(payload))
        elif opcode != _PONG:
            raise EOFError(f"the server sent a frame of the unknown kind {opcode}")
        if end < filled:
            self._progress = _Progress(buffer, [filled], end, fragments)
        else:
            self._progress = _Progress(buffer if len(buffer) <= _KEPT_BYTES else _new_buffer(), [], 0, fragments)
        return message


def _reason(payload: memoryview) -> str:
    try:
        return f"the server closed it with {Close.parse(bytes(payload))}"
    except (ProtocolError, UnicodeDecodeError):
        return "the server closed it"
