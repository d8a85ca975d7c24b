"""The replies to a single environment's steps, as Gymnasium's tuple.

With one row, decoding a reply costs more than the step does. An environment's replies differ only in their id and in
their arrays' bytes, so the first shows where those lie, and later ones are read in place.
"""

import struct
from collections.abc import Iterator
from typing import Any

import msgpack  # type: ignore[import-untyped]
import numpy as np

from .batch import Batch
from .message_reader import Message
from .results import Info, Labels, single_info
from .values import STRUCT_CODES, Array, read_row, read_values

Step = tuple[Array, float, bool, bool, Info]
Path = tuple[str, ...]

_FLOAT32 = np.dtype("<f4")


def read_step(result: dict[str, Any], labels: Labels) -> Step:
    """The reference implementation, which decodes the whole reply."""
    terminated, truncated = result["terminated"]["data"][0] == 1, result["truncated"]["data"][0] == 1
    info = single_info(result["info"], labels)
    return read_row(result["observation"]), read_values(result["reward"])[0], terminated, truncated, info


def _varying(unpacker: Any, decoded: dict[str, Any], path: Path = ()) -> Iterator[tuple[Path, str, int, int]]:
    """The path, dtype, start and end of the id and of each array's bytes. `unpacker` stands at the map `decoded`."""
    unpacker.read_map_header()
    for key, value in decoded.items():
        unpacker.skip()
        if isinstance(value, dict):
            yield from _varying(unpacker, value, (*path, key))
            continue
        unpacker.skip()
        if key == "id" and not path:
            # A connection keeps its ids under 128, so each is its last byte in any of MessagePack's integer formats.
            yield ("id",), "uint8", unpacker.tell() - 1, unpacker.tell()
        elif key == "data" and isinstance(value, bytes) and decoded.get("dtype") in STRUCT_CODES:
            yield path[1:], decoded["dtype"], unpacker.tell() - len(value), unpacker.tell()


class _Layout:
    """Where the values lie in replies like `frame`."""

    def __init__(self, frame: Message, labels: Labels) -> None:
        reply, unpacker = msgpack.unpackb(frame), msgpack.Unpacker()
        unpacker.feed(frame)
        fixed = varying = "<"
        at = count = 0
        places: dict[Path, slice] = {}
        for path, dtype, start, end in _varying(unpacker, reply):
            code, size = STRUCT_CODES[dtype]
            fixed += f"{start - at}s{end - start}x"
            if path == ("observation",):
                self._shape, self._offset = tuple(reply["result"]["observation"]["shape"][1:]), start
                varying += f"{end - at}x"
            else:
                varying += f"{start - at}x{(end - start) // size}{code}"
                places[path] = slice(count, count := count + (end - start) // size)
            at = end
        self._fixed = struct.Struct(f"{fixed}{len(frame) - at}s").unpack
        self._varying = struct.Struct(varying).unpack_from
        self._length, self._expected = len(frame), self._fixed(frame)
        self._singles = [places[name,].start for name in ("id", "reward", "terminated", "truncated")]
        self._outputs = [
            (name, places["info", name], labels.get(name), len(array["shape"]) > 1)
            for name, array in reply["result"]["info"].items()
        ]

    def read(self, frame: Message) -> dict[str, Any] | None:
        """None for any other kind of reply."""
        if len(frame) != self._length or self._fixed(frame) != self._expected:
            return None
        values = self._varying(frame)
        info: Info = {}
        for name, place, names, is_vector in self._outputs:
            if is_vector:
                info[name] = list(values[place]) if names is None else dict(zip(names, values[place]))  # noqa: B905
            else:
                info[name] = values[place.start] if names is None else names[values[place.start]]
        id, reward, terminated, truncated = self._singles
        observation = np.ndarray(self._shape, _FLOAT32, frame, self._offset).copy()
        step = observation, values[reward], values[terminated] == 1, values[truncated] == 1, info
        return {"id": values[id], "result": step}


class StepReader:
    def __init__(self, batch: Batch) -> None:
        self._labels, self._view, self._outputs = batch.labels, batch.view, batch.outputs
        self._layout: _Layout | None = None

    def decode(self, frame: Message) -> Any:
        """The reply, with a `Step` for its result."""
        if self._layout and (reply := self._layout.read(frame)):
            return reply
        reply = msgpack.unpackb(frame)
        if isinstance(reply, dict) and "result" in reply:
            # With pictures, decoding is the least of the cost.
            flat = all(len(array["shape"]) <= 2 for array in reply["result"]["info"].values())
            if flat and isinstance(reply.get("id"), int):
                self._layout = _Layout(frame, self._labels)
            reply["result"] = read_step(self._view.arranged(reply["result"], self._outputs), self._labels)
        return reply
